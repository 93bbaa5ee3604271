"""Jumps of the microscope's stage."""

from dataclasses import dataclass

import numpy as np

from cellpipe.base.groups import largest
from cellpipe.base.neighbours import Finder
from cellpipe.link.predicted import Predicted
from cellpipe.model import Objects
from cellpipe.model.runs import overlaps, shifted

_VOTERS, _CHOICES = 48, 340  # cells that vote for a shift, and the cells that each may have moved to

Overlaps = tuple[np.ndarray, np.ndarray, np.ndarray]


def overlaps_ahead(objects: Objects, step: np.ndarray | None = None) -> Overlaps:
    """Pairs of objects in successive frames that share pixels, and how many, after each moves by its `step`."""
    grid, runs = objects.grid, objects.runs
    if step is None or not (pixels := np.rint(step / grid.scale).astype(np.int32)).any():
        return overlaps(runs._replace(start=runs.start + grid.voxels), runs)
    return overlaps(shifted(runs, np.column_stack([np.ones(len(objects), np.int32), pixels]), grid), runs)


@dataclass(frozen=True, eq=False)
class Stage:
    """The view's `offset` in each frame, in voxel widths, and `overlaps_ahead` less that and any predicted motion."""

    offset: np.ndarray
    ahead: Overlaps

    @classmethod
    def of(cls, objects: Objects) -> "Stage":
        ahead = overlaps_ahead(objects)
        jumps = _jumps(objects, ahead)
        step = Predicted.of(objects).moves(jumps[objects.frame])
        return cls(np.cumsum(jumps, axis=0) - jumps, overlaps_ahead(objects, step) if step.any() else ahead)


def _jumps(objects: Objects, ahead: Overlaps) -> np.ndarray:
    """The shift from each frame to the next where the whole view jumps; 0 elsewhere.

    Only frames whose masks overlap the next ones badly are searched.
    A shift counts if it pairs at least two cells of like size, and twice as many as standing still does.
    """
    grid, (source, target, shared) = objects.grid, ahead
    jumps, counts = np.zeros((grid.frames, grid.ndim)), np.diff(objects.bounds)
    likeness = largest(source, shared / (objects.area[source] + objects.area[target] - shared), len(objects), 0)
    fewer = np.minimum(counts[:-1], counts[1:])
    steady = np.bincount(objects.frame, likeness > 0.5, grid.frames)[:-1] >= fewer / 2
    for t in np.flatnonzero(~steady & (fewer >= 2)):
        before, after = (np.arange(*objects.bounds[frame : frame + 2]) for frame in (t, t + 1))
        reach = 0.5 * float(np.median(objects.radius[before]))
        shift = _vote(objects.position[before], objects.position[after], reach)
        for tolerance in (4, 2, 1):
            if len(rest := _residuals(objects, before, after, shift, tolerance * reach)):
                shift = shift + np.median(rest, axis=0)
        paired, still = (len(_residuals(objects, before, after, move, reach)) for move in (shift, 0 * shift))
        if paired >= max(2, 2 * still, 0.4 * fewer[t], min(4, fewer[t])):
            jumps[t] = shift
    return jumps


def _vote(before: np.ndarray, after: np.ndarray, reach: float) -> np.ndarray:
    """The displacement that most pairs of points agree on; of equals, the shortest."""
    voters = before[:: -(-len(before) // _VOTERS)]
    index, _ = Finder(after, np.zeros(len(after))).nearest(voters, np.zeros(len(voters)), min(len(after), _CHOICES))
    moves = (after[index] - voters[:, None]).reshape(-1, before.shape[1])
    winners = []
    for phase in (0, 0.5):
        cell = np.floor(moves / (2 * reach) + phase).astype(np.int64) @ (1 << 20) ** np.arange(before.shape[1])
        _, ballot, votes = np.unique(cell, return_inverse=True, return_counts=True)
        top = np.flatnonzero(votes[ballot] == votes.max())
        pick = ballot[top[np.argmin(np.abs(moves[top]).sum(axis=1))]]
        winners.append((votes.max(), np.median(moves[ballot == pick], axis=0)))
    return max(winners, key=lambda winner: winner[0])[1]


def _residuals(objects: Objects, before: np.ndarray, after: np.ndarray, shift: np.ndarray, reach: float) -> np.ndarray:
    moved = objects.position[before] + shift
    index, distance = Finder(objects.position[after], 0 * after).nearest(moved, np.zeros(len(before)), 1)
    partner = after[index[:, 0]]
    alike = np.abs(np.log(objects.area[partner] / objects.area[before])) < 0.4
    return (objects.position[partner] - moved)[alike & (distance[:, 0] <= reach)]
