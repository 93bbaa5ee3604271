// One line over the movie that says what to do next, or what was just done.
import { $ } from "page/dom.js";

const SECONDS_SHOWN = 4;
let timer;

/** Say something until the next message. An empty text clears the line. */
export function instruct(text) {
  clearTimeout(timer);
  $("notice").textContent = text;
}

/** Say something for a few seconds. */
export function notify(text) {
  instruct(text);
  timer = setTimeout(() => instruct(""), 1000 * SECONDS_SHOWN);
}
