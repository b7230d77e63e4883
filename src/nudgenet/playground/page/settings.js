// What the user has chosen. Controls show this, never an answer that may lag behind it.
// It is kept in the page's address, so that a link restores it.

import { update } from "./state.js";

/** The choices that make sense for one table only. */
export const NEW_TABLE = {
  reading: {},
  kinds: {},
  targets: null,
  inputs: null,
  ignore: [],
  across: null,
  up: null,
  shown: null,
  delta: null,
};

export const DEFAULTS = {
  view: "train",
  table: "spiral",
  ...NEW_TABLE,
  noise: 0.1,
  test_share: 0.2,
  seed: 0,
  hidden: [8, 8],
  activation: "silu",
  loss: "mse",
  learning_rate: 0.03,
  optimizer: "adamw",
  batch_size: 16,
  weight_decay: 0,
  l1: 0,
  epochs: 1,
  lesson: true,
  bends: false,
};

const TEXT = ["view", "table", "activation", "loss", "optimizer", "across", "up", "shown"];

/** `file` is an upload, which lasts no longer than the page. */
export const settings = { ...DEFAULTS, file: null };

function parse(name, text) {
  try {
    return TEXT.includes(name) ? text : JSON.parse(text);
  } catch {
    return text;
  }
}

export function fromAddress() {
  const known = [...new URLSearchParams(location.search)].filter(([name]) =>
    Object.hasOwn(DEFAULTS, name),
  );
  return Object.fromEntries(known.map(([name, text]) => [name, parse(name, text)]));
}

export const written = (name, value) => (TEXT.includes(name) ? value : JSON.stringify(value));

export function remember(changes) {
  Object.assign(settings, changes);
  const changed = Object.keys(DEFAULTS)
    .filter((name) => written(name, settings[name]) !== written(name, DEFAULTS[name]))
    .map((name) => [name, written(name, settings[name])]);
  history.replaceState(null, "", `?${new URLSearchParams(changed)}`);
  update({ settings: { ...settings } });
}

/** Equal for any two sets of settings that agree on these names. */
export const keyOf = (names, values = settings) =>
  JSON.stringify(names.map((name) => values[name]));
