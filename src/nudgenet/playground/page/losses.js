// MSE, MAE and Huber, fitted to points that the user can drag.

import { complain } from "./actions.js";
import { ask } from "./api.js";
import { drawChart } from "./chart.js";
import { menuField, slider } from "./controls.js";
import { $, at, html, onResize, refill, table } from "./dom.js";
import { percent, readable } from "./format.js";
import { remember, settings } from "./settings.js";
import { LOSSES } from "./toolbar.js";

const HABITS = {
  mse: "The larger an error, the harder it pulls.",
  mae: "Every error pulls equally, however large.",
  huber: "Like MSE up to delta, and like MAE beyond.",
};
const KEY_STEPS = { ArrowUp: 25000, ArrowDown: -25000, PageUp: 200000, PageDown: -200000 };

const dollars = (value) => `$${readable(Math.round(value))}`;

let answer = null;
let points = null; // As the user has moved them, which may be ahead of `answer`.
let scales = null;
let [isAsking, isStale] = [false, false];

/** While a request is out, later changes wait and are sent together. */
async function refit() {
  isStale = true;
  if (isAsking) return;
  isAsking = true;
  try {
    while (isStale) {
      isStale = false;
      answer = await ask("compare", { ...settings, points });
      points ??= answer.points;
      draw();
    }
  } catch (error) {
    complain(error);
  }
  isAsking = false;
}

function move(index, price) {
  const [low, high] = answer.prices;
  points[index][1] = Math.min(Math.max(price, low), high);
  placeHandles();
  refit();
}

function handle(index) {
  const priceAt = ({ clientY }) => {
    const [low, high] = answer.prices;
    const y = clientY - $("#fits").getBoundingClientRect().top;
    return low + ((y - scales.y(low)) / (scales.y(high) - scales.y(low))) * (high - low);
  };
  return html("div", {
    class: "handle",
    role: "slider",
    tabindex: 0,
    "aria-label": `Price of sale ${index + 1}`,
    "aria-orientation": "vertical",
    "aria-valuemax": answer.prices[1],
    onpointerdown: ({ target, pointerId }) => target.setPointerCapture(pointerId),
    onpointermove: (event) =>
      event.target.hasPointerCapture(event.pointerId) && move(index, priceAt(event)),
    onkeydown: (event) => {
      if (!(event.key in KEY_STEPS)) return;
      event.preventDefault();
      move(index, points[index][1] + KEY_STEPS[event.key]);
    },
  });
}

function placeHandles() {
  const handles = $("#handles");
  if (!handles.children.length) handles.append(...points.map((_, index) => handle(index)));
  points.forEach(([size, price], index) => {
    Object.assign(handles.children[index].style, at(scales.x(size), scales.y(price)));
    handles.children[index].ariaValueNow = Math.round(price);
  });
}

function verdict([loss, { typical_error, worst_pull }]) {
  const name = [html("i", { class: loss }), html("b", {}, LOSSES[loss])];
  return html(
    "tr",
    { class: "verdict" },
    html("td", {}, name, html("p", { class: "hint" }, HABITS[loss])),
    html("td", {}, dollars(typical_error)),
    html("td", {}, percent(worst_pull)),
  );
}

function draw() {
  const fits = Object.entries(answer.fits);
  const curves = Object.fromEntries(fits.map(([loss, { curve }]) => [loss, curve]));
  refill($("#verdicts"), table(["", "Median error", "Worst sale's pull"], fits.map(verdict)));
  fits.forEach(([loss, { costs }], index) => {
    drawChart($("#costs").children[index], { [loss]: costs });
  });
  scales = drawChart($("#fits .chart"), curves, { across: answer.sizes, up: answer.prices });
  placeHandles();
}

export function mountLosses() {
  const set = (name) => (value) => {
    remember({ [name]: value });
    refit();
  };
  const range = { min: 5000, max: 400000, step: 5000, format: dollars, live: true };
  const shapes = [
    [false, "One neuron: a straight line"],
    [true, "A hidden layer: it can bend"],
  ];
  refill(
    $("#fit-settings"),
    menuField("Network", shapes, settings.bends, set("bends")),
    slider("Huber's delta", range, settings.delta, set("delta")),
  );
  refill(
    $("#costs"),
    Object.keys(LOSSES).map(() => html("div", { class: "chart" })),
  );
  $("#make-outlier").onclick = () => move(points.length - 1, 0.1 * answer.prices[1]);
  $("#restore-points").onclick = () => {
    points = null;
    refit();
  };
  onResize($("#fits"), refit);
}
