// MSE, MAE and Huber, fitted to points that the user can drag.

import { ask, coalesced } from "./api.js";
import { drawChart } from "./chart.js";
import { DATA } from "./choosing.js";
import { asChoices, menuField, slider } from "./controls.js";
import { $, at, html, onResize, refill, table } from "./dom.js";
import { percent, readable } from "./format.js";
import { clear, complain } from "./notices.js";
import { keyOf, remember, settings } from "./settings.js";
import { state, watch } from "./state.js";
import { LOSSES } from "./toolbar.js";

const HABITS = {
  mse: "The larger an error, the harder it pulls.",
  mae: "Every error pulls equally, however large.",
  huber: "Like MSE up to delta, and like MAE beyond.",
};
const SHAPES = [
  [false, "One neuron: a straight line"],
  [true, "With the square too: it can bend"],
];
const KEY_STEPS = { ArrowUp: 0.025, ArrowDown: -0.025, PageUp: 0.2, PageDown: -0.2 }; // Of the height.

let [scene, sceneKey, fits, scales] = [null, null, null, null];
let points = []; // As the user has moved them, which may be ahead of `fits`.

const height = () => scene.up[1] - scene.up[0];

/** To a thousandth of the plot's height, or so. The lesson is in dollars. */
function amount(value) {
  const unit = 10 ** Math.floor(Math.log10(height()) - 3);
  return (settings.lesson ? "$" : "") + readable(Math.round(value / unit) * unit);
}

const refit = coalesced(async () => {
  if (settings.view !== "losses" || !state.outline || state.isOpening) return;
  try {
    const key = settings.lesson ? "lesson" : keyOf([...DATA, "across"]);
    if (key !== sceneKey) {
      [scene, sceneKey] = [null, null];
      [scene, sceneKey] = [await ask("scatter", settings), key];
      points = structuredClone(scene.points);
      $("#handles").replaceChildren(...points.map((_, index) => handle(index)));
    }
    fits = await ask("compare", { ...settings, points });
    clear("losses");
  } catch (error) {
    complain("losses", error);
  }
  draw();
});

function move(index, value) {
  points[index][1] = Math.min(Math.max(value, scene.up[0]), scene.up[1]);
  placeHandles();
  refit();
}

/** The last point goes to whichever edge of the plot is further from it. */
function makeOutlier() {
  const [low, high] = scene.up;
  const isHigh = scene.points.at(-1)[1] > (low + high) / 2;
  move(points.length - 1, low + (isHigh ? 0.05 : 0.95) * height());
}

function handle(index) {
  const valueAt = ({ clientY }) => {
    const [low, high] = scene.up;
    const y = clientY - $("#fits").getBoundingClientRect().top;
    return low + ((y - scales.y(low)) / (scales.y(high) - scales.y(low))) * height();
  };
  return html("div", {
    class: "handle",
    role: "slider",
    tabindex: 0,
    "aria-label": `Point ${index + 1}`,
    "aria-orientation": "vertical",
    "aria-valuemin": scene.up[0],
    "aria-valuemax": scene.up[1],
    onpointerdown: ({ target, pointerId }) => target.setPointerCapture(pointerId),
    onpointermove: (event) =>
      event.target.hasPointerCapture(event.pointerId) && move(index, valueAt(event)),
    onkeydown: (event) => {
      if (!(event.key in KEY_STEPS)) return;
      event.preventDefault();
      move(index, points[index][1] + KEY_STEPS[event.key] * height());
    },
  });
}

function placeHandles() {
  points.forEach(([x, y], index) => {
    const element = $("#handles").children[index];
    Object.assign(element.style, at(scales.x(x), scales.y(y)));
    element.ariaValueNow = y;
  });
}

function verdict([loss, { moved, worst_pull }]) {
  const name = [html("i", { class: loss }), html("b", {}, LOSSES[loss])];
  return html(
    "tr",
    { class: "verdict" },
    html("td", {}, name, html("p", { class: "hint" }, HABITS[loss])),
    html("td", {}, amount(moved)),
    html("td", {}, percent(worst_pull)),
  );
}

function drawSettings() {
  const set = (name) => (value) => remember({ [name]: value });
  const sources = [
    [true, "The lesson's synthetic house sales"],
    [false, `Rows of ${state.outline.name}`],
  ];
  const step = scene && scene.delta / 10;
  const range = { min: step, max: 50 * step, step, format: amount, live: true };
  refill(
    $("#fit-settings"),
    menuField("Points", sources, settings.lesson, (lesson) => remember({ lesson, delta: null })),
    menuField("Network", SHAPES, settings.bends, set("bends")),
    scene ? slider("Huber's delta", range, settings.delta ?? scene.delta, set("delta")) : [],
    scene?.choices.length
      ? menuField("Across", asChoices(scene.choices), scene.names[0], set("across"))
      : [],
  );
}

function draw() {
  if (!state.outline) return;
  drawSettings();
  $("#losses-view").classList.toggle("no-points", !(scene && fits));
  if (!(scene && fits)) return;
  const entries = Object.entries(fits);
  const curves = Object.fromEntries(entries.map(([loss, { curve }]) => [loss, curve]));
  $("#fits-title").textContent = `Three fits to the same ${points.length} points`;
  $("#fits-hint").textContent =
    `Up: ${scene.names[1]}. Across: ${scene.names[0]}. ` +
    "Drag any point up or down, or focus it and use the arrow keys.";
  refill($("#verdicts"), table(["", "Fit moved", "Worst pull"], entries.map(verdict)));
  entries.forEach(([loss, { costs }], index) => {
    drawChart($("#costs").children[index], { [loss]: costs });
  });
  scales = drawChart($("#fits .chart"), curves, scene);
  placeHandles();
}

export function mountLosses() {
  refill(
    $("#costs"),
    Object.keys(LOSSES).map(() => html("div", { class: "chart" })),
  );
  $("#make-outlier").onclick = () => scales && scene && makeOutlier();
  $("#restore-points").onclick = () => {
    points = structuredClone(scene?.points ?? []);
    refit();
  };
  watch(["outline", "settings"], () => queueMicrotask(refit)); // Once a new table is known to be opening.
  watch(["isOpening"], refit);
  onResize($("#fits"), draw);
}
