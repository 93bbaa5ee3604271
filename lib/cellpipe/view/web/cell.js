// The selected cell in words, and the search for a track.
import { corrected, grid, isTracked, result, trackByLabel } from "page/data.js";
import { $, element } from "page/dom.js";
import { visitObject } from "page/navigate.js";
import { notify } from "page/notice.js";
import { selected, state, watch } from "page/state.js";
import { capitalised, frameNumber, percent, placeName, repairName, rounded, trackName } from "page/words.js";

const link = (text, i) => element("button", { className: "link", onclick: () => visitObject(i) }, text);

function aboutTrack(i) {
  const parts = [element("strong", {}, capitalised(trackName(i)))];
  const track = trackByLabel.get(result.label[i]);
  if (!track) return parts;
  parts.push(
    " · frames ",
    link(frameNumber(track.first), track.first),
    " to ",
    link(frameNumber(track.last), track.last),
  );
  if (track.parent) {
    parts.push(
      track.parent.children.length > 1 ? " · mother " : " · goes on from ",
      link(track.parent.label, track.parent.last),
    );
  }
  if (track.children.length) parts.push(track.children.length > 1 ? " · daughters" : " · goes on as");
  for (const child of track.children) parts.push(" ", link(child.label, child.first));
  return parts;
}

function aboutObject(i) {
  const place = grid.isPoints
    ? result.handle.map((axis) => rounded(axis[i], 6))
    : result.tenths.map((axis) => axis[i] / 10);
  const facts = [`frame ${frameNumber(i)}`, placeName(place)];
  if (!grid.isPoints) facts.push(`${rounded(result.area[i] * grid.size.voxel)} ${grid.size.unit}`);
  if (corrected.has(i)) facts.push("link corrected by a person");
  else if (result.confidence?.[i] >= 0) facts.push(`link ${percent(result.confidence[i])} sure`);
  if (!corrected.has(i) && result.division_confidence?.[i] >= 0) {
    facts.push(`division ${percent(result.division_confidence[i])} sure`);
  }
  if (result.repair[i]) facts.push(repairName(i));
  return facts.join(" · ");
}

function describe() {
  if (state.anchor < 0) {
    const hint = "No cell is selected. Click one in the movie or in the trees, or go to a track by its number.";
    $("chosen").replaceChildren(element("p", { className: "quiet" }, hint));
    return;
  }
  const i = selected();
  $("chosen").replaceChildren(
    element("p", {}, ...aboutTrack(i < 0 ? result.followed(state.anchor, state.t) : i)),
    element("p", { className: "quiet" }, i < 0 ? `It is not in frame ${grid.numbers[state.t]}.` : aboutObject(i)),
  );
}

function search(event) {
  event.preventDefault();
  const text = $("wanted").value.trim();
  const label = /^\d+$/.test(text) ? +text : Number.NaN;
  const here = result.find(state.t, label);
  const i = here >= 0 ? here : result.label.indexOf(label);
  if (i < 0) return notify(`There is no ${isTracked ? "track" : "label"} “${text}”.`);
  $("wanted").value = "";
  $("wanted").blur();
  visitObject(i);
}

export function setUpCell() {
  $("search").onsubmit = search;
  watch(["anchor", "t", "gap"], describe);
}
