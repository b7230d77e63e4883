// Choosing a table, and which of its columns are inputs and targets.

import { build, openFile, openTable } from "./actions.js";
import { slider, stepper } from "./controls.js";
import { $, button, clipped, html, refill, svg, table } from "./dom.js";
import { countOf, percent, readable } from "./format.js";
import { classColour } from "./paint.js";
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
    disabled: name === "own" && !state.scene.own_name,
    onclick: () => openTable(name),
  };
  return button(attributes, icon, label);
}

/** Give a column a role or take it away. It cannot have both, and a lone target hands over. */
function toggle(name, role) {
  const other = role === "inputs" ? "targets" : "inputs";
  const { [role]: own, [other]: others } = state.scene.setup;
  if (own.includes(name))
    return build({ [role]: own.filter((each) => each !== name), [other]: others });
  const left = others.filter((each) => each !== name);
  const shown = role === "targets" ? name : settings.shown;
  return build(
    left.length
      ? { [role]: [...own, name], [other]: left, shown }
      : { [role]: [name], [other]: own },
  );
}

function columnRow({ name, kind, why }) {
  const box = (role, noun) =>
    html("input", {
      type: "checkbox",
      "aria-label": `${name} as ${noun}`,
      checked: state.scene.setup[role].includes(name),
      disabled: !kind,
      onchange: () => toggle(name, role),
    });
  return html(
    "tr",
    {},
    clipped("td", name, { title: `${name}: ${kind ?? `left out, because ${why}`}` }),
    html("td", {}, box("inputs", "an input")),
    html("td", {}, box("targets", "a target")),
  );
}

function classesChoice(name) {
  const { classes } = state.scene.setup;
  const label = `Treat ${name} as classes`;
  const box = html("input", {
    type: "checkbox",
    "aria-label": label,
    checked: classes.includes(name),
    onchange: () =>
      build({
        classes: box.checked ? [...classes, name] : classes.filter((each) => each !== name),
      }),
  });
  return html("label", { class: "card-head" }, clipped("span", label, { class: "hint" }), box);
}

function rowCounts({ name, n_rows, n_training, n_test, setup }) {
  const used = n_training + n_test;
  const which = used < n_rows ? `Using ${readable(used)} of its ${countOf(n_rows, "row")}: ` : "";
  const origin = setup.table === "own" ? name : "Synthetic data";
  return `${origin}. ${which}${readable(n_training)} to train on and ${readable(n_test)} to test.`;
}

function draw() {
  const { scene } = state;
  const share = (label, name, min, max) =>
    slider(label, { min, max, step: 0.05, format: percent }, settings[name], (value) =>
      build({ [name]: value }),
    );
  const seed = stepper(settings.seed, "one for the seed", [settings.seed > 0, true], (change) =>
    build({ seed: settings.seed + change }),
  );
  refill($("#tables"), Object.entries(TABLES).map(tableButton));
  refill(
    $("#data-settings"),
    scene.is_points ? share("Noise", "noise", 0, 1) : [],
    share("Held out for the test", "test_share", 0.1, 0.9),
    html("div", { class: "card-head" }, html("span", { class: "hint" }, "Random seed"), seed),
    scene.may_be_classes.map(classesChoice),
  );
  refill($("#columns"), table(["Column", "Input", "Target"], scene.columns.map(columnRow)));
  $("#row-counts").textContent = rowCounts(scene);
}

export function mountData() {
  const picker = $("#open-file input");
  picker.onchange = () => {
    if (picker.files.length) openFile(picker.files[0]);
    picker.value = ""; // So that the same file can be chosen again.
  };
  for (const type of ["dragover", "dragleave", "drop"]) {
    addEventListener(type, (event) => {
      event.preventDefault();
      document.body.classList.toggle("dropping", type === "dragover");
      if (type === "drop" && event.dataTransfer.files.length) openFile(event.dataTransfer.files[0]);
    });
  }
  watch(["scene"], draw);
}
