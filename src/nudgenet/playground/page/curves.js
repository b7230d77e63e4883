// The loss on the training rows and on the test rows, epoch by epoch.

import { drawChart } from "./chart.js";
import { $, onResize } from "./dom.js";
import { tiny } from "./format.js";
import { state, watch } from "./state.js";

function draw() {
  if (!state.frame) return;
  const lines = {};
  for (const rows of ["training", "test"]) {
    $(`#${rows}-loss`).textContent = tiny(state.frame[`${rows}_loss`]);
    lines[rows] = state.history.map((moment) => [moment.epoch, moment[`${rows}_loss`]]);
  }
  drawChart($("#loss-chart"), lines, { across: [0, Math.max(10, state.frame.epoch)] });
}

export function mountCurves() {
  watch(["history"], draw);
  onResize($("#loss-chart"), draw);
}
