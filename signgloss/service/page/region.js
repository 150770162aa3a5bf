// The frame over the picture: the region looked at, which always has the model's shape.

import { $, clamp, share, show } from "./dom.js";

const STEP = 0.02; // Of the picture's width, for each key press.
const SETTLE_MS = 500;
const KEYS = {
  ArrowLeft: [-1, 0, 0], ArrowRight: [1, 0, 0], ArrowUp: [0, -1, 0], ArrowDown: [0, 1, 0],
  "+": [0, 0, 2], "=": [0, 0, 2], "-": [0, 0, -2],
};

let size = null; // Of the picture, in pixels.
let box = null; // As it is on the screen, so mirrored with a mirrored picture.
let modelAspect = 1;
// A model that reads hands has no shape of its own.
const aspect = () => modelAspect ?? size[0] / size[1];
let [moved, mirrored, dragging] = [false, false, false];
let settling;
let changed = () => {};

export const onChange = (listener) => (changed = listener);
export const known = () => Boolean(size);

/** In pixels of the true picture. */
export const pixels = () => (mirrored ? flipped() : box);

/** Nothing until the user moves it, so that the service finds the signer. */
export const crop = () => (moved ? pixels().join(",") : "");

/** Start anew in the middle of a picture of this size, or of none. */
export function fit(pictureSize) {
  clearTimeout(settling);
  [size, moved, box] = [pictureSize, false, null];
  if (size) centreIn([0, 0, ...size]);
  draw();
}

export function setAspect(value) {
  if (value === modelAspect) return;
  modelAspect = value;
  if (moved) centreIn(box);
  else fit(size);
}

export function setMirrored(value) {
  if (box && value !== mirrored) box = flipped();
  mirrored = value;
  draw();
}

/** Where the service looked. Its pixels need not be a browser's when they are not square. */
export function showFound(result) {
  if (moved || dragging) return;
  [size, box] = [result.size, result.region];
  draw();
}

const flipped = () => [size[0] - box[0] - box[2], ...box.slice(1)];

function centreIn([x, y, width, height]) {
  const wide = Math.min(width, height * aspect());
  place(x + (width - wide) / 2, y + (height - wide / aspect()) / 2, wide);
}

function bounded(width) {
  const widest = Math.min(size[0], size[1] * aspect());
  return clamp(width, widest / 5, widest);
}

function place(x, y, wanted) {
  const [width, height] = [bounded(wanted), bounded(wanted) / aspect()].map(Math.round);
  box = [clamp(x, 0, size[0] - width), clamp(y, 0, size[1] - height), width, height].map(Math.floor);
  draw();
}

function draw() {
  show({ region: box });
  $("region-reset").disabled = !moved;
  if (!box) return;
  const [left, top, width, height] = box.map((value, index) => share(value, size[index % 2]));
  Object.assign($("region").style, { left, top, width, height });
  $("region").classList.toggle("whole", box[2] === size[0] && box[3] === size[1]);
}

function commit(before, delay) {
  if (!box || String(before) === String(box)) return;
  moved = true;
  draw();
  clearTimeout(settling);
  settling = setTimeout(changed, delay);
}

$("region").onpointerdown = (down) => {
  if (down.button || dragging) return;
  const [region, before] = [$("region"), box];
  const [x, y, width] = box;
  const scale = size[0] / $("picture").clientWidth;
  dragging = true;
  region.setPointerCapture(down.pointerId);
  region.onpointermove = ({ pointerId, clientX, clientY }) => {
    if (pointerId !== down.pointerId || !size) return;
    const [across, downwards] = [scale * (clientX - down.clientX), scale * (clientY - down.clientY)];
    if (down.target === region) return place(x + across, y + downwards, width);
    place(x, y, width + (across + downwards * aspect()) / 2);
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
  const [across, downwards, growth] = KEYS[event.key].map((way) => way * Math.ceil(STEP * size[0]));
  const grown = bounded(box[2] + growth) - box[2];
  place(box[0] + across - grown / 2, box[1] + downwards - grown / aspect() / 2, box[2] + grown);
  commit(before, SETTLE_MS);
};

$("region-reset").onclick = () => {
  fit(size);
  $("region").focus();
  changed();
};
