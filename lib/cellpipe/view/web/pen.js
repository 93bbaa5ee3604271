// Drawing on a canvas. Marks have a black edge, so that they show on bright cells as on a dark background.

export const INK = {
  selected: "#ffe14d",
  ours: "#38bdff",
  rival: "#ff9430",
  repair: "#ff70f0",
  truth: "#4dff88",
  error: "#ff4545",
  corrected: "#ffffff",
  quiet: "#a9b1be",
};
export const DASHED = [5, 4];
const EDGE = 2.5; // screen pixels by which the black under a mark is wider than it, at most

/** The circle of hues is squeezed so that it leaves out magenta, which marks repairs. */
export const cellInk = (hue) => `hsl(${340 + 0.8 * hue} 100% 62%)`;

/** A cleared canvas, measured in screen pixels. */
export class Pen {
  constructor(canvas) {
    this.width = canvas.clientWidth;
    this.height = canvas.clientHeight;
    canvas.width = Math.round(this.width * devicePixelRatio);
    canvas.height = Math.round(this.height * devicePixelRatio);
    this.context = canvas.getContext("2d");
    this.context.scale(devicePixelRatio, devicePixelRatio);
    this.context.lineJoin = "round";
    this.context.font = "600 12px system-ui, sans-serif";
    this.context.textBaseline = "middle";
  }

  /** Stroke a path. The style is {ink, thickness, dash, edged}. */
  stroke(path, { ink, thickness = 1.25, dash = [], edged = false }) {
    const { context } = this;
    context.setLineDash(dash);
    if (edged) {
      context.strokeStyle = "#000";
      context.lineWidth = thickness + Math.min(thickness + 0.5, EDGE);
      context.stroke(path);
    }
    context.strokeStyle = ink;
    context.lineWidth = thickness;
    context.stroke(path);
  }

  fill(path, ink, opacity) {
    this.context.fillStyle = ink;
    this.context.globalAlpha = opacity;
    this.context.fill(path, "evenodd");
    this.context.globalAlpha = 1;
  }

  /** A line through points [x, y]. */
  line(points, style) {
    const path = new Path2D();
    for (const point of points) path.lineTo(...point);
    this.stroke(path, style);
  }

  arrow(from, to, style) {
    const HEAD = 9;
    const angle = Math.atan2(to[1] - from[1], to[0] - from[0]);
    const barb = (turn) => [to[0] - HEAD * Math.cos(angle + turn), to[1] - HEAD * Math.sin(angle + turn)];
    if (Math.hypot(to[0] - from[0], to[1] - from[1]) < HEAD) return;
    this.line([from, to], { edged: true, ...style });
    this.line([barb(0.45), to, barb(-0.45)], { edged: true, ...style, dash: [] });
  }

  dot([x, y], ink) {
    this.context.fillStyle = ink;
    this.context.fillRect(x - 1, y - 1, 2, 2);
  }

  ring([x, y], radius, style) {
    const path = new Path2D();
    path.arc(x, y, radius, 0, 2 * Math.PI);
    this.stroke(path, { thickness: 2, edged: true, ...style });
  }

  text([x, y], text, ink = "#fff", align = "left") {
    const { context } = this;
    context.setLineDash([]);
    Object.assign(context, { textAlign: align, strokeStyle: "#000", lineWidth: 3.5, fillStyle: ink });
    context.strokeText(text, x, y);
    context.fillText(text, x, y);
  }

  /** A text to the right of a point, or to its left, but inside the canvas. */
  tag([x, y], text, ink, isLeft) {
    const { width } = this.context.measureText(text);
    this.text([Math.min(Math.max(isLeft ? x - width : x, 2), this.width - width - 2), y], text, ink);
  }

  /** Draw part of a picture, [x, y, width, height], into a rectangle, `gain` times as bright. */
  picture(bitmap, part, rectangle, gain) {
    const { context } = this;
    // Not every browser has filters on a canvas, but all can add a picture to itself.
    context.globalCompositeOperation = "lighter";
    for (let left = gain; left > 0; left--) {
      context.globalAlpha = Math.min(left, 1);
      context.drawImage(bitmap, ...part, ...rectangle);
    }
    context.globalCompositeOperation = "source-over";
    context.globalAlpha = 1;
  }
}

/** The least of 1, 2, 5, 10, 20 and so on that is at least `least`. */
export function roundStep(least) {
  const power = 10 ** Math.floor(Math.log10(least));
  return +(power * [1, 2, 5, 10].find((factor) => power * factor >= least)).toPrecision(1);
}
