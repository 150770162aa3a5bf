// What each of the user's actions does.

import { json, request } from "./api.js";
import { choose, openCamera, record } from "./camera.js";
import { showCandidates } from "./candidates.js";
import { $, show } from "./dom.js";
import { convert, offerDownloads } from "./downloads.js";
import { clearTranscript, goLive } from "./live.js";
import { DEMO, onModelChosen, selectModel } from "./models.js";
import * as player from "./player.js";
import * as region from "./region.js";
import { offerSamples, onFile } from "./sources.js";
import { complain, say } from "./status.js";
import { showTimeline } from "./timeline.js";
import { clock, count } from "./words.js";

let job = new AbortController();
let source = null; // The video on show: its `file`, any `model` it needs, and if it was `recorded`.

/** One job runs at a time. Starting one aborts the last, so a stale answer is never shown. */
async function run(task) {
  job.abort();
  const { signal } = (job = new AbortController());
  $("retry").onclick = () => run(source ? recognize : task);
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

function showResult(result) {
  showTimeline(result);
  showCandidates(result);
  offerDownloads(source, result);
  player.setCaptions(null);
  clearTranscript();
}

function startOver() {
  source = null;
  player.clear();
  region.fit(null);
  showResult(null);
  // On a phone, all that follows would happen below the fold.
  if ($("work").getBoundingClientRect().top > innerHeight / 2) $("work").scrollIntoView();
}

function open(chosen, signal) {
  source = chosen;
  player.showFile(source.file);
  return recognize(signal);
}

async function recognize(signal) {
  const { file } = source;
  const working = (text, progress = true) => signal.aborted || say(text, { progress });
  showResult(null);
  working("Sending the video…");
  const model = await selectModel(signal, source.model);
  region.setAspect(model.input.aspect);
  const crop = region.crop();
  const result = await json(request("v1/recognize", {
    query: { model: model.name, crop },
    body: file.slice(), // Without the type that its name suggests: the service goes by content.
    signal,
    onProgress: (sent) => (sent < 1 ? working("Sending the video…", sent) : working("Reading the signs…")),
    onBusy: (seconds) => working(`The service is busy. Trying again in ${count(seconds, "second")}…`),
  }));
  signal.throwIfAborted();
  if (!crop) region.showFound(result);
  showResult(result);
  player.setDuration(result.duration);
  const doubtful = result.segments.length > 1 && result.segments.filter((part) => part.uncertain).length;
  say(found(result.candidates[0].glosses, model) + (doubtful ? ` It is not sure of ${count(doubtful, "part")}.` : ""));
  try {
    const captions = await convert(result, "vtt", file.name, signal);
    if (!signal.aborted) player.setCaptions(captions);
  } catch {
    if (!signal.aborted) complain(new Error("The captions could not be loaded."));
  }
}

const found = (glosses, model) =>
  `The ${model.name} model found ${glosses.length ? count(glosses.length, "sign") : "no signing"}.`;

async function useCamera(signal) {
  startOver();
  say("Waiting for the camera. Your browser may ask you to allow it.");
  region.setAspect((await selectModel(signal)).input.aspect);
  const stream = await openCamera(signal);
  signal.addEventListener("abort", () => {
    show({ "camera-controls": false });
    $("model").disabled = false;
    player.clear();
    $("name").focus({ preventScroll: true }); // The button that had it has gone.
  });
  await player.showCamera(stream);
  say("Put the frame around the signer, then record or go live. Nothing is sent until then.");
  const choice = await choose(stream, "record", "live", "camera-off");
  if (choice === "camera-off") return run(() => say("The camera is off."));
  const stopped = choose(stream, "stop");
  await (choice === "record" ? recordAndRecognize(stream, stopped, signal) : signLive(stopped, signal));
}

async function recordAndRecognize(stream, stopped, signal) {
  const began = performance.now();
  const ticking = setInterval(() => {
    $("name").textContent = `Recording, ${clock((performance.now() - began) / 1000)}`;
  }, 250);
  signal.addEventListener("abort", () => clearInterval(ticking));
  say("Recording. Press Stop when you have finished.");
  const file = await record(stream, stopped);
  signal.throwIfAborted();
  run((next) => open({ file, recorded: true }, next));
}

async function signLive(stopped, signal) {
  say("Connecting…");
  const model = await selectModel(signal); // This also asks for a key, if the stream will need one.
  $("model").disabled = true; // A stream keeps its model.
  const glosses = await goLive(model, stopped, signal);
  signal.throwIfAborted();
  run(() => say(`${found(glosses, model)} The camera is off.`));
}

onFile((file) => run((signal) => {
  startOver();
  return open({ file }, signal);
}));

async function openSample(load, signal) {
  startOver();
  const file = await load(signal);
  signal.throwIfAborted();
  await open({ file, model: DEMO }, signal);
}

onModelChosen((model) => {
  region.setAspect(model.input.aspect);
  if (!source) return;
  source.model = undefined;
  run(recognize);
});
region.onChange(() => source && run(recognize));
$("camera").onclick = () => run(useCamera);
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
offerSamples((load) => run((signal) => openSample(load, signal))).catch(complain);
