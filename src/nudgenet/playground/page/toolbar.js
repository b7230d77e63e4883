// Play, pause, step and reset, and the settings for training.

import { look, RATES, togglePlay, train } from "./actions.js";
import { choose, reset } from "./choosing.js";
import { asChoices, menuField } from "./controls.js";
import { $, refill } from "./dom.js";
import { readable } from "./format.js";
import { clear } from "./notices.js";
import { remember, settings } from "./settings.js";
import { state, update, watch } from "./state.js";

const ACTIVATIONS = {
  silu: "SiLU",
  relu: "ReLU",
  tanh: "Tanh",
  sigmoid: "Sigmoid",
  identity: "None",
};
const OPTIMIZERS = { adamw: "Adam", sgd: "SGD" };
const PENALTIES = asChoices([0, 0.001, 0.003, 0.01, 0.03, 0.1, 0.3, 1]);
const SPEEDS = [1, 4, 16].map((epochs) => [epochs, `${epochs}×`]);
export const LOSSES = { mse: "MSE", mae: "MAE", huber: "Huber" };

const setting = (label, name, choices, apply = remember) =>
  menuField(label, choices, settings[name], (value) => {
    clear("address");
    apply({ [name]: value });
  });

function lossSetting() {
  if (!state.scene || state.scene.heads.some((head) => head.loss in LOSSES)) {
    return setting("Loss", "loss", Object.entries(LOSSES), choose);
  }
  return menuField("Loss", [], "Log loss", () => {});
}

function drawSettings() {
  refill(
    $("#training-settings"),
    setting("Learning rate", "learning_rate", asChoices(RATES), look),
    setting("Optimiser", "optimizer", Object.entries(OPTIMIZERS)),
    setting("Activation", "activation", Object.entries(ACTIVATIONS), choose),
    lossSetting(),
    setting("Batch size", "batch_size", asChoices([1, 4, 8, 16, 32, 64, 128, 256])),
    setting("Weight decay", "weight_decay", PENALTIES),
    setting("L1 penalty", "l1", PENALTIES),
    setting("Speed", "epochs", SPEEDS),
  );
}

export function mountToolbar() {
  $("#play").onclick = togglePlay;
  $("#reset").onclick = () => reset();
  $("#one-epoch").onclick = () => {
    update({ playing: false });
    train(1);
  };
  watch(["scene", "settings"], drawSettings);
  watch(["playing"], () => $("#play").setAttribute("aria-label", state.playing ? "Pause" : "Play"));
  watch(["frame"], () => $("#epoch").replaceChildren(readable(state.frame.epoch)));
}
