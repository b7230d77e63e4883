// Every choice that the page offers, kept in its address so that a link restores them.

export const DEFAULTS = {
  view: "train",
  table: "spiral",
  noise: 0.1,
  test_share: 0.2,
  seed: 0,
  inputs: null,
  targets: null,
  classes: [],
  hidden: [8, 8],
  activation: "silu",
  loss: "mse",
  learning_rate: 0.03,
  optimizer: "adamw",
  batch_size: 16,
  weight_decay: 0,
  epochs: 1,
  across: null,
  up: null,
  shown: null,
  delta: 40000,
  bends: false,
};

const TEXT = ["view", "table", "activation", "loss", "optimizer", "across", "up", "shown"];

function parse(name, text) {
  try {
    return TEXT.includes(name) ? text : JSON.parse(text);
  } catch {
    return DEFAULTS[name];
  }
}

export const settings = { ...DEFAULTS };
for (const [name, text] of new URLSearchParams(location.search)) {
  if (Object.hasOwn(DEFAULTS, name)) settings[name] = parse(name, text);
}

export function remember(changes) {
  Object.assign(settings, changes);
  const changed = Object.entries(settings)
    .filter(([name, value]) => JSON.stringify(value) !== JSON.stringify(DEFAULTS[name]))
    .map(([name, value]) => [name, TEXT.includes(name) ? value : JSON.stringify(value)]);
  history.replaceState(null, "", `?${new URLSearchParams(changed)}`);
}
