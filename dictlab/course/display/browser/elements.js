// Making elements, and following the pointer and the keys on them.

const clamp = (number, low, high) => Math.min(Math.max(number, low), high);
const ARROWS = { ArrowLeft: [-1, 0], ArrowRight: [1, 0], ArrowUp: [0, -1], ArrowDown: [0, 1] };

/** Return an element. Children that are strings become text, never markup. */
function make(tag, name, attributes = {}, ...children) {
  const element = document.createElement(tag);
  if (name) element.className = `dictlab-${name}`;
  for (const [key, value] of Object.entries(attributes)) element.setAttribute(key, value);
  element.append(...children);
  return element;
}

function button(text, action, attributes = {}) {
  const element = make("button", "", { type: "button", ...attributes }, text);
  element.addEventListener("click", action);
  return element;
}

/** Return something to drag that also takes the arrow keys, and tells a screen reader so. */
function handle(name, help) {
  return make("div", name, { tabindex: 0, role: "application", "aria-label": help });
}

function setText(element, text) {
  if (element.textContent !== text) element.textContent = text;
}

/** Lay `element` over a rectangle of its parent, given in fractions. */
function cover(element, [left, top, width, height]) {
  for (const [side, share] of Object.entries({ left, top, width, height })) {
    element.style[side] = `${100 * share}%`;
  }
}

/**
 * Follow drags that start on `element`, by mouse, pen or finger. `begin` is given the first event,
 * and returns `move`, which is given each event, and `end`.
 */
function onDrag(element, begin) {
  element.addEventListener("pointerdown", (first) => {
    if (first.button !== 0 || !first.isPrimary) return;
    first.stopPropagation();
    element.setPointerCapture(first.pointerId);
    const { move, end } = begin(first);
    const drag = new AbortController();
    const on = (type, action) =>
      element.addEventListener(type, (event) => event.isPrimary && action(event), drag);
    const mayScroll =
      first.pointerType === "touch" && getComputedStyle(element).touchAction !== "none";
    if (!mayScroll) move(first);
    on("pointermove", move);
    on("pointerup", move);
    on("lostpointercapture", () => {
      drag.abort();
      end();
    });
  });
  // A notebook would take the focus for its cell, and a browser would start to select text.
  element.addEventListener("mousedown", (event) => {
    if (event.button !== 0) return;
    event.preventDefault();
    event.stopPropagation();
  });
}

/** Call `action` with each key pressed on `element`. It returns true if it has used the key. */
function onKey(element, action) {
  element.addEventListener("keydown", (event) => {
    if (!event.ctrlKey && !event.metaKey && !event.altKey && action(event)) event.preventDefault();
  });
}

function focus(element) {
  element.focus({ preventScroll: true, focusVisible: false });
}
