// Numbers and objects in words, with their units.
import { grid, isTracked, REPAIR, result } from "page/data.js";

const REPAIR_WORDS = { merged: "merged from fragments", split: "split off a clump", drawn: "drawn into a gap" };

export const rounded = (value, digits = 3) =>
  Math.abs(value) >= 10 ** digits ? Math.round(value) : +value.toPrecision(digits);
export const counted = (count, noun) => `${count.toLocaleString("en")} ${noun}${count === 1 ? "" : "s"}`;
export const capitalised = (text) => text[0].toUpperCase() + text.slice(1);

/** A chance in thousandths. No doubt is rounded away. */
export const percent = (thousandths) => `${thousandths > 990 ? thousandths / 10 : Math.round(thousandths / 10)}\u00a0%`;

export const trackName = (i) => `${isTracked ? "track" : "label"} ${result.label[i]}`;
export const frameNumber = (i) => grid.numbers[result.frame[i]];

export function frameName(t) {
  const time = grid.minutes ? ` · ${rounded(grid.minutes[t], 4)} min` : "";
  return `frame ${grid.numbers[t]}${time}`;
}

export function repairName(i) {
  const kinds = Object.keys(REPAIR).filter((kind) => result.repair[i] & REPAIR[kind]);
  return kinds.map((kind) => REPAIR_WORDS[kind]).join(", ");
}

/** A place ([z,] y, x) in pixels. */
export const placeName = (place) =>
  place.map((value, axis) => `${"zyx".slice(-place.length)[axis]} ${value}`).join(" ");
