// Making elements. Text is only ever added as text, so a column's name cannot become markup.

export const $ = (selector) => document.querySelector(selector);

function filled(element, { style = {}, ...attributes }, children) {
  for (const [name, value] of Object.entries(attributes)) {
    if (name.startsWith("on")) element.addEventListener(name.slice(2), value);
    else if (name.startsWith("aria-")) element.setAttribute(name, value);
    else if (value !== false) element.setAttribute(name, value);
  }
  Object.assign(element.style, style);
  element.append(...children.flat(Infinity));
  return element;
}

export const html = (tag, attributes = {}, ...children) =>
  filled(document.createElement(tag), attributes, children);

export const svg = (tag, attributes = {}, ...children) =>
  filled(document.createElementNS("http://www.w3.org/2000/svg", tag), attributes, children);

export const button = (attributes, ...children) =>
  html("button", { type: "button", ...attributes }, children);

/** Text that may be cut short, and is whole in its tooltip. */
export const clipped = (tag, text, attributes = {}) =>
  html(tag, { title: text, ...attributes, class: `clipped ${attributes.class ?? ""}` }, text);

export const at = (x, y) => ({ left: `${x}px`, top: `${y}px` });

const CONTROLS = "button, input, select";
const nameOf = (control) => control.ariaLabel ?? control.textContent;

/** Replace the contents, and keep the keyboard on the control of the same name. */
export function refill(container, ...children) {
  const focused = container.contains(document.activeElement) && nameOf(document.activeElement);
  container.replaceChildren(...children.flat(Infinity));
  const controls = focused ? [...container.querySelectorAll(CONTROLS)] : [];
  controls.find((control) => nameOf(control) === focused)?.focus({ preventScroll: true });
}

export function table(headers, rows) {
  const head = html(
    "tr",
    {},
    headers.map((header) => clipped("th", header)),
  );
  return html("table", {}, html("thead", {}, head), html("tbody", {}, rows));
}

export function onResize(element, redraw) {
  new ResizeObserver(() => element.clientWidth && redraw()).observe(element);
}
