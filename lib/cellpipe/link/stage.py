"""Jumps of the microscope's stage."""

from dataclasses import dataclass

import numpy as np

from cellpipe.base.groups import largest
from cellpipe.base.neighbours import Finder, norm
from cellpipe.link.predicted import Predicted
from cellpipe.model import Objects
from cellpipe.model.runs import overlaps, shifted

VOTERS = 48  # cells that vote for a shift
CHOICES = 340  # the nearest cells that each may have moved to
STEADY_OVERLAP = 0.5  # intersection over union; a frame in which half the cells have it has not jumped
TOLERANCE = 0.5  # median radii by which a cell may miss its place after a jump
LIKE_SIZE = 0.4  # the most that a cell's log area changes across a jump
PAIRED_SHARE = 0.4  # of the cells, at least, pair up after a jump,
PAIRED_CELLS = 4  # and at least so many, if there are as many
RIVAL_SHIFTS = 8  # the shortest well-supported shifts that are tried against the winner
AS_GOOD = 0.9  # a shorter shift wins if it pairs this share of what the winner does,
AS_TIGHT = 2  # and misses by at most this many times as much, plus a pixel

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
    """
    grid = objects.grid
    source, target, shared = ahead
    jaccard = largest(source, shared / (objects.area[source] + objects.area[target] - shared), len(objects), 0)
    counts = np.diff(objects.bounds)
    fewer = np.minimum(counts[:-1], counts[1:])
    steady = np.bincount(objects.frame, jaccard > STEADY_OVERLAP, grid.frames)[:-1] >= fewer / 2
    jumps = np.zeros((grid.frames, grid.ndim))
    for t in np.flatnonzero(~steady & (fewer >= 2)):
        jumps[t] = _jump(objects, np.arange(*objects.bounds[t : t + 2]), np.arange(*objects.bounds[t + 1 : t + 3]))
    return jumps


def _jump(objects: Objects, before: np.ndarray, after: np.ndarray) -> np.ndarray:
    """The shortest shift that explains two frames. It must pair twice as many cells as standing still does.

    Cells on a lattice pair up just as well when shifted by a further period, or better where a row leaves the view.
    """
    reach = TOLERANCE * float(np.median(objects.radius[before]))
    # The view is taken to end where the cells do, as segmenters often leave out those at the sides.
    low = objects.position[after].min(axis=0) - reach
    high = objects.position[after].max(axis=0) + reach

    def refined(shift: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        for slack in (4, 2, 1):
            if len(misses := _residuals(objects, before, after, shift, slack * reach)):
                shift = shift + np.median(misses, axis=0)
        return shift, _residuals(objects, before, after, shift, reach)

    def in_view(shift: np.ndarray) -> int:
        moved = objects.position[before] + shift
        return int(((moved >= low) & (moved <= high)).all(axis=1).sum())

    winner, rivals = _vote(objects.position[before], objects.position[after], reach)
    winner, misses = refined(winner)
    no_shift = np.zeros_like(winner)
    still = len(_residuals(objects, before, after, no_shift, reach))
    fewer = min(len(before), len(after))
    if len(misses) < max(2, 2 * still, PAIRED_SHARE * fewer, min(PAIRED_CELLS, fewer)):
        return no_shift
    for rival in rivals[norm(rivals) < norm(winner) - 2 * reach]:
        rival, rival_misses = refined(rival)
        chances = min(1, in_view(rival) / max(in_view(winner), 1))
        as_good = len(rival_misses) >= max(2, AS_GOOD * chances * len(misses))
        if as_good and np.median(norm(rival_misses)) <= AS_TIGHT * np.median(norm(misses)) + 1:
            return rival
    return winner


def _vote(before: np.ndarray, after: np.ndarray, reach: float) -> tuple[np.ndarray, np.ndarray]:
    """The displacement that most pairs of points agree on, and the shortest of those with half as many votes."""
    voters = before[:: -(-len(before) // VOTERS)]
    index, _ = Finder(after, np.zeros(len(after))).nearest(voters, np.zeros(len(voters)), min(len(after), CHOICES))
    moves = (after[index] - voters[:, None]).reshape(-1, before.shape[1])
    winners = []
    rivals = []
    for phase in (0, 0.5):  # of the bins, so that no border between them splits a peak twice
        bin_key = np.floor(moves / (2 * reach) + phase).astype(np.int64) @ (1 << 20) ** np.arange(before.shape[1])
        _, first, ballot, votes = np.unique(bin_key, return_index=True, return_inverse=True, return_counts=True)
        top = np.flatnonzero(votes[ballot] == votes.max())
        shortest = ballot[top[np.argmin(np.abs(moves[top]).sum(axis=1))]]
        winners.append((votes.max(), np.median(moves[ballot == shortest], axis=0)))
        rivals.append(moves[first[2 * votes >= votes.max()]])
    supported = np.concatenate(rivals)
    return max(winners, key=lambda winner: winner[0])[1], supported[np.argsort(norm(supported))[:RIVAL_SHIFTS]]


def _residuals(objects: Objects, before: np.ndarray, after: np.ndarray, shift: np.ndarray, reach: float) -> np.ndarray:
    moved = objects.position[before] + shift
    index, distance = Finder(objects.position[after], 0 * after).nearest(moved, np.zeros(len(before)), 1)
    partner = after[index[:, 0]]
    alike = np.abs(np.log(objects.area[partner] / objects.area[before])) < LIKE_SIZE
    return (objects.position[partner] - moved)[alike & (distance[:, 0] <= reach)]
