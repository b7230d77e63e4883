// What the user can do: each action asks the server, and puts its answer into the state.

import { ask, upload } from "./api.js";
import { DEFAULTS, remember, settings } from "./settings.js";
import { state, update } from "./state.js";

const MAX_HISTORY = 600;
const NEW_TABLE = { inputs: null, targets: null, classes: [], across: null, up: null, shown: null };

export const complain = (error) => update({ notice: { text: error.message }, playing: false });

function extended(history, { epoch, training_loss, test_loss, step }) {
  const kept = history.length < MAX_HISTORY ? history : history.filter((_, at) => at % 2 === 0);
  const layers = step.layers.map(({ weights, bias }) => ({ weights, bias }));
  const turn = (history.at(-1)?.turn ?? -1) + 1;
  return [...kept, { turn, epoch, training_loss, test_loss, layers }];
}

/** Make a change to the weights, which ends slow motion unless `slow` carries it on. */
async function change(action, message, slow = null) {
  try {
    const { frame, divergence } = await ask(action, message);
    update({ frame, history: extended(state.history, frame), slow: divergence ? null : slow });
    if (divergence) update({ notice: { text: divergence, diverged: true }, playing: false });
  } catch (error) {
    complain(error);
  }
}

async function rebuild(changes) {
  const setup = { ...settings, ...changes };
  try {
    const { warnings, ...answer } = await ask("build", { setup, view: setup });
    remember(changes);
    const history = extended([], answer.frame);
    const notice = warnings.length ? { text: warnings.join("\n") } : null;
    const cleared = { example: 0, slow: null, chosen: null, preview: null, notice };
    update({ ...answer, ...cleared, history });
    return true;
  } catch (error) {
    if (state.scene) update({ scene: { ...state.scene } }); // Puts the controls back.
    complain(error);
    return false;
  }
}

let building = Promise.resolve();

/** Start again with these settings, on top of any still on their way. If refused, the old stay. */
export function build(changes = {}) {
  building = building.then(() => rebuild(changes));
  return building;
}

/** An address may ask for what cannot be had, such as a file that was dropped on another tab. */
export async function start() {
  if (await build()) return;
  const { notice } = state;
  await build(DEFAULTS);
  update({ notice });
}

export function reset(changes) {
  update({ playing: false });
  return build(changes);
}

export const openTable = (table) => reset({ table, ...NEW_TABLE });

export const openFile = (file) => upload(file).then(() => openTable("own"), complain);

export async function look(changes, example = state.example) {
  remember(changes);
  try {
    const answer = await ask("look", { ...settings, example });
    update({ ...answer, example: answer.frame.step.example, slow: null });
  } catch (error) {
    complain(error);
  }
}

export const train = (epochs) => change("train", { ...settings, epochs });

export const setWeight = (value) => change("set_weight", { ...state.chosen, value });

let isLooping = false;

/** The server trains only when asked, so training stops with the loop, or with the tab. */
export async function togglePlay() {
  update({ playing: !state.playing });
  if (isLooping) return;
  isLooping = true;
  while (state.playing) {
    await Promise.all([train(settings.epochs), new Promise(requestAnimationFrame)]);
  }
  isLooping = false;
}

export const PHASES = ["Predict", "Loss", "Backpropagate", "Update"];

/** Reaching the last phase makes the update. Going back to the first starts another step. */
export async function showPhase(phase, example = state.example) {
  update({ playing: false });
  if (phase === "Predict" || !state.slow) await look({}, example);
  const slow = { step: state.frame.step, applied: false, ...state.slow, phase };
  if (phase !== "Update" || slow.applied) update({ slow });
  else await change("step", { ...settings, example }, { ...slow, applied: true });
}
