// The prediction surface, with the examples on top of it.

import { look, showPhase } from "./actions.js";
import { asChoices, menuField } from "./controls.js";
import { $, clipped, html, onResize, refill } from "./dom.js";
import { brief } from "./format.js";
import { classColour, drawMark, paintRamp, paintSurface, shadeColour } from "./paint.js";
import { nodeName, state, watch } from "./state.js";

const markOf = (value) =>
  state.plot.classes
    ? { colour: classColour(value), shape: value }
    : { colour: shadeColour(value), rim: "#1d273355" };

/** The examples that can be drawn, in pixels. */
function placedPoints() {
  const { clientWidth: width, clientHeight: height } = $("#plot");
  return state.plot.points
    .map((point, example) => ({ point, example }))
    .filter(({ point }) => !point.includes(null))
    .map(({ point: [x, y, value], example }) => ({
      x: x * width,
      y: (1 - y) * height,
      value,
      example,
    }));
}

function drawPoints() {
  const [canvas, { clientWidth: width, clientHeight: height }] = [$("#points"), $("#plot")];
  Object.assign(canvas, { width: width * devicePixelRatio, height: height * devicePixelRatio });
  const context = canvas.getContext("2d");
  context.scale(devicePixelRatio, devicePixelRatio);
  const points = placedPoints();
  for (const { x, y, value, example } of points) {
    const isTest = example >= state.scene.n_training;
    drawMark(context, x, y, points.length > 1000 ? 2 : 3.1, { ...markOf(value), isTest });
  }
  const current = state.slow && points.find(({ example }) => example === state.example);
  if (current)
    drawMark(context, current.x, current.y, 8, { ...markOf(current.value), isTest: true });
}

function drawCurve() {
  const { curve } = state.frame;
  const points = curve?.map((y, index) => [(index + 0.5) / curve.length, 1 - y]);
  $("#curve polyline").setAttribute("points", points?.join(" ") ?? "");
}

function drawSurface() {
  const { frame, preview } = state;
  const pictures = preview ? [frame.pictures[preview.column][preview.index]] : frame.surface;
  paintSurface($("#surface"), pictures);
  drawCurve();
  refill($("#score"), preview ? `Showing ${nodeName(preview.column, preview.index)}` : scoreText());
}

function scoreText() {
  if (!state.frame.score) return [];
  const { figure, measure, guess, baseline } = state.frame.score;
  const beside = html("span", { class: "hint" }, ` on test rows; guessing ${guess}: ${baseline}`);
  return [html("span", {}, html("b", {}, figure), ` ${measure}`), beside];
}

function swatch(mark) {
  const canvas = html("canvas", { width: 52, height: 52 });
  drawMark(canvas.getContext("2d"), 26, 26, 17, mark);
  return canvas;
}

function colourKey({ classes, ends }) {
  if (classes) return classes.map((label, index) => [swatch(markOf(index)), `${label} `]);
  const ramp = html("canvas", { class: "ramp" });
  paintRamp(ramp);
  return [brief(ends[0]), ramp, brief(ends[1])];
}

function drawAxes() {
  const { plot, scene } = state;
  const [across, up] = plot.axes.map((axis) => axis.name);
  const choice = (label, names, value, changes) =>
    menuField(label, asChoices(names), value, (name) => look(changes(name)));
  const { targets } = scene;
  refill(
    $("#axis-choices"),
    !plot.choices.length
      ? []
      : [
          choice("Across", plot.choices, across, (name) => ({
            across: name,
            up: name === up ? across : up,
          })),
          choice("Up", plot.choices, up, (name) => ({
            up: name,
            across: name === across ? up : across,
          })),
        ],
    targets.length > 1 ? choice("Colour", targets, plot.target, (shown) => ({ shown })) : [],
  );
  const ticks = ({ ticks }, side, edge, style) =>
    ticks.map(([place, value]) =>
      clipped("span", brief(value), {
        class: side,
        style: { ...style, [edge]: `${100 * place}%` },
      }),
    );
  const room = { maxWidth: `${100 / plot.axes[0].ticks.length}%` };
  refill(
    $("#ticks"),
    ticks(plot.axes[0], "across", "left", room),
    ticks(plot.axes[1], "up", "bottom"),
  );
  $("#legend").replaceChildren(
    html("p", { class: "key" }, colourKey(plot)),
    html("p", { class: "key" }, swatch({ colour: "#fff", isTest: true }), "test row"),
    plot.holds_others
      ? html("p", { class: "hint" }, "Other inputs are held at typical values.")
      : "",
  );
}

function pickPoint({ offsetX, offsetY }) {
  const distance = ({ x, y }) => Math.hypot(x - offsetX, y - offsetY);
  const [nearest] = placedPoints()
    .filter((point) => point.example < state.scene.n_training && distance(point) < 20)
    .sort((a, b) => distance(a) - distance(b));
  if (nearest) showPhase("Predict", nearest.example);
}

export function mountPlot() {
  $("#points").onclick = pickPoint;
  watch(["plot"], drawAxes);
  watch(["plot", "slow"], drawPoints);
  watch(["frame", "preview"], drawSurface);
  onResize($("#plot"), () => state.plot && drawPoints());
}
