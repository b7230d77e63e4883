// Which columns are predicted, and which they are predicted from.

import { applyOptions, choose } from "./choosing.js";
import { asChoices, menu } from "./controls.js";
import { $, button, clipped, hint, html, refill } from "./dom.js";
import { keepOneStop } from "./keyboard.js";
import { KINDS, remedies } from "./remedies.js";
import { settings } from "./settings.js";
import { state, watch } from "./state.js";

export const chosenTargets = () => settings.targets ?? state.outline.targets;
const drawnInputs = () => settings.inputs ?? state.outline.first_inputs;
const without = (names, name) => names.filter((each) => each !== name);

const candidates = () =>
  state.outline.columns
    .filter(({ kind }) => kind === "number" || kind === "category")
    .map(({ name }) => name);

const setTargets = (targets, shown = null) => choose({ targets, shown });

function kindMenu(name, choices, unset) {
  const own = Object.hasOwn(settings.kinds, name) ? settings.kinds[name] : null;
  return menu(`Read ${name} as`, [[null, own ? "as found" : unset], ...choices], own, (kind) => {
    const others = Object.entries(settings.kinds).filter(([each]) => each !== name);
    choose({ kinds: Object.fromEntries(kind ? [...others, [name, kind]] : others) });
  });
}

/** Choosing another column replaces the target. Only "Also predict" adds one. */
function targetRow(name, index, targets) {
  const free = candidates().filter((each) => each === name || !targets.includes(each));
  const choices = [...(name === null ? [[null, "Choose a column…"]] : []), ...asChoices(free)];
  const replace = (other) => setTargets(targets.with(index, other), other);
  const remove = () => setTargets(without(targets, name));
  const kinds = [
    ["number", "a number"],
    ["category", "classes"],
  ];
  return html(
    "div",
    { class: "target" },
    menu(index ? `Target ${index + 1}` : "Predict", choices, name, replace),
    name === null ? [] : kindMenu(name, kinds, "as found"),
    targets.length > 1
      ? button({ class: "remove", "aria-label": `Stop predicting ${name}`, onclick: remove }, "×")
      : [],
  );
}

function drawTargets() {
  const targets = chosenTargets();
  const free = candidates().filter((name) => !targets.includes(name));
  const add = (name) => setTargets([...targets, name], name);
  refill(
    $("#targets"),
    html("b", {}, "Predict"),
    (targets.length ? targets : [null]).map(targetRow),
    targets.length && free.length > 1
      ? menu("Also predict", [[null, "Also predict…"], ...asChoices(free)], null, add)
      : [],
  );
}

/** The drawing has room for only some columns. One that is unticked is left out of every model. */
function tick(name, isTicked) {
  const ignore = isTicked ? without(settings.ignore, name) : [...settings.ignore, name];
  if (settings.view !== "train") return choose({ ignore });
  choose({ ignore, inputs: [...without(drawnInputs(), name), ...(isTicked ? [name] : [])] });
}

function columnRow({ name, kind, why }) {
  const isTarget = chosenTargets().includes(name);
  const isWanted = settings.view !== "train" || drawnInputs().includes(name);
  const box = html("input", {
    type: "checkbox",
    "aria-label": `${name} as an input`,
    checked: Boolean(kind) && !isTarget && isWanted && !settings.ignore.includes(name),
    disabled: !kind || isTarget,
    onchange: ({ target }) => tick(name, target.checked),
  });
  const role = isTarget ? "predicted" : (KINDS[kind] ?? "left out");
  const title = kind ? name : `${name}: left out, because ${why}`;
  return html(
    "div",
    { class: "column" },
    html("label", {}, box, clipped("span", name, { title })),
    settings.view === "model" && !isTarget
      ? kindMenu(name, Object.entries(KINDS), role)
      : html("span", { class: "hint" }, role),
  );
}

/** In place of the small network, while it cannot be drawn. */
function drawEmpty() {
  const { outline, undrawable } = state;
  if (!undrawable) return;
  const pick = (name) => button({ class: "outlined", onclick: () => setTargets([name]) }, name);
  const controls = chosenTargets().length
    ? remedies({ options: undrawable.options, apply: applyOptions })
    : candidates().map(pick);
  refill(
    $("#empty"),
    chosenTargets().length
      ? [html("h2", {}, "No network to draw"), html("p", { role: "status" }, undrawable.problem)]
      : [
          html("h2", {}, "Which column should be predicted?"),
          hint(`These are in ${outline.name}.`),
        ],
    html("div", { class: "remedies" }, controls),
  );
}

function draw() {
  if (!state.outline) return;
  $("#targets").inert = $("#columns").inert = state.isOpening;
  const heading = html("b", {}, settings.view === "train" ? "From, in the drawing" : "From");
  drawTargets();
  refill($("#columns"), heading, state.outline.columns.map(columnRow));
  keepOneStop($("#columns"));
}

export function mountColumns() {
  watch(["outline", "settings", "isOpening"], draw);
  watch(["undrawable"], drawEmpty);
}
