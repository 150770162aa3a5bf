// Opening the camera and recording from it. The microphone is never asked for.

import { $, show } from "./dom.js";

/** Its `stream`, and a signal for when it is `off`. It goes off at the press of a button, when it is
 * unplugged, and when `signal` aborts, even if that comes before the permission. */
export async function openCamera(signal) {
  if (!navigator.mediaDevices) {
    throw new Error("Browsers allow the camera only over HTTPS or on localhost.");
  }
  const video = { facingMode: "user", height: { ideal: 720 } };
  const stream = await navigator.mediaDevices.getUserMedia({ video });
  const [[track], power] = [stream.getTracks(), new AbortController()];
  const turnOff = () => {
    power.abort();
    track.stop();
    show({ "camera-controls": false });
  };
  if (signal.aborted) track.stop();
  signal.throwIfAborted();
  signal.addEventListener("abort", turnOff);
  track.onended = $("stop").onclick = $("camera-off").onclick = turnOff;
  return { stream, off: power.signal };
}

/** Resolves to "record" or "live", or to nothing if the camera goes off first. */
export function choose({ off }) {
  showControls(false);
  return new Promise((resolve) => {
    for (const id of ["record", "live"]) $(id).onclick = () => resolve(id);
    off.addEventListener("abort", () => resolve());
  });
}

/** Record and Go live keep their places, or a double click would land on Stop. */
export function showControls(running) {
  $("record").disabled = $("live").disabled = running;
  show({ "camera-controls": true, stop: running, "camera-off": !running });
  $(running ? "stop" : "record").focus({ preventScroll: true });
}

// Nor may a key that is held down go on to press Stop.
$("stop").onkeydown = (event) => event.repeat && event.key === "Enter" && event.preventDefault();

/** A file of what the camera sees until it goes off, or until the recorder fails. */
export async function record({ stream, off }) {
  const [recorder, chunks] = [new MediaRecorder(stream), []];
  recorder.ondataavailable = ({ data }) => data.size && chunks.push(data);
  await new Promise((resolve) => {
    recorder.onstop = resolve;
    recorder.start();
    off.addEventListener("abort", () => recorder.stop());
  });
  if (!chunks.length) throw new Error("Nothing was recorded.");
  const { type } = chunks[0];
  return new File(chunks, `recording.${type.includes("mp4") ? "mp4" : "webm"}`, { type });
}
