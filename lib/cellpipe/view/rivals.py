"""The links that a tracker could have made instead, judged by place and size alone.

A result does not say what its tracker weighed, and may come from any program, so rivals are found anew.
"""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from cellpipe.base.groups import best, find, take
from cellpipe.base.neighbours import Finder, local_mean, norm
from cellpipe.model import Objects

CANDIDATES = 4  # the nearest objects of a frame that may be a rival; the right one is hardly ever further
FLOW_NEIGHBOURS = 8  # objects whose steps tell how the cells around move
SKIP_MISFIT = 0.4  # for each frame that a link skips
TAKEN_MISFIT = 0.5  # for a rival that has a link on that side already
HALF = np.log(2)


class Rivals(NamedTuple):
    """For each question, the other end of the best link that was not made (or -1), and its misfit (or infinity)."""

    other: np.ndarray
    misfit: np.ndarray


@dataclass(frozen=True, eq=False)
class Geometry:
    """Where the objects of a lineage are, and how they move.

    Attributes
    ----------
    parent : each object's predecessor, or -1.
    usable : the objects that may be offered as rivals.
    forbidden : the sorted keys, ``before * len(objects) + after``, of links that may not be offered.
    flow : the mean step of the objects around each one, in voxel widths a frame.
    reach : the way, in voxel widths, that counts as a misfit of 1: a radius and a typical step.
    """

    objects: Objects
    parent: np.ndarray
    usable: np.ndarray
    forbidden: np.ndarray
    finder: Finder
    flow: np.ndarray
    reach: np.ndarray

    @classmethod
    def of(cls, objects: Objects, parent: np.ndarray, usable: np.ndarray, forbidden: np.ndarray) -> "Geometry":
        finder = Finder(objects.position, objects.frame)
        linked = parent >= 0
        frames_apart = np.maximum(objects.frame - objects.frame[parent], 1)
        step = (objects.position - objects.position[parent]) / frames_apart[:, None]
        flow = local_mean(step, linked, finder.around(FLOW_NEIGHBOURS)[0])
        typical_step = np.median(norm(step - flow)[linked]) if linked.any() else 0
        return cls(objects, parent, usable, forbidden, finder, flow, objects.radius + typical_step)

    def misfit(self, before: np.ndarray, after: np.ndarray) -> np.ndarray:
        """How badly links fit: 0 for a cell that keeps its size, or half of it, and moves with its neighbours."""
        objects = self.objects
        frames_apart = objects.frame[after] - objects.frame[before]
        expected = objects.position[after] - self.flow[after] * frames_apart[:, None]
        way = norm(expected - objects.position[before]) / np.maximum(self.reach[before], self.reach[after])
        growth = np.log(objects.area[after] / objects.area[before])
        change = np.minimum(np.abs(growth), np.abs(growth + HALF) + HALF / 2)
        return way + change + SKIP_MISFIT * (frames_apart - 1)

    def predecessors(self, after: np.ndarray, frames_apart: np.ndarray) -> Rivals:
        """The best other predecessor of each object, among those a row of `frames_apart` before it."""
        question, other = self._nearby(after, -frames_apart)
        has_child = np.bincount(self.parent + 1, minlength=len(self.parent) + 1)[1:] > 0
        return self._best(len(after), question, other, (other, after[question]), has_child[other])

    def successors(self, before: np.ndarray, frames_apart: np.ndarray) -> Rivals:
        """The best other successor of each object, among those a row of `frames_apart` after it."""
        question, other = self._nearby(before, frames_apart)
        return self._best(len(before), question, other, (before[question], other), self.parent[other] >= 0)

    def _nearby(self, ids: np.ndarray, offsets: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Pairs of a position in `ids` and an object near it, in the frames at its row of `offsets`."""
        question = np.repeat(np.arange(len(ids)), offsets.shape[1])
        own = ids[question]
        offset = offsets.ravel()
        expected = self.objects.position[own] + self.flow[own] * offset[:, None]
        nearest, _ = self.finder.nearest(expected, self.objects.frame[own] + offset, CANDIDATES)
        row, column = np.nonzero(take(self.usable, nearest, False))
        return question[row], nearest[row, column]

    def _ancestor(self, ids: np.ndarray, frame: np.ndarray) -> np.ndarray:
        """Each object's latest ancestor in that frame or before it, or -1."""
        ancestor = self.parent[ids]
        while (too_late := (ancestor >= 0) & (self.objects.frame[ancestor] > frame)).any():
            ancestor[too_late] = self.parent[ancestor[too_late]]
        return ancestor

    def _best(
        self, count: int, question: np.ndarray, other: np.ndarray, link: tuple[np.ndarray, ...], taken: np.ndarray
    ) -> Rivals:
        before, after = link
        is_ours = self._ancestor(after, self.objects.frame[before]) == before
        is_forbidden = find(self.forbidden, before * len(self.parent) + after) >= 0
        offered = ~is_ours & ~is_forbidden
        misfit = (self.misfit(before, after) + TAKEN_MISFIT * taken)[offered]
        winner = best(question[offered], -misfit, count)
        return Rivals(take(other[offered], winner), take(misfit, winner, np.inf))
