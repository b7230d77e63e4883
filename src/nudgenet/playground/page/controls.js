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
  const oninput = ({ target }) => {
    target.previousSibling.textContent = format(target.valueAsNumber);
    if (live) onChange(target.valueAsNumber);
  };
  const onchange = ({ target }) => live || onChange(target.valueAsNumber);
  const input = html("input", {
    type: "range",
    "aria-label": label,
    ...range,
    value,
    oninput,
    onchange,
  });
  return field(label, html("b", {}, format(value)), input);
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

/** A file comes from the picker in `label`, or is dropped anywhere on `area`. */
export function takeFiles(label, area, onFile) {
  const picker = label.querySelector("input");
  picker.onchange = () => {
    if (picker.files.length) onFile(picker.files[0]);
    picker.value = ""; // So that the same file can be chosen again.
  };
  for (const type of ["dragover", "dragleave", "drop"]) {
    area.addEventListener(type, (event) => {
      event.preventDefault();
      event.stopPropagation();
      label.classList.toggle("dropping", type === "dragover");
      if (type === "drop" && event.dataTransfer.files.length) onFile(event.dataTransfer.files[0]);
    });
  }
}
