// Numbers, doubt and errors in plain words.

export function clock(seconds) {
  const [hours, minutes] = [Math.floor(seconds / 3600), Math.floor(seconds / 60) % 60];
  const two = (value) => String(value).padStart(2, "0");
  return `${hours ? `${hours}:${two(minutes)}` : minutes}:${two(Math.floor(seconds) % 60)}`;
}

export function percent(chance) {
  if (chance < 0.01) return "<1%";
  return chance > 0.99 ? ">99%" : `${Math.round(100 * chance)}%`;
}

export const count = (number, noun) => `${number} ${noun}${number === 1 ? "" : "s"}`;

export const busy = (seconds) => `The service is busy. Trying again in ${count(seconds, "second")}…`;
export const UNREAD = "Signing that was not read";

/** What a model made of a video or a live run. */
export function found(model, glosses, segments = []) {
  const none = segments.length ? "signing, but could read none of it" : "no signing";
  const doubtful = segments.length > 1 && segments.filter((part) => part.uncertain).length;
  const sentence = `The ${model.name} model found ${glosses.length ? count(glosses.length, "sign") : none}.`;
  return doubtful ? `${sentence} It is not sure of ${count(doubtful, "part")}.` : sentence;
}

/** About a result, a segment or a live update; empty when there is nothing to warn of. */
export function doubt({ uncertain, unfamiliar, movement_outside, candidates }, empty = candidates[0].text === "") {
  const advice = "Check that the frame is on the signer, and that the model knows these signs.";
  if (movement_outside) return `There is movement outside the frame, which the model did not see. ${advice}`;
  if (unfamiliar) {
    const outcome = empty ? "it may have missed some signing" : "do not trust the glosses";
    return `This video is unlike those the model learned from, so ${outcome}. ${advice}`;
  }
  if (!uncertain) return "";
  return `The model is not sure${empty ? "" : ", so these glosses may be wrong"}. ${advice}`;
}

const REFUSALS = {
  0: "The service could not be reached. Check your connection.",
  401: "The service needs an API key. Try again to enter it.",
  403: "The service does not accept requests from this address.",
  404: "That model is not served.",
  408: "The upload stalled.",
  413: "This is too long or too large for the service.",
  415: "This file is not a video.",
  422: "The service could not read this.",
  502: "The service is not running behind its proxy.",
  503: "The service is busy or not ready.",
};
const CAMERA = {
  NotAllowedError: "The camera is blocked. Allow it in your browser's settings for this site.",
  NotFoundError: "No camera was found.",
  NotReadableError: "The camera did not start. Another program may be using it.",
};

export function explain(error) {
  if (error.status === undefined) return CAMERA[error.name] ?? error.message;
  const plain = REFUSALS[error.status] ?? "Something went wrong in the service.";
  return error.detail ? `${plain} Details: ${error.detail}` : plain;
}
