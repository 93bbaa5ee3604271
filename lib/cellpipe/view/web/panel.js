// One frame on one canvas: the way between the movie's pixels and the screen's.
import { grid, radius, result, truth } from "page/data.js";
import { magnification } from "page/navigate.js";
import { Pen } from "page/pen.js";
import { state } from "page/state.js";

const POINT_SHARE = 0.7; // of the radius of the ball that stands for a point, so that neighbours stay apart

export class Panel extends Pen {
  constructor(canvas, frame) {
    super(canvas);
    Object.assign(this, frame);
    this.slice = state.slice;
    this.scale = magnification(canvas);
    const left = this.width / 2 - state.centre.x * this.scale;
    const top = this.height / 2 - state.centre.y * this.scale;
    this.matrix = new DOMMatrix([this.scale, 0, 0, this.scale, left, top]);
    this.left = left;
    this.top = top;
  }

  /** The point on the screen of a place in the movie. */
  at({ y, x }) {
    return [this.left + x * this.scale, this.top + y * this.scale];
  }

  /** The place in the movie under the pointer. Its z is null in a projection. */
  under({ offsetX, offsetY }) {
    return { z: this.slice, y: (offsetY - this.top) / this.scale, x: (offsetX - this.left) / this.scale };
  }

  /** Whether a place is on the screen, or at most `margin` of the movie's pixels off it. */
  sees(place, margin) {
    const [x, y] = this.at(place);
    const reach = margin * this.scale;
    return x > -reach && x < this.width + reach && y > -reach && y < this.height + reach;
  }

  /** The outline on the screen of the frame's n-th mask in a layer. */
  outline(layer, n, slice = this.slice) {
    const path = new Path2D();
    if (grid.isPoints) {
      const i = result.bounds[this.t] + n;
      path.arc(...this.at(result.centre(i)), POINT_SHARE * radius(i) * this.scale, 0, 2 * Math.PI);
      return path;
    }
    path.addPath(this.masks[layer].outline(n, slice), this.matrix);
    return path;
  }

  /** The whole outline of an object of the result or the truth, if it is in this frame. */
  outlineOf(objects, i) {
    if (objects.frame[i] !== this.t) return null;
    return this.outline(objects === truth ? "markers" : "result", i - objects.bounds[this.t], null);
  }

  /** The result's objects at most `reach` screen pixels from the pointer, nearest first, each with a voxel on it. */
  objectsUnder(event, reach) {
    const found = this.masks.result.near(this.under(event), reach / this.scale);
    return found.map((hit) => ({ ...hit, object: result.bounds[this.t] + hit.n }));
  }
}
