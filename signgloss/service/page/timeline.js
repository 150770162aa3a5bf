// The glosses along the video's time, under a band for each part. It is one tab stop, however long.

import { $, clamp, element, share, show } from "./dom.js";
import { onTime, seekInto } from "./player.js";
import { clock, percent, UNREAD } from "./words.js";

const UNSURE = 0.5;
const timeline = $("timeline");
const playhead = element("span", { id: "playhead" });
let [signs, buttons, duration] = [[], [], 0];
let current, tabStop;

export function showTimeline(result) {
  const segments = result?.segments ?? [];
  signs = (segments.length || !result ? segments : [result]).flatMap(signsOf);
  duration = result?.duration;
  buttons = signs.map(button);
  const strip = element("div");
  for (const each of [playhead, ...segments.map(band), ...buttons]) strip.append(each);
  strip.style.width = `${duration * remPerSecond()}rem`;
  timeline.replaceChildren(strip);
  show({ timeline: signs.length });
  if (signs.length) moveTabStop(buttons[0]);
}

/** A part's glosses, or one stand-in if its signing was not read. */
function signsOf({ start, end, unfamiliar, candidates: [{ glosses }] }) {
  if (!glosses.length) return end ? [{ gloss: "?", start, end, uncertain: true }] : [];
  // On unfamiliar video a high confidence means nothing.
  return glosses.map((each) => ({ ...each, uncertain: unfamiliar || (each.uncertain ?? each.confidence < UNSURE) }));
}

/** Enough for three labels in four to fit. */
function remPerSecond() {
  const needs = signs.map(({ gloss, start, end }) => (0.6 * gloss.length + 0.75) / (end - start));
  return clamp(needs.sort((a, b) => a - b)[Math.floor(0.75 * needs.length)], 1, 30);
}

function band(segment, index) {
  const title = `Part ${index + 1}${segment.uncertain ? ", uncertain" : ""}`;
  return placed(element("span", { className: "part", title }, title), segment);
}

function button(sign) {
  const { gloss, start, confidence, uncertain } = sign;
  const read = confidence !== undefined;
  const about = read ? `${percent(confidence)} confidence${uncertain ? ", uncertain" : ""}` : UNREAD;
  const label = `${gloss} ${about}, at ${clock(start)}`;
  const properties = { ariaLabel: label, title: label, tabIndex: -1, onclick: () => seekInto(start) };
  const figure = read ? [" ", element("small", {}, percent(confidence))] : [];
  return placed(element("button", properties, gloss, ...figure), sign);
}

function placed(made, { start, end, uncertain }) {
  made.classList.toggle("unsure", uncertain);
  Object.assign(made.style, { left: share(start, duration), width: share(end - start, duration) });
  return made;
}

function moveTabStop(to) {
  if (tabStop) tabStop.tabIndex = -1;
  (tabStop = to).tabIndex = 0;
}

timeline.addEventListener("focusin", ({ target }) => target === timeline || moveTabStop(target));
timeline.onkeydown = (event) => {
  const at = buttons.indexOf(tabStop);
  const to = { ArrowLeft: at - 1, ArrowRight: at + 1, Home: 0, End: buttons.length - 1 }[event.key];
  if (to === undefined || event.altKey) return;
  event.preventDefault();
  buttons[to]?.focus();
};

function playheadShows() {
  const x = playhead.offsetLeft - timeline.scrollLeft;
  return 0 <= x && x <= timeline.clientWidth;
}

onTime((seconds, sought) => {
  if (!signs.length) return;
  // Play leaves the timeline alone once the user has scrolled away from the playhead.
  const following = sought || playheadShows();
  playhead.style.left = share(seconds, duration);
  if (following && !playheadShows()) timeline.scrollLeft = playhead.offsetLeft - timeline.clientWidth / 8;
  current?.removeAttribute("aria-current");
  current = buttons[signs.findIndex(({ start, end }) => start <= seconds && seconds < end)];
  current?.setAttribute("aria-current", "true");
  if (current && !timeline.contains(document.activeElement)) moveTabStop(current);
});
