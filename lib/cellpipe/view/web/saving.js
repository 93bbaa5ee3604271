// The list of corrections, saving them, and the command to run next.
import {
  corrections,
  entries,
  fileName,
  fileText,
  isKept,
  isSaved,
  markSaved,
  placeOf,
  record,
} from "page/corrections.js";
import { grid, radius, tables } from "page/data.js";
import { $, download, element } from "page/dom.js";
import { addTab, List, openTab } from "page/lists.js";
import { typicalRadius, visit } from "page/navigate.js";
import { notify } from "page/notice.js";
import { INK } from "page/pen.js";
import { watch } from "page/state.js";
import { counted, placeName, trackName } from "page/words.js";

const { command } = tables;

export function save() {
  if (!corrections().length && !tables.corrections.length) return notify("There is no correction to save yet.");
  download(fileName(), "text/csv", fileText());
  markSaved();
  openTab("corrections");
}

function steps() {
  if (!corrections().length)
    return "Your answers and corrections gather here. Save them, and track again with the command that appears.";
  const folder = command.beside ? `the folder that holds ${tables.title}` : "the folder in which you made this page";
  return [
    isKept ? "" : "This browser cannot keep your work over a reload.",
    isSaved() ? `Saved. Put ${fileName()} into` : "Not saved yet. Save the corrections, put the file into",
    `${folder}, and run there:`,
    command.placeholder ? `(For ${command.placeholder}, name the stored result or the masks that were tracked.)` : "",
  ].join(" ");
}

/** Show a correction's ends, side by side if they lie in two frames. */
function show({ action, ends }) {
  const frames = ends.map(({ frame }) => grid.numbers.indexOf(frame)).filter((t) => t >= 0);
  if (!frames.length) return notify("Its frame is not in this movie.");
  const places = ends.map(placeOf);
  const { object } = ends.at(-1);
  const size = object >= 0 ? radius(object) : typicalRadius();
  const t = frames.at(-1);
  const spot = { ...places.at(-1), t, radius: size, text: action, ink: INK.corrected };
  visit(t, places, size, { gap: t - frames[0], spot });
}

function cells({ rank, action, ends, entry }) {
  const names = ends.map(({ object, place }) => (object >= 0 ? trackName(object) : placeName(place)));
  const drop = (event) => {
    event.stopPropagation();
    record({ drops: entry.index });
  };
  return [
    rank,
    [...new Set(ends.map(({ frame }) => frame))].join(" → "),
    action,
    [...new Set(names)].join(", "),
    entry ? element("button", { className: "link", onclick: drop }, "drop") : "in the result",
  ];
}

async function copy() {
  getSelection().selectAllChildren($("command"));
  try {
    await navigator.clipboard.writeText($("command").textContent);
    notify("The command is copied.");
  } catch {
    notify("The command is selected: copy it with Ctrl+C.");
  }
}

export function setUpSaving() {
  addTab("corrections", "Corrections");
  const list = new List("corrections", { columns: ["#", "frame", "action", "cell", ""], cells, go: show, empty: "" });
  $("save").onclick = save;
  $("copy").onclick = copy;
  watch(["revision"], () => {
    const fresh = entries().flatMap((entry) => entry.corrections.map((correction) => ({ ...correction, entry })));
    const all = [...tables.corrections, ...fresh];
    list.fill(all.map((correction, n) => ({ ...correction, rank: n + 1 })).reverse());
    $("corrections-tab").textContent = `Corrections (${all.length})`;
    $("save").disabled = !all.length;
    $("save").textContent =
      fresh.length && !isSaved() ? `Save ${counted(fresh.length, "correction")}` : "Save corrections";
    $("save").classList.toggle("main", fresh.length > 0 && !isSaved());
    $("steps").textContent = steps();
    $("run").hidden = !fresh.length;
    // Each word is a block of its own, so that no line breaks at a hyphen.
    const words = `${command.before} ${fileName()} ${command.after}`.split(/( )/);
    $("command").replaceChildren(...words.map((word) => (word === " " ? word : element("span", {}, word))));
  });
}
