// Play, pause, step and reset, the settings for training, and the notice when it goes wrong.

import { build, look, reset, togglePlay, train } from "./actions.js";
import { asChoices, menuField } from "./controls.js";
import { $, refill } from "./dom.js";
import { readable } from "./format.js";
import { remember, settings } from "./settings.js";
import { state, update, watch } from "./state.js";

const RATES = [0.0001, 0.001, 0.003, 0.01, 0.03, 0.1, 0.3, 1, 3, 10];
const ACTIVATIONS = {
  silu: "SiLU",
  relu: "ReLU",
  tanh: "Tanh",
  sigmoid: "Sigmoid",
  identity: "None",
};
const OPTIMIZERS = { adamw: "Adam", sgd: "SGD" };
const SPEEDS = [1, 4, 16].map((epochs) => [epochs, `${epochs}×`]);
export const LOSSES = { mse: "MSE", mae: "MAE", huber: "Huber" };

const setting = (label, name, choices, apply = remember) =>
  menuField(label, choices, settings[name], (value) => apply({ [name]: value }));

function lossSetting() {
  if (state.scene.heads.some((head) => head.loss in LOSSES)) {
    return setting("Loss", "loss", Object.entries(LOSSES), build);
  }
  return menuField("Loss", [], "Log loss", () => {});
}

function drawSettings() {
  refill(
    $("#training-settings"),
    setting("Learning rate", "learning_rate", asChoices(RATES), look),
    setting("Optimiser", "optimizer", Object.entries(OPTIMIZERS)),
    setting("Activation", "activation", Object.entries(ACTIVATIONS), build),
    lossSetting(),
    setting("Batch size", "batch_size", asChoices([1, 4, 8, 16, 32, 64, 128, 256])),
    setting("Weight decay", "weight_decay", asChoices([0, 0.001, 0.003, 0.01, 0.03, 0.1, 0.3, 1])),
    setting("Speed", "epochs", SPEEDS),
  );
}

function drawNotice() {
  $("#notice").hidden = !state.notice;
  $("#notice p").textContent = state.notice?.text;
  $("#recover").hidden = !state.notice?.diverged;
}

function recover() {
  const safer = RATES.findLast((rate) => rate <= Math.min(settings.learning_rate / 3, 0.03));
  reset({ learning_rate: safer ?? RATES[0] });
}

export function mountToolbar() {
  $("#play").onclick = togglePlay;
  $("#reset").onclick = () => reset();
  $("#one-epoch").onclick = () => {
    update({ playing: false });
    train(1);
  };
  $("#recover").onclick = recover;
  $("#dismiss").onclick = () => update({ notice: null });
  watch(["scene"], drawSettings);
  watch(["notice"], drawNotice);
  watch(["playing"], () => $("#play").setAttribute("aria-label", state.playing ? "Pause" : "Play"));
  watch(["frame"], () => $("#epoch").replaceChildren(readable(state.frame.epoch)));
}
