// Pictures arrive as 16-bit levels, in layers: the whole, and for a large one its close-up too.

const TOP_LEVEL = 65535;
const decoded = new WeakMap(); // by blob, which stays the same object until the kernel changes it

function bytesOf(blob) {
  return new Uint8Array(blob.buffer, blob.byteOffset, blob.byteLength);
}

/** Return `make()`, which is called again only for another blob or other `settings`. */
function cached(blob, settings, make) {
  const key = JSON.stringify(settings);
  if (decoded.get(blob)?.key !== key) decoded.set(blob, { key, result: make() });
  return decoded.get(blob).result;
}

/** Return a picture or a mask with the `levels` and a `canvas` of each layer. */
function decodeImage(image, blobAt) {
  const layers = image.layers.map((layer) => {
    const blob = blobAt(layer.blob);
    const settings = [layer.shape, image.span, image.limits, image.ramp, image.paint];
    const pixels = cached(blob, settings, () => {
      const levels = new Uint16Array(bytesOf(blob).slice().buffer); // the copy is aligned
      const ramp = Number.isInteger(image.ramp) && bytesOf(blobAt(image.ramp));
      return { levels, canvas: colour(levels, layer.shape, image, ramp) };
    });
    return { ...layer, ...pixels };
  });
  return { ...image, layers };
}

function colour(levels, [height, width, channels], { span, limits, paint }, ramp) {
  const pixels = new ImageData(width, height);
  const rgba = pixels.data;
  if (paint) {
    for (let k = 0; k < levels.length; k++) {
      if (levels[k]) rgba.set([...paint, levels[k] >> 8], 4 * k);
    }
  } else {
    const gain = 255 / (limits[1] - limits[0]);
    const [start, step] = [gain * (span[0] - limits[0]), (gain * (span[1] - span[0])) / TOP_LEVEL];
    const shades = new Uint8ClampedArray(TOP_LEVEL + 1);
    for (let level = 0; level <= TOP_LEVEL; level++) shades[level] = start + step * level;
    for (let k = 0; k < width * height; k++) {
      for (let c = 0; c < 3; c++) {
        const shade = shades[levels[channels === 3 ? 3 * k + c : k]];
        rgba[4 * k + c] = ramp && channels === 1 ? ramp[3 * shade + c] : shade;
      }
      rgba[4 * k + 3] = 255;
    }
  }
  const canvas = make("canvas", "", { width, height });
  canvas.getContext("2d").putImageData(pixels, 0, 0);
  return canvas;
}

/**
 * Clear `canvas` and return its pen, set to draw `part` of a picture in that picture's pixels.
 * Each is enlarged to a whole number of the screen's, and the browser shrinks the rest of the way:
 * so they stay sharp, and all of one size.
 */
function penFor(canvas, part, screenWidth) {
  const enlarged = screenWidth / part.width;
  const zoom = enlarged > 0.5 ? Math.ceil(enlarged) : 2 * enlarged;
  const [width, height] = [part.width, part.height].map((side) => Math.ceil(zoom * side));
  if (canvas.width !== width || canvas.height !== height) Object.assign(canvas, { width, height });
  const pen = canvas.getContext("2d");
  pen.resetTransform();
  pen.clearRect(0, 0, width, height);
  pen.setTransform(zoom, 0, 0, zoom, -zoom * part.left, -zoom * part.top);
  return pen;
}

function drawImage(pen, image) {
  for (const { canvas, top, left, block } of image.layers) {
    const place = [left, top, block * canvas.width, block * canvas.height];
    pen.imageSmoothingEnabled = pen.getTransform().a * block < 1;
    pen.clearRect(...place);
    pen.drawImage(canvas, ...place);
  }
}

/** Return the value of a pixel as text, to a thousandth of the range from black to white. */
function valueAt({ layers, span, limits, clipped }, row, column) {
  const step = (span[1] - span[0]) / TOP_LEVEL;
  const finest = Math.max(2 * step, Math.abs(limits[1] - limits[0]) / 2000);
  const decimals = -Math.ceil(Math.log10(finest));
  const asText = (level) => {
    const value = Math.round((span[0] + step * level) * 10 ** decimals) / 10 ** decimals + 0;
    const beyond = level === 0 && clipped[0] ? "< " : level === TOP_LEVEL && clipped[1] ? "> " : "";
    return beyond + (decimals > 6 ? value.toExponential() : value.toFixed(Math.max(decimals, 0)));
  };
  for (const { levels, shape, top, left, block } of layers.toReversed()) {
    const [i, j] = [row - top, column - left].map((offset) => Math.floor(offset / block));
    if (i < 0 || j < 0 || i >= shape[0] || j >= shape[1]) continue;
    const first = (i * shape[1] + j) * shape[2];
    const values = Array.from(levels.subarray(first, first + shape[2]), asText).join(", ");
    return values.replaceAll("-", "−") + (block > 1 ? ` (mean of ${block} × ${block})` : "");
  }
}
