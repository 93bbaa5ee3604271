"""Drawing masks into the frames that a link skips."""

import numpy as np

from cellpipe.base.groups import batches, expand, heads, rank, take
from cellpipe.base.neighbours import norm
from cellpipe.masks.edit import Repair, substitute
from cellpipe.model import Objects, Runs
from cellpipe.model.runs import shifted

FURTHEST, FULLER = 3, 1.25


def fill_gaps(objects: Objects, parent: np.ndarray, stage: np.ndarray) -> tuple[Objects, np.ndarray, np.ndarray]:
    """Give every cell a mask in each frame between it and its parent.

    A mask moves on a straight line, apart from the `stage`'s offset in each frame, and blends the shapes at both
    ends. It is clipped to the frame and takes only background; where none is left, the gap stays.
    Frames missing between a mother and both daughters go to the mother for the first half, rounded down.
    Returns the objects, their parents, and for each the old object at which its link ended.
    """
    frame, size = objects.frame, len(objects)
    linked = np.flatnonzero(parent >= 0)
    mother, gap = parent[linked], frame[linked] - frame[parent[linked]]
    divides = np.bincount(mother, minlength=size)[mother] > 1
    soonest = np.full(size, objects.grid.frames)
    np.minimum.at(soonest, mother, gap)
    shared = np.where(divides, (soonest[mother] - 1) // 2, 0)
    # Each link has a slot for every frame it skips. Sisters use the elder's slots while they are still one cell.
    step, link = expand(np.ones_like(gap), gap - 1)
    elder = np.zeros(size, int)
    elder[mother[::-1]] = np.arange(len(linked))[::-1]
    start = np.cumsum(gap - 1) - gap
    undivided = step <= shared[link]
    slot = np.where(undivided, start[elder[mother[link]]] + step, np.arange(len(step)))
    before, after, t = mother[link], linked[link], frame[mother[link]] + step
    progress = np.where(undivided, 0, step / gap[link])
    # Sisters part fastest at first, and have a daughter's shape from the start.
    travelled = np.where(divides[link] & ~undivided, (1 + progress) / 2, progress)
    still = objects.position - stage[frame]
    centre = still[before] + travelled[:, None] * (still[after] - still[before]) + stage[t]
    past, future = _fullest(objects, parent, before, after)
    ends = np.stack([np.where(divides[link] & ~undivided, future, past), np.where(undivided, past, future)])
    area = (1 - progress) * objects.area[ends[0]] + progress * objects.area[ends[1]]
    drawn = np.flatnonzero(slot == np.arange(len(slot)))
    runs = _draw(objects, ends[:, drawn], t[drawn], centre[drawn], area[drawn])
    runs = runs._replace(owner=drawn[runs.owner])
    filled, was = substitute(objects, np.zeros(0, int), runs, after, Repair.ADDED)

    chain = np.append(parent, np.where(step == 1, before, size + np.roll(slot, 1)))
    chain[linked[gap > 1]] = size + slot[(start + gap - 1)[gap > 1]]
    now = np.full(len(chain), -1)
    now[was] = np.arange(len(was))
    above = chain[was]
    while (blank := (above >= 0) & (now[above] < 0)).any():
        above[blank] = chain[above[blank]]
    return filled, take(now, above), np.append(np.arange(size), after)[was]


def _fullest(objects: Objects, parent: np.ndarray, before: np.ndarray, after: np.ndarray) -> list[np.ndarray]:
    """The masks to copy from before and after gaps. A segmenter often loses a cell bit by bit, so where the mask
    next to the gap is much smaller than one a few frames further on, that one serves."""
    only = np.flatnonzero((parent >= 0) & (np.bincount(parent + 1)[parent + 1] == 1))
    back, forth = np.tile(np.arange(len(parent)), (2, 1))
    back[only], forth[parent[only]] = parent[only], only
    models = []
    for near, step in ((before, back), (after, forth)):
        model = further = near
        for _ in range(FURTHEST):
            further = step[further]
            model = np.where(objects.area[further] > FULLER * objects.area[model], further, model)
        models.append(model)
    return models


def _draw(objects: Objects, ends: np.ndarray, t: np.ndarray, centre: np.ndarray, area: np.ndarray) -> Runs:
    """Blends of two masks each, moved to frame `t` and `centre`: their common pixels, then the nearest others."""
    grid, found = objects.grid, []
    for part in batches(area.astype(int), 1 << 18):
        pixels = []
        for model in ends[:, part]:
            steps = np.column_stack(
                [t[part] - objects.frame[model], centre[part] / grid.scale - objects.centroid[model]]
            )
            pixels.append(shifted(objects.runs_of(model), np.rint(steps).astype(int), grid).pixels())
        index, owner = map(np.concatenate, zip(*pixels))
        order = np.lexsort((index, owner))
        index, owner = index[order], owner[order] + part.start
        first = np.flatnonzero(heads(index) | heads(owner))
        index, owner, common = index[first], owner[first], np.diff(first, append=len(index)) > 1
        distance = norm(objects.points(index) - centre[owner])
        wanted = (common | (rank(owner, np.where(common, -1, distance)) < area[owner])) & (objects.at(index) < 0)
        found.append((index[wanted], owner[wanted], distance[wanted]))
    index, owner, distance = map(np.concatenate, zip(*found))
    nearest = rank(index, distance) == 0
    return Runs.of_pixels(index[nearest], owner[nearest], grid.shape[-1])
