// The frame over the picture: the region looked at, in the model's shape if it has one. It is kept
// in shares of the picture, since a browser and the service count non-square pixels differently.

import { $, clamp, share, show } from "./dom.js";

const STEP = 0.02;
const SMALLEST = 0.1;
const SETTLE_MS = 500;
const KEYS = {
  ArrowLeft: [-1, 0, 0], ArrowRight: [1, 0, 0], ArrowUp: [0, -1, 0], ArrowDown: [0, 1, 0],
  "+": [0, 0, 2], "=": [0, 0, 2], "-": [0, 0, -2],
};
const WHOLE = [0, 0, 1, 1];

let pictureAspect = 1;
let modelAspect; // A model that reads hands has none.
let box = WHOLE; // As it is on the screen, so mirrored with a mirrored picture.
let found = null; // Where the service looked, in the true picture.
let [placed, mirrored, dragging] = [false, false, false];
let placings = 0;
let settling = null; // The timer that waits for the last of several key presses.
let changed = () => {};

export const onChange = (listener) => (changed = listener);

/** Until the user moves it, the service is left to find the signer. */
export const moved = () => placed;

/** A function that tells whether the user has since placed it anew, and let go. */
export function watch() {
  const before = placings;
  return () => placings !== before && !settling;
}

/** In whole pixels of a true picture of this size. */
export function crop(size) {
  const inPixels = unmirrored(box).map((value, index) => Math.round(value * size[index % 2]));
  const sides = inPixels.slice(2).map((side) => Math.max(1, side));
  return [...sides.map((side, axis) => Math.min(inPixels[axis], size[axis] - side)), ...sides];
}

/** Forget where the user put it and where the service looked. */
export function reset() {
  clearTimeout(settling);
  [placed, found, settling] = [false, null, null];
  placings++;
  refit();
}

export function setPictureAspect(value) {
  pictureAspect = value;
  if (!placed) refit();
}

export function setModelAspect(value) {
  if (value === modelAspect) return;
  [modelAspect, found] = [value, null];
  refit();
}

export function setMirrored(value) {
  if (value !== mirrored) box = flipped(box);
  mirrored = value;
  draw();
}

export function showFound(region, size) {
  if (placed || dragging) return;
  found = region.map((value, index) => value / size[index % 2]);
  refit();
}

const flipped = ([x, ...rest]) => [1 - x - rest[1], ...rest];
const unmirrored = (shares) => (mirrored ? flipped(shares) : shares);

/** The frame's height over its width, in shares. */
const slope = () => pictureAspect / modelAspect;

function refit() {
  if (found && !placed) {
    box = unmirrored(found);
    return draw();
  }
  const outer = placed ? box : WHOLE;
  const width = modelAspect ? Math.min(outer[2], outer[3] / slope()) : outer[2];
  centre(outer, sized(width, outer[3]));
}

/** The nearest width and height that the picture and the model allow. */
function sized(width, height) {
  if (!modelAspect) return [clamp(width, SMALLEST, 1), clamp(height, SMALLEST, 1)];
  const widest = Math.min(1, 1 / slope());
  const allowed = clamp(width, SMALLEST * widest, widest);
  return [allowed, Math.min(1, allowed * slope())];
}

function centre([x, y, width, height], sides) {
  place(x + (width - sides[0]) / 2, y + (height - sides[1]) / 2, sides);
}

function place(x, y, [width, height]) {
  box = [clamp(x, 0, 1 - width), clamp(y, 0, 1 - height), width, height];
  draw();
}

function draw() {
  $("region-reset").disabled = !placed;
  const [left, top, width, height] = box.map((value) => share(value, 1));
  Object.assign($("region").style, { left, top, width, height });
  $("region").classList.toggle("whole", Math.min(...box.slice(2)) > 0.995);
}

function commit(before, delay) {
  if (box.every((value, index) => Math.abs(value - before[index]) < 0.001)) return;
  placed = true;
  placings++;
  draw();
  clearTimeout(settling);
  settling = setTimeout(() => {
    settling = null;
    changed();
  }, delay);
}

$("region").onpointerdown = (down) => {
  if (down.button || dragging) return;
  const [region, before] = [$("region"), box];
  const [x, y, width, height] = box;
  const { clientWidth, clientHeight } = $("picture");
  dragging = true;
  region.setPointerCapture(down.pointerId);
  region.onpointermove = ({ pointerId, clientX, clientY }) => {
    if (pointerId !== down.pointerId) return;
    const [across, downwards] = [(clientX - down.clientX) / clientWidth, (clientY - down.clientY) / clientHeight];
    if (down.target === region) return place(x + across, y + downwards, [width, height]);
    const wider = modelAspect ? (across + downwards / slope()) / 2 : across;
    place(x, y, sized(width + wider, height + downwards));
  };
  region.onlostpointercapture = (lost) => {
    if (lost.target !== region) return; // A finger is first captured by the corner that it touched.
    [dragging, region.onpointermove] = [false, null];
    commit(before, 0);
  };
};

$("region").onkeydown = (event) => {
  if (!KEYS[event.key] || event.ctrlKey || event.metaKey || event.altKey) return;
  event.preventDefault();
  const before = box;
  const [x, y, width, height] = box;
  const [across, downwards, growth] = KEYS[event.key].map((way) => way * STEP);
  const sides = growth ? sized(width + growth, height + growth) : [width, height];
  centre([x + across, y + downwards * pictureAspect, width, height], sides);
  commit(before, SETTLE_MS);
};

$("region-reset").onclick = () => {
  reset();
  $("region").focus();
  changed();
};
