// The network: a picture for each neuron, an edge for each weight, and numbers in slow motion.

import { $, at, button, clipped, html, onResize, svg } from "./dom.js";
import { tiny } from "./format.js";
import { keepOneStop } from "./keyboard.js";
import { drawLayerControls } from "./layers.js";
import { classColour, paintNeuron } from "./paint.js";
import { nodeName, shownStep, state, update, watch } from "./state.js";

const NAME_OFFSET = 24;
// Between two layers there must be room for their buttons, and in slow motion for their numbers.
const [LEAST_GAP, LEAST_SLOW_GAP] = [66, 124];
const [LEAST_PITCH, MOST_PITCH, LARGEST_NODE] = [15, 62, 38];

let columns = []; // Of nodes: { x, y, size, column, index, element, canvas, chip, picture }.
let edges = []; // { layer, neuron, source, element, line, strength }
let edgeChips = [];

const roomFor = (names, width) =>
  Math.min(width < 480 ? 72 : 128, 8 + 7 * Math.max(...names.map((name) => name.length)));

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
      if (!event.detail) $("#inspector select").focus(); // By keyboard, it is far away.
    },
    onpointerenter: ({ pointerType }) =>
      pointerType === "mouse" && update({ preview: { column, index } }),
    onpointerleave: () => update({ preview: null }),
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

function layOut() {
  const [container, { inputs, outputs, hidden }] = [$("#diagram"), state.scene];
  const counts = [inputs.length, ...hidden, outputs.length];
  const focused = columns.flat().find(({ element }) => element === document.activeElement);
  const width = $("#diagram-frame").clientWidth;
  const [before, after] = [roomFor(inputs, width), roomFor(outputs, width)];
  const [first, ends] = [before + NAME_OFFSET, before + after + 2 * NAME_OFFSET];
  const gap = Math.max(
    (width - ends) / (counts.length - 1),
    state.slow ? LEAST_SLOW_GAP : LEAST_GAP,
  );
  container.style.minHeight = `${LEAST_PITCH * Math.max(...counts)}px`;
  container.style.width = `${Math.floor(ends + gap * (counts.length - 1))}px`;
  const height = container.clientHeight;
  const mostNames = Math.max(inputs.length, outputs.length);
  container.classList.toggle("roomy", height / mostNames > 2 * LEAST_PITCH);

  columns = counts.map((count, column) => {
    const pitch = Math.min(MOST_PITCH, height / count);
    const size = Math.min(LARGEST_NODE, 0.78 * pitch, 0.5 * gap);
    const top = (height - pitch * (count - 1)) / 2;
    return Array.from({ length: count }, (_, index) =>
      makeNode(column, index, first + column * gap, top + index * pitch, size),
    );
  });
  edges = columns
    .slice(1)
    .flatMap((nodes, layer) =>
      nodes.flatMap((to) => columns[layer].map((from) => makeEdge(from, to))),
    );
  container.replaceChildren(
    svg(
      "svg",
      { "aria-hidden": true },
      edges.map((edge) => edge.element),
    ),
    ...columns.flat().flatMap((node) => [node.element, node.chip]),
    ...columns[0].map((node) => nameTag(node, before)),
    ...columns.at(-1).map((node) => nameTag(node, after)),
  );
  if (focused) columns[focused.column]?.[focused.index]?.element.focus({ preventScroll: true });
  keepOneStop(container);
  drawLayerControls(columns.slice(1, -1).map(([{ x }]) => x));
  drawFrame();
  drawFocus();
}

function drawFrame() {
  const { pictures, step } = state.frame;
  for (const node of columns.flat()) {
    const picture = pictures[node.column][node.index];
    if (picture !== node.picture) paintNeuron(node.canvas, picture); // An input's never changes.
    node.picture = picture;
  }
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
  // Where the drawing is wider than its frame, the lit weights are the part to see.
  if (slow) $("#diagram-frame").scrollLeft = columns[focus.layer][0].x - LEAST_SLOW_GAP / 2;
}

export function mountDiagram() {
  let wasSlow = false;
  watch(["scene"], layOut);
  watch(["frame"], drawFrame);
  watch(["chosen", "slow"], () => {
    if (wasSlow === Boolean(state.slow)) return drawFocus();
    wasSlow = !wasSlow;
    layOut();
  });
  onResize($("#diagram-frame"), () => state.scene && layOut());
}
