// The legend under the page, and the tables of keys and marks in its help.
import { hasRepairs } from "page/controls.js";
import { isTracked, isVolume, tables } from "page/data.js";
import { $, element, tableRow } from "page/dom.js";
import { packed } from "page/packed.js";
import { INK } from "page/pen.js";
import { TOOLS, usableTools } from "page/tools.js";

/** Whether this page has the mark, its ink and line, its name, and its meaning. */
const MARKS = [
  [true, INK.selected, "solid", "selected", "the selected cell; other cells keep a colour until they divide"],
  [isTracked, INK.ours, "solid", "result", "the result's choice; an arrow leads from where the cell was"],
  [isTracked, INK.rival, "dashed", "rival", "the other choice, or the cell that you clicked"],
  [hasRepairs, INK.repair, "solid", "repaired", "a mask that the tracker merged, split or drew into a gap"],
  [
    packed.masks.layers.replaced?.some(Boolean),
    "#fff",
    "dotted",
    "as it was",
    "a mask before it was repaired or dropped",
  ],
  [
    true,
    INK.corrected,
    "solid",
    "corrected",
    "a person's correction; a dot in the tails and trees once it is in the result",
  ],
  [tables.scores, INK.truth, "dashed", "truth", "the true outlines and links"],
  [tables.errors, INK.error, "solid", "error", "an error against the truth"],
].filter(([isUsed]) => isUsed);

const KEYS = [
  [["Space"], "play or pause"],
  [["←", "→"], "step a frame; ten with Shift"],
  [["↑", "↓"], "step through the open list"],
  ...(isVolume ? [[["PgUp", "PgDn"], "step through the slices"]] : []),
  [["+", "−", "0"], "zoom in, out, and to the whole frame"],
  [["V", "O"], "two frames side by side; outlines on or off"],
  [["G"], "go to a track by its number"],
  [["Enter"], "ask the next open question"],
  [["Y", "N", "R"], "right; wrong; the rival instead"],
  [["B", "D"], "daughter B is wrong; the cell divides into both"],
  ...usableTools.map((action) => [[TOOLS[action].key], TOOLS[action].about]),
  [["Z", "Ctrl S"], "undo; save the corrections"],
  [["Esc"], "cancel, leave the question, or select nothing"],
];

function sample([, ink, line, name]) {
  const swatch = element("i", { className: "swatch" });
  Object.assign(swatch.style, { borderColor: ink, borderStyle: line });
  return element("span", {}, swatch, name);
}

export function setUpHelp() {
  const keys = (names) => element("span", {}, ...names.flatMap((name) => [element("kbd", {}, name), " "]));
  $("legend").append(...MARKS.map(sample));
  $("all-marks").append(...MARKS.map((mark) => tableRow([sample(mark), mark.at(-1)])));
  $("all-keys").append(...KEYS.map(([names, meaning]) => tableRow([keys(names), meaning])));
  $("help").onclick = () => $("manual").showModal();
}
