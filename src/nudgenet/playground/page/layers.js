// The buttons that add and remove layers and neurons.

import { choose } from "./choosing.js";
import { stepper } from "./controls.js";
import { $, refill } from "./dom.js";
import { countOf } from "./format.js";
import { keepOneStop } from "./keyboard.js";
import { settings } from "./settings.js";
import { state, watch } from "./state.js";

let places = []; // Of the hidden layers that are drawn, which may lag behind those chosen.

function widthStepper(width, layer) {
  const can = [width > 1, width < state.scene.max_neurons];
  const element = stepper(width, `a neuron in layer ${layer + 1}`, can, (change) =>
    choose({ hidden: settings.hidden.with(layer, width + change) }),
  );
  element.style.left = `${places[layer]}px`;
  return element;
}

function depthStepper(hidden) {
  const can = [hidden.length > 0, hidden.length < state.scene.max_layers];
  return stepper(countOf(hidden.length, "hidden layer"), "a layer", can, (change) =>
    choose({ hidden: change > 0 ? [...hidden, hidden.at(-1) ?? 4] : hidden.slice(0, -1) }),
  );
}

export function drawLayerControls(drawnAt = places) {
  places = drawnAt;
  refill($("#depth"), depthStepper(settings.hidden));
  refill($("#widths"), settings.hidden.slice(0, places.length).map(widthStepper));
  keepOneStop($("#widths"));
}

export function mountLayers() {
  watch(["settings"], () => state.scene && drawLayerControls());
}
