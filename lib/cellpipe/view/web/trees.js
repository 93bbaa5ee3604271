// The lineage trees. Only the rows in view are drawn.
import { clamp, corrected, frameCount, grid, result, trackByLabel, tracks } from "page/data.js";
import { $ } from "page/dom.js";
import { showFrame, visitObject } from "page/navigate.js";
import { cellInk, INK, Pen, roundStep } from "page/pen.js";
import { state, watch } from "page/state.js";

// In screen pixels.
const ROW = 11;
const LEFT = 40;
const RIGHT = 20;
const AXIS = 20;
const TICKS_APART = 45;
const CLICK_REACH = 12;

const rowY = (track) => AXIS + ROW + track.row * ROW;
const frameWidth = () => ($("trees").clientWidth - LEFT - RIGHT) / Math.max(frameCount - 1, 1);
const selectedTrack = () =>
  state.anchor < 0 ? null : trackByLabel.get(result.label[result.followed(state.anchor, state.t)]);

function draw() {
  $("trees").style.height = `${$("scroller").clientHeight}px`;
  const pen = new Pen($("trees"));
  pen.context.font = "10px system-ui, sans-serif";
  const top = $("scroller").scrollTop;
  const step = frameWidth();
  const x = (t) => LEFT + t * step;
  const chosen = selectedTrack();

  for (const track of tracks) {
    const y = rowY(track) - top;
    const fromY = rowY(track.parent ?? track) - top;
    if (Math.max(y, fromY) < 0 || Math.min(y, fromY) > pen.height) continue;
    const born = x(result.frame[track.parent?.last ?? track.first]);
    const style =
      track === chosen
        ? { ink: INK.selected, thickness: 4 }
        : { ink: cellInk(result.hue[track.first]), thickness: 1.5 };
    pen.line(
      [
        [born, fromY],
        [born, y],
        [x(result.frame[track.last]) + 2, y],
      ],
      style,
    );
    if (!track.parent) pen.text([born - 4, y], track.label, INK.quiet, "right");
  }
  for (const i of corrected) {
    pen.ring([x(result.frame[i]), rowY(trackByLabel.get(result.label[i])) - top], 2, { ink: INK.corrected });
  }

  pen.context.clearRect(0, 0, pen.width, AXIS);
  pen.line(
    [
      [x(state.t), AXIS - 3],
      [x(state.t), pen.height],
    ],
    { ink: "#fff9", thickness: 1 },
  );
  pen.text([2, 10], "frame", INK.quiet);
  const tick = roundStep(Math.max(TICKS_APART / Math.max(step, 1e-6), 1));
  for (let t = 0; t < frameCount; t += tick) pen.text([x(t), 10], grid.numbers[t], INK.quiet, "center");
  if (!tracks.length) pen.text([pen.width / 2, pen.height / 2], "There is no lineage.", INK.quiet, "center");
}

/** Scroll to the selected track if it is out of view. */
function reveal() {
  const track = selectedTrack();
  if (!track) return;
  const { scrollTop, clientHeight } = $("scroller");
  const y = rowY(track) - scrollTop;
  if (y < AXIS + ROW || y > clientHeight - ROW) $("scroller").scrollTop = rowY(track) - clientHeight / 2;
}

function click({ offsetX, offsetY }) {
  const t = (offsetX - LEFT) / frameWidth();
  const distance = (track) => {
    const outside = t - clamp(t, result.frame[track.first], result.frame[track.last]);
    return Math.hypot(outside * frameWidth(), rowY(track) - $("scroller").scrollTop - offsetY);
  };
  const track = tracks.reduce((one, other) => (distance(other) < distance(one) ? other : one), tracks[0]);
  if (!track || offsetY < AXIS || distance(track) > CLICK_REACH) return showFrame(Math.round(t));
  visitObject(result.followed(track.last, clamp(Math.round(t), result.frame[track.first], result.frame[track.last])));
}

export function setUpTrees() {
  $("tall").style.height = `${tracks.reduce((low, track) => Math.max(low, rowY(track)), 0) + 2 * ROW}px`;
  $("scroller").onscroll = draw;
  $("trees").onclick = click;
  new ResizeObserver(draw).observe($("scroller"));
  watch(["anchor", "t"], () => {
    reveal();
    draw();
  });
}
