// The buttons, boxes and sliders around the movie.
import { clamp, depth, frameCount, isVolume, result, tables } from "page/data.js";
import { $, fillMenu } from "page/dom.js";
import { fit, showFrame, step, toggleCompare, zoomBy } from "page/navigate.js";
import { packed } from "page/packed.js";
import { selected, state, update, watch } from "page/state.js";

export const ZOOM_STEP = 1.5;
export const hasRepairs = result.repair.some(Boolean) || (packed.masks.layers.replaced?.some(Boolean) ?? false);

export const togglePlay = () => update({ playing: !state.playing });
export const toggleLayer = (name) => update({ layers: { ...state.layers, [name]: !state.layers[name] } });

/** Move some slices down. From the projection, start at the selected cell. */
export function stepSlice(slices) {
  if (!isVolume) return;
  const start = selected() < 0 ? depth >> 1 : Math.round(result.centre(selected()).z);
  update({ slice: state.slice === null ? start : clamp(state.slice + slices, 0, depth - 1) });
}

export function setUpControls() {
  $("compare").onclick = toggleCompare;
  $("compare").disabled = frameCount < 2;
  $("in").onclick = () => zoomBy(ZOOM_STEP);
  $("out").onclick = () => zoomBy(1 / ZOOM_STEP);
  $("fit").onclick = fit;
  $("play").onclick = togglePlay;
  $("back").onclick = () => step(-1);
  $("forth").onclick = () => step(1);
  $("time").max = frameCount - 1;
  $("time").oninput = () => showFrame(+$("time").value);

  for (const name of Object.keys(state.layers)) $(name).onchange = () => toggleLayer(name);
  $("repairs").parentNode.hidden = !hasRepairs;
  $("truth").parentNode.hidden = !tables.scores;

  $("brightness").parentNode.hidden = !tables.channels.length;
  $("brightness").value = 0;
  $("brightness").oninput = () => update({ gain: 2 ** $("brightness").value });
  fillMenu($("channel"), [...tables.channels.entries()]);
  $("channel").hidden = tables.channels.length < 2;
  $("channel").onchange = () => update({ channel: +$("channel").value });

  $("depth").hidden = !isVolume;
  $("sliced").onchange = () => (state.slice === null ? stepSlice(0) : update({ slice: null }));
  $("slice").max = depth - 1;
  $("slice").oninput = () => update({ slice: +$("slice").value });

  watch(["t", "gap", "playing", "layers", "slice", "channel"], () => {
    $("time").value = state.t;
    $("compare").setAttribute("aria-pressed", state.gap > 0);
    $("play").textContent = state.playing ? "Pause" : "Play";
    for (const [name, isOn] of Object.entries(state.layers)) $(name).checked = isOn;
    $("sliced").checked = state.slice !== null;
    $("slice").value = state.slice ?? depth >> 1;
    $("channel").value = state.channel;
  });
}
