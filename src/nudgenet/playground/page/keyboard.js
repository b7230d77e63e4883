// A toolbar is one stop for Tab, and the arrow keys move within it.

const STEPS = { ArrowLeft: -1, ArrowUp: -1, ArrowRight: 1, ArrowDown: 1 };

const itemsOf = (toolbar) => [...toolbar.querySelectorAll("button, input:enabled")];

/** Call it after each drawing. */
export function keepOneStop(toolbar) {
  const items = itemsOf(toolbar);
  const stop =
    items.find((item) => item === document.activeElement) ??
    items.find((item) => item.ariaPressed === "true") ??
    items[0];
  for (const item of items) item.tabIndex = item === stop ? 0 : -1;
}

export function mountKeyboard() {
  for (const toolbar of document.querySelectorAll("[role=toolbar]")) {
    toolbar.addEventListener("focusin", () => keepOneStop(toolbar));
    toolbar.addEventListener("keydown", (event) => {
      const items = itemsOf(toolbar);
      if (!(event.key in STEPS && items.includes(event.target))) return;
      event.preventDefault();
      items.at((items.indexOf(event.target) + STEPS[event.key]) % items.length).focus();
    });
  }
}
