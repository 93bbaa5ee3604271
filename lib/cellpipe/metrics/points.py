"""Matching points by distance, one to one."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from cellpipe.base.errors import InputError
from cellpipe.base.groups import batches
from cellpipe.base.neighbours import Finder
from cellpipe.metrics.matching import Matching, best_pairs
from cellpipe.model import Sequence

POINTS_AT_ONCE = 1 << 18
FIRST_NEIGHBOURS = 4  # asked for at first; twice as many each time that all of them are in reach
MOST_NEIGHBOURS = 256  # within reach of one point; a match among more would mean nothing
NEIGHBOUR_SHARE = 0.5  # the default reach, over the typical distance between neighbouring true points
SAME_ORDER_BONUS = 1e-5  # settles ties between points that coincide


@dataclass(frozen=True, eq=False)
class PointMatching(Matching):
    """Pairs of points in one frame that are less than a reach apart, with the highest sum of ``reach - distance``.

    This is the assignment of the GOSPA metric (Rahmathullah et al., 2017) with p = 1. Unlike one that makes as many
    pairs as it can, it never parts two points that coincide to make room for a worse pair.

    Attributes
    ----------
    distance : the reach, in the unit of the truth's x; by default half the typical distance between true points.
    """

    distance: float | None = None

    def _positions(self, points: Sequence) -> np.ndarray:
        """The result's or the truth's points, with all axes in the unit of the truth's x."""
        true = self.truth.grid
        found = self.result.grid
        if true.unit and found.unit:
            if true.unit != found.unit:
                raise InputError(f"the result is in {found.unit}s; give its --spacing in the truth's {true.unit}s")
            return points.place * points.grid.spacing / true.spacing[-1]
        # Without both units, the coordinates are taken to be alike, and one spacing serves both.
        return points.place * (found if found.spacing_known else true).aspect

    @cached_property
    def reach(self) -> float:
        """The `distance` or its default."""
        if self.distance is not None:
            return self.distance
        nearest = Finder(self._positions(self.truth), self.truth.objects.frame).around(1)[1]
        nearest = nearest[(nearest > 0) & (nearest < np.inf)]
        if not len(nearest):
            raise InputError("no frame of the truth has two points to take a scale from; give --distance")
        return NEIGHBOUR_SHARE * float(np.median(nearest))

    @cached_property
    def match(self) -> np.ndarray:
        """For each true point, its result point, or -1."""
        truth = self.truth.objects
        result = self.result.objects
        true_position = self._positions(self.truth)
        result_position = self._positions(self.result)
        match = np.full(len(truth), -1)
        for frames in batches(np.diff(truth.bounds) + np.diff(result.bounds), POINTS_AT_ONCE):
            own = slice(truth.bounds[frames.start], truth.bounds[frames.stop])
            others = slice(result.bounds[frames.start], result.bounds[frames.stop])
            finder = Finder(result_position[others], result.frame[others])
            true, found, distance = _within(finder, true_position[own], truth.frame[own], self.reach)
            frame = truth.frame[own][true]
            same_order = true + own.start - truth.bounds[frame] == found + others.start - result.bounds[frame]
            chosen = best_pairs(true, found, 1 - distance / self.reach + SAME_ORDER_BONUS * same_order)
            match[own.start + true[chosen]] = others.start + found[chosen]
        return match


def _within(finder: Finder, position: np.ndarray, frame: np.ndarray, reach: float) -> list[np.ndarray]:
    """All pairs that are less than `reach` apart: the row in `position`, the finder's point, and their distance."""
    asking = np.arange(len(position))
    neighbours = FIRST_NEIGHBOURS
    pairs = []
    while neighbours <= MOST_NEIGHBOURS:
        found, distance = finder.nearest(position[asking], frame[asking], neighbours)
        near = distance < reach
        may_have_more = near[:, -1]
        row, column = np.nonzero(near & ~may_have_more[:, None])
        pairs.append((asking[row], found[row, column], distance[row, column]))
        asking = asking[may_have_more]
        if not len(asking):
            return [np.concatenate(part) for part in zip(*pairs)]
        neighbours *= 2
    raise InputError(f"{MOST_NEIGHBOURS} or more points lie within {reach:g} of a true one; give a smaller --distance")
