// Starts each part of the page, and switches between its two views.

import { start } from "./actions.js";
import { mountCurves } from "./curves.js";
import { mountData } from "./data.js";
import { mountDiagram } from "./diagram.js";
import { $ } from "./dom.js";
import { mountInspector } from "./inspector.js";
import { mountLosses } from "./losses.js";
import { mountPlot } from "./plot.js";
import { remember, settings } from "./settings.js";
import { mountSlowMotion } from "./slow-motion.js";
import { update } from "./state.js";
import { mountTakeHome } from "./take-home.js";
import { mountToolbar } from "./toolbar.js";

const viewButtons = document.querySelectorAll("[data-view]");

function show(view) {
  remember({ view });
  update({ playing: false });
  for (const button of viewButtons) {
    button.ariaPressed = button.dataset.view === view;
    $(`#${button.dataset.view}-view`).hidden = button.dataset.view !== view;
  }
}

mountToolbar();
mountData();
mountDiagram();
mountPlot();
mountCurves();
mountSlowMotion();
mountInspector();
mountLosses();
mountTakeHome();
for (const button of viewButtons) button.onclick = () => show(button.dataset.view);
show(settings.view === "losses" ? "losses" : "train");
await start();
