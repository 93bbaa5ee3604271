// The movie's canvases: keeping them drawn, and the pointer on them.
import { frameCount, isVolume, result } from "page/data.js";
import { $ } from "page/dom.js";
import { frame } from "page/frames.js";
import { drawMarks } from "page/marks.js";
import { panTo, showFrame, zoomBy } from "page/navigate.js";
import { Panel } from "page/panel.js";
import { proposeRival } from "page/review.js";
import { drawCaption, drawScene } from "page/scene.js";
import { drawSides } from "page/sides.js";
import { selected, shownFrames, state, update, watch } from "page/state.js";
import { giveToTool } from "page/tools.js";
import { frameName } from "page/words.js";

const PLAY_MILLISECONDS = 100; // a frame
const CLICK_REACH = 6; // screen pixels by which a click may miss a mask
const DRAG_FROM = 4; // screen pixels that the pointer may move in a click
const ZOOM_A_PIXEL = 1.002; // of scrolling

const panels = new Map(); // what each canvas shows now
let isStale = false;
let isDrawing = false;

/** Draw until the screen shows the state. A frame that was decoded is shown even if the next is wanted already. */
async function redraw() {
  isStale = true;
  if (isDrawing) return;
  isDrawing = true;
  $("stage").ariaBusy = "true";
  try {
    while (isStale) {
      isStale = false;
      draw(await Promise.all(shownFrames().map((t) => frame(t, state.channel))));
      await new Promise(requestAnimationFrame);
    }
    frame(Math.min(state.t + 1, frameCount - 1), state.channel);
  } finally {
    isDrawing = false;
    $("stage").ariaBusy = "false";
  }
}

function draw(frames) {
  const i = selected();
  const holder = frames.find(({ t }) => t === result.frame[i]);
  $("earlier").hidden = frames.length < 2;
  $("sides").hidden = !isVolume || state.anchor < 0;
  $("sides").style.visibility = holder ? "" : "hidden";
  const canvases = [$("earlier"), $("movie")].slice(-frames.length);
  const drawn = canvases.map((canvas, n) => new Panel(canvas, frames[n]));
  for (const [n, panel] of drawn.entries()) {
    panels.set(canvases[n], panel);
    drawScene(panel);
  }
  drawMarks(drawn);
  for (const panel of drawn) drawCaption(panel);
  if (isVolume && holder) drawSides(holder, i);
  $("frame").value = frameName(frames.at(-1).t);
}

function click(panel, event) {
  const hits = panel.objectsUnder(event, CLICK_REACH);
  // Where cells lie behind each other, each further click takes the next.
  const stacked = hits.filter(({ distance }) => distance === 0);
  const next = stacked.findIndex(({ object }) => object === selected()) + 1;
  const hit = stacked[next % stacked.length] ?? hits[0];
  if (state.tool) giveToTool(panel.t, panel.under(event), stacked.length > 1 ? [hit, ...hits] : hits);
  else if (state.question && hit) proposeRival(hit.object);
  else if (!state.question) update({ anchor: hit?.object ?? -1, spot: null });
}

function listenTo(canvas) {
  let press = null;
  canvas.onpointerdown = (event) => {
    if (event.button !== 0 || !panels.has(canvas)) return;
    press = { x: event.clientX, y: event.clientY, centre: state.centre, isDrag: false };
    canvas.setPointerCapture(event.pointerId);
  };
  canvas.onpointermove = (event) => {
    if (!press) return;
    const right = event.clientX - press.x;
    const down = event.clientY - press.y;
    press.isDrag ||= Math.hypot(right, down) > DRAG_FROM;
    const { scale } = panels.get(canvas);
    if (press.isDrag) panTo(press.centre.y - down / scale, press.centre.x - right / scale);
  };
  canvas.onpointerup = (event) => {
    if (press && !press.isDrag) click(panels.get(canvas), event);
    press = null;
  };
  canvas.onpointercancel = () => {
    press = null;
  };
  const zoom = (event) => {
    event.preventDefault();
    zoomBy(ZOOM_A_PIXEL ** -event.deltaY, panels.get(canvas)?.under(event));
  };
  canvas.addEventListener("wheel", zoom, { passive: false });
}

export function setUpViewer() {
  listenTo($("earlier"));
  listenTo($("movie"));
  watch(Object.keys(state), redraw);
  new ResizeObserver(redraw).observe($("stage"));
  let player;
  const advance = () => isDrawing || showFrame(state.t + 1 < frameCount ? state.t + 1 : 0);
  watch(["playing"], () => {
    clearInterval(player);
    if (state.playing) player = setInterval(advance, PLAY_MILLISECONDS);
  });
}
