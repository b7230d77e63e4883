// The model's file, and the Python that makes it again.

import { complain } from "./actions.js";
import { ask, bytesOf } from "./api.js";
import { $, html } from "./dom.js";
import { update } from "./state.js";

function download(name, base64) {
  const href = URL.createObjectURL(new Blob([bytesOf(base64)]));
  html("a", { href, download: name }).click();
  URL.revokeObjectURL(href);
}

async function open() {
  update({ playing: false });
  const { file_name, model, python } = await ask("take_home");
  $("#predict-command").textContent = `nudgenet predict ${file_name} TABLE`;
  $("#python").value = python;
  $("#download").onclick = () => download(file_name, model);
  $("#copy").textContent = "Copy the Python";
  $("#home").showModal();
}

async function copy() {
  await navigator.clipboard.writeText($("#python").value);
  $("#copy").textContent = "Copied";
}

export function mountTakeHome() {
  $("#take-home").onclick = () => open().catch(complain);
  $("#copy").onclick = () => copy().catch(complain);
}
