// What a panel shows of single cells: the selection, the question, errors and corrections.
import { corrections, placeOf } from "page/corrections.js";
import { grid, isVolume, radius, result, truth } from "page/data.js";
import { errorsByFrame } from "page/errors.js";
import { DASHED, INK } from "page/pen.js";
import { selected, state } from "page/state.js";
import { frameNumber, rounded } from "page/words.js";

const LEAST_RING = 11; // screen pixels
const TAG_GAP = 10; // screen pixels between a mask and its name
const RING_RADII = 1.9; // a ring's radius over its cell's
const TAGS = {
  link: "linked",
  cut: "cut",
  start: "starts",
  end: "ends",
  remove: "no cell",
  merge: "merge",
  split: "split",
  add: "added",
};

/** Draw the marks on the panels, which are in the order of time. */
export function drawMarks(panels) {
  for (const panel of panels) {
    if (state.layers.truth) drawErrors(panel);
    drawCorrections(panel);
  }
  if (state.question) drawQuestion(panels);
  else if (state.spot) drawSpot(panels);
  for (const panel of panels) {
    drawSelection(panel);
    for (const end of state.tool?.ends ?? []) {
      panel.ring(panel.at(placeOf(end)), 6, { ink: INK.selected });
    }
  }
  const i = selected();
  if (panels.length > 1 && !state.question && i >= 0) {
    const before = result.frame[i] === panels[0].t ? i : result.parent[i];
    if (before >= 0) drawLinks(panels, result, [before, ...result.children(before)], { ink: INK.ours });
  }
}

const ringRadius = (panel, i) => Math.max(LEAST_RING, RING_RADII * radius(i) * panel.scale);

function drawSelection(panel) {
  const i = selected();
  if (i < 0 || result.frame[i] !== panel.t) return;
  if (i === state.question?.subject) return; // its colour says enough, and a ring would hide its neighbours
  panel.ring(panel.at(result.centre(i)), ringRadius(panel, i), { ink: INK.selected });
}

function drawErrors(panel) {
  if (state.question || state.spot) return;
  for (const error of errorsByFrame.get(panel.t) ?? []) panel.ring(panel.at(error), 7, { ink: INK.error });
}

function drawSpot(panels) {
  const { spot } = state;
  if (spot.ours?.length) drawLinks(panels, result, spot.ours, { ink: INK.ours });
  if (spot.true?.length) drawLinks(panels, truth, spot.true, { ink: INK.truth, dash: DASHED });
  const panel = panels.find(({ t }) => t === spot.t);
  if (!panel) return;
  const [x, y] = panel.at(spot);
  const size = Math.max(LEAST_RING, RING_RADII * spot.radius * panel.scale);
  panel.ring([x, y], size, { ink: spot.ink });
  panel.text([x, y - size - 10], spot.text, spot.ink, "center");
}

/** Outline a cell and those that follow from it, and draw arrows to these in their frames. -1 is passed over. */
function drawLinks(panels, objects, [before, ...afters], style) {
  for (const panel of panels) {
    for (const i of [before, ...afters]) {
      const path = panel.outlineOf(objects, i);
      if (!path || !state.layers.outlines) continue;
      panel.stroke(path, { thickness: 2.25, edged: true, ...style });
      if (i !== before && before >= 0) {
        panel.arrow(panel.at(objects.centre(before)), panel.at(objects.centre(i)), { thickness: 1.5, ...style });
      }
    }
  }
}

function drawQuestion(panels) {
  const { before, after, sister } = state.question;
  const ours = [before, after, sister];
  if (state.rival) drawLinks(panels, result, state.rival, { ink: INK.rival, dash: [8, 3] });
  drawLinks(panels, result, ours, { ink: INK.ours });

  const tags = [
    ...(state.rival ?? [])
      .filter((i) => !ours.includes(i))
      .map((i) => ({ i, name: `rival ${result.label[i]}`, ink: INK.rival })),
    { i: before, name: result.label[before], ink: INK.ours },
    { i: after, name: sister < 0 ? result.label[after] : "A", ink: INK.ours },
    { i: sister, name: "B", ink: INK.ours },
  ];
  for (const panel of panels)
    drawTags(
      panel,
      tags.filter(({ i }) => result.frame[i] === panel.t),
    );

  // A daughter or a rival may lie in a frame between the two.
  const later = panels.at(-1);
  for (const { i, name, ink } of tags.filter(({ i }) => result.frame[i] > panels[0].t && result.frame[i] < later.t)) {
    const [x, y] = later.at(result.centre(i));
    later.ring([x, y], radius(i) * later.scale, { ink, thickness: 1.25, dash: DASHED });
    later.text([x, y], `${name} in frame ${frameNumber(i)}`, ink, "center");
  }

  // Where a cell has no partner, a ring shows where to look for one.
  if (panels.length > 1 && Math.min(before, after) < 0) {
    const alone = Math.max(before, after);
    const panel = panels.find(({ t }) => t !== result.frame[alone]);
    panel.ring(panel.at(result.centre(alone)), radius(alone) * panel.scale, {
      ink: INK.ours,
      thickness: 1.25,
      dash: [2, 4],
    });
  }
}

/** Write each name beside its object, on the side that faces away from the other named ones. */
function drawTags(panel, tags) {
  const mean = (axis) => tags.reduce((sum, { i }) => sum + result.centre(i)[axis], 0) / tags.length;
  for (const { i, name, ink } of tags) {
    const centre = result.centre(i);
    const angle = tags.length > 1 ? Math.atan2(centre.y - mean("y"), centre.x - mean("x")) : -Math.PI / 4;
    const away = { y: Math.sin(angle), x: Math.cos(angle) };
    const [x, y] = panel.at(panel.masks.result.furthest(i - result.bounds[panel.t], away));
    const gap = TAG_GAP + panel.scale / 2;
    const text = name + (isVolume ? ` · z ${rounded(result.handle[0][i])}` : "");
    if (panel.sees(centre, radius(i))) panel.tag([x + gap * away.x, y + gap * away.y], text, ink, away.x < 0);
  }
}

function drawCorrections(panel) {
  const number = grid.numbers[panel.t];
  const tags = new Map(); // by place, so that several corrections of one cell share a line
  for (const { action, ends } of corrections()) {
    const here = ends.filter(({ frame }) => frame === number);
    if (!here.length) continue;
    const points = ends.map((end) => panel.at(placeOf(end)));
    const ink = action === "cut" ? INK.error : INK.corrected;
    if (points.length > 1) panel.line(points, { ink, thickness: 2, edged: true, dash: action === "cut" ? [3, 4] : [] });
    for (const end of here) {
      const point = points[ends.indexOf(end)];
      panel.ring(point, 2, { ink });
      const known = tags.get(`${point}`) ?? { point, words: new Set() };
      tags.set(`${point}`, known);
      known.words.add(TAGS[action]);
    }
  }
  for (const { point, words } of tags.values()) {
    panel.text([point[0], point[1] + 14], [...words].join(", "), INK.corrected, "center");
  }
}
