// In 3D, three slices through the selected cell: from above, from the front and from the side.
import { depth, grid, radius, result, zScale } from "page/data.js";
import { $ } from "page/dom.js";
import { typicalRadius } from "page/navigate.js";
import { packed } from "page/packed.js";
import { cellInk, INK, Pen } from "page/pen.js";
import { tile } from "page/scene.js";
import { state } from "page/state.js";

const RADII_IN_VIEW = 7;

/** Draw the slices through the object `i` of a decoded frame. */
export function drawSides(frame, i) {
  const centre = result.centre(i);
  const [z, y, x] = [centre.z, centre.y, centre.x].map(Math.round);
  const view = packed.views.slices;
  const sheet = frame.pictures.slices;
  const masks = frame.masks.result;
  const span = RADII_IN_VIEW * Math.max(radius(i), typicalRadius());

  /** `across` and `down` are the middle of the canvas in voxels, and a voxel is `stretch` times as high as wide. */
  const drawSide = (id, caption, { across, down, stretch }, picture, outline) => {
    const pen = new Pen($(id));
    const scale = Math.min(pen.width, pen.height) / span;
    const left = pen.width / 2 - across * scale;
    const top = pen.height / 2 - down * scale * stretch;
    if (sheet) {
      const { source, part, voxelsDown } = picture();
      const size = [part[2] * view.shrink * scale, part[3] * voxelsDown * scale * stretch];
      pen.picture(source, part, [left - scale / 2, top - (scale * stretch) / 2, ...size], state.gain);
    }
    const matrix = new DOMMatrix([scale, 0, 0, scale * stretch, left, top]);
    for (let j = result.bounds[frame.t]; j < result.bounds[frame.t + 1]; j++) {
      const other = result.centre(j);
      if (Math.hypot(other.y - y, other.x - x) > span + 2 * radius(j)) continue;
      const path = new Path2D();
      path.addPath(outline(j - result.bounds[frame.t]), matrix);
      pen.stroke(path, j === i ? { ink: INK.selected, thickness: 1.5, edged: true } : { ink: cellInk(result.hue[j]) });
    }
    pen.text([5, 11], grid.isPoints ? caption.slice(0, 2) : caption); // points have coordinates of their own
  };

  const above = () => ({ source: sheet, part: tile(view, z), voxelsDown: view.shrink });
  drawSide("side-xy", `xy at z ${z}`, { across: x, down: y, stretch: 1 }, above, (n) => masks.outline(n, z));
  const front = () => section(sheet, view, "row", y);
  drawSide("side-xz", `xz at y ${y}`, { across: x, down: z, stretch: zScale }, front, (n) => masks.frontOutline(n, y));
  const side = () => section(sheet, view, "column", x);
  drawSide("side-yz", `yz at x ${x}`, { across: y, down: z, stretch: zScale }, side, (n) => masks.sideOutline(n, x));
}

/** A picture whose rows are one "row" or one "column" of each slice. */
function section(sheet, view, line, position) {
  const source = document.createElement("canvas");
  source.width = line === "row" ? view.width : view.height;
  source.height = Math.ceil(depth / view.depth);
  const context = source.getContext("2d");
  context.imageSmoothingEnabled = false;
  const offset = Math.floor(position / view.shrink);
  if (line === "column") context.setTransform(0, 1, 1, 0, 0, 0);
  for (let n = 0; n < source.height; n++) {
    const [left, top, width, height] = tile(view, n * view.depth);
    if (line === "row") context.drawImage(sheet, left, top + offset, width, 1, 0, n, width, 1);
    else context.drawImage(sheet, left + offset, top, 1, height, n, 0, 1, height);
  }
  return { source, part: [0, 0, source.width, source.height], voxelsDown: view.depth };
}
