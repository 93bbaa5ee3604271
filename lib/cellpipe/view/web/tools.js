// Correcting any link or mask by clicking.

import { stepSlice } from "page/controls.js";
import { canUndo, endAt, objection, record } from "page/corrections.js";
import { grid, height, isDrawn, isVolume, result, width } from "page/data.js";
import { $, element, keyButton } from "page/dom.js";
import { instruct, notify } from "page/notice.js";
import { takeBack } from "page/review.js";
import { selected, state, update, watch } from "page/state.js";

/** By the action in the file. `clicks` says what each click is for; the selected cell can stand for the first. */
export const TOOLS = {
  link: {
    key: "L",
    text: "Link",
    about: "link the cell to one in another frame; two links from one cell make a division",
    clicks: [
      "Click the cell to link.",
      "Step to another frame with ← or →, and click the same cell, its mother or its daughter.",
    ],
    done: "Linked.",
  },
  cut: {
    key: "C",
    text: "Cut",
    about: "the link that leads to the cell is wrong",
    clicks: ["Click the cell that the wrong link leads to."],
    done: "The link to this cell is cut.",
  },
  start: {
    key: "F",
    text: "First",
    about: "the cell is new in this frame",
    clicks: ["Click the cell in its first frame."],
    done: "The track starts here.",
  },
  end: {
    key: "E",
    text: "End",
    about: "the cell is gone after this frame",
    clicks: ["Click the cell in its last frame."],
    done: "The track ends here.",
  },
  remove: {
    key: "X",
    text: "No cell",
    about: "the mask is no cell",
    clicks: ["Click the mask that is no cell."],
    done: "Marked as no cell.",
  },
  merge: {
    key: "M",
    text: "Merge",
    about: "two masks of one frame are one cell",
    clicks: ["Click one part of the cell.", "Click the other part of the cell, in the same frame."],
    done: "The two masks are one cell.",
    needsMasks: true,
  },
  split: {
    key: "S",
    text: "Split",
    about: "one mask holds two cells",
    clicks: ["Click the middle of one cell in the mask.", "Click the middle of the other cell, in the same mask."],
    done: "The mask is two cells.",
    needsMasks: true,
    needsPlaces: true,
  },
  add: {
    key: "A",
    text: "Add",
    about: "a cell has no mask",
    clicks: ["Click the middle of the cell that has no mask."],
    done: "A cell is here.",
    needsMasks: true,
    needsPlaces: true,
  },
};

export const usableTools = Object.keys(TOOLS).filter((action) => !(grid.isPoints && TOOLS[action].needsMasks));

export function startTool(action) {
  if (state.tool?.action === action) return update({ tool: null });
  update({ tool: { action, ends: [] }, playing: false });
  if (action === "add" && isVolume && state.slice === null) stepSlice(0);
  const i = selected();
  if (i >= 0 && !TOOLS[action].needsPlaces) take(endAt(i));
}

/** Hand a click in frame `t` to the tool that waits: its place, and the objects near it. */
export function giveToTool(t, { z, y, x }, hits) {
  const { action, ends } = state.tool;
  const placeOf = (voxel) => [voxel.z, voxel.y, voxel.x].slice(isVolume ? 0 : 1);
  if (action === "add") {
    const pixel = { z, y: Math.round(y), x: Math.round(x) };
    if (pixel.y < 0 || pixel.y >= height || pixel.x < 0 || pixel.x >= width)
      return refuse("That is outside the image.");
    if (isVolume && z === null) return refuse("Tick “one slice”, and choose the cell's slice.");
    if (hits[0]?.distance === 0) return refuse("There is a mask here. If it holds two cells, use Split.");
    return take({ frame: grid.numbers[t], place: placeOf(pixel), object: -1 });
  }
  const wanted = action === "split" ? (ends[0]?.object ?? selected()) : -1;
  const hit = hits.find(({ object, distance }) => object === wanted && distance === 0) ?? hits[0];
  if (!hit) return refuse("There is no mask here.");
  take(action === "split" ? endAt(hit.object, placeOf(hit)) : endAt(hit.object));
}

const inTime = (ends) => [...ends].sort((a, b) => a.frame - b.frame);

function take(end) {
  const { action } = state.tool;
  const ends = [...state.tool.ends, end];
  const reason = mistakeIn(action, ends);
  if (reason) return refuse(reason);
  if (end.object >= 0) update({ anchor: end.object });
  if (ends.length < TOOLS[action].clicks.length) return update({ tool: { action, ends } });
  const inOrder = action === "cut" ? linkInto(end.object) : inTime(ends);
  record({ corrections: [{ action, ends: inOrder }] });
  update({ tool: null });
  queueMicrotask(() => notify(`${TOOLS[action].done} Z takes it back.`));
}

function mistakeIn(action, [first, second]) {
  if (action === "cut" && result.parent[first.object] < 0) return "No link leads to this cell.";
  if (!second) return null;
  if (action === "link" && first.frame === second.frame) return "Both are in one frame.";
  if (action === "link") return objection([{ action, ends: inTime([first, second]) }]);
  if (action === "merge" && first.frame !== second.frame) return "That is in another frame.";
  if (action === "merge" && first.object === second.object) return "That is the same mask.";
  if (action === "split" && first.object !== second.object) return "That is another mask.";
  if (action === "split" && `${first.place}` === `${second.place}`) return "That is the same place.";
  return null;
}

/** The ends of the link that leads to an object, passing over masks that were only drawn into its gap. */
function linkInto(i) {
  let before = result.parent[i];
  let after = i;
  while (isDrawn(before) && result.parent[before] >= 0) before = result.parent[before];
  while (isDrawn(after) && result.children(after).length === 1) after = result.firstChild[after];
  return [endAt(before), endAt(after)];
}

const instruction = ({ action, ends }) => `${TOOLS[action].clicks[ends.length]} Esc cancels.`;

/** Messages wait for the redraw that a change of the tool sets off, which would clear them. */
function refuse(reason) {
  queueMicrotask(() => instruct(`${reason} ${instruction(state.tool)}`));
}

export function setUpTools() {
  const buttons = usableTools.map((action) => {
    const { key, text, about } = TOOLS[action];
    return Object.assign(
      keyButton(key, text, () => startTool(action)),
      { id: `tool-${action}`, title: about },
    );
  });
  const undoButton = Object.assign(keyButton("Z", "Undo", takeBack), { id: "undo" });
  $("tools").append(element("span", { className: "quiet" }, "Correct:"), ...buttons, undoButton);
  watch(["tool"], () => {
    for (const action of usableTools) $(`tool-${action}`).setAttribute("aria-pressed", state.tool?.action === action);
    instruct(state.tool ? instruction(state.tool) : "");
  });
  watch(["revision"], () => {
    undoButton.disabled = !canUndo();
  });
}
