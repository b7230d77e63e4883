// Choosing a table, and how it is read.

import { applyOptions, choose, chooseTable, openFile } from "./choosing.js";
import { slider, stepper, takeFiles } from "./controls.js";
import { $, button, html, refill, svg } from "./dom.js";
import { countOf, percent, readable } from "./format.js";
import { keepOneStop } from "./keyboard.js";
import { classColour } from "./paint.js";
import { readingPanel, sheetMenu } from "./remedies.js";
import { settings } from "./settings.js";
import { state, watch } from "./state.js";

const ring = (x, y, r) => `M${x - r} ${y}a${r} ${r} 0 1 0 ${2 * r} 0a${r} ${r} 0 1 0 ${-2 * r} 0`;

// Each table's name, and its icon's blue and orange strokes.
const TABLES = {
  circle: ["Circle", ring(14, 14, 11), ring(14, 14, 3.5) + ring(14, 14, 1)],
  xor: ["XOR", "M18 4h6v6h-6zM4 18h6v6h-6z", "M4 4h6v6h-6zM18 18h6v6h-6z"],
  blobs: ["Blobs", ring(8, 20, 4) + ring(8, 20, 1), ring(20, 8, 4) + ring(20, 8, 1)],
  spiral: [
    "Spiral",
    "M12 13a4 4 0 1 1 5 7A8.5 8.5 0 0 1 9 4",
    "M16 15a4 4 0 1 1-5-7A8.5 8.5 0 0 1 19 24",
  ],
  slope: ["Slope", "M3 18l7 7M3 9l16 16", "M9 3l16 16M18 3l7 7"],
  hills: ["Hills", "M14 14q5.5 20 11 0", "M3 14q5.5-20 11 0"],
  houses: ["Houses", "M7 15v9h14v-9", "M3 14 14 4l11 10"],
  films: ["Films", "M3 5h22v18H3z", "M12 11v6l5-3z"],
  own: ["Yours", "M4 11v13h20V11M4 17h20M12 11v13", "M4 5h20"],
};

function tableButton([name, [label, ...strokes]]) {
  const icon = svg(
    "svg",
    { viewBox: "0 0 28 28", fill: "none", "stroke-width": 3, "aria-hidden": true },
    strokes.map((d, hue) =>
      svg("path", {
        d,
        stroke: classColour(hue),
        "stroke-linecap": "round",
        "stroke-linejoin": "round",
      }),
    ),
  );
  const attributes = {
    "aria-pressed": name === settings.table,
    disabled: name === "own" && !(settings.file || state.server.has_own),
    onclick: () => chooseTable(name),
  };
  return button(attributes, icon, label);
}

function rowCounts({ name, n_rows, is_synthetic }) {
  const whole = `${is_synthetic ? "Synthetic data" : name}: ${countOf(n_rows, "row")}.`;
  if (settings.view !== "train" || !state.scene || state.undrawable) return whole;
  const { n_training, n_test } = state.scene;
  return `${whole} The small network trains on ${readable(n_training)}, and is tested on ${readable(n_test)}.`;
}

function fileSettings({ sheets, sheet, is_synthetic }) {
  if (is_synthetic) return [];
  return [
    readingPanel(settings.reading, applyOptions, $("#file-settings")),
    sheetMenu(sheets, settings.reading.sheet ?? sheet, applyOptions),
  ];
}

function draw() {
  const { outline, isOpening } = state;
  if (!outline) return;
  const share = (label, name, min, max) =>
    slider(label, { min, max, step: 0.05, format: percent }, settings[name], (value) =>
      choose({ [name]: value }),
    );
  const seed = stepper(settings.seed, "one for the seed", [settings.seed > 0, true], (change) =>
    choose({ seed: settings.seed + change }),
  );
  refill($("#tables"), Object.entries(TABLES).map(tableButton));
  keepOneStop($("#tables"));
  refill($("#row-counts"), isOpening ? "Reading the table…" : rowCounts(outline));
  refill($("#file-settings"), fileSettings(outline));
  refill(
    $("#data-settings"),
    html("div", { class: "card-head" }, html("span", { class: "hint" }, "Random seed"), seed),
    settings.view === "train" ? share("Held out for the test", "test_share", 0.1, 0.9) : [],
    outline.is_points ? share("Noise", "noise", 0, 1) : [],
  );
}

export function mountData() {
  takeFiles($("#open-file"), document.documentElement, openFile);
  watch(["outline", "scene", "settings", "isOpening", "undrawable"], draw);
}
