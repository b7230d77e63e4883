// What the user can do to the small network. Each asks the server, and keeps its answer.

import { ask } from "./api.js";
import { reset } from "./choosing.js";
import { button } from "./dom.js";
import { extended } from "./history.js";
import { clear, complain, tell } from "./notices.js";
import { DEFAULTS, remember, settings } from "./settings.js";
import { state, update } from "./state.js";

export const RATES = [0.0001, 0.001, 0.003, 0.01, 0.03, 0.1, 0.3, 1, 3, 10];

function lowerRate() {
  const most = Math.min(settings.learning_rate / 3, DEFAULTS.learning_rate);
  return { learning_rate: RATES.findLast((rate) => rate <= most) ?? RATES[0] };
}

const CURES = {
  rate: ["Reset with a lower rate", lowerRate],
  penalty: ["Reset with no penalty", () => ({ weight_decay: 0, l1: 0 })],
};

let troubled = null; // The scene whose network is known to be in trouble.

/** Training pauses when trouble is first seen. A wrecked network may then be played on. */
function showTrouble(trouble) {
  if (trouble && (troubled !== state.scene || trouble.is_final)) {
    const [text, cure] = CURES[trouble.cause];
    const controls = button({ class: "outlined", onclick: () => reset(cure()) }, text);
    update({ playing: false });
    tell("training", { problem: trouble.problem, controls });
  } else if (!trouble) clear("training");
  troubled = trouble ? state.scene : null;
}

/** Make a change to the weights, which ends slow motion unless `slow` carries it on. */
async function change(action, message, { slow = null, topic = "training" } = {}) {
  try {
    const { frame, losses, trouble } = await ask(action, message);
    const history = extended(state.history, frame, losses);
    update({ frame, history, slow: trouble?.is_final ? null : slow });
    clear("weight");
    showTrouble(trouble);
  } catch (error) {
    update({ playing: false });
    complain(topic, error);
  }
}

export async function look(changes, example = state.example) {
  remember(changes);
  if (state.undrawable) return;
  try {
    const answer = await ask("look", { ...settings, example });
    update({ ...answer, example: answer.frame.step.example, slow: null });
  } catch (error) {
    complain("training", error);
  }
}

export const train = (epochs) => change("train", { ...settings, epochs });

export const setWeight = (weight, value) =>
  change("set_weight", { ...weight, value }, { topic: "weight" });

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
  else await change("step", { ...settings, example }, { slow: { ...slow, applied: true } });
}
