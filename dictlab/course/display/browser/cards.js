// A card shows one panel. It stays on the page from frame to frame, so that a drag on it goes on.

/** Return the data of a card with its pixels ready to draw. */
async function decodeCard(data, blobAt) {
  if (data.kind === "table") return data;
  if (data.kind === "bitmap") {
    const blob = blobAt(data.blob);
    const bitmap = cached(blob, [], () => createImageBitmap(new Blob([bytesOf(blob)])));
    return { ...data, bitmap: await bitmap };
  }
  const decodeAll = (images) => images.map((image) => decodeImage(image, blobAt));
  return { ...data, images: decodeAll(data.images), masks: decodeAll(data.masks) };
}

/** Cards with the same build can take each other's data. */
function buildOf({ kind, tools, lens, magnified, images }) {
  return JSON.stringify([kind, tools, lens, magnified, images?.length]);
}

class Card {
  constructor(board, data) {
    Object.assign(this, { board, data, build: buildOf(data) });
    this.title = make("div", "heading");
    this.caption = make("figcaption");
    this.stage = make("div", data.kind);
    this.element = make("figure", "panel", {}, this.title, this.stage, this.caption);
    this.tools = [];
    if (data.kind === "table") return;

    this.canvas = make("canvas", "", { role: "img" });
    this.boxes = make("div", "boxes");
    this.value = make("div", "value", { "aria-hidden": true });
    this.stage.append(this.canvas, this.boxes);
    const named = (kind) => data.tools.filter((name) => board.frame.tools[name].kind === kind);
    const brushes = named("brush").map((name, order) => addBrush(this, name, order));
    const lens = data.lens ? [addLens(this)] : [];
    const wipe = data.images?.length === 2 ? [addWipe(this)] : [];
    const points = named("point").map((name) => addPoint(this, name));
    this.tools = [...brushes, ...points, ...lens, ...wipe]; // the first has the background
    if (this.tools.length) onDrag(this.stage, this.tools[0].grab);
    this.stage.dataset.takes = data.tools.length ? "all" : this.tools.length ? "sideways" : "";
    if (data.kind !== "picture") return;

    this.stage.append(this.value);
    const hover = (event) => {
      const { row, column } = this.pixelAt(event);
      this.readOut(row, column);
    };
    for (const type of ["pointermove", "pointerdown"]) this.stage.addEventListener(type, hover, true);
    this.stage.addEventListener("pointerleave", ({ pointerType }) => {
      if (pointerType !== "touch") board.hover(null);
    });
    this.stage.addEventListener("focusout", () => board.hover(null));
  }

  update(data, titled) {
    this.data = data;
    setText(this.title, data.title);
    setText(this.caption, data.caption);
    this.title.hidden = !titled;
    this.element.style.setProperty("--slot", data.slot);
    if (data.kind === "table") return this.stage.replaceChildren(tableOf(data));
    this.stage.style.setProperty("--across", data.size[0]);
    this.stage.style.aspectRatio = data.size.join(" / ");
    const alt = [data.title, data.alt].filter(Boolean).join(": ");
    this.canvas.setAttribute("aria-label", alt);
    const outlines = (data.boxes ?? []).map(([top, left, height, width, colour]) => {
      const [box, [rows, columns]] = [make("div"), data.shape];
      cover(box, [left / columns, top / rows, width / columns, height / rows]);
      box.style.outlineColor = `rgb(${colour.slice(0, 3)})`;
      return box;
    });
    this.boxes.replaceChildren(...outlines);
  }

  /** Draw what has changed of the pixels, and put the tools in their places. */
  redraw() {
    const { kind, bitmap, images } = this.data;
    const wipe = images?.length === 2 ? this.board.model.get("wipe") : 1;
    const sources = bitmap ? [bitmap] : (images ?? []).flatMap((i) => i.layers.map((l) => l.canvas));
    const view = kind === "picture" ? [...Object.values(this.part()), this.screenWidth(), wipe] : [];
    const state = [...sources, ...view];
    if (state.length !== this.drawn?.length || state.some((item, k) => item !== this.drawn[k])) {
      if (kind === "picture") this.drawPicture(wipe);
      if (kind === "bitmap") {
        Object.assign(this.canvas, { width: bitmap.width, height: bitmap.height });
        this.canvas.getContext("2d").drawImage(bitmap, 0, 0);
      }
    }
    this.drawn = state;
    for (const tool of this.tools) tool.redraw();
    if (kind === "picture") this.showValue();
  }

  /** Show the value of the pixel that is pointed at, in the half of the picture that is not. */
  showValue() {
    const { top, height } = this.part();
    setText(this.value, this.valueText());
    this.value.toggleAttribute("data-above", this.board.hovered?.row > top + height / 2);
  }

  drawPicture(wipe) {
    const [before, after] = this.data.images;
    const part = this.part();
    const pen = penFor(this.canvas, part, this.screenWidth());
    drawImage(pen, before);
    if (!after) return;
    pen.save();
    pen.beginPath();
    pen.rect(part.left + wipe * part.width, part.top, part.width, part.height);
    pen.clip();
    drawImage(pen, after);
    pen.restore();
  }

  screenWidth() {
    return this.data.size[0] * this.board.unit * devicePixelRatio;
  }

  /** Return the part of the picture that is in view, in pixels. */
  part() {
    const { shape, magnified } = this.data;
    const [height, width] = shape ?? [1, 1];
    return magnified ? lensOn(this.board.model, shape) : { top: 0, left: 0, width, height };
  }

  /** Return where the pointer is, in fractions of what is in view. */
  shareAt({ clientX, clientY }) {
    const { left, top, width, height } = this.stage.getBoundingClientRect();
    return { x: (clientX - left) / width, y: (clientY - top) / height };
  }

  pixelAt(event) {
    const [{ x, y }, { top, left, width, height }] = [this.shareAt(event), this.part()];
    return { row: top + y * height, column: left + x * width };
  }

  /** Return where the pointer is, in fractions of the whole panel. */
  wholeAt(event) {
    const [{ row, column }, [rows, columns]] = [this.pixelAt(event), this.data.shape ?? [1, 1]];
    return { x: column / columns, y: row / rows };
  }

  /** Turn a rectangle from fractions of the whole panel into fractions of what is in view. */
  inView([left, top, width, height]) {
    const [part, [rows, columns]] = [this.part(), this.data.shape ?? [1, 1]];
    return [
      (left * columns - part.left) / part.width,
      (top * rows - part.top) / part.height,
      (width * columns) / part.width,
      (height * rows) / part.height,
    ];
  }

  /** Have every picture of this size show its value at a pixel, and return this one's text. */
  readOut(row, column) {
    this.board.hover({ row: Math.floor(row), column: Math.floor(column), card: this });
    return this.valueText();
  }

  valueText() {
    const { row, column, card } = this.board.hovered ?? {};
    const { shape, magnified, images } = this.data;
    if (`${card?.data.shape}` !== `${shape}` || card.data.magnified !== magnified) return "";
    if (row < 0 || column < 0 || row >= shape[0] || column >= shape[1]) return "";
    const values = images.map((image) => valueAt(image, row, column)).join("  |  ");
    return card === this ? `[${row}, ${column}]  ${values}` : values;
  }
}

function tableOf({ rows: [header, ...rows], alt }) {
  const heading = (scope) => (text) => make("th", "", { scope }, text);
  const line = ([first, ...rest]) =>
    make("tr", "", {}, heading("row")(first), ...rest.map((text) => make("td", "", {}, text)));
  const head = make("thead", "", {}, make("tr", "", {}, ...header.map(heading("col"))));
  return make("table", "", { "aria-label": alt }, head, make("tbody", "", {}, ...rows.map(line)));
}
