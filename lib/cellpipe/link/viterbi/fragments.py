"""Giving the regions without a cell to the cells that they belong to (description, section 4)."""

import numpy as np

from cellpipe.base.groups import best, components, take
from cellpipe.base.neighbours import norm
from cellpipe.masks.shape import contacts
from cellpipe.model import Objects
from cellpipe.model.runs import overlaps


def by_overlap(objects: Objects, owner: np.ndarray, source: np.ndarray, target: np.ndarray, frames: int) -> np.ndarray:
    """`owner` gives each region's cell, as that cell's own region, or -1. Regions without one get the cell of their
    frame that covers most of them within `frames` frames along the links, until none changes."""
    owner = owner.copy()
    before, after = np.full((2, len(objects)), -1)
    before[target] = source
    after[source] = target
    while len(empty := np.flatnonzero(owner < 0)):
        runs = objects.runs_of(empty)
        found = []
        for step in (*range(-frames, 0), *range(1, frames + 1)):
            own, other, shared = overlaps(runs._replace(start=runs.start + step * objects.grid.voxels), objects.runs)
            cell = owner[other]
            for _ in range(abs(step)):
                cell = take(before if step > 0 else after, cell)
            found.append((own[cell >= 0], cell[cell >= 0], shared[cell >= 0]))
        own, cell, shared = map(np.concatenate, zip(*found))
        if not len(own):
            break
        owner[empty] = take(cell, best(own, shared, len(empty)))
    return owner


def by_touch(objects: Objects, owner: np.ndarray) -> np.ndarray:
    """As `by_overlap`: regions without a cell that touch each other join the touching cell with the nearest centre."""
    own, other, _, _ = contacts(objects, np.flatnonzero(owner < 0))
    empty = owner[other] < 0
    group = components(own[empty], other[empty], len(objects))
    own = own[~empty]
    cell = owner[other[~empty]]
    nearest = best(group[own], -norm(objects.position[own] - objects.position[cell]), len(objects))
    return np.where(owner < 0, take(cell, nearest[group]), owner)
