// The ranked readings. A long video shows those of one part at a time, following the player.

import { difference } from "./difference.js";
import { $, element, share, show, write } from "./dom.js";
import { onTime, seekInto } from "./player.js";
import { clock, doubt, percent, UNREAD } from "./words.js";

const SPOKEN = { ins: "added: ", del: "left out: " };
let parts = [];
let shown = 0;

export function showCandidates(result) {
  parts = result?.segments.length > 1 ? result.segments : [];
  $("part").replaceChildren(...parts.map(({ start, uncertain, candidates }) =>
    new Option(`${clock(start)}${uncertain ? " (uncertain)" : ""} · ${candidates[0].text || UNREAD}`)));
  show({ waiting: !result, legend: result, parts: parts.length });
  show({ "next-uncertain": parts.some((part) => part.uncertain) });
  if (parts.length) showPart(0);
  else rank(result, result?.segments.length);
}

function showPart(index) {
  $("part").selectedIndex = shown = index;
  rank(parts[index], true, `Glosses, part ${index + 1} of ${parts.length}`);
}

/** Where there is `signing`, an empty reading means that none of it was read. */
function rank(ranked, signing, title = "Glosses") {
  write("result-title", title);
  write("doubt", ranked ? doubt(ranked) : "");
  const candidates = ranked?.candidates ?? [];
  const empty = signing && !candidates[0].text ? UNREAD : "No signing";
  $("candidates").replaceChildren(...candidates.map((each) => row(each, candidates[0], empty)));
}

function row(candidate, first, empty) {
  const [before, after] = [first, candidate].map(({ glosses }) => glosses.map(({ gloss }) => gloss));
  const marked = difference(before, after).flatMap(([kind, gloss]) => [
    kind === "same" ? gloss : element(kind, {}, unseen(SPOKEN[kind]), gloss),
    " ",
  ]);
  const filled = element("span");
  filled.style.width = share(candidate.confidence, 1);
  return element(
    "li",
    {},
    element("span", { className: "glosses" }, ...(after.length ? marked : [empty])),
    element("span", { className: "confidence" }, unseen("confidence "), percent(candidate.confidence)),
    element("span", { className: "bar" }, filled),
  );
}

// Screen readers pass over ins and del.
const unseen = (text) => element("span", { className: "unseen" }, text);

const goTo = (index) => seekInto(parts.at(index % parts.length).start);
$("part").onchange = () => goTo($("part").selectedIndex);
$("previous").onclick = () => goTo(shown - 1);
$("next").onclick = () => goTo(shown + 1);
$("next-uncertain").onclick = () => {
  const later = parts.findIndex((part, index) => index > shown && part.uncertain);
  goTo(later < 0 ? parts.findIndex((part) => part.uncertain) : later);
};

export const partAt = (segments, seconds) => Math.max(0, segments.findLastIndex((part) => part.start <= seconds));

onTime((seconds) => {
  const index = partAt(parts, seconds);
  if (parts.length && index !== shown) showPart(index);
});
