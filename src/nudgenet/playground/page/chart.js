// A line chart, drawn to fill its container.

import { svg } from "./dom.js";
import { brief } from "./format.js";

const MARGIN = { left: 44, right: 12, top: 6, bottom: 18 };

function roundNumbers([low, high], most) {
  const unit = 10 ** Math.floor(Math.log10((high - low) / most));
  const step = unit * [1, 2, 5, 10].find((each) => (high - low) / (each * unit) <= most);
  const first = Math.ceil(low / step);
  return Array.from(
    { length: Math.floor(high / step) - first + 1 },
    (_, at) => (first + at) * step,
  );
}

/** The least range that holds zero and the values. */
function rangeOf(values) {
  const [low, high] = [Math.min(0, ...values), Math.max(0, ...values)];
  return [low, high > low ? high : 1];
}

const scale =
  ([low, high], start, end) =>
  (value) =>
    start + ((value - low) / (high - low)) * (end - start);

/** For counts from 0, as of epochs. */
function logScale([, high], start, end) {
  const linear = scale([0, Math.log1p(high)], start, end);
  return (value) => linear(Math.log1p(value));
}

const powersOfTen = ([, high]) =>
  Array.from({ length: Math.floor(Math.log10(high)) + 1 }, (_, power) => 10 ** power);

/** `lines` maps a CSS class to a list of [x, y]. Returns the scales from values to pixels. */
export function drawChart(container, lines, ranges = {}) {
  const points = Object.values(lines).flat();
  const across = ranges.across ?? rangeOf(points.map(([x]) => x));
  const up = ranges.up ?? rangeOf(points.map(([, y]) => y));
  const { clientWidth: width, clientHeight: height } = container;
  const [right, bottom] = [width - MARGIN.right, height - MARGIN.bottom];
  const x = (ranges.isLogarithmic ? logScale : scale)(across, MARGIN.left, right);
  const y = scale(up, bottom, MARGIN.top);

  const label = (value, place, anchor) =>
    svg("text", { ...place, "text-anchor": anchor }, brief(value));
  const levels = roundNumbers(up, Math.max(2, height / 55)).map((value) => [
    svg("line", { x1: MARGIN.left, x2: right, y1: y(value), y2: y(value) }),
    label(value, { x: MARGIN.left - 6, y: y(value) + 4 }, "end"),
  ]);
  const ticks = ranges.isLogarithmic
    ? [0, ...powersOfTen(across)]
    : roundNumbers(across, Math.max(2, width / 70));
  const marks = ticks.map((value) => label(value, { x: x(value), y: height - 3 }, "middle"));
  const curves = Object.entries(lines).map(([name, line]) =>
    svg("polyline", { class: name, points: line.map(([a, b]) => [x(a), y(b)]).join(" ") }),
  );
  const inside = svg("svg", { width, height: Math.max(bottom + 3, 0) }, curves); // It cuts them off.
  container.replaceChildren(svg("svg", { "aria-hidden": true }, levels, marks, inside));
  return { x, y };
}
