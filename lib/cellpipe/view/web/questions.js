// The doubts of doubts.py as questions: their words, their answers, and which are settled.
import { corrections, entries } from "page/corrections.js";
import { result, tables } from "page/data.js";
import { frameNumber, percent } from "page/words.js";

export const KINDS = { link: "link", division: "division", start: "track starts", end: "track ends" };

/** The first object after a division, which may be a drawn one. Every list has the division in its frame. */
function firstDaughter(mother) {
  let i = mother;
  while (result.children(i).length === 1) i = result.firstChild[i];
  return result.firstChild[i];
}

/** The number of the frame that a question is listed under. */
export const listedFrame = ({ kind, before, subject }) =>
  frameNumber(kind === "division" ? firstDaughter(before) : subject);

/** Each doubt with its `rank`, a `key` for the log, and its `subject`: the object that is selected when it is asked. */
export const questions = tables.doubts.map((doubt, n) => ({
  ...doubt,
  rank: n + 1,
  key: `${doubt.before} ${doubt.after}`,
  subject: doubt.after < 0 ? doubt.before : doubt.after,
}));

const ASKED = {
  link: "Is the blue cell the same in both pictures?",
  division: "Does the blue cell divide into A and B?",
  start: "Is the blue cell new in this frame?",
  end: "Is the blue cell gone in the next frame?",
};

export const asked = ({ kind }) => ASKED[kind];

export function detail({ kind, before, after, subject }) {
  const track = `Track ${result.label[before < 0 ? after : before]}`;
  if (kind === "start" || kind === "end") return `${track} ${kind}s in frame ${frameNumber(subject)}.`;
  const chance = (kind === "division" ? result.division_confidence : result.confidence)?.[after];
  const sure = chance >= 0 ? ` The tracker is ${percent(chance)} sure.` : "";
  return `${track}, frames ${frameNumber(before)} and ${frameNumber(after)}.${sure}`;
}

/** The possible answers, as `Doubt.answers` has them: {name, key, text, steps}. A step is [action, ...objects]. */
export function answers({ kind, before, after, sister }, rival) {
  const found = [];
  const offer = (name, key, text, steps) => found.push({ name, key, text, steps });
  const link = ["link", before, after];
  const cut = ["cut", before, after];
  if (kind === "start") offer("right", "Y", "Right: it is new", [["start", after]]);
  if (kind === "end") offer("right", "Y", "Right: it is gone", [["end", before]]);
  if (kind === "link") {
    offer("right", "Y", "Right", [link]);
    offer("wrong", "N", "Wrong", [cut]);
  }
  if (kind === "division") {
    offer("right", "Y", "Right", [link, ["link", before, sister]]);
    offer("wrong", "N", "Wrong: not A", [cut]);
    offer("wrong sister", "B", "Wrong: not B", [["cut", before, sister]]);
  }
  if (!rival) return found;
  const other = ["link", ...rival];
  const isSuccessor = rival[0] === before;
  const instead =
    kind === "division"
      ? `${isSuccessor ? "Orange instead of A" : "A comes from orange"}`
      : `It ${isSuccessor ? "goes on as" : "comes from"} orange`;
  offer("instead", "R", instead, Math.min(before, after) < 0 ? [other] : [cut, other]);
  if (kind === "link" && isSuccessor) offer("both", "D", "It divides into both", [link, other]);
  return found;
}

/** A function that gives a question's answer, "settled" if other corrections decide it, or "" if it is open. */
export function outcomes() {
  const answered = new Map(entries().map(({ question, answer }) => [question, answer]));
  const known = { past: new Set(), future: new Set(), cut: new Set(), removed: new Set() };
  for (const { action, ends } of corrections()) {
    const [first, second] = ends.map(({ object }) => object);
    if (action === "link") known.past.add(second);
    if (action === "start") known.past.add(first);
    if (action === "link" || action === "end") known.future.add(first);
    if (action === "cut") known.cut.add(`${first} ${second}`);
    if (action === "remove") known.removed.add(first);
  }
  const isSettled = ({ key, before, after }) =>
    known.removed.has(before) ||
    known.removed.has(after) ||
    known.cut.has(key) ||
    (after < 0 ? known.future.has(before) : known.past.has(after));
  return (question) => answered.get(question.key) ?? (isSettled(question) ? "settled" : "");
}
