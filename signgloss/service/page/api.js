// A client for a signgloss service, for browsers and Node. It needs no other file.

const LONGEST_WAIT_SECONDS = 8;
const BACKLOG_BYTES = 64 * 1024;
const RESTARTING = 1012; // A WebSocket's close code.

/** A refusal, from its problem document. Status 0 is no answer at all. */
export class Problem extends Error {
  name = "Problem";

  constructor({ status, type = "about:blank", detail = "", retryAfter = 0 }, options) {
    super(detail || (status ? `the answer has status ${status}` : "no answer from the service"), options);
    Object.assign(this, { status, type, detail, retryAfter });
  }
}

/** Each method takes an abort `signal`, and `onBusy(seconds)`, which is called before each wait. */
export class Client {
  #base;

  /** A busy service is tried for `retryFor` seconds. `askForKey(refused)` may resolve to another key. */
  constructor(url, { key = "", model, retryFor = 60, askForKey } = {}) {
    this.#base = String(url).replace(/\/?$/, "/");
    Object.assign(this, { key, model, retryFor, askForKey });
  }

  /** The served models, with the default first. */
  async models(options) {
    return (await (await this.request("v1/models", options)).json()).models;
  }

  /** The result for a Blob or bytes. In a browser, `onProgress(share)` follows the upload. */
  async recognize(video, { phrases, vocabulary, ...options } = {}) {
    const body = await form(video, { phrase: phrases, vocabulary });
    const answer = await this.request("v1/recognize", { model: this.model, ...options, format: "json", body });
    return answer.json();
  }

  /** A result as a Blob in another `format`, such as "vtt". `name` is the video's. */
  async convert(result, format, options) {
    const body = new Blob([JSON.stringify(result)], { type: "application/json" });
    return (await this.request("v1/convert", { ...options, format, body })).blob();
  }

  /** The frame at `start` seconds as a `jpeg` Blob, and the video's `size` in a crop's pixels. */
  async picture(video, options) {
    const answer = await this.request("v1/picture", { ...options, body: await form(video) });
    return { jpeg: await answer.blob(), size: answer.headers.get("X-Size").split(",").map(Number) };
  }

  /** Updates for an iterable of [seconds, JPEG] pairs, which may be async. It is read once the
   * service is ready, and no faster than the connection takes it. */
  async *stream(frames, { signal, onBusy, onTooFast, ...options } = {}) {
    const url = new URL("v1/stream", this.#url()).href.replace(/^http/, "ws");
    const hello = () => ({ key: this.key || undefined, model: this.model, ...options });
    const connection = await this.#patiently(() => Connection.open(url, hello(), signal), signal, onBusy);
    try {
      connection.send(frames);
      for (let message; !message?.done; ) {
        message = await connection.receive();
        if (message.type === "too_fast") onTooFast?.();
        if (message.type === "update") yield message;
      }
    } finally {
      connection.close();
    }
  }

  /** The Response for any path. It is a POST if there is a `body`, and other options are the query. */
  request(path, { body, signal, onProgress, onBusy, ...query } = {}) {
    const url = new URL(path, this.#url());
    url.search = new URLSearchParams(Object.entries(query).filter(([, value]) => value != null));
    const send = onProgress && globalThis.XMLHttpRequest ? fetchWithProgress : fetch;
    return this.#patiently(async () => {
      const headers = new Headers(this.key ? { Authorization: `Bearer ${this.key}` } : {});
      const options = { method: body ? "POST" : "GET", headers, body, signal, onProgress };
      const answer = await send(url, options).catch(async (cause) => {
        signal?.throwIfAborted();
        // A file that has gone fails just as a connection does.
        if (body instanceof FormData) await checkReadable(body.get("video"));
        throw new Problem({ status: 0 }, { cause });
      });
      if (answer.ok) return answer;
      const problem = await answer.json().catch(() => null); // A proxy's refusal is no problem document.
      const retryAfter = Number(answer.headers.get("Retry-After"));
      throw new Problem({ ...problem, status: answer.status, retryAfter });
    }, signal, onBusy);
  }

  #url() {
    return new URL(this.#base, globalThis.location);
  }

  async #patiently(attempt, signal, onBusy) {
    for (let waits = 0, waited = 0; ; ) {
      const { key } = this;
      try {
        return await attempt();
      } catch (error) {
        const seconds = Math.max(error?.retryAfter || 0, Math.min(2 ** waits, LONGEST_WAIT_SECONDS));
        if (error?.status === 401 && this.askForKey) {
          if (this.key === key) this.key = await abortable(this.askForKey(key), signal);
        } else if (error?.status === 503 && (waited += seconds) <= this.retryFor) {
          waits++;
          onBusy?.(seconds);
          await abortable(sleep(1000 * seconds), signal);
        } else {
          throw error;
        }
      }
    }
  }
}

/** A stream's WebSocket, with its messages and its failure in one queue. */
class Connection {
  #socket;
  #signal;
  #queue = [];
  #wake = () => {};

  static async open(url, hello, signal) {
    signal?.throwIfAborted();
    const connection = new Connection(url, hello, signal);
    try {
      await connection.receive(); // "ready"
      return connection;
    } catch (error) {
      connection.close();
      throw error;
    }
  }

  constructor(url, hello, signal) {
    this.#signal = signal;
    this.#socket = Object.assign(new WebSocket(url), {
      onopen: () => this.#socket.send(JSON.stringify(hello)),
      onmessage: ({ data }) => this.#put({ data }),
      onclose: ({ code }) => this.#put({ error: new Problem({ status: code === RESTARTING ? 503 : 0 }) }),
    });
  }

  async receive() {
    this.#signal?.throwIfAborted();
    if (!this.#queue.length) await abortable(new Promise((resolve) => (this.#wake = resolve)), this.#signal);
    const { data, error } = this.#queue.shift();
    if (data === undefined) throw error;
    const message = JSON.parse(data);
    if (message.type === "error") throw new Problem(message.problem);
    return message;
  }

  async send(frames) {
    const socket = this.#socket;
    const open = () => socket.readyState === WebSocket.OPEN;
    try {
      for await (const [seconds, jpeg] of frames) {
        const time = new DataView(new ArrayBuffer(8));
        time.setFloat64(0, seconds);
        const message = await new Blob([time, asBlob(jpeg)]).arrayBuffer();
        if (open()) socket.send(message);
        while (open() && socket.bufferedAmount > BACKLOG_BYTES) await sleep(10);
        if (!open()) return;
      }
      if (open()) socket.send(JSON.stringify({ type: "end" }));
    } catch (error) {
      this.#put({ error });
    }
  }

  close() {
    this.#socket.close();
  }

  #put(item) {
    this.#queue.push(item);
    this.#wake();
  }
}

/** Lists go in the body, since they can be too long for a URL. */
async function form(video, lists = {}) {
  const made = new FormData();
  for (const [name, list] of Object.entries(lists)) {
    if (list != null) made.append(name, [list].flat().join("\n"));
  }
  made.append("video", await checkReadable(asBlob(video)));
  return made;
}

function asBlob(content) {
  if (content instanceof Blob) return content;
  if (content instanceof ArrayBuffer || ArrayBuffer.isView(content)) return new Blob([content]);
  throw new TypeError("a video or a frame is a Blob or bytes, not a path or a stream");
}

async function checkReadable(file) {
  try {
    const reader = file.stream().getReader();
    await reader.read();
    reader.cancel().catch(() => {});
    return file;
  } catch (cause) {
    const causes = "It may have been renamed, moved or changed since it was chosen.";
    throw new Error(`The file cannot be read. ${causes}`, { cause });
  }
}

/** Like fetch, which cannot report an upload's progress. */
function fetchWithProgress(url, { method, headers, body, signal, onProgress }) {
  const call = new XMLHttpRequest();
  const answered = new Promise((resolve, reject) => {
    signal?.throwIfAborted();
    call.open(method, url);
    call.responseType = "blob";
    for (const header of headers) call.setRequestHeader(...header);
    call.upload.onprogress = ({ loaded, total }) => onProgress(loaded / total);
    call.upload.onload = () => onProgress(1);
    call.onload = resolve;
    call.onerror = call.onabort = reject;
    call.send(body);
  });
  return abortable(answered, signal).then(() => {
    const lines = call.getAllResponseHeaders().matchAll(/^(.+?): (.*)$/gm);
    return new Response(call.response, { status: call.status, headers: Array.from(lines, (line) => line.slice(1)) });
  }).finally(() => call.abort());
}

const sleep = (milliseconds) => new Promise((resolve) => setTimeout(resolve, milliseconds));

function abortable(promise, signal) {
  return new Promise((resolve, reject) => {
    const abort = () => reject(signal.reason);
    if (signal?.aborted) abort();
    signal?.addEventListener("abort", abort);
    Promise.resolve(promise).then(resolve, reject).finally(() => signal?.removeEventListener("abort", abort));
  });
}
