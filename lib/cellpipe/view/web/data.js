// The result and the truth as tables. Objects are numbered as in the library; `t` is a frame's index.
import { packed } from "page/packed.js";

export const { tables } = packed;
export const { grid } = tables;
export const frameCount = grid.numbers.length;
export const isVolume = grid.shape.length === 3;
export const [height, width] = grid.shape.slice(-2);
export const depth = isVolume ? grid.shape[0] : 1;
/** A slice's thickness in pixel widths. */
export const zScale = isVolume ? grid.scale[0] : 1;

/** The bits of an object's repair. */
export const REPAIR = { merged: 1, split: 2, drawn: 4 };

class Objects {
  constructor(columns) {
    Object.assign(this, columns);
    this.count = this.label.length;
    this.frame = new Int32Array(this.count);
    for (let t = 0; t < frameCount; t++) this.frame.fill(t, this.bounds[t], this.bounds[t + 1]);
    this.parent = Int32Array.from(this.back, (back, i) => (back ? i - back : -1));
    this.firstChild = new Int32Array(this.count).fill(-1);
    this.nextSister = new Int32Array(this.count).fill(-1);
    for (let i = this.count - 1; i >= 0; i--) {
      if (this.parent[i] < 0) continue;
      this.nextSister[i] = this.firstChild[this.parent[i]];
      this.firstChild[this.parent[i]] = i;
    }
  }

  /** An object's centroid in pixels. */
  centre(i) {
    const along = (axis) => this.tenths.at(axis)[i] / 10;
    return { z: isVolume ? along(0) : 0, y: along(-2), x: along(-1) };
  }

  children(i) {
    const found = [];
    for (let child = this.firstChild[i]; child >= 0; child = this.nextSister[child]) found.push(child);
    return found;
  }

  /** The object of frame `t` with this label, or -1. */
  find(t, label) {
    for (let i = this.bounds[t]; i < this.bounds[t + 1]; i++) if (this.label[i] === label) return i;
    return -1;
  }

  /** The ancestor or first descendant of an object that is nearest to frame `t`. */
  followed(start, t) {
    let i = start;
    while (this.frame[i] > t && this.parent[i] >= 0) i = this.parent[i];
    while (this.frame[i] < t && this.firstChild[i] >= 0) i = this.firstChild[i];
    return i;
  }
}

export const result = new Objects(tables.result);
export const truth = tables.truth ? new Objects(tables.truth) : null;
export const isTracked = tables.tracks !== null;

/** The objects whose link from their parent a person has fixed. */
export const corrected = new Set(result.corrected);

/** Each track: its label, first and last object, row in the trees, parent track or null, and child tracks. */
export const tracks = (tables.tracks?.first ?? []).map((first, n) => ({
  label: result.label[first],
  first,
  last: tables.tracks.last[n],
  row: tables.tracks.row[n],
  children: [],
}));
for (const [n, track] of tracks.entries()) {
  track.parent = tracks[tables.tracks.parent[n]] ?? null;
  track.parent?.children.push(track);
}
export const trackByLabel = new Map(tracks.map((track) => [track.label, track]));

export const isDrawn = (i) => (result.repair[i] & REPAIR.drawn) > 0;

/** The radius, in pixel widths, of a disc or ball of an object's size. */
export function radius(i) {
  return isVolume ? Math.cbrt((result.area[i] * zScale * 3) / (4 * Math.PI)) : Math.sqrt(result.area[i] / Math.PI);
}

export const clamp = (value, low, high) => Math.min(Math.max(value, low), high);
