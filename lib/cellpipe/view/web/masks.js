// The masks of one frame, as shapes.py packed them. Here an object's number counts from the frame's first.
import { clamp } from "page/data.js";
import { outline } from "page/outline.js";
import { inflated, packed } from "page/packed.js";

/** Only every so many slices and rows of a mask are in the page. */
const [Z_STEP, Y_STEP] = packed.masks.strides;

export class Masks {
  static async of(text) {
    const planes = text ? new Uint8Array(await inflated(text).arrayBuffer()) : new Uint8Array(4);
    const size = planes.length / 4;
    const numbers = new Int32Array(size);
    for (let i = 0; i < size; i++) {
      const word = planes[i] | (planes[size + i] << 8) | (planes[2 * size + i] << 16) | (planes[3 * size + i] << 24);
      numbers[i] = (word >>> 1) ^ -(word & 1);
    }
    return new Masks(numbers);
  }

  constructor(numbers) {
    this.count = numbers[0];
    /** The runs of object n are those from bounds[n] up to bounds[n + 1]. */
    this.bounds = summed(numbers.slice(0, this.count + 1).fill(0, 0, 1));
    const runs = this.bounds[this.count];
    const column = (n) => summed(numbers.subarray(1 + this.count + n * runs, 1 + this.count + (n + 1) * runs));
    this.z = column(0);
    this.y = column(1);
    this.first = column(2);
    this.last = column(3);
    this.outlines = new Map();
  }

  /** The indices of an object's runs: all, or those in the slice that is nearest to `z`. */
  runs(n, z = null) {
    const found = [];
    for (let run = this.bounds[n]; run < this.bounds[n + 1]; run++) {
      if (z === null || Math.round(this.z[run] / Z_STEP) === Math.round(z / Z_STEP)) found.push(run);
    }
    return found;
  }

  /** An object's outline from above, in the slice `z` or in projection. */
  outline(n, z = null) {
    const key = z === null ? n : `${n} ${z}`;
    if (!this.outlines.has(key)) {
      const runs = this.runs(n, z).map((run) => [this.y[run], this.first[run], this.last[run]]);
      this.outlines.set(key, outline(runs, Y_STEP, Y_STEP));
    }
    return this.outlines.get(key);
  }

  /** Its outline where the row `y` cuts it, with x across and z down. */
  frontOutline(n, y) {
    const cut = this.runs(n).filter((run) => Math.round(this.y[run] / Y_STEP) === Math.round(y / Y_STEP));
    return outline(
      cut.map((run) => [this.z[run], this.first[run], this.last[run]]),
      Z_STEP,
      Y_STEP,
    );
  }

  /** Its outline where the column `x` cuts it, with y across and z down. */
  sideOutline(n, x) {
    const cut = this.runs(n).filter((run) => this.first[run] <= x && x <= this.last[run]);
    return outline(
      cut.map((run) => [this.z[run], this.y[run], this.y[run]]),
      Z_STEP,
      Y_STEP,
    );
  }

  /** The pixel of an object that lies furthest in a direction. */
  furthest(n, { y, x }) {
    const pixels = this.runs(n).map((run) => ({ y: this.y[run], x: x > 0 ? this.last[run] : this.first[run] }));
    const along = (pixel) => pixel.y * y + pixel.x * x;
    const most = pixels.reduce((high, pixel) => Math.max(high, along(pixel)), -Infinity);
    const furthest = pixels.filter((pixel) => along(pixel) === most);
    return furthest[furthest.length >> 1];
  }

  /**
   * The objects within `reach` pixels of a place, the nearest and then the smallest first: {n, distance, z, y, x}.
   * The distance is 0 on the mask, and z, y and x are its nearest voxel; in a projection, the middle one in depth.
   */
  near({ z, y, x }, reach) {
    const found = [];
    for (let n = 0; n < this.count; n++) {
      const voxels = this.runs(n, z).map((run) => {
        const nearest = clamp(Math.round(x), this.first[run], this.last[run]);
        const down = Math.max(Math.abs(this.y[run] - y) - Y_STEP / 2, 0);
        const across = Math.max(Math.abs(nearest - x) - 0.5, 0);
        return { n, distance: Math.hypot(down, across), z: this.z[run], y: this.y[run], x: nearest };
      });
      const least = voxels.reduce((low, voxel) => Math.min(low, voxel.distance), reach);
      const nearest = voxels.filter((voxel) => voxel.distance === least);
      if (nearest.length) found.push(nearest[nearest.length >> 1]);
    }
    const size = ({ n }) => this.bounds[n + 1] - this.bounds[n];
    return found.sort((a, b) => a.distance - b.distance || size(a) - size(b));
  }
}

/** Turn changes into values, in place. */
function summed(changes) {
  for (let i = 1; i < changes.length; i++) changes[i] += changes[i - 1];
  return changes;
}
