"""Linking masks by the tracking offsets (dissertation, 4.2.4)."""

from collections.abc import Iterable, Iterator
from typing import NamedTuple

import numpy as np

from cellpipe.base.groups import best, take, total
from cellpipe.model import Lineage, Objects
from cellpipe.model.objects import MOTION

CLAIM = "claim"  # a column: the object of the frame before, counted within it, that most pixels point into; or -1


class Votes(NamedTuple):
    """One frame's `cells`. For each of their pixels that points into the frame: its cell, and the flat index there."""

    cells: Objects
    voter: np.ndarray
    landing: np.ndarray


def votes_of(t: int, cells: Objects, to_centre: np.ndarray, to_earlier: np.ndarray, scale: tuple[float, ...]) -> Votes:
    """Follow the pixels of frame `t` back, and give each cell its column MOTION.

    Parameters
    ----------
    to_centre, to_earlier
        Maps (axis, [z,] y, x) of the way to a pixel's cell's centre in this frame and the one before, in voxel widths.
    scale
        The voxels' sides.
    """
    shape = cells.grid.shape
    index, owner = cells.runs.pixels()
    where = np.unravel_index(index, shape)
    inwards = np.stack([along[where] for along in to_centre], axis=1) / np.array(scale)
    backwards = np.stack([along[where] for along in to_earlier], axis=1) / np.array(scale)

    motion = total(owner, backwards - inwards, len(cells)) / cells.area[:, None]
    if t == 0:
        motion[:] = 0
    landing = np.rint(np.stack(where, axis=1) + backwards).astype(int)
    inside = ((landing >= 0) & (landing < shape)).all(axis=1)
    return Votes(
        cells=cells.with_columns(**{MOTION: motion.astype(np.float32)}),
        voter=owner[inside],
        landing=np.ravel_multi_index(tuple(landing[inside].T), shape),
    )


def with_claims(frames: Iterable[Votes]) -> Iterator[Objects]:
    """The cells of successive frames, with their column CLAIM."""
    earlier = None
    for votes in frames:
        claim = np.full(len(votes.cells), -1)
        if earlier is not None and len(earlier):
            hit = earlier.at(votes.landing)
            pair = votes.voter.astype(int) * len(earlier) + hit
            pair, count = np.unique(pair[hit >= 0], return_counts=True)
            cell, candidate = np.divmod(pair, len(earlier))
            claim = take(candidate, best(cell, count, len(votes.cells)))
        yield votes.cells.with_columns(**{CLAIM: claim})
        earlier = votes.cells


def lineage_of(claim: np.ndarray, objects: Objects) -> Lineage:
    """One claimant continues a track and two are a division; three or more start new tracks."""
    parent = np.where(claim < 0, -1, objects.bounds[objects.frame - 1] + claim)
    claimants = np.bincount(parent + 1)[parent + 1]
    return Lineage.from_parents(np.where(claimants > 2, -1, parent), objects.frame)
