// The keyboard.
import { stepSlice, toggleLayer, togglePlay, ZOOM_STEP } from "page/controls.js";
import { $ } from "page/dom.js";
import { stepList } from "page/lists.js";
import { fit, step, toggleCompare, zoomBy } from "page/navigate.js";
import { answer, askNext, takeBack } from "page/review.js";
import { save } from "page/saving.js";
import { state, update } from "page/state.js";
import { startTool, TOOLS, usableTools } from "page/tools.js";

const LONG_STEP = 10; // frames, with Shift

/** Cancel the tool; or else leave the question or the error; or else select nothing. */
function back() {
  if (state.tool) update({ tool: null });
  else if (state.question || state.spot || state.gap) update({ question: null, rival: null, spot: null, gap: 0 });
  else update({ anchor: -1 });
}

/** The keys that go on acting while they are held. */
const REPEATING = {
  ArrowLeft: ({ shiftKey }) => step(shiftKey ? -LONG_STEP : -1),
  ArrowRight: ({ shiftKey }) => step(shiftKey ? LONG_STEP : 1),
  ArrowUp: () => stepList(-1),
  ArrowDown: () => stepList(1),
  PageUp: () => stepSlice(-1),
  PageDown: () => stepSlice(1),
  "+": () => zoomBy(ZOOM_STEP),
  "=": () => zoomBy(ZOOM_STEP),
  "-": () => zoomBy(1 / ZOOM_STEP),
};

/** The others act once, so that a key held too long does not answer several questions. */
const SINGLE = {
  " ": togglePlay,
  0: fit,
  V: toggleCompare,
  O: () => toggleLayer("outlines"),
  G: () => $("wanted").focus(),
  "?": () => $("manual").showModal(),
  Enter: askNext,
  Escape: back,
  Z: takeBack,
  ...Object.fromEntries([..."YNBRD"].map((key) => [key, () => answer(key)])),
  ...Object.fromEntries(usableTools.map((action) => [TOOLS[action].key, () => startTool(action)])),
};
const WITH_CONTROL = { Z: takeBack, S: save };

/** Whether the control that has the focus needs this key itself. */
function isTaken(target, key) {
  if (target.matches("#wanted, select")) return true;
  if (target.matches("[type=range]")) return key.startsWith("Arrow") || key.startsWith("Page");
  return target.matches("button, summary, [type=checkbox]") && (key === " " || key === "Enter");
}

function press(event) {
  const key = event.key.length === 1 ? event.key.toUpperCase() : event.key;
  if (key === "Escape" && event.target === $("wanted")) return $("wanted").blur();
  if ($("manual").open || event.altKey || isTaken(event.target, key)) return;
  const act = event.ctrlKey || event.metaKey ? WITH_CONTROL[key] : (REPEATING[key] ?? SINGLE[key]);
  if (!act) return;
  event.preventDefault();
  if (!event.repeat || key in REPEATING) act(event);
}

export function setUpKeys() {
  document.addEventListener("keydown", press);
  // A control that was used with the pointer hands the keys back to the page.
  document.addEventListener("click", ({ detail }) => {
    if (detail > 0)
      setTimeout(() => document.activeElement.matches("#wanted, select") || document.activeElement.blur());
  });
  let byPointer = false;
  document.addEventListener("pointerdown", () => {
    byPointer = true;
  });
  document.addEventListener("keydown", () => {
    byPointer = false;
  });
  document.addEventListener("change", ({ target }) => byPointer && target !== $("wanted") && target.blur());
}
