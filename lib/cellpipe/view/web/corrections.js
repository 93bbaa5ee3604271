// A person's corrections: the log of what was done, kept in the browser, and the file that it comes to.
//
// A correction is {action, ends}, and an end is {frame, place, object}, with the frame's number and a place
// ([z,] y, x) in pixels, as in the file. An entry of the log is {corrections, question, answer} or {drops}.
import { grid, isVolume, result, tables } from "page/data.js";
import { csv } from "page/dom.js";
import { state, update } from "page/state.js";

const MOST_CHILDREN = 2; // that the tracker can give a cell
const STORAGE_KEY = `cellpipe ${tables.identity}`;

/** The `log`, the number of `saves` of different files, and the text that was `saved` last. */
let work = { log: [], saves: 0, saved: "" };
let inForce = [];

/** Whether the browser has kept the work so far. */
export let isKept = true;

/** The entries that hold: not dropped, and not answered anew since. Each has its `index` in the log. */
export const entries = () => inForce;

/** The corrections made on this page, oldest first. */
export const corrections = () => inForce.flatMap((entry) => entry.corrections);

/** The end that names an object: a place on its mask, unless one is given. */
export function endAt(object, place = result.handle.map((axis) => axis[object])) {
  return { frame: grid.numbers[result.frame[object]], place, object };
}

/** Where to draw an end. The place of a point is in its file's units, so its object stands in. */
export function placeOf({ place, object }) {
  if (grid.isPoints) return object >= 0 ? result.centre(object) : { z: 0, y: 0, x: 0 };
  return { z: isVolume ? place[0] : 0, y: place.at(-2), x: place.at(-1) };
}

/** Why track-graph would refuse these further corrections, which replace the answer to `question`; or null. */
export function objection(further, question = null) {
  const held = inForce.filter((entry) => entry.question !== question).flatMap((entry) => entry.corrections);
  const parents = new Map();
  for (const { action, ends } of [...tables.corrections, ...held, ...further]) {
    const [first, second] = ends.map(({ object }) => object);
    if (action === "link" && second >= 0) parents.set(second, first);
    if (action === "cut" && parents.get(second) === first) parents.delete(second);
    if (action === "start" || action === "remove") parents.delete(first);
    if (action === "end") for (const [child, parent] of parents) if (parent === first) parents.delete(child);
  }
  const children = (mother) => [...parents.values()].filter((parent) => parent === mother).length;
  const isCrowded = further.some(({ action, ends }) => action === "link" && children(ends[0].object) > MOST_CHILDREN);
  return isCrowded ? `That cell is linked to ${MOST_CHILDREN} daughters already. First cut or drop one link.` : null;
}

export function record(entry) {
  work.log.push(entry);
  keep();
}

/** Take back the last entry, and return it. */
export function undo() {
  const entry = work.log.pop();
  keep();
  return entry;
}

export const canUndo = () => work.log.length > 0;

/** The file: the corrections that the result holds already, and then the new ones, which overrule them. */
export function fileText() {
  const names = ["frame", ..."zyx".slice(isVolume ? 0 : 1)];
  const row = ({ action, ends: [first, second] }) => [
    action,
    first.frame,
    ...first.place,
    ...(second ? [second.frame, ...second.place] : names.map(() => "")),
  ];
  const header = ["action", ...names, ...names.map((name) => `to_${name}`)];
  return csv([header, ...[...tables.corrections, ...corrections()].map(row)]);
}

export const isSaved = () => work.saved === fileText();

/**
 * The file's name. Each new version has its own: a browser would save a second file of one name as "name (1)",
 * and the command would then read the old one.
 */
export function fileName() {
  const version = work.saves + (isSaved() ? 0 : 1);
  return `${tables.command.file}${version > 1 ? `-${version}` : ""}.csv`;
}

export function markSaved() {
  if (!isSaved()) work = { ...work, saves: work.saves + 1, saved: fileText() };
  keep();
}

function keep() {
  try {
    localStorage.setItem(STORAGE_KEY, JSON.stringify(work));
    isKept = true;
  } catch {
    isKept = false;
  }
  changed();
}

function restore() {
  try {
    work = JSON.parse(localStorage.getItem(STORAGE_KEY)) ?? work;
  } catch {
    isKept = false;
  }
  changed();
}

function changed() {
  const holding = new Map();
  const keys = work.log.map((entry, index) => entry.question ?? index);
  for (const [index, entry] of work.log.entries()) {
    holding.delete(keys[entry.drops ?? index]);
    if (entry.corrections) holding.set(keys[index], { ...entry, index });
  }
  inForce = [...holding.values()];
  update({ revision: state.revision + 1 });
}

export function setUpCorrections() {
  restore();
  // The same page in another tab works on the same log.
  window.addEventListener("storage", ({ key }) => key === STORAGE_KEY && restore());
  window.addEventListener("beforeunload", (event) => {
    if (!isKept && inForce.length && !isSaved()) event.preventDefault();
  });
}
