"""The connected pieces of one frame of a mask, found on its runs."""

from typing import NamedTuple

import numpy as np

from cellpipe.base.groups import best, components, distinct, largest
from cellpipe.model import Grid, Runs
from cellpipe.model.runs import coordinates, overlaps

CRUMB = 0.1  # of its value's largest piece: a smaller piece beside that one has only broken off it
SPECK = 0.01  # of that piece: anything smaller is no cell, wherever it lies


class Pieces(NamedTuple):
    """Pixels of one value that share faces.

    Attributes
    ----------
    runs
        The frame's runs, owned by their pieces.
    value, area
        Each piece's pixel value, and its size in pixels.
    low, high
        Each piece's box along ([z,] y, x); `high` is one past its end.
    """

    runs: Runs
    value: np.ndarray
    area: np.ndarray
    low: np.ndarray
    high: np.ndarray

    @classmethod
    def of(cls, runs: Runs, grid: Grid) -> "Pieces":
        """The pieces of one frame's sorted runs, which are owned by their pixel values.

        >>> from cellpipe.model.runs import encode
        >>> Pieces.of(encode(np.array([[1, 0, 1], [1, 2, 0]])), Grid((2, 3), range(1))).area
        array([2, 1, 1])
        """
        place = coordinates(runs.start, grid)[1:]
        first, piece = np.unique(_lowest_connected_run(runs, place, grid), return_inverse=True)
        count = len(first)
        ends = [along + 1 for along in place[:-1]] + [place[-1] + runs.length]
        low = np.stack([-largest(piece, -along, count, -grid.voxels) for along in place], axis=1)
        high = np.stack([largest(piece, along, count, 0) for along in ends], axis=1)
        area = np.bincount(piece, runs.length, count).astype(np.int64)
        return cls(runs._replace(owner=piece), runs.owner[first], area, low, high)

    def reach(self, grid: Grid) -> np.ndarray:
        """The share of the frame's height and of its width that each piece spans."""
        return (self.high - self.low)[:, -2:] / grid.shape[-2:]

    def is_enclosed(self, grid: Grid) -> np.ndarray:
        """Whether each piece stays clear of the frame's sides in y and x."""
        clear = (self.low[:, -2:] > 0) & (self.high[:, -2:] < grid.shape[-2:])
        return clear[:, 0] & clear[:, 1]

    def census(self) -> "Census":
        """How far the frame's values fall into pieces that could each be a cell."""
        values = distinct(self.value)
        group = np.searchsorted(values, self.value)
        main = best(group, self.area, len(values))[group]
        share = self.area / self.area[main]
        gap = np.maximum(self.low - self.high[main], self.low[main] - self.high).max(axis=1)
        radius = (self.high - self.low)[main][:, -2:].min(axis=1) / 2
        distant = (gap > radius) & (share >= SPECK)
        return Census(len(values), int(np.count_nonzero(distant | (share >= CRUMB))), int(np.count_nonzero(distant)))


class Census(NamedTuple):
    """A frame's count of values, of pieces that could be cells, and of those far from their value's largest."""

    values: int
    cell_like: int
    distant: int


def _lowest_connected_run(runs: Runs, place: list[np.ndarray], grid: Grid) -> np.ndarray:
    numbered = runs._replace(owner=np.arange(len(runs.start)))
    firsts = []
    seconds = []
    stride = grid.shape[-1]
    for axis in reversed(range(grid.ndim - 1)):
        movable = numbered.rows(place[axis] + 1 < grid.shape[axis])
        first, second, _ = overlaps(movable._replace(start=movable.start + stride), numbered)
        alike = runs.owner[first] == runs.owner[second]
        firsts.append(first[alike])
        seconds.append(second[alike])
        stride *= grid.shape[axis]
    return components(np.concatenate(firsts), np.concatenate(seconds), len(runs.start))


def zero_runs(runs: Runs, grid: Grid, t: int) -> Runs:
    """The runs of frame `t` that its sorted `runs` leave empty, owned by the value 0."""
    row_starts = np.arange(t * grid.voxels, (t + 1) * grid.voxels + 1, grid.shape[-1])
    cuts = distinct(np.concatenate([row_starts, runs.start, runs.start + runs.length]))
    stretches = Runs(cuts[:-1], np.diff(cuts).astype(np.int32), np.zeros(len(cuts) - 1, np.int64))
    return stretches.rows(~np.isin(stretches.start, runs.start))


def in_order(*tables: Runs) -> Runs:
    """Disjoint tables of runs as one sorted table."""
    runs = Runs.concatenate(tables)
    return runs.rows(np.argsort(runs.start, kind="stable"))
