// The glosses of a live run. It outlasts each stream, so that a new connection loses none.

import { $, show, write } from "./dom.js";
import { offerTranscript, setUnsaved } from "./downloads.js";
import { doubt } from "./words.js";

const CAPTION_GLOSSES = 4;

export class Transcript {
  glosses = [];
  #origin; // When the first stream began, in the page's seconds.
  #last; // The latest update, timed from the origin.
  #doubt = { uncertain: false, unfamiliar: false, movement_outside: false };

  static clear() {
    for (const id of ["final", "partial"]) write(id, "");
    show({ transcript: false });
  }

  get answered() {
    return Boolean(this.#last);
  }

  /** `began` is when the update's own stream did. */
  add(update, began) {
    const since = began - (this.#origin ??= began);
    const later = (seconds) => Math.round(1000 * (since + seconds)) / 1000;
    const timed = (gloss) => ({ ...gloss, start: later(gloss.start), end: later(gloss.end) });
    this.#last = { ...update, duration: later(update.duration), partial: update.partial.map(timed) };
    this.#append(update.final.map(timed), update);
    if (update.done) this.#mark(update); // The last update's marks cover the whole stream.
    const latest = [...this.glosses.slice(-CAPTION_GLOSSES), ...update.partial];
    write("partial", text(update.partial));
    write("caption", text(latest.slice(-CAPTION_GLOSSES)));
    write("doubt", doubt(update, !latest.length));
  }

  /** After a stream. If it was cut off, its last guess is all that is known of those signs. */
  settle() {
    if ($("transcript").hidden) return; // The user has discarded it.
    const guessed = this.#last?.partial.splice(0) ?? [];
    this.#append(guessed.map((gloss) => ({ ...gloss, uncertain: true })), { uncertain: true });
    write("partial", "");
    if (this.glosses.length) write("doubt", doubt(this.#doubt, false));
  }

  #append(glosses, judged) {
    if (!glosses.length) return;
    if (!this.glosses.length) offerTranscript(() => this.#asResult());
    this.glosses.push(...glosses);
    this.#mark(judged);
    $("final").append(`${text(glosses)} `);
    $("transcript").scrollTop = $("transcript").scrollHeight;
    setUnsaved("transcript");
  }

  #mark(judged) {
    for (const mark of Object.keys(this.#doubt)) this.#doubt[mark] ||= Boolean(judged[mark]);
  }

  /** A stream has one reading, whose confidence is here the product of its glosses'. */
  #asResult() {
    const { glosses } = this;
    const { model, duration, size, region } = this.#last;
    const score = glosses.reduce((sum, { confidence }) => sum + Math.log(Math.max(confidence, 1e-9)), 0);
    const candidates = [{ text: text(glosses), score, confidence: Math.exp(score), glosses }];
    return { model, duration, size, region, ...this.#doubt, candidates, segments: [] };
  }
}

const text = (glosses) => glosses.map(({ gloss }) => gloss).join(" ");
