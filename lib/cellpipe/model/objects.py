"""All masks of a movie, and the measurements that follow from their runs."""

from collections.abc import Iterable
from dataclasses import dataclass, field, replace
from functools import cached_property
from itertools import combinations_with_replacement

import numpy as np

from cellpipe.base.groups import batches, expand, heads, largest, total
from cellpipe.model.grid import Grid
from cellpipe.model.runs import Runs, coordinates, encode, paint

MOTION = "to_previous"  # a column: the predicted step, in voxels, from an object to its predecessor
CELL_CHANCE = "cell_chance"  # a column of float32: the chance that a mask is a cell
POINT = "point"  # a column: the given position of an object that only stands for a point (`points`)
ROW = "row"  # a column: that point's place in its file, from 1


@dataclass(frozen=True, eq=False)
class Objects:
    """Disjoint masks, as one table of runs sorted by position.

    Objects are numbered by their first pixel, so by frame first. No result can thus depend on the input's labels.
    `columns` holds further values, one row for each object.
    """

    grid: Grid
    runs: Runs
    columns: dict[str, np.ndarray] = field(default_factory=dict)

    @classmethod
    def from_runs(cls, grid: Grid, runs: Runs) -> tuple["Objects", np.ndarray]:
        """Make an object of each owner, a small whole number. Also returns the owner that each object had."""
        if (runs.start[1:] < runs.start[:-1]).any():
            runs = runs.rows(np.argsort(runs.start, kind="stable"))
        count = len(runs.start)
        first = np.full(int(runs.owner.max(initial=-1)) + 1, count)
        first[runs.owner[::-1]] = np.arange(count)[::-1]
        origin = np.argsort(first)[: np.count_nonzero(first < count)]
        index = np.zeros(len(first), np.int32)
        index[origin] = np.arange(len(origin))
        return cls(grid, runs._replace(owner=index[runs.owner])), origin

    @classmethod
    def of_frame(cls, labels: np.ndarray, grid: Grid) -> "Objects":
        """The objects in one image of small labels, as a movie of one frame of `grid`."""
        return cls.from_runs(replace(grid, numbers=range(1)), encode(labels))[0]

    def __len__(self) -> int:
        return len(self.area)

    def select(self, keep: np.ndarray) -> "Objects":
        """The objects marked in `keep`, in the same order."""
        runs = self.runs.rows(keep[self.runs.owner])
        runs = runs._replace(owner=(np.cumsum(keep, dtype=np.int32) - 1)[runs.owner])
        return Objects(self.grid, runs, {name: column[keep] for name, column in self.columns.items()})

    def with_columns(self, **columns: np.ndarray) -> "Objects":
        return replace(self, columns=self.columns | columns)

    @cached_property
    def area(self) -> np.ndarray:
        """The number of voxels."""
        return np.bincount(self.runs.owner, self.runs.length).astype(np.int64)

    @cached_property
    def frame(self) -> np.ndarray:
        return self.runs.start[heads(np.maximum.accumulate(self.runs.owner))] // self.grid.voxels

    @cached_property
    def bounds(self) -> np.ndarray:
        """The objects of frame t are ``bounds[t]:bounds[t + 1]``."""
        return np.searchsorted(self.frame, np.arange(self.grid.frames + 1))

    @cached_property
    def _moments(self) -> tuple[np.ndarray, np.ndarray]:
        ndim = self.grid.ndim
        first, second = np.zeros((len(self), ndim)), np.zeros((len(self), ndim, ndim))
        for part in batches(np.ones(len(self.runs.start), np.int32), 1 << 16):
            start, length, owner = self.runs.rows(part)
            own = slice(owner.min(initial=len(self)), owner.max(initial=-1) + 1)
            owner, weight = (owner - own.start).astype(np.intp), length.astype(float)
            _, *middle = coordinates(start, self.grid)
            middle[-1] = middle[-1] + (weight - 1) / 2
            for i in range(ndim):
                first[own, i] += np.bincount(owner, weight * middle[i])
            for i, j in combinations_with_replacement(range(ndim), 2):
                along = (weight**2 - 1) / 12 if i == ndim - 1 else 0
                second[own, i, j] += np.bincount(owner, weight * (middle[i] * middle[j] + along))
                second[own, j, i] = second[own, i, j]
        mean = first / self.area[:, None]
        return mean, second / self.area[:, None, None] - mean[:, :, None] * mean[:, None, :] + np.eye(ndim) / 12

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
    def radius(self) -> np.ndarray:
        """The radius, in voxel widths, of a disc or ball of the same size."""
        ball = np.pi if self.grid.ndim == 2 else 4 * np.pi / 3
        return (self.area * self.grid.scale.prod() / ball) ** (1 / self.grid.ndim)

    @cached_property
    def box(self) -> tuple[np.ndarray, np.ndarray]:
        """The first index and the index past the last along each axis."""
        _, *axes = coordinates(self.runs.start, self.grid)
        ends = [axis + 1 for axis in axes[:-1]] + [axes[-1] + self.runs.length]
        low = [-largest(self.runs.owner, -axis, len(self), -(2**62)) for axis in axes]
        return np.stack(low, axis=1), np.stack([largest(self.runs.owner, end, len(self), 0) for end in ends], axis=1)

    @cached_property
    def _by_owner(self) -> tuple[np.ndarray, np.ndarray]:
        order = np.argsort(self.runs.owner, kind="stable").astype(np.int32 if len(self.runs.start) < 2**31 else int)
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
        return paint(self.runs, value, self.grid, t, layers)

    def at(self, index: np.ndarray) -> np.ndarray:
        """The object at each flat pixel index, or -1."""
        if not len(self):
            return np.full(len(index), -1)
        start, length, owner = self.runs.rows(np.searchsorted(self.runs.start, index, "right") - 1)
        return np.where((index >= start) & (index < start + length), owner, -1)

    def intensity(self, t: int, image: np.ndarray) -> np.ndarray:
        """The mean and the standard deviation of `image` over each object of frame `t`, as two columns."""
        first = t * self.grid.voxels
        runs = self.runs.rows(slice(*self.runs.start.searchsorted([first, first + image.size])))
        area, flat = self.area[self.bounds[t] : self.bounds[t + 1]], image.reshape(-1)
        sums = np.zeros((2, len(area)))
        for part in batches(runs.length, 1 << 20):
            _, length, owner = some = runs.rows(part)
            value = np.nan_to_num(flat[some.pixels()[0] - first].astype(float), copy=False, posinf=0, neginf=0)
            by_run = np.add.reduceat([value, value * value], np.cumsum(length) - length, axis=1)
            sums += total(owner - self.bounds[t], by_run.T, len(area)).T
        mean, square = sums / area
        return np.stack([mean, np.sqrt(np.maximum(square - mean**2, 0))], axis=1)


def joined(grid: Grid, frames: Iterable[Objects]) -> Objects:
    """The objects of one-frame movies, as one movie on `grid`."""
    parts = list(frames)
    firsts = np.cumsum([0, *map(len, parts)]).tolist()
    runs = (Runs(p.runs.start + t * grid.voxels, p.runs.length, p.runs.owner + firsts[t]) for t, p in enumerate(parts))
    columns = {name: np.concatenate([part.columns[name] for part in parts]) for name in parts[0].columns}
    return Objects(grid, Runs.concatenate(runs), columns)
