// The training rows, and one of them taken through predict, loss, backpropagate and update.

import { look, PHASES, showPhase } from "./actions.js";
import { $, button, clipped, html, refill, table } from "./dom.js";
import { readable } from "./format.js";
import { keepOneStop } from "./keyboard.js";
import { nodeName, state, watch } from "./state.js";
import { lossLines, predictLines, total, weightLines, writtenOut } from "./working.js";

const figures = (values) =>
  html("b", {}, values.map((value) => readable(value) || "unknown").join(", "));

function overshoot(before, { predictions, wanted, losses }) {
  const hasCrossed = wanted.some(
    (answer, at) =>
      answer !== null && (before.predictions[at] - answer) * (predictions[at] - answer) < 0,
  );
  const say = (words) => html("mark", {}, `The step overshot: ${words}`);
  if (total(losses) > total(before.losses)) return say("the loss rose. Lower the learning rate.");
  return hasCrossed ? say("the prediction went past the answer, though it is now closer.") : [];
}

const NARRATIONS = {
  Predict: ({ predictions }) => [
    "The row's values are scaled to lie near 0. Each neuron weighs its inputs, adds its bias and ",
    ["applies its activation. Out comes ", figures(predictions), "."],
  ],
  Loss: ({ predictions, wanted, losses }) => [
    ["It predicted ", figures(predictions), " and the answer, on the network's scale, is "],
    [figures(wanted), ". That costs a loss of ", figures(losses), ", and gives each output a "],
    "delta, δ: which way it is wrong, and by how much.",
  ],
  Backpropagate: () => [
    "Each δ passes back through the weights. A neuron adds up what it receives, and multiplies ",
    "by its activation's slope. A weight's nudge, in yellow, is its neuron's δ times its input.",
  ],
  Update: ({ learning_rate, predictions, losses }, after) => [
    ["Every weight moves against its nudge, times ", figures([learning_rate]), ". The prediction "],
    [
      "goes from ",
      figures(predictions),
      " to ",
      figures(after.predictions),
      ", and the loss from ",
    ],
    [figures(losses), " to ", figures(after.losses), ". "],
    overshoot({ predictions, losses }, after),
  ],
};

const INVITATION =
  "Click a row, or a point on the plot, to follow it through the network. " +
  "Click any neuron or weight to see its arithmetic, or to change it.";

/** A chosen weight's own lines are in the inspector. */
function working({ phase, step }) {
  if (phase === "Predict") return predictLines(step, state.chosen);
  if (phase === "Loss") return lossLines(step);
  if (state.chosen) return [];
  const layer = step.layers.length - 1;
  const [delta, nudge, update] = weightLines(step, { layer, neuron: 0, source: 0 });
  const named = [`nudge from ${nodeName(layer, 0)}`, ...nudge.slice(1)];
  if (phase === "Update") return [named, update];
  const deltaOf = (name, line) => [`δ of ${name}`, ...line.slice(1)];
  const earlier = layer && weightLines(step, { layer: layer - 1, neuron: 0, source: 0 })[0];
  const passedBack = earlier ? [deltaOf(nodeName(layer, 0), earlier)] : [];
  return [deltaOf(nodeName(layer + 1, 0), delta), ...passedBack, named];
}

function drawPhases() {
  const { slow, frame } = state;
  const phaseButton = (phase, index) =>
    button(
      { "aria-pressed": phase === slow?.phase, onclick: () => showPhase(phase) },
      `${index + 1} ${phase}`,
    );
  refill($("#phases"), PHASES.map(phaseButton));
  keepOneStop($("#phases"));
  refill($("#narration"), slow ? NARRATIONS[slow.phase](slow.step, frame.step) : INVITATION);
  refill($("#working"), slow ? writtenOut(working(slow)) : []);
}

function rowOf({ example, number, inputs, actual, predicted }) {
  const pick = button(
    {
      "aria-label": `Row ${number}`,
      "aria-pressed": Boolean(state.slow) && example === state.example,
    },
    number,
  );
  const cells = (values) => values.map((value) => clipped("td", readable(value)));
  return html(
    "tr",
    { onclick: () => showPhase("Predict", example) },
    html("td", {}, pick),
    cells(actual).map((cell, index) => [
      cell,
      html("td", { class: "predicted clipped" }, html("b", {}, readable(predicted[index]))),
    ]),
    cells(inputs),
  );
}

function drawRows() {
  const { scene, frame } = state;
  const first = frame.rows[0].example;
  const turn = (label, sign, to) =>
    button(
      {
        "aria-label": label,
        disabled: to < 0 || to >= scene.n_training,
        onclick: () => look({}, to),
      },
      sign,
    );
  const targets = scene.targets.flatMap((name) => [name, "predicted"]);
  refill(
    $("#rows"),
    html("div", {}, table(["Row", ...targets, ...scene.input_columns], frame.rows.map(rowOf))),
    html(
      "div",
      { class: "stepper" },
      turn("Earlier rows", "↑", first - scene.rows_per_page),
      turn("Later rows", "↓", first + scene.rows_per_page),
    ),
  );
}

/** While training, only these cells change. */
function drawPredictions() {
  const values = state.frame.rows.flatMap(({ predicted }) => predicted);
  document.querySelectorAll("#rows .predicted b").forEach((cell, index) => {
    refill(cell, readable(values[index]));
  });
}

export function mountSlowMotion() {
  $("#skip").onclick = () => $(state.chosen ? "#inspector select" : "#rows tbody button").focus();
  watch(["scene", "slow", "chosen"], drawPhases);
  watch(["plot", "slow"], drawRows);
  watch(["frame"], drawPredictions);
}
