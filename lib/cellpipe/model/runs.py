"""Masks as runs: stretches of equal label along x."""

from collections.abc import Iterable
from typing import NamedTuple

import numpy as np

from cellpipe.base.errors import InputError
from cellpipe.base.groups import batches, expand, heads
from cellpipe.model.grid import Grid


class Runs(NamedTuple):
    """A table of runs. `start` is a flat index into the whole (t, [z,] y, x) movie; no run leaves its row."""

    start: np.ndarray
    length: np.ndarray
    owner: np.ndarray

    def rows(self, index: np.ndarray | slice) -> "Runs":
        return Runs(self.start[index], self.length[index], self.owner[index])

    def pixels(self) -> tuple[np.ndarray, np.ndarray]:
        """The flat index and the owner of every pixel."""
        index, run = expand(self.start, self.length)
        return index, self.owner[run]

    def coalesced(self, width: int) -> "Runs":
        """Join successive runs of one owner that meet within a row."""
        head = heads(self.owner)
        head[1:] |= (self.start[1:] != self.start[:-1] + self.length[:-1]) | (self.start[1:] % width == 0)
        first = np.flatnonzero(head)
        return Runs(self.start[first], np.add.reduceat(self.length, first, dtype=np.int32), self.owner[first])

    @staticmethod
    def of_pixels(index: np.ndarray, owner: np.ndarray, width: int) -> "Runs":
        """The runs of single pixels, in any order."""
        order = np.argsort(index, kind="stable")
        return Runs(index[order], np.ones(len(index), np.int32), owner[order]).coalesced(width)

    @staticmethod
    def concatenate(tables: Iterable["Runs"]) -> "Runs":
        empty = Runs(np.zeros(0, np.int64), np.zeros(0, np.int32), np.zeros(0, np.int32))
        return Runs(*map(np.concatenate, zip(empty, *tables)))


def encode(labels: np.ndarray, offset: int = 0, check: bool = False) -> Runs:
    """The runs of a label image, owned by their labels. `offset` is the flat index of its first pixel.

    A user's image needs the `check` that it is a label image at all.

    >>> encode(np.array([[0, 4, 4], [4, 0, 9]])).start
    array([1, 3, 5])
    """
    flat = labels.reshape(-1)
    head = heads(flat)
    head[:: labels.shape[-1]] = True
    start = np.flatnonzero(head)
    value = flat[start]
    filled = value != 0
    runs = Runs(start[filled] + offset, np.diff(start, append=flat.size)[filled].astype(np.int32), value[filled])
    if check:
        _check_labels(runs, labels)
    return runs._replace(owner=runs.owner.astype(np.int64))


def _check_labels(runs: Runs, labels: np.ndarray) -> None:
    value, remedy = runs.owner, "masks hold 0 for the background and a whole positive number for each cell"
    if value.dtype.kind not in "buif":
        raise InputError(f"its pixels are of type {value.dtype}; {remedy}")
    if value.dtype.kind == "f" and not np.isfinite(value).all():
        raise InputError(f"it holds NaN or infinity; {remedy}")
    if value.dtype.kind == "f" and (value % 1).any():
        raise InputError(f"it holds fractions, like a raw image or a probability map; {remedy}")
    if len(value) and (value.min() < 0 or int(value.max()) >= 2**63):
        raise InputError(f"it holds negative labels, or labels past 2^63; {remedy}")
    if _looks_raw(runs, labels):
        raise InputError(f"it looks like a raw image, so segment it first; {remedy}")


def _looks_raw(runs: Runs, labels: np.ndarray) -> bool:
    """In a raw image, values change from pixel to pixel along both axes, or each lies scattered all over it."""
    count, area = len(runs.start), int(runs.length.sum())
    full, restless = area > 0.9 * labels.size, count > area / 3
    if count <= 256 or not (full or restless):
        return False
    values = len(np.unique(runs.owner))
    if full and count > 5 * area * (values / area) ** (1 / labels.ndim):  # five times the runs of compact objects
        return True
    agree = np.count_nonzero((labels[..., 1:, :] == labels[..., :-1, :]) & (labels[..., 1:, :] != 0))
    return restless and int(agree) < 2 / 3 * area and (full or count > 12 * values)


def paint(runs: Runs, value: np.ndarray, grid: Grid, t: int, layers: slice = slice(None)) -> np.ndarray:
    """Frame `t`, or some `layers` along its first axis, with ``value[owner]`` on the sorted runs."""
    low, high, _ = layers.indices(grid.shape[0])
    first, last = (t * grid.voxels + layer * (grid.voxels // grid.shape[0]) for layer in (low, high))
    runs = runs.rows(slice(*np.searchsorted(runs.start, [first, last])))
    edges = np.stack([runs.start, runs.start + runs.length], axis=1).ravel()
    colours = np.zeros(len(edges) + 1, value.dtype)
    colours[1::2] = value[runs.owner]
    return np.repeat(colours, np.diff(edges, prepend=first, append=last)).reshape(-1, *grid.shape[1:])


def coordinates(index: np.ndarray, grid: Grid) -> list[np.ndarray]:
    """The (t, [z,] y, x) of flat indices, one array for each axis."""
    axes: list[np.ndarray] = []
    for size in reversed(grid.shape):
        above = index // size
        axes.insert(0, index - above * size)
        index = above
    return [index, *axes]


def shifted(runs: Runs, offset: np.ndarray, grid: Grid) -> Runs:
    """Move runs by their owner's whole (t, [z,] y, x) `offset`, and clip them to the movie."""
    *lead, x = (axis + step[runs.owner] for axis, step in zip(coordinates(runs.start, grid), offset.T))
    left, right = np.maximum(x, 0), np.minimum(x + runs.length, grid.shape[-1])
    inside, row = left < right, np.zeros_like(left)
    for axis, size in zip(lead, (grid.frames, *grid.shape)):
        inside &= (axis >= 0) & (axis < size)
        row = row * size + axis
    return Runs(row * grid.shape[-1] + left, (right - left).astype(np.int32), runs.owner).rows(inside)


def overlaps(first: Runs, second: Runs) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """All pairs of owners that share pixels, in order, and how many. `second` must be sorted and disjoint."""
    end, span = second.start + second.length, int(second.owner.max(initial=0)) + 1
    keys, sizes = [], []
    for part in batches(np.ones(len(first.start), np.int32), 1 << 16):
        start, length, owner = first.rows(part)
        window = slice(
            end.searchsorted(start.min(initial=2**62)), second.start.searchsorted((start + length).max(initial=0))
        )
        low = end[window].searchsorted(start, "right")
        other, own = expand(low + window.start, second.start[window].searchsorted(start + length) - low)
        shared = np.minimum((start + length)[own], end[other]) - np.maximum(start[own], second.start[other])
        key, size = _summed(owner[own].astype(np.int64) * span + second.owner[other], shared)
        keys.append(key)
        sizes.append(size)
    key, size = _summed(np.concatenate(keys), np.concatenate(sizes))
    return key // span, key % span, size


def _summed(key: np.ndarray, amount: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    order = np.argsort(key)
    first = np.flatnonzero(heads(key[order]))
    return key[order[first]], np.add.reduceat(amount[order], first)
