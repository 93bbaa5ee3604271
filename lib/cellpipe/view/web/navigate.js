// Moving through the movie: frames, zoom, and the way to a place.
import { clamp, frameCount, height, radius, result, width } from "page/data.js";
import { $ } from "page/dom.js";
import { state, update } from "page/state.js";

const CLOSEST_SPAN = 8; // pixels across the view
const RADII_IN_VIEW = 12; // a visit shows a cell with about two neighbours on each side
const LEAST_VISIT_SPAN = 48; // pixels
const SPREAD_MARGIN = 1.6; // the view is this much wider than the places that it must hold
const FOLLOW_ZONE = 0.25; // of the span: how far the selected cell may stray from the middle before the view moves

const MIDDLE = state.centre;

/** Screen pixels for each of the movie's, in a canvas. */
export function magnification({ clientWidth, clientHeight }) {
  if (state.span === null) return Math.min(clientWidth / width, clientHeight / height);
  return Math.min(clientWidth, clientHeight) / state.span;
}

export function showFrame(wanted) {
  const t = clamp(wanted, state.gap, frameCount - 1);
  update({ t });
  if (state.anchor >= 0 && state.layers.follow) keepInView(result.followed(state.anchor, t));
}

function keepInView(i) {
  if (result.frame[i] !== state.t) return;
  const { z, y, x } = result.centre(i);
  if (state.slice !== null) update({ slice: Math.round(z) });
  if (state.span === null) return;
  const zone = FOLLOW_ZONE * state.span;
  panTo(clamp(state.centre.y, y - zone, y + zone), clamp(state.centre.x, x - zone, x + zone));
}

export function step(frames) {
  update({ playing: false });
  showFrame(state.t + frames);
}

export function panTo(y, x) {
  update({ centre: { y: clamp(y, 0, height - 1), x: clamp(x, 0, width - 1) } });
}

export function fit() {
  update({ span: null, centre: MIDDLE });
}

/** Zoom in by a factor, or out, while a place stays where it is on the screen. */
export function zoomBy(factor, fixed = state.centre) {
  const canvas = $("movie");
  const side = Math.min(canvas.clientWidth, canvas.clientHeight);
  const before = side / magnification(canvas);
  const whole = side * Math.max(width / canvas.clientWidth, height / canvas.clientHeight);
  const span = Math.max(before / factor, CLOSEST_SPAN);
  if (factor < 1 && span >= whole) return fit();
  const kept = span / before;
  update({ span });
  panTo(fixed.y + (state.centre.y - fixed.y) * kept, fixed.x + (state.centre.x - fixed.x) * kept);
}

/** Show one frame, or two side by side. */
export function toggleCompare() {
  const gap = state.gap || frameCount < 2 ? 0 : 1;
  update({ gap, t: Math.max(state.t, gap) });
}

/** Leave whatever a list led to, and show the frame `t` around some places. `changes` go into the state too. */
export function visit(t, places, cellRadius, changes) {
  const ys = places.map(({ y }) => y);
  const xs = places.map(({ x }) => x);
  const extent = (values) => Math.max(...values) - Math.min(...values);
  const middle = (values) => (Math.max(...values) + Math.min(...values)) / 2;
  const spread = Math.max(extent(ys), extent(xs)) + 2 * cellRadius;
  const span = Math.max(RADII_IN_VIEW * cellRadius, SPREAD_MARGIN * spread, LEAST_VISIT_SPAN);
  update({ t, gap: 0, playing: false, anchor: -1, question: null, rival: null, spot: null, tool: null, ...changes });
  if (state.slice !== null) update({ slice: Math.round(places[0].z) });
  if (span >= Math.max(height, width)) return fit();
  update({ span });
  panTo(middle(ys), middle(xs));
}

/** Select an object and show it closely. A correction that waits for a click goes on waiting. */
export function visitObject(i) {
  visit(result.frame[i], [result.centre(i)], radius(i), { anchor: i, tool: state.tool });
}

/** The radius of a middling object, for a visit to a place without one. */
export function typicalRadius() {
  const SAMPLES = 101;
  if (!result.count) return 0;
  const radii = Array.from({ length: SAMPLES }, (_, n) => radius(Math.floor((n * result.count) / SAMPLES)));
  return radii.sort((a, b) => a - b)[SAMPLES >> 1];
}
