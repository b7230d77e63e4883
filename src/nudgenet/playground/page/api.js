// Requests to the Python process, one at a time and in order.

const address = `api/${crypto.randomUUID()}`;
let latest = Promise.resolve();

async function send(action, body) {
  const response = await fetch(`${address}/${action}`, { method: "POST", body }).catch(() => {
    throw new Error("The playground's server has stopped. Run nudgenet playground again.");
  });
  if (response.status >= 500) throw new Error("The server failed. Its terminal says why.");
  const answer = await response.json();
  if (!response.ok) throw new Error(answer.error);
  return answer;
}

function inTurn(action, body) {
  const answer = latest.then(() => send(action, body));
  latest = answer.catch(() => {});
  return answer;
}

export const ask = (action, message = null) => inTurn(action, JSON.stringify(message));

export const upload = (file) => inTurn(`upload?name=${encodeURIComponent(file.name)}`, file);

export function bytesOf(base64) {
  const text = atob(base64);
  return new Uint8Array(text.length).map((_, index) => text.charCodeAt(index));
}

addEventListener("pagehide", (event) => {
  if (!event.persisted) navigator.sendBeacon(`${address}/close`);
});
