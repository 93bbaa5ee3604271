// The plots of charts.py, as SVG.
import { tables } from "page/data.js";
import { $, csv, download, fillMenu } from "page/dom.js";
import { showFrame } from "page/navigate.js";
import { roundStep } from "page/pen.js";
import { rounded } from "page/words.js";

const MARGIN = { left: 58, right: 18, top: 10, bottom: 38 };
const TICKS_APART = { x: 60, y: 28 }; // at least, in screen pixels
const ON_SCREEN = { paper: "none", text: "#c3cad5", rule: "#333944", data: "#6ea8ff" };
const ON_PAPER = { paper: "#fff", text: "#000", rule: "#ddd", data: "#1f5fbf" };
const PAPER_SIZE = [640, 400];

const chosen = () => tables.charts[+$("plot").value];

function shape(tag, attributes, ...children) {
  const made = document.createElementNS("http://www.w3.org/2000/svg", tag);
  for (const [name, value] of Object.entries(attributes)) made.setAttribute(name, value);
  made.append(...children);
  return made;
}

/** An axis from `low` to at least `high` over the screen from `start` to `end`: its ticks, and a value's place. */
function axis(values, low, high, start, end, ticksApart) {
  const range = high - low || 1;
  const least = (range * ticksApart) / Math.max(Math.abs(end - start), ticksApart);
  const step = roundStep(values.every(Number.isInteger) ? Math.max(least, 1) : least);
  const first = Math.floor(low / step);
  const last = Math.max(Math.ceil(high / step), first + 1);
  const ticks = Array.from({ length: last - first + 1 }, (_, n) => +((first + n) * step).toPrecision(12));
  return { ticks, at: (value) => start + ((value / step - first) / (last - first)) * (end - start) };
}

/** The plot as an element, and the point on it of each value. */
function drawn({ title, columns, bar = 0 }, [width, height], inks) {
  const [x, y] = columns.slice(-2);
  const right = width - MARGIN.right;
  const bottom = height - MARGIN.bottom;
  const highest = y.values.reduce((a, b) => Math.max(a, b), 0);
  const across = axis(x.values, x.values[0] ?? 0, (x.values.at(-1) ?? 0) + bar, MARGIN.left, right, TICKS_APART.x);
  const up = axis(y.values, 0, highest, bottom, MARGIN.top, TICKS_APART.y);
  const text = (words, attributes) => shape("text", { fill: inks.text, "text-anchor": "middle", ...attributes }, words);

  const svg = shape("svg", { width, height, role: "img", "font-family": "sans-serif", "font-size": 12 });
  svg.append(shape("desc", {}, title), shape("rect", { width, height, fill: inks.paper }));
  for (const tick of up.ticks) {
    svg.append(shape("path", { d: `M${MARGIN.left} ${up.at(tick)}H${right}`, stroke: inks.rule }));
    svg.append(text(tick, { x: MARGIN.left - 6, y: up.at(tick) + 4, "text-anchor": "end" }));
  }
  for (const tick of across.ticks) {
    svg.append(shape("path", { d: `M${across.at(tick)} ${bottom}v4`, stroke: inks.text }));
    svg.append(text(tick, { x: across.at(tick), y: bottom + 17 }));
  }
  svg.append(text(x.label, { x: (MARGIN.left + right) / 2, y: height - 5 }));
  svg.append(text(y.label, { transform: `translate(14 ${(MARGIN.top + bottom) / 2}) rotate(-90)` }));

  const points = x.values.map((value, n) => [across.at(value + bar / 2), up.at(y.values[n])]);
  if (bar) {
    const side = 0.9 * (across.at(bar) - across.at(0));
    for (const [middle, top] of points) {
      svg.append(shape("rect", { x: middle - side / 2, y: top, width: side, height: bottom - top, fill: inks.data }));
    }
  } else if (points.length === 1) {
    svg.append(shape("circle", { cx: points[0][0], cy: points[0][1], r: 3, fill: inks.data }));
  } else {
    svg.append(shape("polyline", { points: points.join(" "), fill: "none", stroke: inks.data, "stroke-width": 1.5 }));
  }
  return { svg, points };
}

function valueAt({ columns, bar }, n) {
  const [x, y] = columns.slice(-2);
  const range = rounded(x.values[n], 5) + (bar ? ` to under ${rounded(x.values[n] + bar, 5)}` : "");
  return `${x.label} ${range}, ${y.label} ${rounded(y.values[n], 4)}`;
}

function show() {
  const chart = chosen();
  const { svg, points } = drawn(chart, [$("chart").clientWidth, $("chart").clientHeight], ON_SCREEN);
  $("chart").replaceChildren(svg);
  if (!points.length) return;
  const dot = shape("circle", { r: 4, fill: "#fff", visibility: "hidden" });
  const words = shape("text", { x: MARGIN.left + 6, y: MARGIN.top + 14, id: "hovered", fill: "#fff" });
  svg.append(dot, words);
  const nearest = ({ clientX }) => {
    const away = (n) => Math.abs(points[n][0] - clientX + svg.getBoundingClientRect().left);
    return points.reduce((best, _, n) => (away(n) < away(best) ? n : best), 0);
  };
  svg.onpointermove = (event) => {
    const n = nearest(event);
    dot.setAttribute("transform", `translate(${points[n]})`);
    dot.setAttribute("visibility", "visible");
    words.textContent = valueAt(chart, n);
  };
  svg.onpointerleave = () => {
    dot.setAttribute("visibility", "hidden");
    words.textContent = "";
  };
  if (chart.frames) svg.onclick = (event) => showFrame(chart.frames[nearest(event)]);
}

export function setUpPlots() {
  const name = () => chosen().columns.at(-1).name;
  fillMenu(
    $("plot"),
    tables.charts.map(({ title }, n) => [n, title]),
  );
  $("plot").onchange = show;
  $("svg").onclick = () => {
    const { svg } = drawn(chosen(), PAPER_SIZE, ON_PAPER);
    download(`${name()}.svg`, "image/svg+xml", new XMLSerializer().serializeToString(svg));
  };
  $("csv").onclick = () => {
    const { columns } = chosen();
    const rows = columns[0].values.map((_, n) => columns.map(({ values }) => values[n]));
    download(`${name()}.csv`, "text/csv", csv([columns.map((column) => column.name), ...rows]));
  };
  new ResizeObserver(show).observe($("chart"));
}
