"""The tracklet step (dissertation, 3.2.1): follow a region around each object, and see what it meets."""

from collections.abc import Callable
from dataclasses import dataclass
from itertools import pairwise

import numpy as np

from cellpipe.base.groups import rank
from cellpipe.base.neighbours import Finder, norm
from cellpipe.base.parallel import ordered_map
from cellpipe.link.graph.paper.correlation import binned, phase_shifts
from cellpipe.link.predicted import Predicted
from cellpipe.model import Objects

PATCH = 64  # pixels; images are binned until the default region is no wider
MOST_CANDIDATES = 12  # for one object in one frame, however large the region


@dataclass(frozen=True, eq=False)
class Candidates:
    """Possible links. `expected` is where the source should be by the target's frame, and `detour` the cost of
    the frames skipped on the way (equation 3.22)."""

    source: np.ndarray
    target: np.ndarray
    expected: np.ndarray
    detour: np.ndarray


def default_region(objects: Objects, roi: float) -> np.ndarray:
    """The region's sides in voxel widths: `roi` times the median side of the objects' boxes, z on its own."""
    sides = (objects.box[1] - objects.box[0]) * objects.grid.scale
    return roi * np.append(np.median(sides[:, :-2], axis=0), [np.median(sides[:, -2:])] * 2)


def in_box(objects: Objects, ids: np.ndarray, point: np.ndarray, slack: np.ndarray | float = 0) -> np.ndarray:
    """Whether each point lies in the bounding box of its object, give or take `slack`. Voxels count as boxes."""
    low, high = ((side[ids] - 0.5) * objects.grid.scale for side in objects.box)
    return np.all((point >= low - slack) & (point <= high + slack), axis=-1)


def follow(
    objects: Objects,
    region: np.ndarray,
    jumps: np.ndarray,
    delta_t: int,
    image: Callable[[int], np.ndarray] | None,
    workers: int,
) -> Candidates:
    """Candidates within `delta_t` frames. A region goes on past a frame only if its centre meets no box there.

    Without an `image` for each frame, regions move with the stage's `jumps` alone: correlating the masks instead
    pulls a region onto a neighbour wherever a mask is missing.
    """
    grid = objects.grid
    sides = np.maximum(region, 2 * (objects.box[1] - objects.box[0]) * grid.scale)
    bins = np.minimum(np.ceil(region / grid.scale / PATCH).astype(int), grid.shape)
    pixel = bins * grid.scale  # of the binned images, in voxel widths
    pictures = image and pairwise(ordered_map(lambda t: binned(image(t), bins), range(grid.frames), workers))
    predicted = Predicted.of(objects).step

    # The regions that are being followed: each one's object, its place, and how far it has strayed.
    ids = np.zeros(0, int)
    place = np.zeros((0, grid.ndim))
    detour = np.zeros(0)
    tables = [(ids, ids, place, detour)]
    for t in range(grid.frames - 1):
        new = np.arange(objects.bounds[t], objects.bounds[t + 1])
        ids = np.append(ids, new)
        place = np.concatenate([place, objects.position[new]])
        detour = np.append(detour, np.zeros(len(new)))

        step = np.zeros_like(place)
        if pictures:
            step = pixel * phase_shifts(*next(pictures), place / pixel, jumps[t] / pixel, sides[ids] / pixel)
        foreseen = (objects.frame[ids] == t) & ~np.isnan(predicted[ids, 0])
        step[foreseen] = predicted[ids[foreseen]] - jumps[t]
        unmoved = place + jumps[t]
        place = unmoved + step

        own, other = _met(objects, t + 1, unmoved, place, sides[ids])
        close = rank(own) < MOST_CANDIDATES
        tables.append((ids[own[close]], other[close], place[own[close]], detour[own[close]]))

        is_blocked = np.bincount(own, in_box(objects, other, place[own]), len(ids)) > 0
        goes_on = ~is_blocked & (t + 1 - objects.frame[ids] < delta_t)
        ids = ids[goes_on]
        place = place[goes_on]
        detour = (detour + norm(step))[goes_on]
    return Candidates(*map(np.concatenate, zip(*tables)))


def _met(
    objects: Objects, t: int, unmoved: np.ndarray, moved: np.ndarray, sides: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """The pairs of a region and an object of frame `t` whose box it meets at either place, the nearest first."""
    there = np.arange(objects.bounds[t], objects.bounds[t + 1])
    finder = Finder(objects.position[there], np.zeros_like(there))
    near, _ = finder.nearest((unmoved + moved) / 2, np.zeros(len(moved), int), 2 * MOST_CANDIDATES)
    region, column = np.nonzero(near >= 0)
    other = there[near[region, column]]
    half = sides[region] / 2
    meets = in_box(objects, other, moved[region], half) | in_box(objects, other, unmoved[region], half)
    return region[meets], other[meets]
