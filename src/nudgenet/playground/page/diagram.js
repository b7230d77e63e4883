// The network: a picture for each neuron, an edge for each weight, and numbers in slow motion.

import { build } from "./actions.js";
import { stepper } from "./controls.js";
import { $, at, button, clipped, html, onResize, refill, svg } from "./dom.js";
import { countOf, tiny } from "./format.js";
import { classColour, paintNeuron } from "./paint.js";
import { nodeName, shownStep, state, update, watch } from "./state.js";

const HEADER = 30;
const NAME_OFFSET = 30;
const [LEAST_PITCH, MOST_PITCH, LARGEST_NODE] = [15, 62, 38];

let columns = []; // Of nodes: { x, y, size, column, index, element, canvas, chip }.
let edges = []; // { layer, neuron, source, element, line, strength }
let edgeChips = [];

const roomFor = (names) => Math.min(128, 6 + 6.2 * Math.max(...names.map((name) => name.length)));

function makeNode(column, index, x, y, size) {
  const canvas = html("canvas");
  const firstIn = { layer: column - 1, neuron: index, source: 0 };
  const firstOut = { layer: column, neuron: 0, source: index };
  const attributes = {
    class: "node",
    "aria-label": nodeName(column, index),
    style: { ...at(x, y), width: `${size}px`, height: `${size}px` },
    onclick: (event) => {
      update({ chosen: column ? firstIn : firstOut });
      if (!event.pointerType) $("#inspector select").focus(); // It is many presses of Tab away.
    },
    onmouseenter: () => update({ preview: { column, index } }),
    onmouseleave: () => update({ preview: null }),
  };
  const chip = html("span", { class: "chip", style: at(x, y) });
  return { x, y, size, column, index, canvas, chip, element: button(attributes, canvas) };
}

function makeEdge(from, to) {
  const [start, end] = [from.x + from.size / 2, to.x - to.size / 2];
  const bend = (start + end) / 2;
  const d = `M${start} ${from.y}C${bend} ${from.y} ${bend} ${to.y} ${end} ${to.y}`;
  const weight = { layer: from.column, neuron: to.index, source: from.index };
  const line = svg("path", { class: "weight", d });
  const attributes = { class: "edge", onclick: () => update({ chosen: weight }) };
  return {
    ...weight,
    line,
    element: svg("g", attributes, svg("path", { class: "reach", d }), line),
  };
}

function nameTag({ column, index, x, y }, room) {
  const [side, offset] = column ? ["after", NAME_OFFSET] : ["before", -NAME_OFFSET];
  const style = { ...at(x + offset, y), maxWidth: `${room}px` };
  return clipped("span", nodeName(column, index), { class: `name ${side}`, style });
}

function widthStepper(nodes, layer) {
  const { setup, max_neurons } = state.scene;
  const width = nodes.length;
  const element = stepper(
    width,
    `a neuron in layer ${layer + 1}`,
    [width > 1, width < max_neurons],
    (change) => build({ hidden: setup.hidden.with(layer, width + change) }),
  );
  Object.assign(element.style, at(nodes[0].x, 12));
  return element;
}

function depthStepper({ setup: { hidden }, max_layers }) {
  const text = countOf(hidden.length, "hidden layer");
  return stepper(text, "a layer", [hidden.length > 0, hidden.length < max_layers], (change) =>
    build({ hidden: change > 0 ? [...hidden, hidden.at(-1) ?? 4] : hidden.slice(0, -1) }),
  );
}

function layOut() {
  const [container, { inputs, outputs, setup }] = [$("#diagram"), state.scene];
  const counts = [inputs.length, ...setup.hidden, outputs.length];
  container.style.minHeight = `${HEADER + LEAST_PITCH * Math.max(...counts)}px`;
  const [before, after] = [roomFor(inputs), roomFor(outputs)];
  const first = before + NAME_OFFSET;
  const gap = (container.clientWidth - first - after - NAME_OFFSET) / (counts.length - 1);
  const height = container.clientHeight - HEADER;

  columns = counts.map((count, column) => {
    const pitch = Math.min(MOST_PITCH, height / count);
    const size = Math.min(LARGEST_NODE, 0.78 * pitch, 0.6 * gap);
    const top = HEADER + (height - pitch * (count - 1)) / 2;
    return Array.from({ length: count }, (_, index) =>
      makeNode(column, index, first + column * gap, top + index * pitch, size),
    );
  });
  edges = columns
    .slice(1)
    .flatMap((nodes, layer) =>
      nodes.flatMap((to) => columns[layer].map((from) => makeEdge(from, to))),
    );
  refill($("#depth"), depthStepper(state.scene));
  refill(
    container,
    svg(
      "svg",
      { "aria-hidden": true },
      edges.map((edge) => edge.element),
    ),
    columns.slice(1, -1).map(widthStepper),
    columns.flat().map((node) => [node.element, node.chip]),
    columns[0].map((node) => nameTag(node, before)),
    columns.at(-1).map((node) => nameTag(node, after)),
  );
}

function drawFrame() {
  const { pictures, step } = state.frame;
  for (const node of columns.flat()) paintNeuron(node.canvas, pictures[node.column][node.index]);
  for (const edge of edges) {
    const weight = step.layers[edge.layer].weights[edge.neuron][edge.source];
    // In steps too fine to see, so that most edges need no restyling in most frames.
    const strength = Math.round(20 * Math.tanh(weight / 3)) / 20;
    if (Object.is(strength, edge.strength)) continue;
    edge.strength = strength;
    edge.line.setAttribute("stroke", classColour(weight < 0 ? 0 : 1));
    edge.line.setAttribute("stroke-width", 0.5 + 3 * Math.abs(strength));
    edge.line.setAttribute("stroke-opacity", 0.25 + 0.55 * Math.abs(strength));
  }
}

function nodeText({ column, index }, phase, { layers, predictions }) {
  if (column === 0) return tiny(layers[0].inputs[index]);
  const isOutput = column === layers.length;
  const { delta, output } = layers[column - 1];
  if (phase === "Predict") return tiny((isOutput ? predictions : output)[index]);
  return phase !== "Loss" || isOutput ? `δ ${tiny(delta[index])}` : "";
}

function edgeText({ layer, neuron, source }, phase, { layers }) {
  const { weights, new_weights, nudge } = layers[layer];
  if (phase === "Predict") return `× ${tiny(weights[neuron][source])}`;
  if (phase === "Backpropagate") return tiny(nudge[neuron][source]);
  const change = new_weights[neuron][source] - weights[neuron][source];
  return phase === "Update" ? `${change < 0 ? "" : "+"}${tiny(change)}` : "";
}

/** Light the weights of one neuron: the chosen one, or in slow motion the first output. */
function drawFocus() {
  const { chosen, slow } = state;
  const focus = chosen ?? (slow && { layer: columns.length - 2, neuron: 0 });
  const lit = edges.filter((edge) => edge.layer === focus?.layer && edge.neuron === focus.neuron);
  $("#diagram").classList.toggle("focused", Boolean(focus));
  for (const edge of edges) {
    edge.element.classList.toggle("lit", lit.includes(edge));
    edge.element.classList.toggle("chosen", lit.includes(edge) && edge.source === focus.source);
  }
  for (const node of columns.flat()) {
    const isChosen = node.column - 1 === chosen?.layer && node.index === chosen.neuron;
    node.element.classList.toggle("chosen", isChosen);
    node.chip.textContent = slow ? nodeText(node, slow.phase, shownStep()) : "";
    node.chip.classList.toggle("backward", node.chip.textContent.startsWith("δ"));
  }
  for (const chip of edgeChips) chip.remove();
  edgeChips = (slow ? lit : []).map((edge) => {
    const { x, y, size, chip } = columns[edge.layer][edge.source];
    const style = at(x + Math.max(size, chip.offsetWidth) / 2 + 4, y);
    return html("span", { class: "chip on-edge", style }, edgeText(edge, slow.phase, slow.step));
  });
  $("#diagram").append(...edgeChips);
}

export function mountDiagram() {
  watch(["scene"], layOut);
  watch(["scene", "frame"], drawFrame);
  watch(["scene", "chosen", "slow"], drawFocus);
  onResize($("#diagram"), () => {
    if (state.scene) for (const draw of [layOut, drawFrame, drawFocus]) draw();
  });
}
