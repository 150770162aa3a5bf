// Choosing a model, showing the signs it knows, and listing the phrases that it may find.

import { $, element, show, write } from "./dom.js";
import { service } from "./service.js";
import { say } from "./status.js";
import { busy, count } from "./words.js";

export const DEMO = "demo";
let served = [];
let described;

/** The one that the list shows, which is the one that any video gets. */
export const selectedModel = () => find($("model").value);

/** Read the list anew, since a deploy may change it, and select the named model if there is one. */
export async function selectModel(signal, name) {
  const models = await service.models({ signal, onBusy: (seconds) => say(busy(seconds), { progress: true }) });
  signal.throwIfAborted();
  const before = $("model").value;
  served = models;
  $("model").replaceChildren(...served.map((model) => new Option(model.name, model.name)));
  $("model").disabled = !served.length;
  $("samples").disabled = !find(DEMO);
  write("samples-note", find(DEMO)
    ? "A cartoon signer. A sample selects the demo model."
    : "The samples need the demo model, which this service does not serve.");
  const model = describe(find(name) ?? find(before) ?? served[0]);
  if (!model) throw new Error("The service has no model yet.");
  if (name && model.name !== name) throw new Error(`The service does not serve ${name}.`);
  return model;
}

/** Undefined if the box is empty, which allows any sentence. */
export function phrases() {
  const lines = $("phrases").value.split("\n").filter((line) => line.trim());
  return lines.length ? lines : undefined;
}

/** Of the model or the phrases. */
export function onChoice(listener) {
  $("model").onchange = $("use-phrases").onclick = () => listener(describe(selectedModel()));
}

// A closed box still counts, so its title says what is in it.
$("phrases").oninput = () =>
  write("phrases-title", phrases() ? `Only ${count(phrases().length, "phrase")}` : "Limit to phrases");

const find = (name) => served.find((model) => model.name === name);

function describe(model) {
  show({ known: model });
  $("model").value = model?.name;
  if (model && model.version !== described) {
    described = model.version;
    write("description", model.description);
    write("signs-count", `Knows ${count(model.glosses.length, "sign")}`);
    $("signs").replaceChildren(...model.glosses.map((gloss) => element("li", {}, gloss)));
  }
  return model;
}
