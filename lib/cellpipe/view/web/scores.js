// The line of facts in the page's head, and the scores against the truth.
import { frameCount, grid, result, tables, tracks } from "page/data.js";
import { $, element, tableRow } from "page/dom.js";
import { addTab } from "page/lists.js";
import { packed } from "page/packed.js";
import { counted, rounded } from "page/words.js";

const HEADLINES = {
  TRA: "Tracking: cells and links together. 1 less the work to mend the result, over the work to track from nothing.",
  DET: "Detection: the same for cells alone.",
  SEG: "Outlines: how well a true outline and its mask overlap, on average.",
  "BC(1)": "Divisions that are found, to within a frame (F1).",
  CT: "Tracks that are right from start to end (F1).",
};

function facts() {
  const found = [counted(frameCount, "frame"), counted(result.count, grid.isPoints ? "point" : "object")];
  if (tables.tracks) {
    found.push(
      counted(tracks.length, "track"),
      counted(tracks.filter(({ children }) => children.length > 1).length, "division"),
    );
  }
  if (!grid.isPoints && grid.length.unit !== "px")
    found.push(`${rounded(grid.length.pixel)} ${grid.length.unit} a pixel`);
  if (grid.minutes?.length > 1) found.push(`${rounded(grid.minutes[1] - grid.minutes[0])} min a frame`);
  if (tables.scores?.TRA !== undefined) found.push(`TRA ${tables.scores.TRA.toFixed(4)}`);
  if (packed.views.top?.shrink > 1) found.push(`images binned by ${packed.views.top.shrink}`);
  if (packed.masks.strides[1] > 1) found.push("outlines simplified");
  return found.join(" · ");
}

export function setUpScores() {
  $("facts").textContent = facts();
  const { scores } = tables;
  if (!scores) return;
  addTab("scores", "Scores");
  const headlines = Object.entries(HEADLINES).filter(([name]) => name in scores);
  const others = Object.keys(scores).filter((name) => !(name in HEADLINES));
  const rows = headlines.map(([name, meaning]) =>
    tableRow([name, element("strong", {}, scores[name].toFixed(4)), meaning]),
  );
  $("scores").append(
    element("table", {}, tableRow(["score", "", "0 is the worst and 1 the best"], "th"), ...rows),
    element(
      "details",
      { hidden: !others.length },
      element("summary", {}, `${others.length} more measures`),
      element("table", {}, ...others.map((name) => tableRow([name, +scores[name].toFixed(6)]))),
    ),
  );
}
