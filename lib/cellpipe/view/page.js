// Users' text reaches the page only through textContent. Objects are numbered as in the library.
const $ = (id) => document.getElementById(id);
const bytes = (text) => Uint8Array.from(atob(text), (letter) => letter.charCodeAt(0));
const inflated = (text) => new Response(new Blob([bytes(text)]).stream().pipeThrough(new DecompressionStream("deflate")));

const { shape: [height, width], shrink, tables, frames } = JSON.parse($("data").textContent);
const data = await inflated(tables).json();
const { numbers, bounds, label, hue, back, tracks = [], errors = [] } = data;
const TAIL = 12, ROW = 7, SIDE = 24, AXIS = 20, PAGE = 200;
const REPAIRS = [[1, "merged from fragments"], [2, "split off a clump"], [4, "drawn into a gap"]];
const ERRORS = {
  NS: "clump", FN: "missed cell", FP: "extra cell", ED: "wrong link", EA: "missing link", EC: "wrong kind of link",
  DIV_FN: "missed division", DIV_FP: "false division", IDSW: "identity switch",
};

const frameOf = new Int32Array(label.length), next = new Int32Array(label.length).fill(-1);
numbers.forEach((_, t) => frameOf.fill(t, bounds[t], bounds[t + 1]));
const parent = (i) => (back[i] ? i - back[i] : -1);
for (let i = label.length - 1; i >= 0; i--) if (back[i]) next[parent(i)] = i;
const trackOf = new Map(tracks.map((track) => [label[track[0]], track]));
const errorsIn = numbers.map(() => []);
for (const error of errors) errorsIn[error[0]].push(error);

const onScreen = (pixels) => (pixels + 0.5) / shrink;
const [ys, xs] = data.place.slice(-2).map((axis) => Float32Array.from(axis, (tenths) => onScreen(tenths / 10)));
const colour = (i) => `hsl(${hue[i]} 100% 62%)`;
const percent = (thousandths) => `${(thousandths / 10).toFixed(1)} %`;
const repaired = (i) => REPAIRS.filter(([bit]) => data.repair[i] & bit).map(([, words]) => words).join(", ");

// `shown` is the frame that was decoded last; `spot` marks a place without an object.
const state = { t: 0, chosen: -1, spot: null, zoom: 1, y: height / 2, x: width / 2, shown: null, playing: false };

function element(tag, text, into) {
  const made = into.appendChild(document.createElement(tag));
  made.textContent = text;
  return made;
}

function cleared(canvas) {
  const { clientWidth: w, clientHeight: h } = canvas, pen = canvas.getContext("2d");
  [canvas.width, canvas.height] = [w * devicePixelRatio, h * devicePixelRatio];
  pen.scale(devicePixelRatio, devicePixelRatio);
  pen.font = "11px system-ui";
  return [pen, w, h];
}

function stroke(pen, style, thickness, points) {
  [pen.strokeStyle, pen.lineWidth] = [style, thickness];
  pen.beginPath();
  for (const point of points) pen.lineTo(...point);
  pen.stroke();
}

function ring(pen, style, [x, y], radius) {
  [pen.strokeStyle, pen.lineWidth] = [style, 2];
  pen.beginPath();
  pen.arc(x, y, radius, 0, 7);
  pen.stroke();
}

// The movie

async function decoded(t) {
  const [jpeg, masks] = frames[t], planes = new Uint8Array(await inflated(masks).arrayBuffer());
  const size = planes.length / 4, owners = new Int32Array(height * width);
  const word = (i) => planes[i] | (planes[size + i] << 8) | (planes[2 * size + i] << 16) | (planes[3 * size + i] << 24);
  for (let run = 0, at = 0; run < size / 2; run++) owners.fill(word(size / 2 + run), at, (at += word(run)));
  const layer = new ImageData(width, height);
  for (let i = 0; i < owners.length; i++) {
    const own = owners[i];
    if (!own) continue;
    const rim = own !== owners[i - 1] || own !== owners[i + 1] || own !== owners[i - width] || own !== owners[i + width];
    if (!rim && jpeg) continue;
    for (let c = 0; c < 3; c++) {
      const away = Math.abs(((hue[bounds[t] + own - 1] - 120 * c + 540) % 360) - 180);
      layer.data[4 * i + c] = 60 + 195 * Math.min(Math.max(2 - away / 60, 0), 1);
    }
    layer.data[4 * i + 3] = rim ? 255 : 70;
  }
  const picture = jpeg && (await createImageBitmap(new Blob([bytes(jpeg)])));
  return { t, owners, picture, outlines: await createImageBitmap(layer) };
}

const magnification = () => state.zoom * Math.min($("movie").clientWidth / width, $("movie").clientHeight / height);

function drawMovie() {
  const [pen, w, h] = cleared($("movie")), { t, picture, outlines } = state.shown, scale = magnification();
  const at = (y, x) => [w / 2 + (x - state.x) * scale, h / 2 + (y - state.y) * scale], of = (i) => at(ys[i], xs[i]);
  pen.imageSmoothingEnabled = scale < 2;
  for (const layer of [picture, $("outlines").checked && outlines]) {
    if (layer) pen.drawImage(layer, ...at(0, 0), width * scale, height * scale);
  }
  for (let i = bounds[t]; i < bounds[t + 1]; i++) {
    const path = [of(i)];
    if (Math.abs(path[0][0] - w / 2) > w || Math.abs(path[0][1] - h / 2) > h) continue;
    for (let j = parent(i); j >= 0 && t - frameOf[j] <= TAIL; j = parent(j)) path.push(of(j));
    if ($("tails").checked) stroke(pen, colour(i), 1.2, path);
    pen.fillStyle = "#fff";
    if ($("labels").checked) pen.fillText(label[i], path[0][0] + 3, path[0][1] - 3);
  }
  if ($("marks").checked) for (const [, , y, x] of errorsIn[t]) ring(pen, "#ff4040", at(onScreen(y), onScreen(x)), 7);
  if (state.spot) ring(pen, "#fff", at(...state.spot), 18);
  else if (state.chosen >= 0 && frameOf[state.chosen] === t) ring(pen, "#fff", of(state.chosen), 18);
  $("frame").value = `frame ${numbers[t]}`;
}

// The object of a cell, or of its ancestor or first descendant, that is nearest to frame t.
function followed(i, t) {
  while (frameOf[i] > t && back[i]) i = parent(i);
  while (frameOf[i] < t && next[i] >= 0) i = next[i];
  return i;
}

let busy = false;
async function show(t) {
  $("time").value = state.t = Math.min(Math.max(t, 0), numbers.length - 1);
  if (state.chosen >= 0) describe((state.chosen = followed(state.chosen, state.t)));
  drawTrees();
  if (busy) return;
  busy = true;
  while (state.shown?.t !== state.t) {
    const old = state.shown;
    state.shown = await decoded(state.t);
    for (const layer of [old?.picture, old?.outlines]) if (layer) layer.close();
  }
  drawMovie();
  busy = false;
}

function describe(i) {
  const place = data.place.map((axis, n) => `${"zyx"[n + 3 - data.place.length]} ${axis[i] / 10}`).join(" ");
  const link = data.confidence?.[i] >= 0 && `link ${percent(data.confidence[i])}`;
  const words = [`${tracks.length ? "track" : "label"} ${label[i]}`, `frame ${numbers[frameOf[i]]}`, place, link, repaired(i)];
  $("chosen").textContent = words.filter(Boolean).join(" · ");
}

function visit(t, y, x, chosen) {
  const zoom = Math.max(state.zoom, Math.min(width, height) / 300);
  Object.assign(state, { chosen, spot: chosen < 0 && [y, x], playing: false }, zoom > 1 && { zoom, y, x });
  if (chosen < 0) $("chosen").textContent = "";
  reveal(chosen);
  show(t);
}
const visitObject = (i) => visit(frameOf[i], ys[i], xs[i], i);

function pointed(event) {
  const scale = magnification(), { clientWidth: w, clientHeight: h } = $("movie");
  return [state.y + (event.offsetY - h / 2) / scale, state.x + (event.offsetX - w / 2) / scale];
}

let dragged = 0;
$("movie").onpointerdown = () => (dragged = 0);
$("movie").onpointermove = ({ buttons, movementX, movementY }) => {
  if (!buttons) return;
  dragged += Math.hypot(movementX, movementY);
  state.x -= movementX / magnification();
  state.y -= movementY / magnification();
  drawMovie();
};
$("movie").onclick = (event) => {
  const [y, x] = pointed(event).map(Math.floor), own = x >= 0 && x < width && state.shown.owners[y * width + x];
  if (dragged > 4) return;
  Object.assign(state, { chosen: own ? bounds[state.shown.t] + own - 1 : -1, spot: null });
  reveal(state.chosen);
  show(state.t);
};
$("movie").addEventListener("wheel", (event) => {
  event.preventDefault();
  const [y, x] = pointed(event), zoom = Math.min(Math.max(state.zoom * 0.998 ** event.deltaY, 1), 60), kept = state.zoom / zoom;
  Object.assign(state, { zoom, y: y + (state.y - y) * kept, x: x + (state.x - x) * kept });
  drawMovie();
}, { passive: false });
$("fit").onclick = () => {
  Object.assign(state, { zoom: 1, y: height / 2, x: width / 2 });
  drawMovie();
};
$("time").max = numbers.length - 1;
$("time").oninput = () => show(+$("time").value);
for (const id of ["outlines", "tails", "labels", "marks"]) $(id).onchange = drawMovie;
$("marks").parentNode.hidden = !data.errors;
$("play").onclick = () => (state.playing = !state.playing);
setInterval(() => {
  $("play").textContent = state.playing ? "Pause" : "Play";
  if (state.playing && !busy) show((state.t + 1) % numbers.length);
}, 100);
onkeydown = (event) => {
  const step = { ArrowLeft: -1, ArrowRight: 1 }[event.key];
  if (step && event.target !== $("time")) show(state.t + step);
};

// The trees. Only the rows in view are drawn.

const rowY = (track) => AXIS + ROW + (track[3] * ROW) / 2;
const frameX = (t) => SIDE + (t * ($("trees").clientWidth - 2 * SIDE)) / Math.max(numbers.length - 1, 1);

function drawTrees() {
  $("trees").style.height = `${$("scroller").clientHeight}px`;
  const [pen, w, h] = cleared($("trees")), top = $("scroller").scrollTop;
  for (const track of tracks) {
    const [first, last] = track, mother = tracks[track[2]];
    const y = rowY(track) - top, from = rowY(mother ?? track) - top, born = frameX(frameOf[mother ? mother[1] : first]);
    if (Math.max(y, from) < 0 || Math.min(y, from) > h) continue;
    const chosen = label[first] === label[state.chosen];
    stroke(pen, chosen ? "#fff" : colour(first), chosen ? 4 : 1.5, [[born, from], [born, y], [frameX(frameOf[last]) + 1, y]]);
  }
  pen.clearRect(0, 0, w, AXIS);
  stroke(pen, "#fff8", 1, [[frameX(state.t), AXIS - 4], [frameX(state.t), h]]);
  [pen.fillStyle, pen.textAlign] = ["#a3abb8", "center"];
  const step = [1, 2, 5, 10, 20, 50, 100, 200, 500, 1000, 1e4, 1e5].find((step) => numbers.length <= 10 * step);
  for (let t = 0; t < numbers.length; t += step) pen.fillText(numbers[t], frameX(t), 13);
  if (!tracks.length) pen.fillText("There is no lineage.", w / 2, h / 2);
}

function reveal(i) {
  const track = trackOf.get(label[i]), { scrollTop, clientHeight } = $("scroller");
  if (track && Math.abs(rowY(track) - scrollTop - clientHeight / 2) > clientHeight / 2 - AXIS) {
    $("scroller").scrollTop = rowY(track) - clientHeight / 2;
  }
}

$("tall").style.height = `${tracks.reduce((low, track) => Math.max(low, rowY(track)), 0) + 2 * ROW}px`;
$("scroller").onscroll = drawTrees;
$("trees").onclick = ({ offsetX: x, offsetY }) => {
  const y = offsetY + $("scroller").scrollTop;
  const past = (track) => Math.max(frameX(frameOf[track[0]]) - x, x - frameX(frameOf[track[1]]), 0);
  const far = (track) => Math.hypot(past(track), rowY(track) - y);
  const track = tracks.reduce((one, other) => (far(other) < far(one) ? other : one), tracks[0]);
  const t = Math.round((x - SIDE) / (frameX(1) - SIDE));
  if (track && far(track) < 3 * ROW) visitObject(followed(track[1], Math.max(t, frameOf[track[0]])));
  else show(t);
};

// The lists and the plots

function addList(name, columns, items, cells, go) {
  const tab = element("button", `${name} (${items.length})`, $("tabs"));
  tab.onclick = () => {
    for (const other of $("tabs").children) other.ariaPressed = other === tab;
    $("list").replaceChildren();
    const table = element("table", "", $("list")), head = element("tr", "", table), more = element("button", "More", $("list"));
    for (const column of columns) element("th", column, head);
    more.onclick = () => {
      for (const item of items.slice(table.rows.length - 1, table.rows.length - 1 + PAGE)) {
        const row = element("tr", "", table);
        for (const cell of cells(item)) element("td", cell, row);
        if (go) Object.assign(row, { tabIndex: 0, onfocus: () => go(item), onclick: () => go(item) });
      }
      more.hidden = table.rows.length > items.length;
    };
    more.onclick();
  };
}

const objectsWith = (test) => Array.from(label.keys()).filter(test), where = (i) => [numbers[frameOf[i]], label[i]];
if (data.errors) {
  const cells = ([t, kind, , , truth, result]) => [numbers[t], `${ERRORS[kind]} (${kind})`, truth || "", result || ""];
  addList("Errors", ["frame", "error", "true label", "result's label"], errors, cells, ([t, , y, x]) => visit(t, onScreen(y), onScreen(x), -1));
  addList("Scores", ["measure", "score"], Object.entries(data.scores), ([name, score]) => [name, +score.toFixed(6)]);
}
for (const [name, values] of [["links", data.confidence], ["divisions", data.division_confidence]]) {
  if (!values) continue;
  const ids = objectsWith((i) => values[i] >= 0 && (name === "links" ? values[i] < 990 : next[parent(i)] === i));
  const cells = (i) => [...where(i), label[parent(i)], percent(values[i])];
  addList(`Least sure ${name}`, ["frame", "track", "from track", "confidence"], ids.sort((i, j) => values[i] - values[j]), cells, visitObject);
}
addList("Repairs", ["frame", "track", "mask"], objectsWith(repaired), (i) => [...where(i), repaired(i)], visitObject);
$("tabs").firstChild.click();

function drawPlot({ x, y, bar = 0 }, canvas) {
  const [pen, w, h] = cleared(canvas), top = y.reduce((a, b) => Math.max(a, b), 0) || 1, [low = 0] = x, high = (x.at(-1) ?? 0) + bar;
  const at = (across, up) => [36 + ((across - low) / (high - low || 1)) * (w - 46), h - 16 - (up / top) * (h - 24)];
  stroke(pen, "#555c68", 1, [at(low, top), at(low, 0), [w - 10, h - 16]]);
  pen.fillStyle = "#6ea8ff";
  if (bar) x.forEach((left, n) => pen.fillRect(...at(left, y[n]), at(low + 0.85 * bar, 0)[0] - 36, h - 16 - at(0, y[n])[1]));
  else stroke(pen, "#6ea8ff", 1.5, x.map((across, n) => at(across, y[n])));
  [pen.fillStyle, pen.textAlign] = ["#a3abb8", "right"];
  for (const up of [0, top]) pen.fillText(+up.toPrecision(3), 32, at(0, up)[1] + 4);
  pen.textAlign = "center";
  for (const across of [low, Math.round((low + high) / 2), high]) pen.fillText(across, at(across, 0)[0], h - 3);
}

const plots = data.plots.map((plot) => {
  const figure = element("figure", "", $("plots"));
  element("figcaption", plot.title, figure);
  return [plot, element("canvas", "", figure)];
});
const facts = Object.entries(data.facts).map(([name, count]) => `${count.toLocaleString("en")} ${name}`);
const scores = ["SEG", "DET", "TRA", "BC(1)"].filter((name) => name in (data.scores ?? {}));
facts.push(...scores.map((name) => `${name} ${data.scores[name].toFixed(4)}`), shrink > 1 && `shown binned by ${shrink}`);
$("facts").textContent = facts.filter(Boolean).join(" · ");
(onresize = () => {
  for (const plot of plots) drawPlot(...plot);
  show(state.t);
})();
