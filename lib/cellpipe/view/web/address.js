// The part of the address after "#", which holds the view: frame, cell, zoom and question.
import { clamp, depth, grid, height, isVolume, result, tables, width } from "page/data.js";
import { fit, panTo } from "page/navigate.js";
import { questions } from "page/questions.js";
import { ask } from "page/review.js";
import { state, update, watch } from "page/state.js";

const WRITE_MILLISECONDS = 350; // browsers refuse to change the address much more often
const SIDE = Math.max(height, width);
const MOST_ZOOM = SIDE;

function written() {
  const fields = { frame: grid.numbers[state.t] };
  if (state.gap) fields.before = grid.numbers[state.t - state.gap];
  if (state.anchor >= 0) {
    fields.cell = result.label[state.anchor];
    if (result.frame[state.anchor] !== state.t) fields.cell_frame = grid.numbers[result.frame[state.anchor]];
  }
  if (state.span !== null) {
    fields.zoom = +(SIDE / state.span).toPrecision(4);
    fields.y = +state.centre.y.toFixed(1);
    fields.x = +state.centre.x.toFixed(1);
  }
  if (state.slice !== null) fields.z = state.slice;
  if (state.channel) fields.channel = state.channel;
  if (state.question) fields.question = state.question.rank;
  return `#${new URLSearchParams(fields)}`;
}

/** Show what the address asks for. A field that makes no sense for this movie counts as absent. */
function read() {
  const fields = new URLSearchParams(location.hash.slice(1));
  const number = (name) => (Number.isFinite(+(fields.get(name) || "none")) ? +fields.get(name) : null);
  const frame = (name) => grid.numbers.indexOf(number(name));

  update({ question: null, rival: null, spot: null, tool: null, gap: 0, anchor: -1 });
  fit();
  const question = questions[number("question") - 1];
  if (question) ask(question);
  if (question && frame("frame") < 0) return;

  const named = result.label.indexOf(number("cell"));
  const t = frame("frame") >= 0 ? frame("frame") : (result.frame[named] ?? 0);
  const there = result.find(frame("cell_frame") >= 0 ? frame("cell_frame") : t, number("cell"));
  const anchor = there >= 0 ? there : named;
  const gap = frame("before") >= 0 ? Math.max(t - frame("before"), 0) : 0;
  const slice = isVolume && number("z") !== null ? clamp(Math.round(number("z")), 0, depth - 1) : null;
  update({ t, gap, anchor, slice, channel: number("channel") in tables.channels ? number("channel") : 0 });
  if (number("zoom") > 0) {
    const centre = anchor >= 0 ? result.centre(result.followed(anchor, t)) : state.centre;
    update({ span: SIDE / clamp(number("zoom"), 0.1, MOST_ZOOM) });
    panTo(number("y") ?? centre.y, number("x") ?? centre.x);
  }
}

export function setUpAddress() {
  read();
  window.addEventListener("hashchange", read);
  let isPaused = false;
  const write = () => {
    if (isPaused || location.hash === written()) return;
    history.replaceState(null, "", written());
    isPaused = true;
    setTimeout(() => {
      isPaused = false;
      write();
    }, WRITE_MILLISECONDS);
  };
  watch(["t", "gap", "anchor", "span", "centre", "slice", "channel", "question"], write);
}
