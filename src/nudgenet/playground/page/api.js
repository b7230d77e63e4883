// Requests to the Python process, one at a time and in order.

import { html } from "./dom.js";
import { state } from "./state.js";

const address = `api/${crypto.randomUUID()}`;
let latest = Promise.resolve();

/** A failure has the fields of a notice. */
const failure = (notice) => Object.assign(new Error(notice.problem), notice);

async function send(action, body) {
  const response = await fetch(`${address}/${action}`, { method: "POST", body }).catch(() => {
    throw failure({ problem: "The playground's server has stopped. Start it again, and reload." });
  });
  if (response.status >= 500)
    throw failure({ problem: "The server failed. Its terminal says why." });
  const answer = await response.json();
  if (!response.ok) throw failure(answer.error);
  return answer;
}

function inTurn(action, body) {
  const answer = latest.then(() => send(action, body));
  latest = answer.catch(() => {});
  return answer;
}

export const ask = (action, message = null) => inTurn(action, JSON.stringify(message));

/** Returns the number by which the server knows the file. */
export async function upload(file) {
  const limit = state.server.max_bytes;
  if (file.size > limit) {
    throw failure({ problem: `${file.name} is larger than ${limit / 1e6} MB, the page's limit.` });
  }
  const isReadable = await file
    .slice(0, 1)
    .arrayBuffer()
    .catch(() => null);
  if (!isReadable) throw failure({ problem: `${file.name} is a folder, or cannot be opened.` });
  return (await inTurn(`upload?name=${encodeURIComponent(file.name)}`, file)).file;
}

export const fileAddress = (kind) => `${address}/download/${kind}`;

export const downloadLink = (kind, text, look = "solid") =>
  html("a", { class: look, href: fileAddress(kind), download: "" }, text);

/** Calls that come while `work` is under way are served by one more run, when it ends. */
export function coalesced(work) {
  let [running, isStale] = [null, false];
  async function run() {
    try {
      while (isStale) {
        isStale = false;
        await work();
      }
    } finally {
      running = null;
    }
  }
  return () => {
    isStale = true;
    running ??= run();
    return running;
  };
}

export function bytesOf(base64) {
  const text = atob(base64);
  const bytes = new Uint8Array(text.length);
  for (let index = 0; index < text.length; index++) bytes[index] = text.charCodeAt(index);
  return bytes;
}

addEventListener("pagehide", (event) => {
  if (!event.persisted) navigator.sendBeacon(`${address}/close`);
});
