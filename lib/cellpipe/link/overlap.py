"""Linking by largest overlap: the dissertation's baseline (section 2.2.1), after Lux and Matula."""

from dataclasses import dataclass

import numpy as np

from cellpipe.base.groups import best, rank
from cellpipe.base.parameters import Parameters, parameter
from cellpipe.link.stage import Stage
from cellpipe.model import Lineage, Objects, Sequence


@dataclass(frozen=True)
class Overlapping(Parameters):
    """The parameter of `track_overlap`."""

    section = "track-overlap"

    min_overlap: float = parameter(0.0, "the least share of an object that its parent must cover", 0, 1)


def track_overlap(sequence: Sequence, min_overlap: float = 0.0) -> Sequence:
    """Give each object the parent that it overlaps most in the frame before. No mask changes.

    The overlap must be at least `min_overlap` of the object. A parent keeps the two children that it overlaps most.

    >>> track_overlap(Sequence.from_array(np.array([[[1, 1, 1]], [[4, 0, 5]]]))).lineage.parent
    array([-1,  0,  0])
    """
    objects = sequence.objects
    source, target, shared = Stage.of(Objects(objects.grid, objects.runs)).ahead
    link = best(target, shared, len(objects))
    link = link[link >= 0]
    link = link[shared[link] >= min_overlap * objects.area[target[link]]]
    link = link[rank(source[link], -shared[link]) < 2]
    parent = np.full(len(objects), -1)
    parent[target[link]] = source[link]
    return Sequence(
        objects, Lineage.from_parents(parent, objects.frame), history=sequence.history, aside=sequence.aside
    )
