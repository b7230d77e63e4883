// One row of the real model's table: its inputs to change, and its prediction with the reasons.

import { ask, coalesced } from "./api.js";
import { asChoices, menu } from "./controls.js";
import { $, button, clipped, hint, html, refill } from "./dom.js";
import { percent } from "./format.js";
import { clear, complain } from "./notices.js";
import { state, watch } from "./state.js";

let row = 1;
let fields = [];
let changes = new Map();

const refresh = coalesced(async () => {
  if (!state.model) return;
  try {
    const answer = await ask("ask", { row, changes: Object.fromEntries(changes) });
    fields = answer.fields ?? fields;
    drawFields();
    drawAnswers(answer);
    clear("row");
  } catch (error) {
    complain("row", error);
  }
});

function change(name, value) {
  changes.set(name, value);
  drawFields();
  refresh();
}

function showRow(number) {
  row = Math.min(Math.max(Math.round(number) || 1, 1), state.model?.n_rows ?? 1);
  changes = new Map();
  refresh();
}

const toMinutes = (date) => date && `${date}T00:00`.slice(0, 16);

/** An empty field is a gap. */
function controlsFor({ name, kind, choices, slider }, value) {
  const input = (type, shown, read, more = {}) =>
    html("input", {
      type,
      "aria-label": name,
      ...more, // A slider's range must be set before its value.
      value: shown ?? "",
      oninput: ({ target }) => change(name, target.value === "" ? null : read(target.value)),
    });
  if (choices) {
    return menu(name, [[null, "(gap)"], ...asChoices(choices)], value, (own) => change(name, own));
  }
  if (kind === "date") {
    const hasTime = fields.find((each) => each.name === name).value?.includes("T");
    return input(
      hasTime ? "datetime-local" : "date",
      value?.slice(0, hasTime ? 16 : 10),
      toMinutes,
    );
  }
  if (!slider) return input("text", value, String);
  return [
    input("number", value, Number, { step: "any" }),
    input("range", value, Number, {
      ...slider,
      "aria-hidden": true,
      "aria-label": "",
      tabindex: -1,
    }),
  ];
}

function drawFields() {
  const fieldBox = (field) => {
    const isChanged = changes.has(field.name);
    return html(
      "div",
      { class: isChanged ? "changed" : "" },
      clipped("span", field.name, { class: "hint" }),
      controlsFor(field, isChanged ? changes.get(field.name) : field.value),
    );
  };
  const number = html("input", {
    type: "number",
    min: 1,
    max: state.model.n_rows,
    value: row,
    onchange: ({ target }) => {
      showRow(target.valueAsNumber);
      target.value = row;
    },
  });
  refill(
    $("#row-choice"),
    html("label", { class: "card-head" }, "Row", number),
    button(
      { class: "quiet", disabled: !changes.size, onclick: () => showRow(row) },
      "Undo changes",
    ),
  );
  refill($("#fields"), fields.map(fieldBox));
}

function headline({ title, prediction, interval }) {
  const range = interval && `${percent(interval.share)} interval: ${interval.ends.join(" to ")}`;
  return html("p", {}, title, html("b", { class: "big" }, prediction), range ?? "");
}

function reasonList({ title, baseline, prediction, reasons }) {
  const largest = Math.max(...reasons.map(({ contribution }) => Math.abs(contribution))) || 1;
  const line = (words, bar, figure) =>
    html("li", {}, clipped("span", words), html("span", {}, bar), html("b", {}, figure));
  const reasonLine = ({ column, value, contribution, change }) => {
    const style = { width: `${(50 * Math.abs(contribution)) / largest}%` };
    const bar = html("i", { class: contribution < 0 ? "lowers" : "raises", style });
    return line(value ? `${column}: ${value}` : column, bar, change);
  };
  return [
    hint(`The reasons for this ${title}`),
    html(
      "ul",
      {},
      line("A typical row", [], baseline),
      reasons.map(reasonLine),
      line("This row", [], prediction),
    ),
  ];
}

function drawAnswers({ answers, doubts }) {
  refill($("#answers"), answers.map(headline));
  refill(
    $("#reasons"),
    doubts.map((doubt) => html("p", { class: "doubt" }, doubt)),
    answers.map(reasonList),
  );
}

export function mountWhatIf() {
  watch(["model"], () => showRow(1));
}
