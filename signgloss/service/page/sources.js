// Videos to recognise: picked, dropped, or one of the samples.

import { $, element } from "./dom.js";
import { service } from "./service.js";
import { complain } from "./status.js";

export function onFile(listener) {
  $("choose").onclick = () => $("file").click();
  $("file").onchange = () => {
    const [file] = $("file").files;
    $("file").value = ""; // Or picking the same file again would be no change.
    if (file) listener(file);
  };
  for (const type of ["dragover", "dragleave", "drop"]) {
    addEventListener(type, (event) => {
      if (!event.dataTransfer.types.includes("Files")) return;
      event.preventDefault();
      document.body.classList.toggle("dragging", type === "dragover");
      const item = type === "drop" && [...event.dataTransfer.items].find(({ kind }) => kind === "file");
      if (!item) return;
      if (item.webkitGetAsEntry()?.isDirectory) complain(new Error("That is a folder. Drop one video from it."));
      else listener(item.getAsFile());
    });
  }
}

/** `listener` gets a function that fetches the sample. */
export async function offerSamples(listener) {
  const table = await (await service.request("samples/samples.csv")).text();
  const buttons = table.trim().split(/\r?\n/).slice(1).map((row) => {
    const [name, glosses] = row.split(",");
    const load = async (signal) =>
      new File([await (await service.request(`samples/${name}`, { signal })).blob()], name);
    return element("button", { onclick: () => listener(load) }, glosses);
  });
  $("samples").replaceChildren(...buttons);
}
