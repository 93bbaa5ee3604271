"""The seeded watershed with suppressed shallow maxima, in one pass over the foreground."""

import numpy as np

from cellpipe.base.compiled import compiled


def watershed(labels: np.ndarray, height: np.ndarray, depth: float, floor: float = 0, planes: int = 0) -> np.ndarray:
    """Split each region among its peaks of at least `floor` that rise more than `depth` above their pass to another.

    Voxels join their highest neighbour, highest first, so the pieces touch. In 3D, `planes` interpolated ones
    stand between each two real ones meanwhile.

    >>> watershed(np.ones((1, 6), int), np.array([[5, 1, 3, 2.5, 4, 0]]), depth=1)
    array([[1, 1, 2, 2, 2, 2]], dtype=int32)
    """
    if planes and labels.ndim == 3:
        z = np.arange((len(labels) - 1) * (planes + 1) + 1) / (planes + 1)
        share = (z % 1).astype(np.float32)[:, None, None]
        between = height[np.floor(z).astype(int)] * (1 - share) + height[np.ceil(z).astype(int)] * share
        return watershed(labels[np.rint(z).astype(int)], between, depth, floor)[:: planes + 1]
    padded = np.pad(labels.astype(np.int32, copy=False), 1)
    index = np.flatnonzero(padded != 0)
    level = height[labels != 0].astype(np.float32)
    # Sorting one key of level and place is several times faster than a stable argsort.
    bits = level.view(np.int32)
    order = np.sort((~(bits ^ (bits >> 31 & 0x7FFFFFFF))).astype(np.int64) << 32 | np.arange(len(level))) & 0xFFFFFFFF
    steps = (np.indices((3,) * labels.ndim).reshape(labels.ndim, -1).T - 1) @ (np.array(padded.strides) // 4)
    # Flooding one region after the other keeps the work in the cache.
    order = order[np.sort(padded.ravel()[index[order]].astype(np.int64) << 32 | np.arange(len(level))) & 0xFFFFFFFF]
    pieces = _flood(padded.ravel(), index[order], level[order], steps[steps != 0], float(depth), floor or -np.inf)
    return pieces.reshape(padded.shape)[(slice(1, -1),) * labels.ndim]


@compiled
def _basin(above: np.ndarray, n: int) -> int:
    while above[n] != n:
        above[n] = above[above[n]]
        n = above[n]
    return n


@compiled
def _flood(
    labels: np.ndarray, index: np.ndarray, level: np.ndarray, steps: np.ndarray, depth: float, floor: float
) -> np.ndarray:
    """`index` lists each region's voxels from the highest. A basin is named by its peak's place in that list."""
    place, above = np.zeros(len(labels), np.int32), np.arange(len(index))

    for n, i in enumerate(index):
        for step in steps:
            if place[i + step] and labels[i + step] == labels[i]:
                above[n] = min(above[n], place[i + step] - 1)
        place[i], above[n] = n + 1, _basin(above, above[n])
        for step in steps:
            if place[i + step] and labels[i + step] == labels[i] and above[place[i + step] - 1] != above[n]:
                own, other = _basin(above, n), _basin(above, place[i + step] - 1)
                lower = max(own, other)
                if level[lower] - level[n] <= depth or level[lower] < floor:
                    above[lower] = min(own, other)
    count = 0
    for n, i in enumerate(index):
        count += above[n] == n
        place[i] = count if above[n] == n else place[index[_basin(above, n)]]
    return place
