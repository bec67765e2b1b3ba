// A brush. Strokes show at once, and give way to the kernel's mask when that has taken them in.

const BRUSH_HELP = "Arrow keys move the brush, and paint while Shift is held. Space makes a dot.";

/** Return the state of a brush, which a picture shares with its close-up, and its buttons. */
function brushKit(board, target, shape) {
  const side = Math.sqrt(shape[0] * shape[1]);
  const kit = { strokes: [], erase: false, size: Math.max(3, side / 64) };
  const modes = ["Paint", "Erase"].map((name, k) => button(name, () => choose(k)));
  const choose = (chosen) => {
    kit.erase = chosen === 1;
    modes.forEach((mode, k) => mode.setAttribute("aria-pressed", k === chosen));
  };
  const odd = (_, k) => Math.round(1.3 ** k) | 1; // so that a stroke is centred on a pixel
  const sizes = [...new Set(Array.from({ length: 24 }, odd))];
  const offered = sizes.filter((size) => size <= Math.max(3, side / 6));
  const value = offered.findLastIndex((size) => size <= kit.size);
  const range = { type: "range", min: 0, max: offered.length - 1, value };
  const [slider, pixels] = [make("input", "", range), make("span", "size")];
  const resize = () => {
    kit.size = offered[slider.value];
    slider.setAttribute("aria-valuetext", (pixels.textContent = `${kit.size} px`));
  };
  slider.addEventListener("input", resize);
  choose(0);
  resize();
  const [undo, clear] = ["Undo", "Clear"].map((name) =>
    button(name, () => board.act({ verb: name.toLowerCase(), target })),
  );
  const label = make("label", "", {}, "Size", slider, pixels);
  kit.element = make("span", "kit", {}, ...modes, label, undo, clear);
  return kit;
}

function addBrush(card, target, order) {
  const { board } = card;
  const kit = board.kitFor(target, card.data.shape);
  const sheet = make("canvas", "paint", { "aria-hidden": true });
  const tip = handle("tip", `${board.frame.tools[target].label}. ${BRUSH_HELP}`);
  card.stage.append(sheet, tip);
  card.stage.dataset.brush = "";
  let at = { x: 0.5, y: 0.5 }; // in fractions of the whole picture

  const showTip = () => {
    const [height, width] = card.data.shape.map((side) => kit.size / side);
    cover(tip, card.inView([at.x - width / 2, at.y - height / 2, width, height]));
  };
  const redraw = () => {
    if (!board.waiting()) kit.strokes = kit.strokes.filter((stroke) => !stroke.sent);
    const [mask, [rows, columns]] = [card.data.masks[order], card.data.shape];
    const pen = penFor(sheet, card.part(), card.screenWidth());
    drawImage(pen, mask);
    pen.save();
    for (const { points, size, erase } of kit.strokes) {
      Object.assign(pen, { lineWidth: size, lineCap: "round", lineJoin: "round" });
      pen.strokeStyle = `rgb(${mask.paint})`;
      pen.globalCompositeOperation = erase ? "destination-out" : "source-over";
      pen.beginPath();
      for (const [x, y] of [points[0] ?? [], ...points]) pen.lineTo(x * columns, y * rows);
      pen.stroke();
    }
    pen.restore();
    showTip();
  };
  const begin = () => {
    const stroke = { points: [], size: kit.size, erase: kit.erase };
    kit.strokes.push(stroke);
    const extend = () => {
      stroke.points.push([at.x, at.y]);
      board.redraw();
    };
    const end = () => {
      if (stroke.points.length) board.act({ verb: "stroke", target, ...stroke });
      stroke.sent = true;
    };
    return { extend, end };
  };

  card.stage.addEventListener("pointermove", (event) => {
    at = card.wholeAt(event);
    showTip();
  });
  let keyed = null; // the stroke that Shift is making
  const lift = () => {
    keyed?.end();
    keyed = null;
  };
  onKey(tip, ({ key, shiftKey }) => {
    if (!ARROWS[key] && key !== " ") return false;
    const [{ top, left, width, height }, [rows, columns]] = [card.part(), card.data.shape];
    if (!keyed && (shiftKey || key === " ")) (keyed = begin()).extend();
    const [across, down] = (ARROWS[key] ?? [0, 0]).map((way) => way * Math.ceil(kit.size / 2));
    const row = clamp(at.y * rows + down, top + 0.5, top + height - 0.5);
    const column = clamp(at.x * columns + across, left + 0.5, left + width - 0.5);
    at = { x: column / columns, y: row / rows };
    keyed?.extend();
    if (!shiftKey) lift();
    showTip();
    board.announce(card.readOut(row, column));
    return true;
  });
  tip.addEventListener("keyup", ({ key }) => key === "Shift" && lift());
  tip.addEventListener("blur", lift);

  const grab = () => {
    focus(tip);
    const { extend, end } = begin();
    return { move: (event) => ((at = card.wholeAt(event)), extend()), end };
  };
  return { redraw, grab };
}
