// The picture: a file with its captions, a still of one that cannot be played, or the camera. The
// browser's own controls and captions would lie under the region's frame, so these are ours.

import { $, element, show, write } from "./dom.js";
import * as region from "./region.js";
import { clock } from "./words.js";

const UNPLAYABLE = "This browser cannot play this file";
const video = $("video");
const listeners = [];
let duration = 0;
let failure = Promise.withResolvers();

/** `listener` gets the seconds, and whether the user went there. */
export const onTime = (listener) => listeners.push(listener);

/** Resolves if the file on show turns out to be unplayable, which may be long after it began. */
export const unplayable = () => failure.promise;
export const showsStill = () => !$("still").hidden;

/** Just past `start`, which a player could round down into whatever came before. */
export const seekInto = (start) => seek(start + 0.01);

function seek(seconds) {
  if (!$("transport").hidden) video.currentTime = seconds;
  tell(seconds, true);
}

/** A browser's own recording declares none, so the service's is used too. */
export function setDuration(seconds) {
  $("seek").max = duration = seconds;
  tell(video.currentTime, true);
}

export function showFile(file) {
  clear(file.name, "Loading the video…");
  video.src = URL.createObjectURL(file);
}

export function showStill({ jpeg, size }, seconds) {
  $("still").src = URL.createObjectURL(jpeg);
  write("still-note", `${UNPLAYABLE}, so this is a still from ${clock(seconds)}.`);
  showPicture(...size);
  show({ video: false, still: true, "still-note": true });
}

export function showCamera(stream) {
  clear("Camera", "Starting the camera…");
  mirror(true); // Only on the screen, where people expect a mirror.
  video.srcObject = stream;
  return video.play();
}

export function clear(name = "No video yet", note = "Choose a video, pick a sample or use the camera.") {
  setCaptions(null);
  for (const source of [video, $("still")]) {
    URL.revokeObjectURL(source.src);
    source.removeAttribute("src");
  }
  video.srcObject = null;
  video.load();
  failure = Promise.withResolvers();
  mirror(false);
  setDuration(0);
  write("name", name);
  blank(note);
}

export function setCaptions(vtt) {
  URL.revokeObjectURL(video.querySelector("track")?.src);
  video.replaceChildren();
  if (vtt) {
    const made = element("track", { kind: "captions", src: URL.createObjectURL(vtt) });
    made.onload = made.oncuechange = showCue;
    video.append(made);
    made.track.mode = "hidden";
  }
  showCue();
}

// Not by `activeCues`, which stays empty until the video has played.
function showCue() {
  const [cues, now] = [video.querySelector("track")?.track.cues ?? [], video.currentTime];
  const cue = $("captions").checked && [...cues].find(({ startTime, endTime }) => startTime <= now && now < endTime);
  write("caption", cue ? cue.getCueAsHTML().textContent : "");
}

function mirror(mirrored) {
  video.classList.toggle("mirrored", mirrored);
  region.setMirrored(mirrored);
}

function blank(note) {
  write("blank", note);
  show({ blank: true, picture: false, caption: false, transport: false, "region-row": false });
  show({ video: true, still: false, "still-note": false });
}

function showPicture(width, height) {
  $("picture").style.setProperty("--aspect", width / height);
  region.setPictureAspect(width / height);
  show({ blank: false, picture: true, "region-row": true });
}

function tell(seconds, sought = false) {
  $("seek").value = seconds;
  $("seek").ariaValueText = $("time").textContent = `${clock(seconds)} / ${clock(duration)}`;
  for (const listener of listeners) listener(seconds, sought);
}

video.onerror = () => {
  if (!showsStill()) blank(`${UNPLAYABLE}.`);
  failure.resolve();
};
video.onloadedmetadata = video.onresize = () => {
  if (!video.readyState || video.error) return;
  if (!video.videoWidth) return video.srcObject || video.onerror(); // It can play only the sound.
  showPicture(video.videoWidth, video.videoHeight);
  if (!duration && Number.isFinite(video.duration)) setDuration(video.duration);
  show({ caption: true, transport: !video.srcObject });
};
video.onplay = video.onpause = video.onemptied = () => write("play", video.paused ? "Play" : "Pause");
video.ontimeupdate = () => video.srcObject || tell(video.currentTime);
// A play that a pause or another video cuts short is rejected, and needs no word.
$("play").onclick = () => (video.paused ? video.play().catch(() => {}) : video.pause());
$("seek").oninput = () => seek($("seek").valueAsNumber);
$("captions").onchange = showCue;
