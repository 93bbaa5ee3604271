"""All masks of a movie, and the measurements that follow from their runs."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field, replace
from functools import cached_property
from itertools import combinations_with_replacement
from typing import Self

import numpy as np

from cellpipe.base.groups import batches, best, expand, heads, largest, total
from cellpipe.model.grid import Grid
from cellpipe.model.runs import BEYOND, Runs, coordinates, encode, paint

MOTION = "to_previous"  # a column: the predicted step, in voxels, from an object to its predecessor
CELL_CHANCE = "cell_chance"  # a column of float32: the chance that a mask is a cell
TOUCHED = "touched"  # a column of booleans, never stored: a person has just edited this mask or its links (`edits`)
POINT = "point"  # a column: the given position of an object that only stands for a point (`points`)
ROW = "row"  # a column: that point's place in its file, from 1

SPAN_RUNS = 1 << 20  # in a stretch of frames that is worked on at once: 16 MB, and ten times that in temporaries
PIXELS_AT_ONCE = 1 << 20  # whose intensities are gathered in one step


@dataclass(frozen=True, eq=False)
class Objects:
    """Disjoint masks, as one table of runs sorted by position.

    Objects are numbered by their first pixel, so by frame first. No result can thus depend on the input's labels.
    Those of a long movie lie in scratch space (`spool.Spooled`). Only `runs` and `runs_of` then load them all.

    Attributes
    ----------
    columns
        Further values by name, with a row for each object.

    Examples
    --------
    >>> objects = Objects.of_frame(np.array([[0, 9, 9], [4, 0, 0]]), Grid((2, 3), range(1)))
    >>> objects.area, objects.centroid.tolist()
    (array([2, 1]), [[0.0, 1.5], [1.0, 0.0]])
    """

    grid: Grid
    runs: Runs
    columns: dict[str, np.ndarray] = field(default_factory=dict)

    @staticmethod
    def from_runs(grid: Grid, runs: Runs) -> tuple["Objects", np.ndarray]:
        """Make an object of each owner, a small whole number. Also returns the owner that each object had."""
        if (runs.start[1:] < runs.start[:-1]).any():
            runs = runs.rows(np.argsort(runs.start, kind="stable"))
        rows = len(runs.start)
        first_row = np.full(int(runs.owner.max(initial=-1)) + 1, rows)
        first_row[runs.owner[::-1]] = np.arange(rows)[::-1]  # of repeated assignments, the last one holds
        old_owner = np.argsort(first_row)[: np.count_nonzero(first_row < rows)]
        new_owner = np.zeros(len(first_row), np.int32)
        new_owner[old_owner] = np.arange(len(old_owner))
        return Objects(grid, runs._replace(owner=new_owner[runs.owner])), old_owner

    @staticmethod
    def of_frame(labels: np.ndarray, grid: Grid) -> "Objects":
        """The objects in one image of small labels, as a movie of one frame of `grid`."""
        return Objects.from_runs(replace(grid, numbers=range(1)), encode(labels))[0]

    def __len__(self) -> int:
        return len(self.area)

    def with_columns(self, **columns: np.ndarray) -> Self:
        """The same masks, with these columns added or replaced."""
        return replace(self, columns=self.columns | columns)

    def select(self, keep: np.ndarray) -> "Objects":
        """The objects marked in `keep`, in the same order."""
        runs = self.runs.rows(keep[self.runs.owner])
        new_index = np.cumsum(keep, dtype=np.int32) - 1
        return Objects(self.grid, runs._replace(owner=new_index[runs.owner]), self._columns_of(keep))

    def _columns_of(self, rows: np.ndarray | slice) -> dict[str, np.ndarray]:
        return {name: column[rows] for name, column in self.columns.items()}

    # Stretches of frames

    def runs_in(self, first: int, stop: int) -> Runs:
        """The runs of the frames from `first` up to `stop`, with their starts and owners in the whole movie."""
        return self.runs.between(first * self.grid.voxels, stop * self.grid.voxels)

    def stretch(self, first: int, stop: int, step: int = 1) -> "Objects":
        """Every `step`-th frame from the index `first` up to `stop`, as a movie of its own with the same numbers.

        With a step of 1, its objects are ``bounds[first]:bounds[stop]`` of this movie's.
        """
        grid = self.grid.stretch(first, stop, step)
        if step > 1:
            return joined(grid, map(self.in_frame, range(self.grid.frames)[first:stop:step]))
        return self._in_memory(first, first + grid.frames)

    def in_frame(self, t: int) -> "Objects":
        """The objects of frame `t`, as a movie of one frame."""
        return self._in_memory(t, t + 1)

    def _in_memory(self, first: int, stop: int) -> "Objects":
        start, length, owner = self.runs_in(first, stop)
        own = slice(int(self.bounds[first]), int(self.bounds[stop]))
        runs = Runs(start - first * self.grid.voxels, length, owner - own.start)
        return Objects(self.grid.stretch(first, stop), runs, self._columns_of(own))

    def spans(self) -> list[tuple[int, int]]:
        """The movie cut into stretches (first, stop) of about `SPAN_RUNS` runs, or of one frame if that has more."""
        return [(span.start, span.stop) for span in batches(np.diff(self.run_bounds), SPAN_RUNS)]

    def parts(self) -> Iterator["Objects"]:
        """The stretch of each of the `spans`, in memory."""
        return (self._in_memory(first, stop) for first, stop in self.spans())

    @cached_property
    def bounds(self) -> np.ndarray:
        """The objects of frame t are ``bounds[t]:bounds[t + 1]``."""
        return np.searchsorted(self.frame, np.arange(self.grid.frames + 1))

    @cached_property
    def run_bounds(self) -> np.ndarray:
        """The runs of frame t are the rows ``run_bounds[t]:run_bounds[t + 1]``."""
        return np.searchsorted(self.runs.start, np.arange(self.grid.frames + 1) * self.grid.voxels)

    # Measurements

    @cached_property
    def area(self) -> np.ndarray:
        """The number of voxels."""
        return np.bincount(self.runs.owner, self.runs.length).astype(np.int64)

    @cached_property
    def frame(self) -> np.ndarray:
        """The frame's index, from 0."""
        is_first_run = heads(np.maximum.accumulate(self.runs.owner))
        return self.runs.start[is_first_run] // self.grid.voxels

    @cached_property
    def centroid(self) -> np.ndarray:
        """The mean pixel index along each axis."""
        return self._moments[0]

    @cached_property
    def position(self) -> np.ndarray:
        """The centroid in voxel widths, so that distances are physical."""
        return self.centroid * self.grid.scale

    @cached_property
    def covariance(self) -> np.ndarray:
        """Second central moments in voxel widths. Voxels count as boxes, so no object is flat."""
        return self._moments[1] * np.outer(self.grid.scale, self.grid.scale)

    @cached_property
    def _moments(self) -> tuple[np.ndarray, np.ndarray]:
        """The mean and the covariance of each object's pixel indices.

        A run of n pixels counts as n pixels at its middle, plus its own variance along x, (n² - 1) / 12.
        """
        ndim = self.grid.ndim
        sums = np.zeros((len(self), ndim))
        products = np.zeros((len(self), ndim, ndim))
        for start, length, owner in self.runs.blocks():
            own = slice(owner.min(initial=len(self)), owner.max(initial=-1) + 1)
            group = (owner - own.start).astype(np.intp)
            pixels = length.astype(float)
            _, *middle = coordinates(start, self.grid)
            middle[-1] = middle[-1] + (pixels - 1) / 2
            for i in range(ndim):
                sums[own, i] += np.bincount(group, pixels * middle[i])
            for i, j in combinations_with_replacement(range(ndim), 2):
                within_run = (pixels**2 - 1) / 12 if i == ndim - 1 else 0
                products[own, i, j] += np.bincount(group, pixels * (middle[i] * middle[j] + within_run))
                products[own, j, i] = products[own, i, j]
        mean = sums / self.area[:, None]
        of_centres = products / self.area[:, None, None] - mean[:, :, None] * mean[:, None, :]
        return mean, of_centres + np.eye(ndim) / 12  # the variance of a unit box

    @cached_property
    def radius(self) -> np.ndarray:
        """The radius, in voxel widths, of a disc or ball of the same size."""
        unit_ball = np.pi if self.grid.ndim == 2 else 4 * np.pi / 3
        return (self.area * self.grid.scale.prod() / unit_ball) ** (1 / self.grid.ndim)

    @cached_property
    def box(self) -> tuple[np.ndarray, np.ndarray]:
        """The first index and the index past the last along each axis."""
        _, *starts = coordinates(self.runs.start, self.grid)
        ends = [axis + 1 for axis in starts[:-1]] + [starts[-1] + self.runs.length]
        low = [-largest(self.runs.owner, -axis, len(self), -BEYOND) for axis in starts]
        high = [largest(self.runs.owner, axis, len(self), 0) for axis in ends]
        return np.stack(low, axis=1), np.stack(high, axis=1)

    @cached_property
    def inner_pixel(self) -> np.ndarray:
        """The ([z,] y, x) of each object's own pixel nearest to its centroid, which may lie outside a bent mask."""
        _, length, owner = self.runs
        _, *pixel = coordinates(self.runs.start, self.grid)
        centre = self.centroid[owner]
        pixel[-1] = np.clip(np.rint(centre[:, -1]).astype(int), pixel[-1], pixel[-1] + length - 1)
        nearest_in_run = np.stack(pixel, axis=1)
        distance = np.linalg.norm((nearest_in_run - centre) * self.grid.scale, axis=1)
        return nearest_in_run[best(owner, -distance, len(self))]

    def intensity(self, t: int, image: np.ndarray) -> np.ndarray:
        """The mean and the standard deviation of `image` over each object of frame `t`, as two columns."""
        frame_runs = self.runs_in(t, t + 1)
        area = self.area[self.bounds[t] : self.bounds[t + 1]]
        flat = image.reshape(-1)
        sums = np.zeros((2, len(area)))
        for part in batches(frame_runs.length, PIXELS_AT_ONCE):
            runs = frame_runs.rows(part)
            value = flat[runs.pixels()[0] - t * self.grid.voxels].astype(float)
            np.nan_to_num(value, copy=False, posinf=0, neginf=0)
            by_run = np.add.reduceat([value, value * value], np.cumsum(runs.length) - runs.length, axis=1)
            sums += total(runs.owner - self.bounds[t], by_run.T, len(area)).T
        mean, mean_square = sums / area
        return np.stack([mean, np.sqrt(np.maximum(mean_square - mean**2, 0))], axis=1)

    # Pixels

    @cached_property
    def _by_owner(self) -> tuple[np.ndarray, np.ndarray]:
        """The runs' rows in the order of their owners, and where each owner's rows begin."""
        row_type = np.int32 if len(self.runs.start) < 2**31 else np.int64
        order = np.argsort(self.runs.owner, kind="stable").astype(row_type)
        return order, np.append(0, np.cumsum(np.bincount(self.runs.owner)))

    def runs_of(self, ids: np.ndarray) -> Runs:
        """The runs of the objects `ids`, which may repeat, grouped and owned by their position in `ids`."""
        order, bounds = self._by_owner
        rows, place = expand(bounds[ids], bounds[ids + 1] - bounds[ids])
        rows = order[rows]
        return Runs(self.runs.start[rows], self.runs.length[rows], place)

    def points(self, index: np.ndarray) -> np.ndarray:
        """The positions, in voxel widths, of flat pixel indices."""
        return np.stack(coordinates(index, self.grid)[1:], axis=1) * self.grid.scale

    def paint(self, value: np.ndarray, t: int, layers: slice = slice(None)) -> np.ndarray:
        """Frame `t`, or some `layers` along its first axis, with each object's `value` on its pixels."""
        return paint(self.runs_in(t, t + 1), value, self.grid, t, layers)

    def at(self, index: np.ndarray) -> np.ndarray:
        """The object at each flat pixel index, or -1."""
        if not len(self):
            return np.full(len(index), -1)
        start, length, owner = self.runs.rows(np.searchsorted(self.runs.start, index, "right") - 1)
        return np.where((index >= start) & (index < start + length), owner, -1)

    def under(self, frame: np.ndarray, place: np.ndarray) -> np.ndarray:
        """The object under each ([z,] y, x) `place`, in pixels, in its `frame`; -1 on the background and outside."""
        extent = (self.grid.frames, *self.grid.shape)
        pixel = np.column_stack([frame, np.rint(np.nan_to_num(place, nan=-1))]).astype(np.int64)
        inside = ((pixel >= 0) & (pixel < extent)).all(axis=1)
        return np.where(inside, self.at(np.ravel_multi_index(tuple(pixel.T), extent, "clip")), -1)


def joined(grid: Grid, parts: Iterable[Objects]) -> Objects:
    """The objects of consecutive stretches or single frames, as one movie on `grid`, in memory."""
    tables = []
    columns = []
    frames = count = 0
    for part in parts:
        start, length, owner = part.runs
        tables.append(Runs(start + frames * grid.voxels, length, owner + count))
        columns.append(part.columns)
        frames += part.grid.frames
        count += len(part)
    return Objects(grid, Runs.concatenate(tables), stacked(columns))


def stacked(tables: list[dict[str, np.ndarray]]) -> dict[str, np.ndarray]:
    """The columns of several tables, one below the other. A table without rows needs none."""
    names = dict.fromkeys(name for table in tables for name in table)
    return {name: np.concatenate([table[name] for table in tables if name in table]) for name in names}
