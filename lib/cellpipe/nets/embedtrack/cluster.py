"""From offsets, bandwidths and seediness to masks (dissertation, 4.2.3)."""

import numpy as np

from cellpipe.base.compiled import compiled
from cellpipe.segment.size import size_weights

FOREGROUND, LEAST_SEEDINESS, LEAST_VOTES = 0.5, 0.1, 5


def cluster(
    offset: np.ndarray,
    bandwidth: np.ndarray,
    seediness: np.ndarray,
    scale: tuple[float, ...],
    unit: float,
    smallest: int,
) -> np.ndarray:
    """The label image for one frame's maps (`EmbedTrack`).

    Foreground pixels vote for the voxel that they point at. In falling order of seediness, each unclaimed voxel with
    enough votes around it proposes the pixels that point within its kernel's half height, and nearer to it than to
    their present cell. The proposal stands if its size is `smallest`, and it has twice the pixels labelled there.
    """
    shape, flat = seediness.shape, (1,) * (3 - seediness.ndim)
    spacing, sides = np.array(flat + scale, float), np.array(flat + shape)

    def embedded(index: np.ndarray) -> np.ndarray:
        where = np.unravel_index(index, shape)
        return np.stack([0.0 * index] * len(flat) + [a * s + o[where] for a, s, o in zip(where, scale, offset)], axis=1)

    pixels = np.flatnonzero(seediness > FOREGROUND)
    points = embedded(pixels)
    ballot = np.ravel_multi_index(tuple(np.rint(points / spacing).astype(int).T), sides, "clip")
    order = np.argsort(ballot, kind="stable")
    pixels, points, ballot = pixels[order], points[order], ballot[order]

    around = np.indices((3,) * len(shape)).reshape(len(shape), -1, 1) - 1
    voted, votes = np.unique(ballot, return_counts=True)
    near, valid = _neighbours(voted, around, shape)
    seeds, which = np.unique(near[valid], return_inverse=True)
    seeds = seeds[np.bincount(which, np.broadcast_to(votes, near.shape)[valid]) >= LEAST_VOTES]
    strength = seediness[np.unravel_index(seeds, shape)]
    seeds = seeds[np.argsort(-strength, kind="stable")][: np.count_nonzero(strength > LEAST_SEEDINESS)]

    near, valid = _neighbours(seeds, around, shape)
    precision = np.ones((len(seeds), 3))
    for axis, values in enumerate(bandwidth, len(flat)):
        precision[:, axis] = (
            (np.exp(10 * values[np.unravel_index(near, shape)]) * valid).sum(0) / valid.sum(0) / unit**2
        )
    labels, weight = np.zeros(seediness.size, np.int32), size_weights(pixels, shape, smallest)
    _claim(labels, pixels, weight, points, ballot, seeds, embedded(seeds), precision, spacing, sides, smallest)
    claimed = labels[pixels]
    labels[pixels[np.bincount(claimed, weight)[claimed] < smallest]] = 0
    return labels.reshape(shape)


def _neighbours(index: np.ndarray, around: np.ndarray, shape: tuple[int, ...]) -> tuple[np.ndarray, np.ndarray]:
    where = np.stack(np.unravel_index(index, shape))[:, None] + around
    valid = ((where >= 0) & (where < np.array(shape)[:, None, None])).all(axis=0)
    return np.ravel_multi_index(tuple(where), shape, "clip"), valid


@compiled
def _claim(
    labels: np.ndarray,
    pixels: np.ndarray,
    weight: np.ndarray,
    points: np.ndarray,
    ballot: np.ndarray,
    seeds: np.ndarray,
    centres: np.ndarray,
    precision: np.ndarray,
    spacing: np.ndarray,
    sides: np.ndarray,
    smallest: int,
) -> None:
    """The pixels are sorted by the voxel that they vote for, so those near a seed are a few stretches of the list."""
    limit, label = np.log(2.0), 0
    nearest, proposal, distance = np.full(len(pixels), limit), np.empty(len(pixels), np.int64), np.empty(len(pixels))
    low, high = np.empty(3, np.int64), np.empty(3, np.int64)
    for seed in range(len(seeds)):
        if labels[seeds[seed]]:
            continue
        for axis in range(3):
            reach = np.sqrt(limit / precision[seed, axis])
            low[axis] = min(max(np.rint((centres[seed, axis] - reach) / spacing[axis]), 0), sides[axis] - 1)
            high[axis] = min(max(np.rint((centres[seed, axis] + reach) / spacing[axis]), 0), sides[axis] - 1)
        size = taken = 0
        for z in range(low[0], high[0] + 1):
            for y in range(low[1], high[1] + 1):
                row = (z * sides[1] + y) * sides[2]
                i = np.searchsorted(ballot, row + low[2])
                while i < len(ballot) and ballot[i] <= row + high[2]:
                    far = 0.0
                    for axis in range(3):
                        far += (points[i, axis] - centres[seed, axis]) ** 2 * precision[seed, axis]
                    taken += far < limit and labels[pixels[i]] > 0
                    if far < nearest[i]:
                        proposal[size], distance[size] = i, far
                        size += 1
                    i += 1
        if 2 * taken < size and weight[proposal[:size]].sum() >= smallest:
            label += 1
            for k in range(size):
                labels[pixels[proposal[k]]], nearest[proposal[k]] = label, distance[k]
