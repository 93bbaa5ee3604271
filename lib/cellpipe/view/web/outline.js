// The outline of a mask that is given as runs.

// The step along each side of a pixel, clockwise from its top side.
const RIGHT = [1, 0, -1, 0];
const DOWN = [0, 1, 0, -1];

/**
 * A path around runs [row, first column, last column], through the middles of the pixels' outer sides.
 * `rowStep` and `columnStep` are the distances between the rows and the columns that are known.
 */
export function outline(runs, rowStep, columnStep) {
  const path = new Path2D();
  if (!runs.length) return path;
  const { filled, columns, top, left } = painted(runs, rowStep, columnStep);
  const traced = new Uint8Array(filled.length);
  const offsets = RIGHT.map((right, side) => right + columns * DOWN[side]);

  const trace = (start) => {
    let pixel = start;
    let side = 0;
    let draw = "moveTo";
    do {
      const outward = (side + 3) % 4;
      const column = left + (pixel % columns) + RIGHT[outward] / 2;
      const row = top + Math.floor(pixel / columns) + DOWN[outward] / 2;
      path[draw](column * columnStep, row * rowStep);
      draw = "lineTo";
      if (side === 0) traced[pixel] = 1;
      const ahead = pixel + offsets[side];
      if (filled[ahead + offsets[outward]]) {
        pixel = ahead + offsets[outward];
        side = outward;
      } else if (filled[ahead]) {
        pixel = ahead;
      } else {
        side = (side + 1) % 4;
      }
    } while (pixel !== start || side !== 0);
    path.closePath();
  };

  // Every outline, also that of a hole, has a top side somewhere.
  for (let pixel = columns; pixel < filled.length; pixel++) {
    if (filled[pixel] && !filled[pixel - columns] && !traced[pixel]) trace(pixel);
  }
  return path;
}

/** The runs as a bitmap with an empty margin, and the row and the column at which it begins. */
function painted(runs, rowStep, columnStep) {
  const cells = runs.map(([row, first, last]) => [
    Math.round(row / rowStep),
    Math.round(first / columnStep),
    Math.round(last / columnStep),
  ]);
  const least = (part) => cells.reduce((low, cell) => Math.min(low, cell[part]), Infinity);
  const most = (part) => cells.reduce((high, cell) => Math.max(high, cell[part]), 0);
  const top = least(0) - 1;
  const left = least(1) - 1;
  const columns = most(2) - left + 2;
  const filled = new Uint8Array((most(0) - top + 2) * columns);
  for (const [row, first, last] of cells) {
    const start = (row - top) * columns - left;
    filled.fill(1, start + first, start + last + 1);
  }
  return { filled, columns, top, left };
}
