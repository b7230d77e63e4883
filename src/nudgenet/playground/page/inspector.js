// One weight: its value to edit, its formulas with the numbers filled in, and its history.

import { setWeight } from "./actions.js";
import { drawChart } from "./chart.js";
import { menu } from "./controls.js";
import { $, button, clipped, html, refill } from "./dom.js";
import { precise, readable } from "./format.js";
import { entry, nodeName, shownStep, state, update, watch } from "./state.js";

const term = (value) => (value < 0 ? `(${readable(value)})` : readable(value));

function outputDelta({ predictions, wanted }, neuron) {
  if (wanted[neuron] === null) return ["nothing, for want of an answer", "0"];
  const head = state.scene.heads.flatMap((each) => Array(each.width).fill(each))[neuron];
  const wrap = (error) =>
    ({ mae: `sign(${error})`, huber: `${error}, within ±${readable(head.delta)}` })[head.loss] ??
    error;
  return [
    wrap("prediction − answer"),
    wrap(`${readable(predictions[neuron])} − ${term(wanted[neuron])}`),
  ];
}

function hiddenDelta({ layers }, { layer, neuron }) {
  const { delta, weights } = layers[layer + 1];
  const passed = delta.map((each, next) => `${term(each)} × ${term(weights[next][neuron])}`);
  const sum = (passed.length > 2 ? [passed[0], "…", passed.at(-1)] : passed).join(" + ");
  return ["slope × Σ next δ × weight", `${readable(layers[layer].slope[neuron])} × [${sum}]`];
}

function formulas(step, chosen) {
  const own = step.layers[chosen.layer];
  const isOutput = chosen.layer === step.layers.length - 1;
  const delta = own.delta[chosen.neuron];
  const input = chosen.source === null ? 1 : own.inputs[chosen.source];
  const nudge = entry(own.nudge, own.bias_nudge, chosen);
  const old = entry(own.weights, own.bias, chosen);
  const lines = [
    [
      "δ",
      ...(isOutput ? outputDelta(step, chosen.neuron) : hiddenDelta(step, chosen)),
      readable(delta),
    ],
    ["nudge", "δ × input", `${readable(delta)} × ${term(input)}`, readable(nudge)],
    [
      "new",
      "weight − rate × nudge",
      `${precise(old)} − ${readable(step.learning_rate)} × ${term(nudge)}`,
      precise(entry(own.new_weights, own.new_bias, chosen)),
    ],
  ];
  return lines.map(([name, words, numbers, result]) => [
    html("dt", {}, name),
    html(
      "dd",
      {},
      html("span", { class: "hint" }, `= ${words} `),
      `= ${numbers} = `,
      html("b", {}, result),
    ),
  ]);
}

function drawControls() {
  const { chosen, frame } = state;
  $("#inspector").hidden = !chosen;
  $("#rows").hidden = Boolean(chosen);
  if (!chosen) return;
  const sources = frame.step.layers[chosen.layer].inputs.map((_, index) => [
    index,
    `Weight from ${nodeName(chosen.layer, index)}`,
  ]);
  const choose = (source) => update({ chosen: { ...chosen, source } });
  const close = () => update({ chosen: null });
  const editor = html("input", {
    type: "number",
    step: "any",
    "aria-label": "Weight",
    onchange: () => editor.value && setWeight(editor.valueAsNumber),
  });
  refill(
    $("#inspector"),
    html(
      "div",
      { class: "card-head" },
      clipped("b", `Into ${nodeName(chosen.layer + 1, chosen.neuron)}`),
      menu("Which weight", [...sources, [null, "Bias"]], chosen.source, choose),
      editor,
    ),
    html(
      "div",
      { class: "card-head" },
      html("span", { class: "hint" }, "History"),
      button({ class: "quiet", "aria-label": "Back to the rows", onclick: close }, "×"),
    ),
    html("dl", { class: "formula" }),
    html("div", { class: "chart" }),
  );
}

function drawNumbers() {
  const { chosen, history } = state;
  if (!chosen) return;
  const values = history.map(({ layers }) =>
    entry(layers[chosen.layer].weights, layers[chosen.layer].bias, chosen),
  );
  const input = $("#inspector input");
  if (document.activeElement !== input || !state.playing)
    input.value = Number(values.at(-1).toPrecision(6));
  refill($("#inspector .formula"), formulas(shownStep(), chosen));
  drawChart($("#inspector .chart"), {
    weight: values.map((value, index) => [history[index].turn, value]),
  });
}

export function mountInspector() {
  watch(["chosen"], drawControls);
  watch(["chosen", "frame", "slow"], drawNumbers);
  addEventListener(
    "keydown",
    ({ key }) => key === "Escape" && update({ chosen: null, slow: null }),
  );
}
