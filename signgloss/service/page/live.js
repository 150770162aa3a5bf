// Live recognition: the camera's frames go to the service, and the page says how well that goes.

import { $, show } from "./dom.js";
import * as region from "./region.js";
import { service } from "./service.js";
import { say } from "./status.js";
import { busy, count } from "./words.js";

const SHORT_SIDE = 360;
// In seconds.
const LATE = 3; // Lag or silence that is worth a warning.
const LOST = 30; // Silence that ends the run.
const REST = 1; // Between frames, while the service is behind.
const TOO_FAST_FOR = 2;

const now = () => performance.now() / 1000;
const until = (seconds) => new Promise((resolve) => setTimeout(resolve, 1000 * (seconds - now())));

/** Adds to the transcript until the camera goes `off`. A moved frame, or a service that turns busy,
 * begins another stream. */
export async function goLive(model, options, transcript, off, signal) {
  show({ waiting: false, transcript: true });
  while (!off.aborted) {
    const stream = new Stream(model.input.fps, off);
    try {
      for await (const update of stream.updates({ ...options, model: model.name }, signal)) {
        transcript.add(update, stream.began);
        if (!stream.cropped) region.showFound(update.region, update.size);
      }
    } catch (error) {
      signal.throwIfAborted();
      if (off.aborted && !stream.began) return;
      if (error.status !== 503 || off.aborted || !stream.read) throw error;
    } finally {
      transcript.settle();
    }
  }
}

class Stream {
  began; // When its first frame was taken.
  read = 0; // The seconds of it that the service has answered.
  cropped = region.moved();
  #frameMoved = region.watch();
  #heard = now();
  #tooFast = -Infinity;
  #connecting = "Connecting…";
  #fps;
  #off;

  constructor(fps, off) {
    [this.#fps, this.#off] = [fps, off];
  }

  async *updates(options, signal) {
    const patience = new AbortController();
    const watch = () => {
      if (this.#off.aborted && !this.began) patience.abort();
      else if (now() - this.#heard > LOST) patience.abort(new Error("The service stopped answering."));
      else if (!signal.aborted) say(this.#state(), { progress: this.#off.aborted });
    };
    const watching = setInterval(watch, 200);
    this.#off.addEventListener("abort", watch);
    const onBusy = (seconds) => ([this.#connecting, this.#heard] = [busy(seconds), now() + seconds]);
    const onTooFast = () => (this.#tooFast = now());
    // A frame that the user has placed is all that is sent, and is not searched again.
    const all = { ...options, find_signer: !this.cropped, onBusy, onTooFast };
    try {
      watch();
      const either = AbortSignal.any([signal, patience.signal]);
      for await (const update of service.stream(this.#frames(), { ...all, signal: either })) {
        [this.#heard, this.read] = [now(), update.duration];
        yield update;
      }
    } finally {
      clearInterval(watching);
      this.#off.removeEventListener("abort", watch);
    }
  }

  // Measured by the answers, since most of a slow link's backlog is where no page can see it.
  get #lag() {
    return now() - this.began - this.read;
  }

  get #behind() {
    return this.#lag > LATE || now() - this.#tooFast < TOO_FAST_FOR;
  }

  #state() {
    const silence = now() - this.#heard;
    const camera = this.#off.aborted ? "The camera is off. " : "";
    if (silence > LATE) return `${camera}The service has not answered for ${roughly(silence)}.`;
    if (!this.began) return this.#connecting;
    if (camera) return `${camera}Reading the last signs…`;
    if (!this.#behind) return "Live. Glosses in italics may still change.";
    const lag = this.#lag > LATE ? `The glosses are ${roughly(this.#lag)} behind` : "The service cannot keep up";
    return `${lag}, so some frames are skipped.`;
  }

  async *#frames() {
    // Twice the model's rate, so that each of its slots has a fresh frame despite late timers.
    const interval = 1 / Math.max(this.#fps, Math.min(2 * this.#fps, 30));
    const capture = capturer(this.cropped);
    this.began = this.#heard = now();
    // The first frame is sent whatever happens, since a stream without one is an error.
    for (let taken = this.began; ; taken = now()) {
      yield [taken, await capture()];
      await until(taken + interval);
      if (this.#behind) await until(taken + REST);
      if (this.#off.aborted || this.#frameMoved()) return;
    }
  }
}

/** A function that gives a JPEG of the picture, or of the frame. CSS's mirror is not drawn. */
function capturer(cropped) {
  const size = [$("video").videoWidth, $("video").videoHeight];
  const box = cropped ? region.crop(size) : [0, 0, ...size];
  const scale = Math.min(1, SHORT_SIDE / Math.min(...box.slice(2)));
  const canvas = new OffscreenCanvas(...box.slice(2).map((side) => Math.round(side * scale)));
  return () => {
    canvas.getContext("2d").drawImage($("video"), ...box, 0, 0, canvas.width, canvas.height);
    return canvas.convertToBlob({ type: "image/jpeg", quality: 0.85 });
  };
}

/** In steps, since screen readers speak each change. */
const roughly = (seconds) => `over ${count(Math.max(LATE, 5 * Math.floor(seconds / 5)), "second")}`;
