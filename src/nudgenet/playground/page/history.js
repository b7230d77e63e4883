// The losses and weights of earlier epochs: every early one, and fewer as they grow many.

const SPACING = 1.01; // The least ratio of two epochs that are kept, once there are over 100.

const weightsOf = (frame) => frame.step.layers.map(({ weights, bias }) => ({ weights, bias }));

export const firstMoment = (frame) => ({
  turn: 0,
  epoch: 0,
  ...frame.losses,
  layers: weightsOf(frame),
});

/** The moment with the lowest test loss. It is never thinned away. */
export const bestOf = (history) =>
  history.reduce((best, moment) => (moment.test < best.test ? moment : best));

/** `epochs` has the losses of each epoch since the last frame. Only the last has its weights. */
export function extended(history, frame, epochs = []) {
  const now = { epoch: frame.epoch, ...frame.losses, layers: weightsOf(frame) };
  const all = [...history];
  for (const moment of [...epochs.slice(0, -1), now]) {
    const [before, last] = [all.at(-2), all.at(-1)];
    const isCrowded = before?.epoch < last.epoch && last.epoch < before.epoch * SPACING;
    if (isCrowded && last !== bestOf(all)) all.pop();
    all.push({ ...moment, turn: last.turn + 1 });
  }
  return all;
}
