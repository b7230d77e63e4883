// Making elements. Text is only ever added as text, so a column's name cannot become markup.

export const $ = (selector) => document.querySelector(selector);

function filled(element, { style = {}, ...attributes }, children) {
  for (const [name, value] of Object.entries(attributes)) {
    if (name.startsWith("on")) element[name] = value;
    else if (name.startsWith("aria-") || value !== false) element.setAttribute(name, value);
  }
  Object.assign(element.style, style);
  element.append(...children.flat(Infinity));
  return element;
}

export const html = (tag, attributes = {}, ...children) =>
  filled(document.createElement(tag), attributes, children);

export const svg = (tag, attributes = {}, ...children) =>
  filled(document.createElementNS("http://www.w3.org/2000/svg", tag), attributes, children);

/** One that is `disabled` can still hold the focus, so that the keyboard never loses its place. */
export const button = ({ disabled = false, onclick = null, ...attributes }, ...children) =>
  html(
    "button",
    {
      type: "button",
      "aria-disabled": disabled,
      onclick: disabled ? null : onclick,
      ...attributes,
    },
    children,
  );

/** Text that may be cut short, and is whole in its tooltip. */
export const clipped = (tag, text, attributes = {}) =>
  html(tag, { title: text, ...attributes, class: `clipped ${attributes.class ?? ""}` }, text);

export const hint = (...children) => html("p", { class: "hint" }, children);

export const at = (x, y) => ({ left: `${x}px`, top: `${y}px` });

const HANDLERS = ["onclick", "onchange", "oninput", "onkeydown"];

function patch(old, fresh) {
  if (old.nodeName !== fresh.nodeName) return old.replaceWith(fresh);
  if (old instanceof Text) {
    if (old.data !== fresh.data) old.data = fresh.data;
    return;
  }
  const { value, checked, selectedIndex } = fresh;
  for (const name of old.getAttributeNames()) {
    if (!fresh.hasAttribute(name)) old.removeAttribute(name);
  }
  for (const { name, value } of fresh.attributes) {
    if (name === "style") old.style.cssText = value;
    else if (old.getAttribute(name) !== value) old.setAttribute(name, value);
  }
  for (const name of HANDLERS) old[name] = fresh[name];
  refill(old, [...fresh.childNodes]);
  if (old.type === "checkbox") old.checked = checked;
  else if (old.localName === "select") old.selectedIndex = selectedIndex;
  else if (old.localName === "input" && old !== document.activeElement) old.value = value;
}

/**
 * Make the contents match, by changing the elements that are there. A control that was replaced
 * would lose a click in mid-press, its focus, and what is being typed in it.
 */
export function refill(container, ...children) {
  const fresh = children
    .flat(Infinity)
    .map((each) => (each instanceof Node ? each : new Text(each)));
  const old = [...container.childNodes];
  fresh.forEach((node, index) => {
    if (index < old.length) patch(old[index], node);
    else container.append(node);
  });
  for (const node of old.slice(fresh.length)) node.remove();
}

export function table(headers, rows) {
  const head = html(
    "tr",
    {},
    headers.map((header) => clipped("th", header)),
  );
  return html("table", {}, html("thead", {}, head), html("tbody", {}, rows));
}

export const row = (values) =>
  html(
    "tr",
    {},
    values.map((value) => clipped("td", value)),
  );

export function onResize(element, redraw) {
  new ResizeObserver(() => element.clientWidth && redraw()).observe(element);
}
