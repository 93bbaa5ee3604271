// What the page shows. Every part changes it through `update`, and redraws in a function given to `watch`.
import { height, result, width } from "page/data.js";

export const state = {
  t: 0,
  /** How many frames before `t` the left picture is, or 0 if there is only one picture. */
  gap: 0,
  playing: false,
  /** The object that was selected. The selection is followed from here, so stepping back and forth keeps it. */
  anchor: -1,
  /** The middle of the view in pixels, and the pixels across its shorter side, or null for the whole frame. */
  centre: { y: (height - 1) / 2, x: (width - 1) / 2 },
  span: null,
  /** The z that is shown, or null for the projection. */
  slice: null,
  channel: 0,
  gain: 1,
  layers: { outlines: true, tails: true, labels: false, repairs: true, truth: true, follow: true },
  /** The doubt being asked, and its rival link as [before, after], which a click can change. */
  question: null,
  rival: null,
  /** The error or the correction that a list led to: {t, y, x, text, ours, true}, the last two being objects. */
  spot: null,
  /** A correction that waits for clicks: {action, ends}. */
  tool: null,
  /** Counts the changes to the corrections. */
  revision: 0,
};

const watchers = [];
let changed = new Set();

/** Call `redraw` now, and whenever one of the named parts of the state has changed. */
export function watch(names, redraw) {
  watchers.push({ names, redraw });
  redraw();
}

export function update(changes) {
  if (!changed.size) queueMicrotask(tellWatchers);
  for (const [name, value] of Object.entries(changes)) {
    if (state[name] !== value) changed.add(name);
    state[name] = value;
  }
}

function tellWatchers() {
  const told = changed;
  changed = new Set();
  for (const { names, redraw } of watchers) if (names.some((name) => told.has(name))) redraw();
}

/** The frames on the screen, from left to right. */
export const shownFrames = () => (state.gap ? [state.t - state.gap, state.t] : [state.t]);

/** The selected cell's object on the screen, or -1. */
export function selected() {
  if (state.anchor < 0) return -1;
  const candidates = [state.anchor, result.followed(state.anchor, state.t)];
  return candidates.find((i) => shownFrames().includes(result.frame[i])) ?? -1;
}
