// What each of the user's actions does.

import { choose, openCamera, record, showControls } from "./camera.js";
import { partAt, showCandidates } from "./candidates.js";
import { $, show, write } from "./dom.js";
import { mayDiscard, offerDownloads, setUnsaved } from "./downloads.js";
import { goLive } from "./live.js";
import { DEMO, onChoice, phrases, selectedModel, selectModel } from "./models.js";
import * as player from "./player.js";
import * as region from "./region.js";
import { service } from "./service.js";
import { offerSamples, onFile } from "./sources.js";
import { complain, say } from "./status.js";
import { showTimeline } from "./timeline.js";
import { Transcript } from "./transcript.js";
import { busy, clock, found } from "./words.js";

let job = new AbortController();
let retry; // The task that "Try again" runs.
let source = null; // The `file` on show, if it was `recorded`, its `size` for the service and its `result`.

/** One job runs at a time. Starting one aborts the last, so a stale answer is never shown. */
async function run(task) {
  job.abort();
  const { signal } = (job = new AbortController());
  retry = task;
  complain(null);
  try {
    await task(signal);
  } catch (error) {
    if (signal.aborted) return;
    job.abort();
    say("That did not work.", { retry: true });
    complain(error);
  }
}

/** Clear the page for another video, unless that would lose something that the user wants. */
function startOver(task) {
  if (!mayDiscard()) return;
  job.abort();
  setUnsaved(null);
  source = null;
  player.clear();
  region.reset();
  showResult(null);
  Transcript.clear();
  showWork();
  run(task);
}

/** On a phone, all that follows would happen below the fold. */
function showWork() {
  if ($("work").getBoundingClientRect().top > innerHeight / 2) $("work").scrollIntoView();
}

function showResult(result) {
  if (source) source.result = result;
  show({ "use-phrases": source });
  showTimeline(result);
  showCandidates(result);
  offerDownloads(source, result);
  player.setCaptions(null);
}

function showRegionAt(seconds) {
  const { segments, region: first, size } = source.result;
  region.showFound(segments[partAt(segments, seconds)]?.region ?? first, size);
}

function open(chosen) {
  source = chosen;
  player.showFile(source.file);
  run(recognize);
}

async function recognize(signal) {
  const { file } = source;
  const working = (text, progress = true) => signal.aborted || say(text, { progress });
  const upload = {
    signal,
    onProgress: (sent) => (sent < 1 ? working("Sending the video…", sent) : working("Reading the signs…")),
    onBusy: (seconds) => working(busy(seconds)),
  };
  showResult(null);
  working("Sending the video…");
  const model = await selectModel(signal);
  region.setModelAspect(model.input.aspect);
  // A crop is in the service's pixels, which need not be the browser's.
  if (region.moved()) source.size ??= (await service.picture(file, upload)).size;
  signal.throwIfAborted();
  const crop = region.moved() ? region.crop(source.size) : undefined;
  const result = await service.recognize(file, { ...upload, model: model.name, crop, phrases: phrases() });
  signal.throwIfAborted();
  source.size = result.size;
  complain(null);
  showResult(result);
  player.setDuration(result.duration);
  say(found(model, result.candidates[0].glosses, result.segments));
  await Promise.all([loadCaptions(signal), loadStill(signal)]);
}

async function loadCaptions(signal) {
  const captions = await service.convert(source.result, "vtt", { signal }).catch(() => null);
  signal.throwIfAborted();
  player.setCaptions(captions);
  if (!captions) complain(new Error("The captions could not be loaded."));
}

/** From the middle of the first part, since a video often opens on a title. */
async function loadStill(signal) {
  const { file, result } = source;
  const [{ start, end } = { start: 0, end: result.duration }] = result.segments;
  await player.unplayable();
  signal.throwIfAborted();
  showRegionAt(start);
  if (player.showsStill()) return;
  const still = await service.picture(file, { start: (start + end) / 2, signal }).catch(() => null);
  signal.throwIfAborted();
  if (still) player.showStill(still, (start + end) / 2);
  else complain(new Error("A picture of this file could not be loaded."));
}

async function openSample(load, signal) {
  say("Loading the sample…", { progress: true });
  await selectModel(signal, DEMO);
  const file = await load(signal);
  signal.throwIfAborted();
  open({ file });
}

/** A `transcript` is that of a live run that failed, which goes on at once. */
async function useCamera(signal, transcript) {
  say("Waiting for the service…", { progress: true });
  region.setModelAspect((await selectModel(signal)).input.aspect);
  say("Waiting for the camera. Your browser may ask you to allow it.");
  const camera = await openCamera(signal);
  camera.off.addEventListener("abort", () => {
    $("choices").disabled = false;
    player.clear();
    $("name").focus({ preventScroll: true }); // The button that had it has gone.
  });
  await player.showCamera(camera.stream);
  say("Check that the signer is in view, then record or go live. Nothing is sent until then.");
  const choice = transcript ? "live" : await choose(camera);
  if (!choice) return say("The camera is off.");
  showControls(true);
  await (choice === "record" ? recordAndOpen(camera, signal) : signLive(camera, transcript, signal));
}

async function recordAndOpen(camera, signal) {
  const began = performance.now();
  const ticking = setInterval(() => write("name", `Recording, ${clock((performance.now() - began) / 1000)}`), 250);
  camera.off.addEventListener("abort", () => clearInterval(ticking));
  say("Recording. Press Stop when you have finished.");
  setUnsaved("recording");
  const file = await record(camera).catch((error) => {
    if (!signal.aborted) setUnsaved(null);
    throw error;
  });
  signal.throwIfAborted();
  job.abort(); // The camera is still on if it was the recorder that stopped.
  open({ file, recorded: true });
}

async function signLive({ off }, transcript = new Transcript(), signal) {
  const model = selectedModel();
  retry = (next) => useCamera(next, transcript);
  $("choices").disabled = true; // A stream keeps its model and phrases.
  await goLive(model, { phrases: phrases() }, transcript, off, signal);
  signal.throwIfAborted();
  complain(null);
  say(`${transcript.answered ? `${found(model, transcript.glosses)} ` : ""}The camera is off.`);
}

onFile((file) => startOver(() => open({ file })));
onChoice((model) => {
  region.setModelAspect(model?.input.aspect);
  if (!source) return;
  showWork();
  run(recognize);
});
region.onChange(() => source && run(recognize));
// A still keeps the region of its own moment.
player.onTime((seconds) => source?.result && !player.showsStill() && showRegionAt(seconds));
$("camera").onclick = () => startOver(useCamera);
$("retry").onclick = () => run(retry);
$("cancel").onclick = () => {
  job.abort();
  say("Cancelled.", { retry: true });
  $("retry").focus();
};

run(async (signal) => {
  say("Waiting for the service…");
  await selectModel(signal);
  say("Ready for a video.");
});
offerSamples((load) => startOver((signal) => openSample(load, signal))).catch(complain);
