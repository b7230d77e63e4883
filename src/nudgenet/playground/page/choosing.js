// Bringing the server up to date with the user's choices: first the table, then the network.

import { ask, coalesced, upload } from "./api.js";
import { firstMoment } from "./history.js";
import { asWarnings, clear, complain, forgetDismissals, tell } from "./notices.js";
import { readingWith } from "./remedies.js";
import {
  DEFAULTS,
  fromAddress,
  keyOf,
  NEW_TABLE,
  remember,
  settings,
  written,
} from "./settings.js";
import { update } from "./state.js";

const FILE = ["table", "file", "reading"];
export const DATA = [...FILE, "noise", "seed", "kinds", "targets", "ignore"];
const NETWORK = [...DATA, "inputs", "test_share", "hidden", "activation", "loss"];
const VIEWS = ["train", "model", "losses"];

let opened = null; // The settings with which the table last opened.
let builtFor = null;

/** The settings that a message's options lead to. */
function withOptions(base, { kinds = {}, ignore = [], ...reading }) {
  if (reading.sheet) return { ...base, ...NEW_TABLE, reading };
  return {
    ...base,
    reading: readingWith(base.reading, reading),
    kinds: { ...base.kinds, ...kinds },
    ignore: [...new Set([...base.ignore, ...ignore])],
  };
}

const tableChoices = (values) =>
  Object.fromEntries([...DATA, ...Object.keys(NEW_TABLE)].map((name) => [name, values[name]]));

export const applyOptions = (options) => choose(withOptions(tableChoices(settings), options));

/** A table that is refused changes nothing, but its message may offer to try again. */
async function openTable() {
  const wanted = tableChoices(settings);
  if (opened && keyOf(DATA) === keyOf(DATA, opened)) return;
  const isNew = !opened || keyOf(FILE) !== keyOf(FILE, opened);
  update({ isOpening: isNew, playing: false });
  try {
    const outline = await ask("open", wanted);
    if (isNew) forgetDismissals();
    opened = wanted;
    update({ outline, isOpening: false });
    tell("warnings", ...asWarnings(outline.warnings, applyOptions));
  } catch (error) {
    if (opened && keyOf(DATA) === keyOf(DATA, wanted)) remember(opened);
    update({ isOpening: false });
    complain("table", error, (options) => choose(withOptions(wanted, options)));
  }
}

/** Columns that cannot be drawn stay chosen, with the reason in place of the drawing. */
async function buildNetwork() {
  if (builtFor === keyOf(NETWORK) || keyOf(DATA) !== keyOf(DATA, opened)) return;
  builtFor = keyOf(NETWORK);
  const cleared = { example: 0, slow: null, chosen: null, preview: null };
  try {
    const answer = await ask("build", { setup: settings, view: settings });
    const history = [firstMoment(answer.frame)];
    update({ ...answer, ...cleared, history, undrawable: null });
    tell("columns", ...asWarnings(answer.scene.warnings, applyOptions));
  } catch (error) {
    if (!error.problem) throw error;
    update({ ...cleared, playing: false, undrawable: error });
    clear("columns");
  }
  clear("training");
}

const catchUp = coalesced(async () => {
  await openTable();
  if (opened && settings.view === "train") await buildNetwork();
  else {
    clear("training");
    clear("columns");
  }
});

export function choose(changes = {}) {
  clear("address");
  clear("table");
  remember(changes);
  return catchUp();
}

/** Start the small network again. */
export function reset(changes) {
  builtFor = null;
  update({ playing: false });
  return choose(changes);
}

export function chooseTable(table, file = settings.file) {
  const lesson = settings.lesson && settings.view !== "losses";
  return choose({ table, file, ...NEW_TABLE, lesson });
}

export async function openFile(file) {
  update({ isOpening: true, playing: false });
  try {
    await chooseTable("own", await upload(file));
  } catch (error) {
    update({ isOpening: false });
    complain("table", error);
  }
}

/** An address may ask for what cannot be had, such as a file that was dropped before a reload. */
export async function start() {
  const asked = fromAddress();
  const { refused, ...server } = await ask("check", { usual: DEFAULTS, asked });
  if (asked.view && !VIEWS.includes(asked.view)) refused.push("view");
  const allowed = Object.entries(asked).filter(([name]) => !refused.includes(name));
  update({ server });
  await choose(Object.fromEntries(allowed));
  const problems = refused.map(
    (name) =>
      `The address sets ${name} to ${written(name, asked[name])}, which the page cannot use. It has kept the usual value.`,
  );
  if (!opened)
    problems.push(
      "The address names a table or column that is not open. If it was a file, drop it here again.",
    );
  if (!opened) await choose(NEW_TABLE);
  if (!opened) await choose({ table: DEFAULTS.table });
  tell("address", ...problems.map((problem) => ({ problem })));
}
