// Live recognition: the camera's frames go to WS /v1/stream, and glosses come back.

import { Problem } from "./api.js";
import { $, show, write } from "./dom.js";
import { key } from "./key.js";
import * as region from "./region.js";
import { say } from "./status.js";
import { doubt } from "./words.js";

const SHORT_SIDE = 360;
const BACKLOG_BYTES = 256 * 1024;
const REST_MS = 1000; // Of sending nothing, when the service is behind.
const WARNING_MS = 4000;
const CAPTION_GLOSSES = 4;

export function clearTranscript() {
  for (const id of ["final", "partial", "live-caption"]) write(id, "");
  show({ transcript: false });
}

/** Streams until `stopped` resolves, and resolves to the final glosses. */
export function goLive(model, stopped, signal) {
  signal.throwIfAborted();
  const socket = new WebSocket(new URL("v1/stream", location).href.replace(/^http/, "ws"));
  const [pace, finals] = [{ behindAt: -Infinity }, []];
  signal.addEventListener("abort", () => socket.close());
  return new Promise((resolve, reject) => {
    // Only the region is sent, so one that the user has placed is not searched again.
    const hello = { key: key || undefined, model: model.name, find_signer: !region.crop() };
    socket.onopen = () => socket.send(JSON.stringify(hello));
    socket.onclose = () => reject(new Problem({ status: 0 }));
    socket.onmessage = ({ data }) => {
      if (signal.aborted) return;
      const message = JSON.parse(data);
      if (message.type === "ready") sendFrames(socket, message.fps, pace, stopped).catch(reject);
      if (message.type === "too_fast") pace.behindAt = performance.now();
      if (message.type === "error") reject(new Problem(message.problem));
      if (message.type === "update") showUpdate(message, finals);
      if (message.done) resolve(finals);
    };
  });
}

async function sendFrames(socket, fps, pace, stopped) {
  const canvas = document.createElement("canvas");
  const [, , width, height] = region.pixels();
  const scale = SHORT_SIDE / Math.min(width, height);
  [canvas.width, canvas.height] = [Math.round(width * scale), Math.round(height * scale)];
  // Twice the model's rate, so that each of its slots has a fresh frame despite late timers.
  const interval = 1000 / Math.max(fps, Math.min(2 * fps, 30));
  let ending = false;
  stopped.then(() => (ending = true));
  show({ waiting: false, transcript: true });
  while (!ending && socket.readyState === WebSocket.OPEN) {
    const now = performance.now();
    if (socket.bufferedAmount > BACKLOG_BYTES) pace.behindAt = now;
    say(now - pace.behindAt < WARNING_MS
      ? "Live. The service or the connection cannot keep up, so some frames are skipped."
      : "Live. Glosses in italics may still change.");
    if (now - pace.behindAt > REST_MS) {
      const frame = await capture(canvas, now / 1000);
      if (socket.readyState === WebSocket.OPEN) socket.send(frame);
    }
    await new Promise((resolve) => setTimeout(resolve, now + interval - performance.now()));
  }
  if (socket.readyState !== WebSocket.OPEN) return;
  socket.send(JSON.stringify({ type: "end" }));
  say("Reading the last signs…", { progress: true });
}

/** Only the region is drawn, so that it can move during a stream. CSS's mirror is not drawn. */
async function capture(canvas, seconds) {
  const context = canvas.getContext("2d");
  context.drawImage($("video"), ...region.pixels(), 0, 0, canvas.width, canvas.height);
  const jpeg = await new Promise((resolve) => canvas.toBlob(resolve, "image/jpeg", 0.85));
  const time = new DataView(new ArrayBuffer(8));
  time.setFloat64(0, seconds);
  return new Blob([time, jpeg]).arrayBuffer();
}

function showUpdate(update, finals) {
  const [final, partial] = [update.final, update.partial].map((list) => list.map(({ gloss }) => gloss));
  finals.push(...final);
  if (final.length) $("final").append(`${final.join(" ")} `);
  write("partial", partial.join(" "));
  write("live-caption", [...finals.slice(-CAPTION_GLOSSES), ...partial].slice(-CAPTION_GLOSSES).join(" "));
  write("doubt", doubt(update, !finals.length && !partial.length));
  if (final.length) $("transcript").scrollTop = $("transcript").scrollHeight;
}
