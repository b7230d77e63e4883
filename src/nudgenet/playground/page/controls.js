// Labelled controls. Each reports a new value to `onChange`.

import { button, html } from "./dom.js";

/** `choices` is a list of [value, text]. A value that is not among them is added. */
export function menu(label, choices, value, onChange) {
  const all = choices.some(([each]) => each === value) ? choices : [...choices, [value, value]];
  return html(
    "select",
    { "aria-label": label, onchange: (event) => onChange(all[event.target.selectedIndex][0]) },
    all.map(([each, text]) => html("option", { selected: each === value }, text)),
  );
}

export const asChoices = (values) => values.map((value) => [value, value]);

export const field = (label, ...rest) =>
  html("label", { class: "field" }, html("span", {}, label), rest);

export const menuField = (label, ...rest) => field(label, menu(label, ...rest));

/** Unless `live`, it reports only when let go. */
export function slider(label, { format, live = false, ...range }, value, onChange) {
  const shown = html("b", {}, format(value));
  const input = html("input", { type: "range", "aria-label": label, ...range, value });
  input.addEventListener("input", () => shown.replaceChildren(format(input.valueAsNumber)));
  input.addEventListener(live ? "input" : "change", () => onChange(input.valueAsNumber));
  return field(label, shown, input);
}

/** Minus and plus around `text`. `onChange` gets -1 or 1. */
export function stepper(text, noun, [canRemove, canAdd], onChange) {
  const side = (sign, verb, change, can) =>
    button(
      { "aria-label": `${verb} ${noun}`, disabled: !can, onclick: () => onChange(change) },
      sign,
    );
  return html(
    "div",
    { class: "stepper" },
    side("−", "Remove", -1, canRemove),
    text,
    side("+", "Add", 1, canAdd),
  );
}
