// The loss on the training rows and on the test rows, epoch by epoch.

import { drawChart } from "./chart.js";
import { $, onResize, refill } from "./dom.js";
import { readable, tiny } from "./format.js";
import { bestOf } from "./history.js";
import { state, watch } from "./state.js";

const OVERFITTED = 1.1; // Times the lowest test loss.
const HEADROOM = 2.5; // Times the first loss. A curve that soars must not flatten its own dip.

function draw() {
  const { frame, history } = state;
  if (!frame) return;
  const lines = {};
  for (const rows of ["training", "test"]) {
    $(`#${rows}-loss`).textContent = tiny(frame.losses[rows]);
    lines[rows] = history.map((moment) => [moment.epoch, moment[rows]]);
  }
  const [first, best] = [history[0], bestOf(history)];
  const highest = Math.max(...history.map(({ training, test }) => Math.max(training, test)));
  const top = Math.min(highest, HEADROOM * Math.max(first.training, first.test)) || 1;
  const hasTurned =
    frame.losses.test - best.test > Math.max((OVERFITTED - 1) * best.test, top / 40) &&
    frame.losses.training < best.training;
  if (hasTurned) lines.best = [0, 0].map(() => [best.epoch, best.test]);
  const caption = hasTurned
    ? `Overfitting: the test loss was lowest at epoch ${readable(best.epoch)}.`
    : "Epochs, on a scale that keeps the early ones in view.";
  refill($("#best-epoch"), caption);
  const across = [0, Math.max(10, frame.epoch)];
  drawChart($("#loss-chart"), lines, { across, up: [0, top], isLogarithmic: true });
}

export function mountCurves() {
  watch(["history"], draw);
  onResize($("#loss-chart"), draw);
}
