// An explorer among the notebook's other contents. Nothing here reads a front end's markup.

const FRONT_END_HEIGHT = 140; // pixels of the window that go to menus, tabs and a status bar
const SMALLEST_SHARE = 0.5; // of its full width, below which a figure rather scrolls than shrinks

/** Keep keys from the notebook, to which D D on a drop-down list means "delete this cell". */
function keepKeys(page, signal) {
  const ours = ({ key, shiftKey, altKey, ctrlKey, metaKey }) =>
    !(ctrlKey || metaKey || key === "Escape" || (key === "Enter" && (shiftKey || altKey)));
  page.addEventListener("keydown", (event) => ours(event) && event.stopPropagation(), { signal });
  // Notebook 7 looks at a key before its target does, unless it finds this request not to.
  const ask = (event) =>
    page.contains(event.target) &&
    event.target.toggleAttribute("data-lm-suppress-shortcuts", ours(event));
  addEventListener("keydown", ask, { capture: true, signal });
}

/**
 * Hand what is typed into a slider's box to `typed`, in place of ipywidgets. The box goes back to
 * what it read, so it only ever shows a value that the slider really has.
 */
function takeTyping(page, typed, signal) {
  let [before, replacing] = [null, true]; // what it read, and whether typing takes its place
  const on = (type, action) => {
    const listener = (event) => {
      const slider = event.target.closest("[class*='dictlab-slider-']");
      if (slider && event.target.isContentEditable) action(event, event.target, slider);
    };
    page.addEventListener(type, listener, { capture: true, signal });
  };
  const leave = (event, box, slider, keep = true) => {
    event.stopPropagation();
    if (before === null) return;
    const text = box.textContent.trim();
    [box.textContent, before] = [before, null];
    if (keep && text) typed(slider.className.match(/dictlab-slider-(\S+)/)[1], text);
  };
  const select = (box) => {
    replacing = true;
    getSelection().selectAllChildren(box);
  };
  on("focus", (_, box) => select(box));
  on("mousedown", (event, box) => {
    if (before !== null) return;
    event.preventDefault(); // or the click would put the caret in place of the selection
    box.focus();
    select(box);
  });
  on("beforeinput", (_, box) => {
    before ??= box.textContent;
    if (replacing) select(box); // a new reading from the kernel loses the selection
    replacing = false;
  });
  on("blur", leave);
  on("focusout", (event) => event.stopPropagation());
  on("keydown", (event, box, slider) => {
    if (event.key in ARROWS || event.key === "Home" || event.key === "End") replacing = false;
    if (event.key !== "Enter" && event.key !== "Escape") return;
    event.preventDefault();
    leave(event, box, slider, event.key === "Enter");
    select(box);
  });
}

/** Return the outputs that a live explorer replaces: its hint, and its still before that. */
async function standIns(page, stills) {
  let anchor = page;
  while (anchor.getRootNode().host) anchor = anchor.getRootNode().host;
  const candidates = document.querySelectorAll("img, table.dictlab-scores, .dictlab-hint");
  const earlier = [...candidates].filter(
    (element) => anchor.compareDocumentPosition(element) === Node.DOCUMENT_POSITION_PRECEDING,
  );
  const hint = earlier.pop();
  if (!hint?.matches(".dictlab-hint")) return [];
  const found = [hint];
  for (const size of stills.toReversed()) {
    const element = earlier.pop();
    await element?.decode?.().catch(() => {});
    const same = size ? `${[element?.naturalWidth, element?.naturalHeight]}` === `${size}` : null;
    if (same ?? element?.matches("table")) found.push(element);
  }
  return found;
}

/**
 * Return the largest unit, in CSS pixels to one of the layout's, at which the explorer fits the
 * window. `apply` lays it out for a unit, and `figureHeight` measures the part that then scales.
 */
function fittingUnit(page, layoutWidth, apply, figureHeight) {
  // A frame of its own grows with its contents, and so says nothing about the room.
  const windowHeight = window.top === window ? innerHeight : screen.availHeight - FRONT_END_HEIGHT;
  const widest = page.clientWidth / layoutWidth;
  const least = SMALLEST_SHARE * Math.min(widest, 1);
  let unit = widest;
  for (let round = 0; round < 4; round++) {
    unit = Math.floor(100 * unit) / 100;
    apply(unit);
    const excess = page.offsetHeight - (windowHeight - FRONT_END_HEIGHT);
    if (excess <= 0 || unit <= least || !figureHeight() || round === 3) break;
    unit = Math.max(least, unit * (1 - excess / figureHeight()));
  }
  return unit;
}

function download(name, blob) {
  const href = URL.createObjectURL(new Blob([bytesOf(blob)]));
  make("a", "", { href, download: name }).click();
  setTimeout(() => URL.revokeObjectURL(href), 60_000);
}
