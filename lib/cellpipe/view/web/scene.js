// What a panel shows of every cell: the picture, outlines, tails, repairs and the truth.
import { corrected, grid, height, radius, result, truth, width } from "page/data.js";
import { packed } from "page/packed.js";
import { cellInk, DASHED, INK, roundStep } from "page/pen.js";
import { state } from "page/state.js";
import { frameName } from "page/words.js";

const TAIL_FRAMES = 12;
const RADII_OFF_SCREEN = 8; // a cell further outside than this shows neither its outline nor its tail
const SMOOTH_UP_TO = 12; // screen pixels for one of the picture's; beyond, single pixels are wanted
const FADED = "#aab2bf"; // the cells that a question is not about
const FILL_OPACITY = 0.3; // of masks, where there is no picture
const DOT_RADIUS = 2.5; // screen pixels; a cell smaller than this is a dot, since its outline could not be made out
const HAIRLINE_SCALE = 2; // below this magnification lines are one pixel thick, which browsers draw far faster
const SHORTEST_BAR = 40; // screen pixels

export function drawScene(panel) {
  drawPicture(panel);
  const inView = [];
  for (let i = result.bounds[panel.t]; i < result.bounds[panel.t + 1]; i++) {
    if (panel.sees(result.centre(i), RADII_OFF_SCREEN * radius(i)) && isInSlice(panel, i)) inView.push(i);
  }
  const { layers } = state;
  if (layers.outlines) drawOutlines(panel, inView);
  if (layers.tails && !state.gap) for (const i of inView) drawTail(panel, i);
  if (layers.repairs && layers.outlines) drawRepairs(panel, inView);
  if (layers.truth) drawTruth(panel);
  if (layers.labels) for (const i of inView) panel.text(panel.at(result.centre(i)), result.label[i], "#fff", "center");
}

/** The frame's name and a scale bar. */
export function drawCaption(panel) {
  panel.text([8, 13], frameName(panel.t) + (panel.slice === null || grid.isPoints ? "" : ` · z ${panel.slice}`));
  if (grid.isPoints) return;
  const { unit, pixel } = grid.length;
  const length = roundStep((SHORTEST_BAR / panel.scale) * pixel);
  const right = 10 + (length / pixel) * panel.scale;
  const y = panel.height - 12;
  panel.line(
    [
      [10, y],
      [right, y],
    ],
    { ink: "#fff", thickness: 3, edged: true },
  );
  panel.text([right + 6, y], `${length} ${unit}`);
}

/** The part [x, y, width, height] of a view's picture that holds the slice `z`. */
export function tile(view, z) {
  const n = Math.floor(z / view.depth);
  return [(n % view.columns) * view.width, Math.floor(n / view.columns) * view.height, view.width, view.height];
}

function drawPicture(panel) {
  const name = panel.slice === null ? "top" : "slices";
  const view = packed.views[name];
  const corner = panel.at({ y: -0.5, x: -0.5 });
  if (!view) {
    panel.context.fillStyle = "#101216";
    panel.context.fillRect(...corner, width * panel.scale, height * panel.scale);
    return;
  }
  const scale = panel.scale * view.shrink;
  panel.context.imageSmoothingEnabled = scale < SMOOTH_UP_TO;
  const rectangle = [...corner, view.width * scale, view.height * scale];
  panel.picture(panel.pictures[name], tile(view, panel.slice ?? 0), rectangle, state.gain);
}

function isInSlice(panel, i) {
  return panel.slice === null || panel.masks.result.runs(i - result.bounds[panel.t], panel.slice).length > 0;
}

const thickness = (panel) => (panel.scale < HAIRLINE_SCALE ? 1 : 1.25);

function drawOutlines(panel, objects) {
  const isAside = state.question !== null || state.spot?.ours?.length > 0;
  for (const i of objects) {
    const ink = isAside ? FADED : cellInk(result.hue[i]);
    if (radius(i) * panel.scale < DOT_RADIUS) {
      panel.dot(panel.at(result.centre(i)), ink);
      continue;
    }
    const path = panel.outline("result", i - result.bounds[panel.t]);
    if (!panel.pictures.top) panel.fill(path, ink, FILL_OPACITY);
    panel.stroke(path, isAside ? { ink, thickness: 0.75, edged: true } : { ink, thickness: thickness(panel) });
  }
}

/** An object and its ancestors of the last few frames. */
function tail(objects, i) {
  const found = [i];
  for (let j = objects.parent[i]; j >= 0; j = objects.parent[j]) {
    found.push(j);
    if (objects.frame[i] - objects.frame[j] >= TAIL_FRAMES) break;
  }
  return found;
}

function drawTail(panel, i) {
  const objects = tail(result, i);
  const points = objects.map((j) => panel.at(result.centre(j)));
  panel.line(points, { ink: cellInk(result.hue[i]), thickness: thickness(panel) });
  for (let n = 0; n + 1 < objects.length; n++) {
    if (!corrected.has(objects[n])) continue;
    panel.line(points.slice(n, n + 2), { ink: INK.corrected, thickness: 2.5, edged: true });
    panel.ring(points[n], 2, { ink: INK.corrected });
  }
}

function drawRepairs(panel, objects) {
  for (const i of objects.filter((i) => result.repair[i])) {
    panel.stroke(panel.outline("result", i - result.bounds[panel.t]), { ink: INK.repair, thickness: 2, edged: true });
  }
  drawLayer(panel, "replaced", { ink: "#fff", dash: [2, 3], thickness: 1.5, edged: true });
}

function drawTruth(panel) {
  const style = { ink: INK.truth, dash: DASHED, thickness: 1, edged: panel.scale > 2 };
  drawLayer(panel, "outlines", style);
  if (!truth) return;
  drawLayer(panel, "markers", style);
  if (!state.layers.tails || state.gap) return;
  for (let i = truth.bounds[panel.t]; i < truth.bounds[panel.t + 1]; i++) {
    const places = tail(truth, i).map((j) => truth.centre(j));
    if (places.some((place) => panel.sees(place, 0)))
      panel.line(
        places.map((place) => panel.at(place)),
        style,
      );
  }
}

function drawLayer(panel, layer, style) {
  for (let n = 0; n < (panel.masks[layer]?.count ?? 0); n++) panel.stroke(panel.outline(layer, n), style);
}
