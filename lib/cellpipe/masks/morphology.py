"""Erosion and closing with balls, on the runs of many masks at once.

A ball is a stack of rows. Shift a mask's runs to each row, and lengthen or shorten them by its half width: the dilation
is where any of them lies, and the erosion where all do.
"""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from cellpipe.base.groups import batches, expand
from cellpipe.base.neighbours import norm
from cellpipe.model import Grid, Runs
from cellpipe.model.runs import coordinates

DILATE, ERODE = 1, -1  # the sign by which a step changes a run's length
BATCH_RUNS = 1 << 18  # shifted runs that are held at a time
ROUNDING = 1e-9  # keeps a whole half width from being rounded down


def eroded(runs: Runs, radius: np.ndarray, grid: Grid) -> Runs:
    """Each owner's pixels that lie more than its `radius`, in voxel widths, from all that is not its own."""
    return _morphed(runs, radius, grid, (ERODE,))


def closed(runs: Runs, radius: np.ndarray, grid: Grid) -> Runs:
    """Each owner's runs, which lie in one frame, closed with a ball of its `radius`. Two owners' may then overlap."""
    return _morphed(runs, radius, grid, (DILATE, ERODE))


class Intervals(NamedTuple):
    """Runs on a `Canvas`: the flat index of each one's first pixel, and of the pixel after its last."""

    low: np.ndarray
    high: np.ndarray


@dataclass(frozen=True, eq=False)
class Canvas:
    """A frame for each owner, with a border that no shifted run can cross. `reach` is a ball's, in pixels."""

    grid: Grid
    reach: np.ndarray

    @property
    def border(self) -> np.ndarray:
        return 2 * self.reach  # for a dilation and then an erosion

    @property
    def shape(self) -> np.ndarray:
        return self.grid.shape + 2 * self.border

    @property
    def strides(self) -> np.ndarray:
        """Of the flat index: from one owner to the next, and then along each axis."""
        return np.cumprod([1, *self.shape[::-1]])[::-1]


@dataclass(frozen=True, eq=False)
class Balls:
    """A ball for each owner, as rows along x. The rows are sorted by their `distance` from the centre."""

    canvas: Canvas
    radius: np.ndarray
    distance: np.ndarray
    shift: np.ndarray  # of the flat index, from the centre to each row
    rows: np.ndarray  # how many of them each owner's ball has

    @classmethod
    def of(cls, radius: np.ndarray, grid: Grid) -> "Balls":
        canvas = Canvas(grid, (radius.max(initial=0) / grid.scale).astype(int) + 1)
        reach = canvas.reach[:-1]
        offset = np.indices(2 * reach + 1).reshape(grid.ndim - 1, -1).T - reach
        distance = norm(offset * grid.scale[:-1])
        order = np.argsort(distance)
        shift = offset[order] @ canvas.strides[1:-1]
        return cls(canvas, radius, distance[order], shift, np.searchsorted(distance[order], radius, "right"))

    def applied(self, runs: Intervals, sign: int) -> Intervals:
        """The runs after one dilation or erosion."""
        frame_size = self.canvas.strides[0]
        owner = runs.low // frame_size
        row, run = expand(np.zeros(len(owner), int), self.rows[owner])
        half_width = np.sqrt(self.radius[owner[run]] ** 2 - self.distance[row] ** 2 + ROUNDING).astype(int)
        low = runs.low[run] + self.shift[row] - sign * half_width
        high = runs.high[run] + self.shift[row] + sign * half_width
        is_left = low < high
        shifted = Intervals(np.sort(low[is_left]), np.sort(high[is_left]))
        needed = self.rows[shifted.low // frame_size] if sign == ERODE else 1
        return _united(_covered(shifted, needed))


def _morphed(runs: Runs, radius: np.ndarray, grid: Grid, signs: tuple[int, ...]) -> Runs:
    """Dilate or erode, once for each of `signs`."""
    balls = Balls.of(radius, grid)
    canvas = balls.canvas
    t, *places = coordinates(runs.start, grid)
    frame = np.zeros(len(radius), int)
    frame[runs.owner] = t
    start = canvas.strides @ [runs.owner, *places] + canvas.border @ canvas.strides[1:]
    placed = Intervals(np.sort(start), np.sort(start + runs.length))

    tables = []
    for owners in batches(np.bincount(runs.owner, minlength=len(radius)) * balls.rows, BATCH_RUNS):
        first, stop = placed.low.searchsorted(np.array([owners.start, owners.stop]) * canvas.strides[0])
        own = Intervals(placed.low[first:stop], placed.high[first:stop])
        for sign in signs:
            own = balls.applied(own, sign)
        tables.append(_off_canvas(own, canvas, frame))
    return Runs.concatenate(tables)


def _off_canvas(runs: Intervals, canvas: Canvas, frame: np.ndarray) -> Runs:
    """The runs in the movie again, each in its owner's `frame`."""
    grid = canvas.grid
    owner, *places = np.unravel_index(runs.low, (max(len(frame), 1), *canvas.shape))
    in_frame = np.array(places) - canvas.border[:, None]
    start = np.ravel_multi_index((frame[owner], *in_frame), (grid.frames, *grid.shape))
    return Runs(start, (runs.high - runs.low).astype(np.int32), owner)


def _covered(runs: Intervals, needed: np.ndarray | int) -> Intervals:
    """Where at least `needed` runs lie on top of each other. Their starts and their ends are sorted separately.

    k runs do so from the k-th start to the first end, counting from any run.
    """
    count = len(runs.low)
    kth = np.minimum(np.arange(count) + needed - 1, count)
    low = np.append(runs.low, np.iinfo(int).max)[kth]
    return Intervals(low[low < runs.high], runs.high[low < runs.high])


def _united(runs: Intervals) -> Intervals:
    """The union of intervals whose starts and ends both rise."""
    apart = np.ones(len(runs.low) + 1, bool)
    apart[1:-1] = runs.low[1:] > runs.high[:-1]
    return Intervals(runs.low[apart[:-1]], runs.high[apart[1:]])
