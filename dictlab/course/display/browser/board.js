// The board: draws the kernel's frames, and sends back what is done on them. See board.py.

const PATIENCE = 300; // milliseconds without an answer before the board says that it is working
const LONG_WAIT = 15_000;
const LARGEST_SCALE = 3;

class Board {
  constructor(model, element) {
    Object.assign(this, { model, element, id: `${Math.random()}`, unit: 1, frame: { rows: [] } });
    Object.assign(this, { rows: [], kits: new Map(), controls: new Map(), queue: [], count: 0 });
    this.life = new AbortController();
    this.readings = make("span", "readings", { "aria-live": "polite" });
    this.busy = make("span", "busy", { role: "status" });
    this.spoken = make("span", "spoken", { "aria-live": "polite" });
    const saves = ["PNG", "PDF", "SVG"].map((name) => {
      const save = () => this.act({ verb: "save", target: this.id, format: name.toLowerCase() });
      return button(name, save, { "aria-label": `Save the figure as ${name}` });
    });
    const saving = make("span", "saving", {}, "Save as", ...saves);
    this.strip = make("div", "strip", { hidden: "" }, this.readings, this.busy, saving);
    this.panels = make("div", "panels");
    this.printed = make("pre", "printed", { hidden: "" });
    this.notice = make("div", "notice", { role: "alert" });
    this.notice.addEventListener("click", () => this.showNotice(model.get("notice").void));
    element.classList.add("dictlab-board");
    element.append(this.strip, this.panels, this.printed, this.notice, this.spoken);

    model.on("change", () => this.follow());
    model.on("msg:custom", ({ target, format }, [file]) => {
      if (target === this.id) download(`figure.${format}`, file);
    });
    this.sizes = new ResizeObserver(() => requestAnimationFrame(() => this.placed()));
    this.sizes.observe(element);
    addEventListener("resize", () => this.fit(), this.life);
    this.countView(1);
    this.follow();
  }

  remove() {
    this.life.abort();
    this.sizes.disconnect();
    clearTimeout(this.timer);
    this.hideStill(false);
    this.countView(-1);
  }

  countView(change) {
    this.model.set("views", (this.model.get("views") ?? 0) + change);
    this.model.save_changes();
  }

  /** Take up what the board's size tells: that it is on the page, or that the page has changed. */
  async placed() {
    if (!this.element.offsetParent || this.life.signal.aborted) return;
    if (!this.page) {
      this.page = this.element.closest(".dictlab-explorer");
      keepKeys(this.page, this.life.signal);
      const typed = (target, text) => this.act({ verb: "type", target, text });
      takeTyping(this.page, typed, this.life.signal);
      this.sizes.observe(this.page);
      await this.watchKernel();
    }
    if (this.page.clientWidth !== this.width) this.fit();
    if (!this.stills?.length) this.stills = await standIns(this.page, this.model.get("stills"));
    this.hideStill(!this.page.hidden);
  }

  /** Give way to the still when the kernel goes, and watch the controls until then. */
  async watchKernel() {
    const manager = this.model.widget_manager;
    const whole = await manager.get_model(this.model.get("layout").model_id);
    const check = () => this.giveWay(whole.comm_live === false);
    this.model.on("comm_live_update", () => setTimeout(check));
    check();
    for (const id of Object.keys(this.model.get("settled"))) {
      const [control, listener] = [await manager.get_model(id), () => this.showWork()];
      this.controls.set(id, control);
      control.on("change", listener);
      this.life.signal.addEventListener("abort", () => control.off("change", listener));
    }
    this.showWork();
  }

  giveWay(gone) {
    this.page.hidden = gone;
    this.hideStill(!gone);
  }

  /** Send a message. That this fails is the only news of a kernel that has been shut down. */
  tell(message) {
    try {
      this.model.send(message);
    } catch {
      this.giveWay(true);
    }
  }

  hideStill(hide) {
    for (const element of this.stills ?? []) element.style.display = hide ? "none" : "";
  }

  /** Show the model as it is now: pictures, captions and marks together. */
  async follow() {
    const { model } = this;
    const [frame, answered] = [model.get("frame"), model.get("answered")];
    const blobs = new Map(); // as they are now, for the next frame may come during the decoding
    const blobAt = (k) => blobs.get(k) ?? blobs.set(k, model.get(`blob${k}`)).get(k);
    const turn = (this.turn = {});
    const decodeRow = (row) => Promise.all(row.map((card) => decodeCard(card, blobAt)));
    const rows = await Promise.all(frame.rows.map(decodeRow));
    if (turn !== this.turn || this.life.signal.aborted) return;

    const news = frame !== this.frame || answered !== this.answered;
    Object.assign(this, { frame, answered });
    if (this.asked === answered) this.asked = null;
    setText(this.printed, model.get("printed"));
    this.printed.hidden = !model.get("printed");
    this.arrange(rows);
    this.sendQueue();
    this.redraw();
    if (model.get("notice") !== this.noticed) this.showNotice(true);
    this.showWork(news || model.get("settled") !== this.settled);
    this.settled = model.get("settled");
    this.element.dispatchEvent(new Event("dictlab-drawn", { bubbles: true }));
  }

  arrange(rows) {
    for (const { element } of this.rows.splice(rows.length)) element.remove();
    rows.forEach((row, i) => {
      this.rows[i] ??= { element: this.panels.appendChild(make("div", "line")), cards: [] };
      const { element, cards } = this.rows[i];
      for (const card of cards.splice(row.length)) card.element.remove();
      row.forEach((data, j) => {
        if (cards[j]?.build !== buildOf(data)) {
          const card = new Card(this, data);
          const focused = cards[j]?.element.querySelector(":focus")?.className;
          cards[j] ? cards[j].element.replaceWith(card.element) : element.append(card.element);
          if (focused) card.element.getElementsByClassName(focused)[0]?.focus();
          cards[j] = card;
        }
        cards[j].update(data, row.some((each) => each.title));
      });
    });
    this.strip.hidden = !rows.length;
    setText(this.readings, this.guidance(rows.flat()));
    const measure = ({ slot, size, caption, rows }) =>
      [slot, size && (size[1] / size[0]).toFixed(1), caption.split("\n").length, rows?.length];
    const layout = JSON.stringify(rows.map((row) => row.map(measure)));
    if (layout !== this.layout) this.fit();
    this.layout = layout;
  }

  /** Say what the points and brushes read, and what can be dragged. */
  guidance(cards) {
    const tools = Object.values(this.frame.tools);
    const hints = [
      tools.some(({ kind }) => kind === "point") && "Click or drag to choose.",
      cards.some((card) => card.lens) && !tools.length && "Drag the square, or its corner.",
      cards.some((card) => card.images?.length === 2) && "Drag the white line.",
    ];
    const parts = [...tools.map(({ reading }) => reading), hints.filter(Boolean).join(" ")];
    return parts.filter(Boolean).join("  ·  ");
  }

  kitFor(name, shape) {
    if (!this.kits.has(name)) {
      this.kits.set(name, brushKit(this, name, shape));
      this.readings.before(this.kits.get(name).element);
    }
    return this.kits.get(name);
  }

  cards() {
    return this.rows.flatMap((row) => row.cards);
  }

  redraw() {
    for (const card of this.cards()) card.redraw();
  }

  fit() {
    if (!this.page?.clientWidth || !this.rows.length) return;
    this.width = this.page.clientWidth;
    const tallest = ({ cards }) => Math.max(...cards.map((card) => card.canvas?.clientHeight ?? 0));
    const figureHeight = () => this.rows.reduce((sum, row) => sum + tallest(row), 0);
    const apply = (unit) => this.page.style.setProperty("--dictlab-unit", unit);
    const unit = fittingUnit(this.page, this.frame.width, apply, figureHeight);
    this.unit = unit;
    this.redraw();
    const scale = clamp(unit * devicePixelRatio, 0.5, LARGEST_SCALE);
    if (scale === this.scale) return; // or two views of different sizes would take turns for ever
    this.scale = scale;
    clearTimeout(this.rescaling);
    this.rescaling = setTimeout(() => {
      if (this.page.hidden || this.life.signal.aborted) return;
      this.model.set("scale", scale);
      this.model.save_changes();
    }, 100);
  }

  hover(place) {
    this.hovered = place;
    for (const card of this.cards()) {
      if (card.data.kind === "picture") card.showValue();
    }
  }

  announce(text) {
    setText(this.spoken, text);
  }

  /** Tell the kernel. One message is under way at a time, so a fast drag builds no backlog. */
  act(action) {
    const last = this.queue.at(-1);
    if (action.verb === "place" && last?.verb === "place" && last.target === action.target) {
      this.queue.pop();
    }
    this.queue.push(action);
    this.sendQueue();
    this.showWork();
  }

  sendQueue() {
    if (this.asked || !this.queue.length) return;
    this.asked = `${this.id} ${++this.count}`;
    this.tell({ id: this.asked, actions: this.queue.splice(0) });
  }

  waiting() {
    return Boolean(this.asked);
  }

  showNotice(show) {
    this.noticed = this.model.get("notice");
    setText(this.notice, (show && this.noticed.text) || "");
    this.element.toggleAttribute("data-void", Boolean(this.noticed.void));
  }

  /** Say that work is going on, if the panels have been behind the controls for a while. */
  showWork(answered = false) {
    const ahead = ([id, [trait, value]]) => (this.controls.get(id)?.get(trait) ?? value) !== value;
    const behind = this.waiting() || Object.entries(this.model.get("settled")).some(ahead);
    const say = (text) => {
      setText(this.busy, text);
      this.panels.setAttribute("aria-busy", Boolean(text));
    };
    if (answered || !behind) this.timer = clearTimeout(this.timer);
    if (!behind) return say("");
    this.timer ??= setTimeout(() => {
      say("Working…");
      this.tell({});
      this.timer = setTimeout(() => say("Still waiting for the kernel…"), LONG_WAIT);
    }, PATIENCE);
  }
}

export default {
  render({ model, el }) {
    const board = new Board(model, el);
    return () => board.remove();
  },
};
