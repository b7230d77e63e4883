// The training rows, and one of them taken through predict, loss, backpropagate and update.

import { look, PHASES, showPhase } from "./actions.js";
import { $, button, clipped, html, refill, table } from "./dom.js";
import { readable } from "./format.js";
import { state, watch } from "./state.js";

const figures = (values) =>
  html("b", {}, values.map((value) => readable(value) || "unknown").join(", "));

const NARRATIONS = {
  Predict: ({ predictions }) => [
    "The row's values are scaled. Each neuron multiplies its inputs by its weights, adds its ",
    "bias and applies its activation. For a class, the result is a probability. Out comes ",
    figures(predictions),
    ".",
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
    [figures(losses), " to ", figures(after.losses), "."],
  ],
};

const INVITATION =
  "Click a row, or a point on the plot, to follow it through the network. " +
  "Click any neuron or weight to see its arithmetic, or to change it.";

function drawPhases() {
  const { slow, frame } = state;
  const phaseButton = (phase, index) =>
    button(
      { "aria-pressed": phase === slow?.phase, onclick: () => showPhase(phase) },
      `${index + 1} ${phase}`,
    );
  refill($("#phases"), PHASES.map(phaseButton));
  refill($("#narration"), slow ? NARRATIONS[slow.phase](slow.step, frame.step) : INVITATION);
}

let predictionCells = [];

function rowOf({ example, number, inputs, actual, predicted }) {
  const pick = button(
    {
      "aria-label": `Row ${number}`,
      "aria-pressed": Boolean(state.slow) && example === state.example,
    },
    number,
  );
  const cells = (values) => values.map((value) => clipped("td", readable(value)));
  const predictions = predicted.map(() => html("b"));
  predictionCells.push(predictions);
  return html(
    "tr",
    { onclick: () => showPhase("Predict", example) },
    html("td", {}, pick),
    cells(actual).map((cell, index) => [
      cell,
      html("td", { class: "predicted clipped" }, predictions[index]),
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
  const targets = scene.setup.targets.flatMap((name) => [name, "predicted"]);
  predictionCells = [];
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

/** While training, only these cells change, so that a row stays in place to be clicked. */
function drawPredictions() {
  state.frame.rows.forEach(({ predicted }, row) => {
    predicted.forEach((value, target) => {
      predictionCells[row][target].textContent = readable(value);
    });
  });
}

export function mountSlowMotion() {
  watch(["scene", "slow"], drawPhases);
  watch(["plot", "slow"], drawRows);
  watch(["frame", "slow"], drawPredictions);
}
