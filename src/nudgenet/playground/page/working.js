// The arithmetic of one step, written out: a line is [name, formula, the numbers in it, result].

import { html } from "./dom.js";
import { precise, readable } from "./format.js";
import { entry, nodeName, state } from "./state.js";

const MOST_TERMS = 3;

const term = (value) => (value < 0 ? `(${readable(value)})` : readable(value));
export const total = (values) => values.reduce((sum, value) => sum + value, 0);

/** A sum of products. Of more than `most`, it shows the largest and what the rest come to. */
function products(lefts, rights, most = MOST_TERMS) {
  const terms = lefts.map((left, index) => ({
    text: `${term(left)} × ${term(rights[index])}`,
    value: left * rights[index],
  }));
  if (terms.length > most) {
    terms.sort((a, b) => Math.abs(b.value) - Math.abs(a.value));
    const rest = terms.splice(most - 1).map(({ value }) => value);
    terms.push({ text: `${term(total(rest))} from ${rest.length} more` });
  }
  return terms.map(({ text }) => text).join(" + ");
}

const ACTIVATIONS = {
  identity: (x) => x,
  relu: (x) => `max(0, ${x})`,
  tanh: (x) => `tanh(${x})`,
  sigmoid: (x) => `1 / (1 + exp(−${x}))`,
  silu: (x) => `${x} / (1 + exp(−${x}))`,
};

/** Each head, with the first of its outputs. */
const heads = () =>
  state.scene.heads.map((head, index, all) => ({
    ...head,
    first: total(all.slice(0, index).map(({ width }) => width)),
  }));

const headOf = (output) => heads().findLast(({ first }) => first <= output);

function sumLine({ layers }, { layer, neuron }) {
  const { weights, inputs, bias, sum } = layers[layer];
  const isChosen = state.chosen?.layer === layer; // It is written out in full.
  const numbers = `${products(weights[neuron], inputs, isChosen ? Infinity : MOST_TERMS)} + ${term(bias[neuron])}`;
  return [nodeName(layer + 1, neuron), "Σ weight × input + bias", numbers, readable(sum[neuron])];
}

function activationLine({ layers }, { layer, neuron }) {
  const { activation, sum, output } = layers[layer];
  const formula = ACTIVATIONS[activation];
  return ["its activation", formula("sum"), formula(term(sum[neuron])), readable(output[neuron])];
}

function answerLine({ layers, predictions, readouts }, neuron) {
  const { loss, target, first, width } = headOf(neuron);
  const [sums, predicted] = [layers.at(-1).sum, predictions[neuron]];
  if (loss === "logistic") {
    const { sigmoid } = ACTIVATIONS;
    return ["as a chance", sigmoid("sum"), sigmoid(term(sums[neuron])), readable(predicted)];
  }
  if (loss === "softmax") {
    const all = readable(total(sums.slice(first, first + width).map(Math.exp)));
    const numbers = `exp(${readable(sums[neuron])}) / ${all}`;
    return ["as a chance", "exp(sum) / Σ exp(each class's sum)", numbers, readable(predicted)];
  }
  const { center, scale, amount, is_floored } = readouts[target];
  const numbers = `${precise(center)} + ${precise(scale)} × ${term(predicted)}`;
  const floor = is_floored ? ", but never below 0" : "";
  return ["in its own units", `centre + spread × sum${floor}`, numbers, amount];
}

/** A hidden neuron, and then an output: the chosen ones, or else the first. */
export function predictLines(step, chosen) {
  const last = step.layers.length - 1;
  const hidden = chosen && chosen.layer < last ? chosen : { layer: 0, neuron: 0 };
  const output = { layer: last, neuron: chosen?.layer === last ? chosen.neuron : 0 };
  return [
    ...(last ? [sumLine(step, hidden), activationLine(step, hidden)] : []),
    sumLine(step, output),
    answerLine(step, output.neuron),
  ];
}

function lossFormula({ loss, delta, first, width }, { predictions, wanted }) {
  const [predicted, answer] = [readable(predictions[first]), term(wanted[first])];
  const error = `${predicted} − ${answer}`;
  if (loss === "softmax") {
    const right = first + wanted.slice(first, first + width).indexOf(1);
    return ["−ln(chance of the right class)", `−ln(${readable(predictions[right])})`];
  }
  if (loss === "logistic") {
    return [
      "−answer × ln(chance) − (1 − answer) × ln(1 − chance)",
      `−${answer} × ln(${predicted}) − (1 − ${answer}) × ln(1 − ${predicted})`,
    ];
  }
  if (loss === "mae") return ["|prediction − answer|", `|${error}|`];
  if (loss === "mse") return ["(prediction − answer)²", `(${error})²`];
  if (Math.abs(predictions[first] - wanted[first]) <= delta) {
    return ["(prediction − answer)² / 2", `(${error})² / 2`];
  }
  const limit = readable(delta);
  return ["limit × (|prediction − answer| − limit / 2)", `${limit} × (|${error}| − ${limit} / 2)`];
}

function scaledAnswerLine({ readouts, wanted }, { target, first }) {
  const { center, scale } = readouts[target];
  const numbers = `(${precise(center + scale * wanted[first])} − ${precise(center)}) / ${precise(scale)}`;
  return ["answer", "(actual − centre) / spread", numbers, readable(wanted[first])];
}

/** For each target whose answer is known. */
export function lossLines(step) {
  const known = heads().filter(({ first }) => step.wanted[first] !== null);
  return known.flatMap((head) => {
    const name = `loss on ${state.scene.targets[head.target]}`;
    const loss = [name, ...lossFormula(head, step), readable(step.losses[head.target])];
    return step.readouts[head.target] ? [scaledAnswerLine(step, head), loss] : [loss];
  });
}

function outputDelta({ predictions, wanted }, neuron) {
  if (wanted[neuron] === null) return ["nothing, for want of an answer", "0"];
  const head = headOf(neuron);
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
  const passed = products(
    delta,
    weights.map((next) => next[neuron]),
  );
  return ["slope × Σ next δ × weight", `${readable(layers[layer].slope[neuron])} × [${passed}]`];
}

/** The delta, the nudge and the new value of one weight. */
export function weightLines(step, weight) {
  const own = step.layers[weight.layer];
  const isOutput = weight.layer === step.layers.length - 1;
  const delta = own.delta[weight.neuron];
  const input = weight.source === null ? 1 : own.inputs[weight.source];
  const nudge = entry(own.nudge, own.bias_nudge, weight);
  const old = entry(own.weights, own.bias, weight);
  return [
    [
      "δ",
      ...(isOutput ? outputDelta(step, weight.neuron) : hiddenDelta(step, weight)),
      readable(delta),
    ],
    ["nudge", "δ × input", `${readable(delta)} × ${term(input)}`, readable(nudge)],
    [
      "new weight",
      "weight − rate × nudge",
      `${precise(old)} − ${readable(step.learning_rate)} × ${term(nudge)}`,
      precise(entry(own.new_weights, own.new_bias, weight)),
    ],
  ];
}

export const writtenOut = (lines) =>
  lines.map(([name, formula, numbers, result]) => [
    html("dt", { title: name, class: "clipped" }, name),
    html(
      "dd",
      {},
      html("span", { class: "hint" }, `= ${formula} `),
      `= ${numbers} = `,
      html("b", {}, result),
    ),
  ]);
