"""The challenge's matching: a result object matches a true one if it covers more than half of it."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from cellpipe.base.groups import rank, take
from cellpipe.model import Lineage, Objects, Outlines, Sequence
from cellpipe.model.runs import overlaps


def cover(truth: Objects, result: Objects, relaxed: bool = False) -> tuple[np.ndarray, np.ndarray]:
    """For each true object, the result object that matches it or -1, and the pixels they share.

    A `relaxed` match is the one with the highest Jaccard index, however little it covers.
    """
    true, found, shared = overlaps(truth.runs, result.runs)
    most = 2 * shared > truth.area[true]
    if relaxed:
        most = rank(true, -shared / (truth.area[true] + result.area[found] - shared)) == 0
    match, common = np.full(len(truth), -1), np.zeros(len(truth), int)
    match[true[most]], common[true[most]] = found[most], shared[most]
    return match, common


def jaccard(outlines: Outlines, result: Objects, relaxed: bool = False) -> np.ndarray:
    """Each outline's Jaccard index with its match, or 0. An outline in one slice is compared within that slice."""
    truth, grid = outlines.masks.objects, result.grid
    match, common = cover(truth, result, relaxed)
    area = take(result.area, match, 0)
    if len(sliced := np.flatnonzero((outlines.plane >= 0) & (match >= 0))):
        runs = result.runs_of(match[sliced])
        plane = runs.start % grid.voxels // (grid.shape[-2] * grid.shape[-1])
        in_slice = runs.rows(plane == outlines.plane[sliced][runs.owner])
        area[sliced] = np.bincount(in_slice.owner, in_slice.length, len(sliced))
    return common / (truth.area + area - common)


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
        return np.flatnonzero((self.hits == 0) & (not self.partial))

    @property
    def lineages(self) -> tuple[Lineage, Lineage]:
        """The truth's and the result's."""
        assert self.truth.lineage is not None and self.result.lineage is not None
        return self.truth.lineage, self.result.lineage
