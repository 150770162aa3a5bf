// The files on offer, and the question before losing what exists nowhere else.

import { $, element, show } from "./dom.js";
import { service } from "./service.js";
import { complain } from "./status.js";

const FORMATS = { vtt: "WebVTT", srt: "SRT", eaf: "ELAN", ctm: "CTM", json: "JSON" };
let unsaved = null;

/** `what` is "recording" or "transcript". Each call is new content, which no earlier download has. */
export const setUnsaved = (what) => (unsaved = what && { what });
export const mayDiscard = () => !unsaved || confirm(`The ${unsaved.what} has not been downloaded. Discard it?`);
addEventListener("beforeunload", (event) => unsaved && event.preventDefault());

/** A recording is offered with or without a result. */
export function offerDownloads(source, result) {
  const buttons = Object.keys(result ? FORMATS : {}).map((each) => converted(() => result, each, source.file.name));
  if (source?.recorded) buttons.push(button("Recording", source.file.name, () => source.file, true));
  offer(buttons);
}

/** `latest` gives its result so far. Text and JSON need no service, and ELAN would need a video. */
export function offerTranscript(latest) {
  const text = () => new Blob([`${latest().candidates[0].text}\n`], { type: "text/plain" });
  const formats = Object.keys(FORMATS).filter((format) => format !== "eaf");
  offer([button("Text", "live.txt", text, true), ...formats.map((each) => converted(latest, each, "live", true))]);
}

function offer(buttons) {
  $("downloads").replaceChildren(...buttons);
  show({ saving: buttons.length });
}

function converted(latest, format, name, saves) {
  const content = () => (format === "json"
    ? new Blob([JSON.stringify(latest())], { type: "application/json" })
    : service.convert(latest(), format, { name }));
  return button(FORMATS[format], `${name.replace(/\.[^.]*$/, "")}.${format}`, content, saves);
}

function button(label, download, content, saves) {
  const onclick = async () => {
    const saving = saves && unsaved;
    try {
      const href = URL.createObjectURL(await content());
      element("a", { href, download }).click();
      setTimeout(() => URL.revokeObjectURL(href), 60_000); // The browser reads it in its own time.
      if (unsaved === saving) unsaved = null;
      complain(null);
    } catch (error) {
      complain(error);
    }
  };
  return element("button", { onclick }, label);
}
