// What the page knows. Each part of the page watches the keys that it draws.

export const state = {
  server: null, // Its limits, and whether it was started with a table.
  settings: null, // A new copy at each change, to be watched.
  outline: null, // The table and its columns.
  isOpening: false,
  undrawable: null, // Why there is no small network.
  scene: null, // The small network's shape.
  plot: null, // The axes and the points.
  frame: null, // The latest numbers.
  history: [], // Losses and weights from earlier frames.
  playing: false,
  example: 0,
  slow: null, // In slow motion: { phase, step, applied }.
  chosen: null, // A weight: { layer, neuron, source }, where a source of null is the bias.
  preview: null, // The neuron under the pointer: { column, index }.
  fit: null, // The real model's training: { stage, done }.
  model: null, // Its summary, once it is trained.
};

const watchers = [];

export function watch(keys, redraw) {
  watchers.push({ keys, redraw });
}

export function update(changes) {
  const changed = Object.keys(changes).filter((key) => changes[key] !== state[key]);
  Object.assign(state, changes);
  for (const { keys, redraw } of watchers) {
    if (keys.some((key) => changed.includes(key))) redraw();
  }
}

/** The step on show. In slow motion it is held, so that an update can be seen after it is made. */
export const shownStep = () => state.slow?.step ?? state.frame.step;

/** The entry for a weight or a bias, from a layer's matrix or its vector. */
export const entry = (matrix, vector, { neuron, source }) =>
  source === null ? vector[neuron] : matrix[neuron][source];

/** Column 0 holds the inputs, and the last the outputs. */
export function nodeName(column, index) {
  const { inputs, outputs, hidden } = state.scene;
  if (column === 0) return inputs[index];
  return column > hidden.length ? outputs[index] : `neuron ${column}.${index + 1}`;
}
