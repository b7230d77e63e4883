// A control for each option that a message can name, and for reading a file.

import { asChoices, field, menuField } from "./controls.js";
import { button, html } from "./dom.js";

export const KINDS = { number: "numbers", category: "categories", date: "dates", text: "text" };

const READING_MENUS = {
  decimal: ["Decimal mark", [".", "A point: 1,234.5"], [",", "A comma: 1.234,5"]],
  day_first: ["Order of a date", [true, "Day first: 31/01"], [false, "Month first: 01/31"]],
  encoding: [
    "Alphabet of the file",
    ["utf-8", "Unicode (UTF-8)"],
    ["utf-16", "Unicode (UTF-16)"],
    ["cp1252", "Western European"],
    ["cp1250", "Central European"],
    ["cp1251", "Cyrillic"],
    ["cp1253", "Greek"],
    ["cp1254", "Turkish"],
    ["cp1255", "Hebrew"],
    ["cp1256", "Arabic"],
    ["cp1257", "Baltic"],
    ["cp874", "Thai"],
    ["cp932", "Japanese"],
    ["gb18030", "Simplified Chinese"],
    ["cp950", "Traditional Chinese"],
    ["cp949", "Korean"],
    ["mac-roman", "Old Mac"],
  ],
};

const offer = (text, onclick) => button({ class: "outlined", onclick }, text);

function readingMenu(name, value, unset, apply) {
  const [label, ...choices] = READING_MENUS[name];
  return menuField(label, [[null, unset], ...choices], value, (own) => apply({ [name]: own }));
}

export function sheetMenu(sheets, sheet, apply) {
  const choices = [...(sheet ? [] : [[null, "Choose…"]]), ...asChoices(sheets)];
  return sheets.length ? menuField("Sheet", choices, sheet, (own) => apply({ sheet: own })) : [];
}

function gapField(apply) {
  const onchange = ({ target }) => {
    const marker = target.value.trim();
    target.value = "";
    if (marker) apply({ missing: [[null, marker]] });
  };
  return field("A value that marks a gap", html("input", { type: "text", onchange }));
}

function kindControl([name, kind], apply) {
  const choose = (own) => apply({ kinds: { [name]: own } });
  return kind
    ? offer(`Read ${name} as ${KINDS[kind]}`, () => choose(kind))
    : menuField(`Read ${name} as`, [[null, "Choose…"], ...Object.entries(KINDS)], null, choose);
}

const markersIn = (missing) => missing.map(([, marker]) => marker).join(" and ");

function remedy(name, value, apply) {
  if (name in READING_MENUS) return readingMenu(name, null, "Choose…", apply);
  if (name === "sheet") return sheetMenu(value ?? [], null, apply);
  if (name === "missing" && !value) return gapField(apply);
  if (name === "missing") {
    return offer(`Treat ${markersIn(value)} as a gap`, () => apply({ missing: value }));
  }
  if (apply.readsOnly || !value) return [];
  if (name === "kinds") return Object.entries(value).map((each) => kindControl(each, apply));
  if (name === "ignore")
    return offer(`Leave out ${value.join(", ")}`, () => apply({ ignore: value }));
  return [];
}

/** `apply` takes some options. One marked `readsOnly` takes only those for reading a file. */
export const remedies = ({ options = {}, apply }) =>
  apply ? Object.entries(options).map(([name, value]) => remedy(name, value, apply)) : [];

/** The options for reading, with some more. Gap markers add up, until they are cleared by null. */
export function readingWith(reading, { missing, ...others }) {
  const markers = missing === null ? [] : [...(reading.missing ?? []), ...(missing ?? [])];
  const all = Object.entries({ ...reading, ...others, missing: markers.length ? markers : null });
  return Object.fromEntries(all.filter(([, value]) => value !== null));
}

/** Every option for reading but the sheet, folded away. */
export function readingPanel(reading, apply, container) {
  const { missing } = reading;
  const controls = [
    Object.keys(READING_MENUS).map((name) =>
      readingMenu(name, reading[name] ?? null, "As found", apply),
    ),
    gapField(apply),
    missing
      ? offer(`Stop treating ${markersIn(missing)} as a gap`, () => apply({ missing: null }))
      : [],
  ];
  return html(
    "details",
    { open: container.querySelector("details")?.open ?? false },
    html("summary", {}, "How the file is read"),
    html("div", { class: "stack" }, controls),
  );
}
