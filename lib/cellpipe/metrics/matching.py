"""The challenge's matching: a result object matches a true one if it covers more than half of it."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from cellpipe.base.groups import batches, distinct, rank, take
from cellpipe.model import Lineage, Objects, Outlines, Sequence
from cellpipe.model.objects import SPAN_RUNS
from cellpipe.model.runs import overlaps
from cellpipe.solve import Program, Solver, pack


def cover(truth: Objects, result: Objects, relaxed: bool = False) -> tuple[np.ndarray, np.ndarray]:
    """Match masks by their overlap.

    Parameters
    ----------
    truth, result : masks on one grid.
    relaxed : take the match with the highest Jaccard index, however little it covers.

    Returns
    -------
    match : for each true object, the result object that matches it, or -1.
    shared : the voxels that the two have in common.

    Examples
    --------
    >>> truth, result = (Sequence.from_array(np.array([[row]])).objects for row in ([1, 1, 1, 2], [0, 5, 5, 0]))
    >>> cover(truth, result)
    (array([ 0, -1]), array([2, 0]))
    """
    match = np.full(len(truth), -1)
    shared = np.zeros(len(truth), int)
    for first, stop in _spans(truth, result):
        true, found, common = overlaps(truth.runs_in(first, stop), result.runs_in(first, stop))
        if relaxed:
            chosen = rank(true, -common / (truth.area[true] + result.area[found] - common)) == 0
        else:
            chosen = 2 * common > truth.area[true]
        match[true[chosen]] = found[chosen]
        shared[true[chosen]] = common[chosen]
    return match, shared


def _spans(truth: Objects, result: Objects) -> Iterator[tuple[int, int]]:
    """Stretches (first, stop) that are small enough on both sides to be held in memory."""
    runs = np.diff(truth.run_bounds) + np.diff(result.run_bounds)
    return ((frames.start, frames.stop) for frames in batches(runs, SPAN_RUNS))


def jaccard(outlines: Outlines, result: Objects, relaxed: bool = False) -> np.ndarray:
    """Each outline's Jaccard index with its match, or 0. An outline in one slice is compared within that slice."""
    truth = outlines.masks.objects
    match, shared = cover(truth, result, relaxed)
    area = take(result.area, match, 0)
    sliced = np.flatnonzero((outlines.plane >= 0) & (match >= 0))
    for t in distinct(truth.frame[sliced]).tolist():
        own = sliced[truth.frame[sliced] == t]
        area[own] = _area_in_slice(result.in_frame(t), match[own] - result.bounds[t], outlines.plane[own])
    return shared / (truth.area + area - shared)


def _area_in_slice(volume: Objects, ids: np.ndarray, plane: np.ndarray) -> np.ndarray:
    """The pixels that some objects of a single frame each have in their `plane`."""
    runs = volume.runs_of(ids)
    height, width = volume.grid.shape[-2:]
    in_slice = runs.rows(runs.start // (height * width) == plane[runs.owner])
    return np.bincount(in_slice.owner, in_slice.length, len(ids))


def best_pairs(first: np.ndarray, second: np.ndarray, gain: np.ndarray) -> np.ndarray:
    """Mark the pairs with the highest sum of gains in which no `first` and no `second` member occurs twice.

    >>> best_pairs(np.array([0, 0, 1]), np.array([0, 1, 0]), np.array([3, 2, 2]))
    array([False,  True,  True])
    """
    row = np.append(first, second + first.max(initial=0) + 1)
    program = Program(
        cost=-gain.astype(float),
        most=np.ones(len(gain)),
        row=row,
        column=np.tile(np.arange(len(gain)), 2),
        value=np.ones(len(row)),
        limit=np.ones(row.max(initial=-1) + 1),
    )
    return pack(program, Solver())


@dataclass(frozen=True, eq=False)
class Matching:
    """A truth and a result. With `partial`, the truth leaves cells out, and extra result objects do not count."""

    truth: Sequence
    result: Sequence
    partial: bool = False

    @cached_property
    def match(self) -> np.ndarray:
        """For each true object, the result object that covers it, or -1."""
        return cover(self.truth.objects, self.result.objects)[0]

    @cached_property
    def hits(self) -> np.ndarray:
        """For each result object, how many true objects it covers."""
        return np.bincount(self.match[self.match >= 0], minlength=len(self.result.objects))

    @cached_property
    def sole(self) -> np.ndarray:
        """As `match`, but -1 where the result object covers others too."""
        return np.where(take(self.hits, self.match, 0) == 1, self.match, -1)

    @cached_property
    def extra(self) -> np.ndarray:
        """The result objects that count as false positives."""
        return np.zeros(0, int) if self.partial else np.flatnonzero(self.hits == 0)

    @property
    def lineages(self) -> tuple[Lineage, Lineage]:
        """The truth's and the result's."""
        assert self.truth.lineage is not None and self.result.lineage is not None
        return self.truth.lineage, self.result.lineage
