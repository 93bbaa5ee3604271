"""Keeping the lineages that start at markers in the first frame (description, 3.2)."""

from dataclasses import replace

import numpy as np

from cellpipe.base.groups import best, take
from cellpipe.base.neighbours import Finder
from cellpipe.model import Lineage, Objects, Sequence
from cellpipe.model.runs import overlaps


def seeded(sequence: Sequence, markers: Objects, extend: bool) -> Sequence:
    """Each marker selects the cell that it overlaps most, or else the nearest one that is left.

    With `extend`, a selected track that breaks off goes on with the unselected cell nearest to where it was heading.
    """
    assert sequence.lineage is not None
    objects = sequence.objects
    parent = sequence.lineage.parent.copy()
    marker, marked, shared = overlaps(markers.runs, objects.runs)
    chosen = take(marked, best(marker, shared, len(markers)))
    kept = np.zeros(len(objects), bool)
    kept[chosen[chosen >= 0]] = True
    _claim(objects, kept, 0, markers.centroid[chosen < 0] * objects.grid.scale)
    for t in range(1, objects.grid.frames):
        now = np.arange(*objects.bounds[t : t + 2])
        kept[now] = take(kept, parent[now], False)
        if extend:
            last = np.arange(*objects.bounds[t - 1 : t + 1])
            ends = last[kept[last] & ~np.isin(last, parent[objects.bounds[t] :])]
            earlier = np.where(parent[ends] >= 0, parent[ends], ends)
            heirs = _claim(objects, kept, t, 2 * objects.position[ends] - objects.position[earlier])
            parent[heirs[heirs >= 0]] = ends[heirs >= 0]
    return replace(sequence, lineage=Lineage.from_parents(parent, objects.frame)).select(kept)


def _claim(objects: Objects, kept: np.ndarray, t: int, points: np.ndarray) -> np.ndarray:
    """Mark as `kept`, and return, an unkept object of frame `t` for each point, nearest first; -1 if none is left."""
    claimed = np.full(len(points), -1)
    now = np.arange(*objects.bounds[t : t + 2])
    while len(free := now[~kept[now]]) and len(waiting := np.flatnonzero(claimed < 0)):
        near, distance = Finder(objects.position[free], 0 * free).nearest(points[waiting], 0 * waiting, 1)
        winner = best(near[:, 0], -distance[:, 0], len(free))
        claimed[waiting[winner[winner >= 0]]] = free[winner >= 0]
        kept[free[winner >= 0]] = True
    return claimed
