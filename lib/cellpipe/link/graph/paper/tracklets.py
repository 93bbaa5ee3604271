"""The tracklet step (dissertation, 3.2.1): follow a region around each object, and see what it meets."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import reduce
from itertools import pairwise

import numpy as np

from cellpipe.base.groups import batches, rank
from cellpipe.base.neighbours import Finder, norm
from cellpipe.base.parallel import ordered_map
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
    grid, bounds = objects.grid, objects.bounds
    sides = np.maximum(region, 2 * (objects.box[1] - objects.box[0]) * grid.scale)

    bins = np.minimum(np.ceil(region / grid.scale / PATCH).astype(int), grid.shape)
    pixel = bins * grid.scale
    pictures = image and pairwise(ordered_map(lambda t: _binned(image(t), bins), range(grid.frames), workers))
    ids, place, detour = np.zeros(0, int), np.zeros((0, grid.ndim)), np.zeros(0)
    found, predicted = [(ids, ids, place, detour)], Predicted.of(objects).step
    for t in range(grid.frames - 1):
        new = np.arange(bounds[t], bounds[t + 1])
        ids, place = np.append(ids, new), np.concatenate([place, objects.position[new]])
        detour = np.append(detour, np.zeros(len(new)))
        step = np.zeros_like(place)
        if pictures:
            step = pixel * phase_shifts(*next(pictures), place / pixel, jumps[t] / pixel, sides[ids] / pixel)
        foreseen = (objects.frame[ids] == t) & ~np.isnan(predicted[ids, 0])
        step[foreseen] = predicted[ids[foreseen]] - jumps[t]
        unmoved = place + jumps[t]
        place = unmoved + step
        there = np.arange(bounds[t + 1], bounds[t + 2])
        near, _ = Finder(objects.position[there], 0 * there).nearest(
            (unmoved + place) / 2, 0 * ids, 2 * MOST_CANDIDATES
        )
        own, other = np.nonzero(near >= 0)
        other, half = there[near[own, other]], sides[ids[own]] / 2
        met = in_box(objects, other, place[own], half) | in_box(objects, other, unmoved[own], half)
        own, other = own[met], other[met]
        close = rank(own) < MOST_CANDIDATES
        found.append((ids[own[close]], other[close], place[own[close]], detour[own[close]]))
        blocked = np.bincount(own, in_box(objects, other, place[own]), len(ids)) > 0
        free = ~blocked & (t + 1 - objects.frame[ids] < delta_t)
        ids, place, detour = ids[free], place[free], (detour + norm(step))[free]
    return Candidates(*map(np.concatenate, zip(*found)))


def _binned(image: np.ndarray, bins: np.ndarray) -> np.ndarray:
    image = np.nan_to_num(image.astype(np.float32), copy=False, posinf=0, neginf=0)
    for axis, size in enumerate(bins):
        rows = np.moveaxis(image, axis, 0)
        image = np.moveaxis(reduce(np.add, (rows[at::size][: len(rows) // size] for at in range(size))), 0, axis)
    return image


def phase_shifts(
    before: np.ndarray, after: np.ndarray, centre: np.ndarray, jump: np.ndarray, sides: np.ndarray
) -> np.ndarray:
    """The whole-pixel shift of each patch from one image to the next, beyond `jump`, by phase correlation.

    Patches are rounded up to a few sizes, so that each size takes one batched transform.
    """
    from scipy import fft

    ladder = np.sort(np.outer([4, 5, 6], 2 ** np.arange(24)).ravel())
    sizes = np.minimum(ladder[np.searchsorted(ladder, np.minimum(sides, before.shape))], before.shape)
    shifts, axes = np.zeros(centre.shape), tuple(range(1, before.ndim + 1))
    for size in map(np.array, set(map(tuple, sizes.tolist()))):
        window = np.ones((), np.float32)
        for length in size:
            window = np.multiply.outer(window, np.hanning(length + 2)[1:-1].astype(np.float32))
        alike = np.flatnonzero((sizes == size).all(axis=1))
        for part in batches(np.full(len(alike), window.size), 1 << 20):
            spectra, corners = [], []
            for image, middle in ((before, centre[alike[part]]), (after, centre[alike[part]] + jump)):
                corners.append(np.clip(np.rint(middle - size / 2).astype(int), 0, image.shape - size))
                patches = np.lib.stride_tricks.sliding_window_view(image, tuple(size))[tuple(corners[-1].T)]
                patches -= patches.mean(axis=axes, keepdims=True)
                spectra.append(fft.rfftn(patches * window, axes=axes))
            cross = spectra[1] * spectra[0].conj()
            # Half whitening: a fully whitened spectrum lets noise pick the peak on patches this small.
            cross /= np.sqrt(np.abs(cross) + np.float32(1e-12))
            response = fft.irfftn(cross, tuple(size), axes=axes).reshape(len(cross), -1)
            response *= np.fft.ifftshift(window).ravel() ** 4  # of two like peaks, the nearer is the cell's own
            peak = np.stack(np.unravel_index(response.argmax(axis=1), tuple(size)), axis=1)
            moved = (peak + size // 2) % size - size // 2 + corners[1] - corners[0] - jump
            shifts[alike[part]] = np.where(response.max(axis=1, keepdims=True) > 0, moved, 0)
    return shifts
