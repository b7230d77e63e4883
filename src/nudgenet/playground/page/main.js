// Starts each part of the page, and switches between its views.

import { mountBatch } from "./batch.js";
import { choose, start } from "./choosing.js";
import { mountColumns } from "./columns.js";
import { mountCurves } from "./curves.js";
import { mountData } from "./data.js";
import { mountDiagram } from "./diagram.js";
import { $ } from "./dom.js";
import { mountInspector } from "./inspector.js";
import { mountKeyboard } from "./keyboard.js";
import { mountLayers } from "./layers.js";
import { mountLosses } from "./losses.js";
import { mountModel } from "./model.js";
import { complain } from "./notices.js";
import { mountPlot } from "./plot.js";
import { settings } from "./settings.js";
import { mountSlowMotion } from "./slow-motion.js";
import { state, update, watch } from "./state.js";
import { mountTakeHome } from "./take-home.js";
import { mountToolbar } from "./toolbar.js";
import { mountWhatIf } from "./what-if.js";

const viewButtons = document.querySelectorAll("[data-view]");

function drawView() {
  const isEmpty = settings.view === "train" && (state.undrawable || !state.scene);
  const shown = isEmpty ? "empty" : settings.view;
  document.body.dataset.shows = settings.view;
  for (const button of viewButtons) button.ariaPressed = button.dataset.view === settings.view;
  for (const part of document.querySelectorAll("[data-in]")) {
    part.hidden = !part.dataset.in.split(" ").includes(shown);
  }
  $("#transport").inert = Boolean(isEmpty);
}

// First, so that the other parts have a size when they draw.
watch(["settings", "scene", "undrawable"], drawView);
for (const button of viewButtons) {
  button.onclick = () => {
    update({ playing: false });
    choose({ view: button.dataset.view });
  };
}
mountKeyboard();
mountToolbar();
mountData();
mountColumns();
mountDiagram();
mountLayers();
mountPlot();
mountCurves();
mountSlowMotion();
mountInspector();
mountTakeHome();
mountModel();
mountWhatIf();
mountBatch();
mountLosses();
await start().catch((error) => complain("address", error));
