// The page's client. Its key is asked for when the service wants one, and kept for this tab only.

import { Client } from "./api.js";
import { $, show, write } from "./dom.js";

const NAME = `signgloss key ${location.pathname}`;
const waiting = [];

// A relative address, so that the page works under a proxy's prefix.
export const service = new Client(".", { key: stored((storage) => storage.getItem(NAME)), askForKey });

function stored(use) {
  try {
    return use(sessionStorage);
  } catch {
    return null; // Storage is blocked, so the key lasts until a reload.
  }
}

function askForKey(refused) {
  write("key-cause", refused ? "That API key is wrong. Try again." : "This service needs an API key.");
  show({ "key-form": true });
  $("key").focus();
  return new Promise((resolve) => waiting.push(resolve));
}

$("key-form").onsubmit = (event) => {
  event.preventDefault();
  service.key = $("key").value.trim();
  stored((storage) => storage.setItem(NAME, service.key));
  $("key-form").reset();
  show({ "key-form": false });
  $("choose").focus();
  for (const resume of waiting.splice(0)) resume(service.key);
};
