// The real model: training it, and how good it is.

import { ask, downloadLink, fileAddress } from "./api.js";
import { applyOptions, choose, DATA } from "./choosing.js";
import { chosenTargets } from "./columns.js";
import { $, button, hint, html, refill, row, table } from "./dom.js";
import { countOf, percent, readable } from "./format.js";
import { asWarnings, clear, complain, tell } from "./notices.js";
import { keyOf, settings } from "./settings.js";
import { state, update, watch } from "./state.js";

const POLL_MILLISECONDS = 150;

const INTRODUCTION =
  "This is the model that nudgenet trains by default: several larger networks, averaged, on " +
  "every row and every ticked column. Choose a column to predict, and train it. You can then " +
  "change a row, predict a file, and download the model.";

let trainedFor = null;

const isBusy = () => ["training", "reporting"].includes(state.fit?.stage);

function keep({ summary, failure, ...fit }) {
  if (summary && !state.model) {
    update({ model: summary });
    tell("fit", ...asWarnings(summary.warnings, applyOptions));
  }
  if (failure) complain("fit", failure, applyOptions);
  update({ fit });
}

let isPolling = false;

async function poll() {
  if (isPolling) return;
  isPolling = true;
  try {
    while (isBusy()) {
      await new Promise((resolve) => setTimeout(resolve, POLL_MILLISECONDS));
      keep(await ask("progress"));
    }
  } finally {
    isPolling = false;
  }
}

function fail(error) {
  update({ fit: null });
  complain("fit", error, applyOptions);
}

async function fit() {
  await choose({ view: "model" });
  if (!chosenTargets().length) return $("#targets select").focus();
  const key = keyOf(DATA);
  const started = await ask("fit", settings);
  trainedFor = key;
  clear("fit");
  update({ model: null });
  keep(started);
  $("#fitting").scrollIntoView({ block: "nearest" });
  await poll();
}

function progress({ done }) {
  const words = done === null ? "Preparing the table…" : `Training: ${percent(done)}`;
  return html(
    "div",
    { class: "card-head" },
    html("h2", {}, words),
    html("progress", { "aria-label": "Training", value: done ?? false }),
    button({ class: "outlined", onclick: () => ask("stop").catch(fail) }, "Stop"),
  );
}

function status() {
  const { fit, model } = state;
  if (fit?.stage === "training") return [progress(fit), hint("Stop keeps the best model so far.")];
  if (!model) {
    const stopped = fit?.stage === "stopped" ? hint("Training ended with no model.") : [];
    return [html("h2", {}, "The real model"), html("p", {}, INTRODUCTION), stopped];
  }
  const cutShort = model.is_cut_short
    ? " It was stopped early, and would be better if it finished."
    : "";
  const outdated = "The table or its columns have changed since. Train again to use them.";
  return [
    html(
      "div",
      { class: "card-head" },
      html("h2", {}, `The real model of ${model.name}`),
      downloadLink("model", "Download the model"),
    ),
    hint(`${model.headline}.${cutShort}`),
    trainedFor === keyOf(DATA) ? [] : html("p", { class: "doubt" }, outdated),
  ];
}

function scoreBlock({ headline: { figure, measure, guess, baseline }, n_rows, others }) {
  const big = (value, words) => html("p", {}, html("b", { class: "big" }, value), words);
  return html(
    "div",
    { class: "scores" },
    big(figure, `${measure}, on ${countOf(n_rows, "held-out row")}`),
    big(baseline, `by guessing ${guess}`),
    table(
      ["", "model", "guessing"],
      others.map((values) => row(values.map(readable))),
    ),
  );
}

function drawModel() {
  const { model } = state;
  for (const card of ["#what-if", "#batch", "#column-notes"]) $(card).hidden = !model;
  refill($("#fit-scores"), model?.scores.map(scoreBlock) ?? []);
  refill(
    $("#column-notes"),
    html("h2", {}, "How each column was read"),
    html("div", {}, table(["Column", "Read as", "Notes"], model?.columns.map(row) ?? [])),
  );
}

function drawReport() {
  const stage = state.model && state.fit?.stage;
  const isWritten = stage === "finished";
  $("#report").hidden = !isWritten && stage !== "reporting";
  const link = isWritten ? downloadLink("report", "Download the report", "outlined") : [];
  refill(
    $("#report"),
    html("div", { class: "card-head" }, html("h2", {}, "The report"), link),
    isWritten
      ? html("iframe", { title: "The report", sandbox: "", src: fileAddress("report") })
      : hint("Writing it…"),
  );
}

/** A message about one choice of columns does not outlast that choice. */
function drawStatus() {
  refill($("#fit-status"), status());
  if (trainedFor !== keyOf(DATA)) clear("fit");
}

export function mountModel() {
  $("#fit").onclick = () => fit().catch(fail);
  watch(["fit", "model", "settings"], drawStatus);
  watch(["model"], drawModel);
  watch(["fit", "model"], drawReport);
}
