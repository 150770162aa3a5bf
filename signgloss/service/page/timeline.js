// The glosses along the video's time. It is one tab stop, however long the video.

import { $, clamp, element, share, show } from "./dom.js";
import { onTime, seekInto } from "./player.js";
import { clock, percent } from "./words.js";

const UNSURE = 0.5;
const timeline = $("timeline");
const playhead = element("span", { id: "playhead" });
let [glosses, buttons, duration] = [[], [], 0];
let current, tabStop;

export function showTimeline(result) {
  [glosses, duration] = [result?.candidates[0].glosses ?? [], result?.duration];
  buttons = glosses.map(button);
  const strip = element("div");
  for (const each of [playhead, ...buttons]) strip.append(each);
  strip.style.width = `${duration * remPerSecond()}rem`;
  timeline.replaceChildren(strip);
  show({ timeline: glosses.length });
  if (glosses.length) moveTabStop(buttons[0]);
}

/** Enough for three labels in four to fit. */
function remPerSecond() {
  const needs = glosses.map(({ gloss, start, end }) => (0.6 * gloss.length + 0.75) / (end - start));
  return clamp(needs.sort((a, b) => a - b)[Math.floor(0.75 * needs.length)], 1, 30);
}

function button({ gloss, start, end, confidence }) {
  const label = `${gloss} ${percent(confidence)} confidence, at ${clock(start)}`;
  const made = element(
    "button",
    { ariaLabel: label, title: label, tabIndex: -1, onclick: () => seekInto(start) },
    gloss,
    " ",
    element("small", {}, percent(confidence)),
  );
  made.classList.toggle("unsure", confidence < UNSURE);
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

onTime((seconds) => {
  if (!glosses.length) return;
  playhead.style.left = share(seconds, duration);
  const x = playhead.offsetLeft;
  if (x < timeline.scrollLeft || x > timeline.scrollLeft + timeline.clientWidth) {
    timeline.scrollLeft = x - timeline.clientWidth / 8;
  }
  current?.removeAttribute("aria-current");
  current = buttons[glosses.findIndex(({ start, end }) => start <= seconds && seconds < end)];
  current?.setAttribute("aria-current", "true");
  if (current && !timeline.contains(document.activeElement)) moveTabStop(current);
});
