// The close-up's square, a wipe's line and a point. Each is added to a card, and returns
// `redraw`, and `grab`, which begins a drag on the card's background.

const SMALLEST_LENS = 4; // of the picture's pixels
const SMALL_LENS = 28; // of the layout's: below this, the corner's grip would cover the square

/** Return the close-up's square on a picture of this shape, as `Picture.part` has it. */
function lensOn(model, [height, width]) {
  const [x, y, wanted] = model.get("closeup");
  const side = Math.min(wanted, height, width);
  const [top, left] = [Math.round(y * (height - side)), Math.round(x * (width - side))];
  return { top, left, width: side, height: side };
}

function addLens(card) {
  const { model } = card.board;
  const square = () => lensOn(model, card.data.shape);
  const moveTo = (top, left, wanted = square().width) => {
    const [height, width] = card.data.shape;
    const side = Math.min(Math.max(Math.round(wanted), SMALLEST_LENS), height, width);
    const share = (offset, room) => (room ? clamp(Math.round(offset) / room, 0, 1) : 0.5);
    model.set("closeup", [share(left, width - side), share(top, height - side), side]);
  };
  const end = () => model.save_changes(); // only so that a saved figure has it too
  const carry = (first, way) => {
    const [start, part] = [square(), card.part()];
    const perPixel = (way * part.width) / card.stage.getBoundingClientRect().width;
    const move = ({ clientX, clientY }) =>
      moveTo(
        start.top + perPixel * (clientY - first.clientY),
        start.left + perPixel * (clientX - first.clientX),
      );
    return { move, end };
  };
  if (card.data.magnified) return { redraw() {}, grab: (first) => carry(first, -1) };

  const lens = handle("lens", "The close-up. Arrow keys move it; plus and minus change its size.");
  const grip = make("div", "grip");
  card.stage.append(lens);
  lens.append(grip);
  onDrag(lens, (first) => (focus(lens), carry(first, 1)));
  onDrag(grip, (first) => {
    focus(lens);
    const [{ top, left, width }, from] = [square(), card.pixelAt(first)];
    const room = Math.min(card.data.shape[0] - top, card.data.shape[1] - left);
    const move = (event) => {
      const { row, column } = card.pixelAt(event);
      moveTo(top, left, Math.min(width + (row - from.row + column - from.column) / 2, room));
    };
    return { move, end };
  });
  onKey(lens, ({ key, shiftKey }) => {
    const { top, left, width } = square();
    const stride = shiftKey && ARROWS[key] ? 1 : Math.ceil(width / 8);
    const [across, down] = ARROWS[key] ?? [0, 0];
    const growth = { "+": 1, "=": 1, "-": -1 }[key] ?? 0;
    if (!across && !down && !growth) return false;
    const corner = [top + stride * (down - growth), left + stride * (across - growth)];
    moveTo(...corner, width + 2 * stride * growth);
    end();
    const now = square();
    card.board.announce(card.readOut(now.top + now.height / 2, now.left + now.width / 2));
    return true;
  });
  return {
    redraw() {
      const [{ top, left, width }, [rows, columns]] = [square(), card.data.shape];
      lens.toggleAttribute("data-small", (width / columns) * card.data.size[0] < SMALL_LENS);
      cover(lens, [left / columns, top / rows, width / columns, width / rows]);
    },
    grab() {
      focus(lens);
      const move = (event) => {
        const { row, column } = card.pixelAt(event);
        moveTo(row - square().height / 2, column - square().width / 2);
      };
      return { move, end };
    },
  };
}

function addWipe(card) {
  const { model } = card.board;
  const help = "The line between the two pictures";
  const line = make("div", "wipe", { tabindex: 0, role: "slider", "aria-label": help });
  card.stage.append(line);
  const moveTo = (share) => model.set("wipe", clamp(share, 0, 1));
  const end = () => model.save_changes();
  const grab = () => (focus(line), { move: (event) => moveTo(card.shareAt(event).x), end });
  onDrag(line, grab);
  onKey(line, ({ key }) => {
    const [across, down] = ARROWS[key] ?? [0, 0];
    const change = { Home: -1, End: 1 }[key] ?? 0.05 * (across - down);
    moveTo(model.get("wipe") + change);
    end();
    return change !== 0;
  });
  const redraw = () => {
    line.style.left = `${100 * model.get("wipe")}%`;
    line.setAttribute("aria-valuenow", Math.round(100 * model.get("wipe")));
  };
  return { redraw, grab };
}

function addPoint(card, target) {
  const { board } = card;
  const tool = () => board.frame.tools[target];
  const marker = handle("point", `${tool().label}. Arrow keys move it.`);
  marker.title = tool().label;
  card.stage.append(marker);
  let [held, dragging] = [null, false]; // where the pointer has it, until the kernel has answered

  const redraw = () => {
    if (!dragging && !board.waiting()) held = null;
    let [left, top, width, height] = tool().outline;
    if (held) left = held.x - width / 2;
    if (held && (width || !height)) top = held.y - height / 2; // a line only moves sideways
    if (held) [left, top] = [clamp(left, 0, 1 - width), clamp(top, 0, 1 - height)];
    marker.dataset.shape = width ? "box" : height ? "line" : "dot";
    marker.toggleAttribute("data-small", width * card.data.size[0] < 10);
    cover(marker, card.inView([left, top, width, height]));
  };
  const drag = (offset) => {
    focus(marker);
    dragging = true;
    const id = Math.random();
    const send = () => held && board.act({ verb: "place", target, drag: id, ...held });
    const move = (event) => {
      const { x, y } = card.wholeAt(event);
      held = { x: x + offset.x, y: y + offset.y };
      if (board.frame.live) send();
      redraw();
    };
    const end = () => {
      if (!board.frame.live) send();
      dragging = false;
      redraw();
    };
    return { move, end };
  };
  onDrag(marker, (first) => {
    const [[left, top, width, height], { x, y }] = [tool().outline, card.wholeAt(first)];
    const large = width * card.stage.clientWidth > 30; // around a small one, a click means "here"
    return drag(large ? { x: left + width / 2 - x, y: top + height / 2 - y } : { x: 0, y: 0 });
  });
  onKey(marker, ({ key, shiftKey }) => {
    if (!ARROWS[key]) return false;
    const [x, y] = ARROWS[key].map((way) => way * (shiftKey ? 8 : 1));
    board.act({ verb: "nudge", target, x, y });
    return true;
  });
  return { redraw, grab: () => drag({ x: 0, y: 0 }) };
}
