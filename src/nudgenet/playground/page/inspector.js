// One weight: its value to edit, its formulas with the numbers filled in, and its history.

import { setWeight } from "./actions.js";
import { drawChart } from "./chart.js";
import { menu } from "./controls.js";
import { $, button, clipped, html, refill } from "./dom.js";
import { clear } from "./notices.js";
import { entry, nodeName, shownStep, state, update, watch } from "./state.js";
import { weightLines, writtenOut } from "./working.js";

const valueIn = (layers, weight) =>
  entry(layers[weight.layer].weights, layers[weight.layer].bias, weight);

const currentValue = () => Number(valueIn(state.frame.step.layers, state.chosen).toPrecision(6));

/** What was typed but not entered is dropped, and the keyboard goes back to the neuron. */
function close() {
  const editor = $("#inspector input");
  editor.onchange = null;
  $("#diagram .node.chosen").focus();
  update({ chosen: null });
}

function drawControls() {
  const { chosen, frame } = state;
  clear("weight");
  $("#inspector").hidden = !chosen;
  $("#rows").hidden = Boolean(chosen);
  if (!chosen) return;
  const sources = frame.step.layers[chosen.layer].inputs.map((_, index) => [
    index,
    `From ${nodeName(chosen.layer, index)}`,
  ]);
  const choose = (source) => update({ chosen: { ...chosen, source } });
  const editor = html("input", {
    type: "number",
    step: "any",
    "aria-label": "Weight",
    onchange: ({ target }) => target.value && setWeight(chosen, target.valueAsNumber),
  });
  refill(
    $("#inspector"),
    html(
      "div",
      { class: "card-head" },
      clipped("b", `Into ${nodeName(chosen.layer + 1, chosen.neuron)}`),
      menu("Which weight", [...sources, [null, "Bias"]], chosen.source, choose),
      editor,
    ),
    html(
      "div",
      { class: "card-head" },
      html("span", { class: "hint" }, "History"),
      button({ class: "quiet", "aria-label": "Back to the rows", onclick: close }, "×"),
    ),
    html("dl", { class: "formula" }),
    html("div", { class: "chart" }),
  );
}

function drawNumbers() {
  const { chosen, history } = state;
  if (!chosen) return;
  const input = $("#inspector input");
  if (document.activeElement !== input || !state.playing) input.value = currentValue();
  refill($("#inspector .formula"), writtenOut(weightLines(shownStep(), chosen)));
  const moments = history.filter(({ layers }) => layers);
  const weight = moments.map(({ turn, layers }) => [turn, valueIn(layers, chosen)]);
  drawChart($("#inspector .chart"), { weight }, { across: [0, Math.max(10, history.at(-1).turn)] });
}

export function mountInspector() {
  watch(["chosen"], drawControls);
  watch(["chosen", "frame", "slow"], drawNumbers);
  addEventListener("keydown", ({ key }) => {
    if (key !== "Escape" || $("#home").open) return;
    if (state.chosen) close();
    else update({ slow: null });
  });
}
