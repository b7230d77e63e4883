// Messages. Each belongs to a topic, whose next outcome replaces it, and has a place of its own.

import { button, html, refill } from "./dom.js";
import { remedies } from "./remedies.js";

const byTopic = new Map();
const dismissed = new Set(); // Warnings come again with every answer.

const slots = [...document.querySelectorAll("[data-notices]")];
const topicsOf = (slot) => slot.dataset.notices.split(" ");

function noticeBox(topic, notice) {
  const dismiss = () => {
    if (notice.isWarning) dismissed.add(notice.problem);
    tell(topic, ...byTopic.get(topic).filter((each) => each !== notice));
  };
  return html(
    "div",
    { class: "notice" },
    html("p", {}, notice.problem),
    html("div", { class: "remedies" }, notice.controls ?? remedies(notice)),
    button({ class: "quiet", "aria-label": "Dismiss", onclick: dismiss }, "×"),
  );
}

/** A notice has a `problem`, and either `controls`, or `options` with a function to `apply` them. */
export function tell(topic, ...notices) {
  if (!notices.length && !byTopic.get(topic)?.length) return;
  const shown = notices.filter(({ problem }) => !dismissed.has(problem));
  byTopic.set(topic, shown);
  const slot = slots.find((each) => topicsOf(each).includes(topic));
  const boxes = (name) => (byTopic.get(name) ?? []).map((notice) => noticeBox(name, notice));
  refill(slot, topicsOf(slot).map(boxes));
  if (shown.some(({ isWarning }) => !isWarning)) slot.scrollIntoView({ block: "nearest" });
}

export const clear = (topic) => tell(topic);

export const asWarnings = (warnings, apply) =>
  warnings.map((warning) => ({ ...warning, apply, isWarning: true }));

export function complain(topic, error, apply) {
  if (!error.problem) throw error; // A fault of the page's own.
  tell(topic, { problem: error.problem, options: error.options, apply });
}

export const forgetDismissals = () => dismissed.clear();
