// A second file, to download again with the real model's predictions.

import { ask, downloadLink, upload } from "./api.js";
import { takeFiles } from "./controls.js";
import { $, hint, html, refill, row, table } from "./dom.js";
import { countOf, readable } from "./format.js";
import { asWarnings, clear, complain, tell } from "./notices.js";
import { readingPanel, readingWith, sheetMenu } from "./remedies.js";
import { watch } from "./state.js";

function draw({ name, n_rows, names, n_results, rows, sheets, sheet }, reading, apply) {
  const cells = (values) =>
    row(values.map((value, index) => (index < n_results ? readable(value) : String(value ?? ""))));
  refill(
    $("#batch-result"),
    html(
      "div",
      { class: "card-head" },
      html("p", {}, `${name}: ${countOf(n_rows, "row")}`),
      downloadLink("predictions", "Download the predictions"),
    ),
    html("div", { class: "preview" }, table(names, rows.map(cells))),
    readingPanel(reading, apply, $("#batch-result")),
    sheetMenu(sheets, sheet, apply),
  );
}

/** `file` is a promise of the upload's number. */
async function predict(file, reading) {
  const apply = (options) => predict(file, readingWith(reading, options));
  apply.readsOnly = true;
  clear("batch");
  refill($("#batch-result"), hint("Predicting…"));
  try {
    const answer = await ask("predict", { file: await file, reading });
    draw(answer, reading, apply);
    tell("batch", ...asWarnings(answer.warnings, apply));
  } catch (error) {
    refill($("#batch-result"));
    complain("batch", error, apply);
  }
}

export function mountBatch() {
  takeFiles($("#open-batch"), $("#batch"), (file) => predict(upload(file), {}));
  watch(["model"], () => {
    clear("batch");
    refill($("#batch-result"));
  });
}
