// The list of a result's errors against the truth.
import { grid, radius, result, tables, truth } from "page/data.js";
import { $, fillMenu } from "page/dom.js";
import { addTab, List } from "page/lists.js";
import { typicalRadius, visit } from "page/navigate.js";
import { INK } from "page/pen.js";

const KINDS = {
  NS: "clump",
  FN: "missed cell",
  FP: "extra cell",
  ED: "wrong link",
  EA: "missing link",
  EC: "wrong kind of link",
  DIV_FN: "missed division",
  DIV_FP: "false division",
  IDSW: "identity switch",
};
const OF_MASKS = ["NS", "FN", "FP"];
const IN_THE_TRUTH = ["FN", "EA", "IDSW", "DIV_FN"];
const isDivision = (kind) => kind.startsWith("DIV");

/** An error of tables.py, with the frame `t` under which it is listed, and the frame `from` that its link leaves. */
function located([frame, kind, trueLabel, label, place]) {
  const error = { kind, frame, trueLabel, label, z: place.at(-3) ?? 0, y: place.at(-2), x: place.at(-1) };
  if (OF_MASKS.includes(kind)) return { ...error, t: frame, from: frame };
  const objects = IN_THE_TRUTH.includes(kind) ? truth : result;
  const i = objects.find(frame, objects === truth ? trueLabel : label);
  // As in every list, a division is in the first frame of its daughters.
  if (isDivision(kind)) return { ...error, t: objects.frame[objects.firstChild[i]] ?? frame, from: frame };
  return { ...error, t: frame, from: objects.frame[objects.parent[i]] ?? frame };
}

const errors = (tables.errors ?? []).map(located).sort((a, b) => a.t - b.t);
export const errorsByFrame = new Map();
for (const [n, error] of errors.entries()) {
  error.rank = n + 1;
  if (!errorsByFrame.has(error.t)) errorsByFrame.set(error.t, []);
  errorsByFrame.get(error.t).push(error);
}

/** What the result or the truth has at an error: a cell, followed by those that come from it. */
function involved(objects, label, { kind, frame }) {
  const i = objects.find(frame, label);
  if (i < 0) return [];
  if (OF_MASKS.includes(kind)) return [i];
  return isDivision(kind) ? [i, ...objects.children(i)] : [objects.parent[i], i];
}

function show(error) {
  const ours = involved(result, error.label, error);
  const right = involved(truth, error.trueLabel, error);
  const centres = (objects, ids) => ids.filter((i) => i >= 0).map((i) => objects.centre(i));
  const size = ours.length ? radius(ours.at(-1)) : typicalRadius();
  const text = KINDS[error.kind] + (error.kind === "ED" && right[0] < 0 ? ": in the truth, it is new" : "");
  const spot = { ...error, ours, true: right, radius: size, text, ink: INK.error };
  visit(error.t, [error, ...centres(result, ours), ...centres(truth, right)], size, {
    gap: error.t - error.from,
    spot,
  });
}

export function setUpErrors() {
  if (!tables.errors) return;
  addTab("errors", `Errors (${errors.length})`);
  const list = new List("errors", {
    columns: ["#", "frame", "error", "track", "true track"],
    cells: ({ rank, t, kind, label, trueLabel }) => [
      rank,
      grid.numbers[t],
      `${KINDS[kind]} (${kind})`,
      label || "",
      trueLabel || "",
    ],
    go: show,
    empty: "The result has no error.",
  });
  const ofKind = (kind) => errors.filter((error) => !kind || error.kind === kind);
  const kinds = Object.keys(KINDS).filter((kind) => ofKind(kind).length);
  fillMenu($("error-kind"), [
    ["", "all errors"],
    ...kinds.map((kind) => [kind, `${KINDS[kind]} (${ofKind(kind).length})`]),
  ]);
  $("error-kind").onchange = () => list.fill(ofKind($("error-kind").value));
  list.fill(errors);
}
