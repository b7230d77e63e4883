// The small network's file, and the Python that makes it again.

import { ask, downloadLink } from "./api.js";
import { $, refill } from "./dom.js";
import { complain } from "./notices.js";
import { update } from "./state.js";

async function open() {
  update({ playing: false });
  const { file_name, python } = await ask("take_home");
  $("#predict-command").textContent = `nudgenet predict ${file_name} TABLE`;
  $("#python").value = python;
  $("#copy").textContent = "Copy the Python";
  $("#home").showModal();
}

async function copy() {
  try {
    await navigator.clipboard.writeText($("#python").value);
    $("#copy").textContent = "Copied";
  } catch {
    $("#python").select();
    $("#copy").textContent = "Selected: now copy it";
  }
}

export function mountTakeHome() {
  refill($("#download"), downloadLink("network", "Download the model"));
  $("#take-home").onclick = () => open().catch((error) => complain("training", error));
  $("#copy").onclick = copy;
}
