"""Masks as runs: stretches of equal label along x."""

from collections.abc import Iterable, Iterator
from typing import NamedTuple

import numpy as np

from cellpipe.base.groups import expand, heads
from cellpipe.model.grid import Grid
from cellpipe.model.label_images import check_labels

BLOCK = 1 << 16  # runs that are worked on at once, so that the temporaries stay in the processor's cache
BEYOND = 2**62  # a flat index past every movie


class Runs(NamedTuple):
    """A table of runs.

    Attributes
    ----------
    start
        The first pixel, as a flat index into the whole (t, [z,] y, x) movie.
    length
        In pixels. No run leaves its row.
    owner
        The object or the label that the run belongs to.
    """

    start: np.ndarray
    length: np.ndarray
    owner: np.ndarray

    def rows(self, index: np.ndarray | slice) -> "Runs":
        """The runs that an index, a mask or a slice selects."""
        return Runs(self.start[index], self.length[index], self.owner[index])

    def between(self, first: int, stop: int) -> "Runs":
        """Those of the sorted runs that start from the flat index `first` up to `stop`."""
        return self.rows(slice(*np.searchsorted(self.start, [first, stop])))

    def blocks(self) -> Iterator["Runs"]:
        """The table in pieces of `BLOCK` rows; there is always at least one."""
        for first in range(0, max(len(self.start), 1), BLOCK):
            yield self.rows(slice(first, first + BLOCK))

    def pixels(self) -> tuple[np.ndarray, np.ndarray]:
        """The flat index and the owner of every pixel."""
        index, run = expand(self.start, self.length)
        return index, self.owner[run]

    def coalesced(self, width: int) -> "Runs":
        """Join successive runs of one owner that meet within a row of `width` pixels."""
        after_a_gap = self.start[1:] != self.start[:-1] + self.length[:-1]
        begins_a_row = self.start[1:] % width == 0
        is_first = heads(self.owner)
        is_first[1:] |= after_a_gap | begins_a_row
        first = np.flatnonzero(is_first)
        return Runs(self.start[first], np.add.reduceat(self.length, first, dtype=np.int32), self.owner[first])

    @staticmethod
    def of_pixels(index: np.ndarray, owner: np.ndarray, width: int) -> "Runs":
        """The runs of single pixels, given by their flat `index` in any order, in rows of `width` pixels."""
        order = np.argsort(index, kind="stable")
        return Runs(index[order], np.ones(len(index), np.int32), owner[order]).coalesced(width)

    @staticmethod
    def concatenate(tables: Iterable["Runs"]) -> "Runs":
        """One table after the other, with their owners unchanged."""
        empty = Runs(np.zeros(0, np.int64), np.zeros(0, np.int32), np.zeros(0, np.int32))
        return Runs(*map(np.concatenate, zip(empty, *tables)))


def encode(labels: np.ndarray, offset: int = 0, check: bool = False) -> Runs:
    """The runs of a label image, owned by their labels.

    Parameters
    ----------
    labels
        An image with 0 for the background.
    offset
        The flat index of its first pixel in the movie.
    check
        Whether to refuse what is no label image, as a user's file may be.

    Examples
    --------
    >>> encode(np.array([[0, 4, 4], [4, 0, 9]])).start
    array([1, 3, 5])
    """
    flat = labels.reshape(-1)
    is_first = heads(flat)
    is_first[:: labels.shape[-1]] = True
    start = np.flatnonzero(is_first)
    length = np.diff(start, append=flat.size)
    value = flat[start]
    filled = value != 0
    runs = Runs(start[filled] + offset, length[filled].astype(np.int32), value[filled])
    if check:
        check_labels(labels, runs.owner, runs.length)
    return runs._replace(owner=runs.owner.astype(np.int64))


def paint(runs: Runs, value: np.ndarray, grid: Grid, t: int, layers: slice = slice(None)) -> np.ndarray:
    """Frame `t`, or some `layers` along its first axis, with ``value[owner]`` on the sorted runs."""
    low, high, _ = layers.indices(grid.shape[0])
    layer_size = grid.voxels // grid.shape[0]
    first = t * grid.voxels + low * layer_size
    stop = t * grid.voxels + high * layer_size
    runs = runs.between(first, stop)
    # Background and runs take turns, so the image is their values, each repeated up to the next edge.
    edges = np.stack([runs.start, runs.start + runs.length], axis=1).ravel()
    colours = np.zeros(len(edges) + 1, value.dtype)
    colours[1::2] = value[runs.owner]
    return np.repeat(colours, np.diff(edges, prepend=first, append=stop)).reshape(-1, *grid.shape[1:])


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
    *leading, x = (axis + step[runs.owner] for axis, step in zip(coordinates(runs.start, grid), offset.T))
    left = np.maximum(x, 0)
    right = np.minimum(x + runs.length, grid.shape[-1])
    inside = left < right
    row = np.zeros_like(left)
    for axis, size in zip(leading, (grid.frames, *grid.shape)):
        inside &= (axis >= 0) & (axis < size)
        row = row * size + axis
    return Runs(row * grid.shape[-1] + left, (right - left).astype(np.int32), runs.owner).rows(inside)


def overlaps(first: Runs, second: Runs) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """All pairs of owners that share pixels. `second` must be sorted and disjoint.

    Returns
    -------
    first_owner, second_owner
        The pairs, sorted.
    shared
        The number of pixels that each pair shares.

    Examples
    --------
    >>> overlaps(encode(np.array([[1, 1, 1, 0]])), encode(np.array([[5, 7, 7, 7]])))
    (array([1, 1]), array([5, 7]), array([1, 2]))
    """
    second_end = second.start + second.length
    second_owners = int(second.owner.max(initial=0)) + 1
    pairs = []
    sizes = []
    for start, length, owner in first.blocks():
        end = start + length
        # Searching only the runs within this block's reach keeps the search in the cache.
        window = slice(
            second_end.searchsorted(start.min(initial=BEYOND)), second.start.searchsorted(end.max(initial=0))
        )
        first_met = second_end[window].searchsorted(start, "right")
        count_met = second.start[window].searchsorted(end) - first_met
        other, own = expand(first_met + window.start, count_met)
        shared = np.minimum(end[own], second_end[other]) - np.maximum(start[own], second.start[other])
        pair, size = _summed(owner[own].astype(np.int64) * second_owners + second.owner[other], shared)
        pairs.append(pair)
        sizes.append(size)
    pair, size = _summed(np.concatenate(pairs), np.concatenate(sizes))
    return pair // second_owners, pair % second_owners, size


def _summed(key: np.ndarray, amount: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The distinct keys, and the sum of each one's amounts."""
    order = np.argsort(key)
    first = np.flatnonzero(heads(key[order]))
    return key[order[first]], np.add.reduceat(amount[order], first)
