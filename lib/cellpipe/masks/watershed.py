"""The seeded watershed with suppressed shallow maxima, in one pass over the foreground."""

import numpy as np

from cellpipe.base.compiled import compiled


def watershed(labels: np.ndarray, height: np.ndarray, depth: float, floor: float = 0, planes: int = 0) -> np.ndarray:
    """Split each region among its peaks. Voxels join their highest neighbour, highest first, so the pieces touch.

    Parameters
    ----------
    labels
        The regions, as a label image or a mask ([z,] y, x).
    height
        The landscape, of the same shape.
    depth
        A peak must rise by more than this above its pass to a higher one.
    floor
        A peak must be at least this high, unless it is 0. A region without any such peak stays whole.
    planes
        In 3D, this many interpolated slices stand between each two real ones meanwhile.

    Returns
    -------
    ndarray
        The pieces, numbered from 1 by region and then by falling peak.

    Examples
    --------
    >>> watershed(np.ones((1, 6), int), np.array([[5, 1, 3, 2.5, 4, 0]]), depth=1)
    array([[1, 1, 2, 2, 2, 2]], dtype=int32)
    """
    if planes and labels.ndim == 3:
        z = np.arange((len(labels) - 1) * (planes + 1) + 1) / (planes + 1)
        share = (z % 1).astype(np.float32)[:, None, None]
        between = height[np.floor(z).astype(int)] * (1 - share) + height[np.ceil(z).astype(int)] * share
        return watershed(labels[np.rint(z).astype(int)], between, depth, floor)[:: planes + 1]

    padded = np.pad(labels.astype(np.int32, copy=False), 1)  # so that every voxel has all its neighbours
    voxels = np.flatnonzero(padded != 0)
    level = height[labels != 0].astype(np.float32)
    order = _stable_order(_falling_key(level))
    # Flooding one region after the other keeps the work in the cache.
    order = order[_stable_order(padded.ravel()[voxels[order]])]

    around = np.indices((3,) * labels.ndim).reshape(labels.ndim, -1).T - 1
    steps = around @ (np.array(padded.strides) // padded.itemsize)
    pieces = _flood(padded.ravel(), voxels[order], level[order], steps[steps != 0], float(depth), floor or -np.inf)
    return pieces.reshape(padded.shape)[(slice(1, -1),) * labels.ndim]


def _falling_key(level: np.ndarray) -> np.ndarray:
    """Integers of 32 bits that rise as the float32 `level` falls.

    A float's bits, read as an integer, rise with it if it is positive. Those of a negative one have to be inverted.
    """
    bits = level.view(np.int32)
    below_the_sign = (bits >> 31) & 0x7FFFFFFF  # all set if the level is negative
    return ~(bits ^ below_the_sign)


def _stable_order(key: np.ndarray) -> np.ndarray:
    """A stable argsort of int32. Sorting one number that holds both key and place is several times faster."""
    return np.sort(key.astype(np.int64) << 32 | np.arange(len(key))) & 0xFFFFFFFF


@compiled
def _basin(above: np.ndarray, rank: int) -> int:
    """The peak at the end of a voxel's chain of `above`, which is shortened on the way."""
    while above[rank] != rank:
        above[rank] = above[above[rank]]
        rank = above[rank]
    return rank


@compiled
def _flood(
    labels: np.ndarray, voxels: np.ndarray, level: np.ndarray, steps: np.ndarray, depth: float, floor: float
) -> np.ndarray:
    """The flat image of the pieces. `voxels` lists each region's from the highest, and `steps` lead to neighbours.

    A voxel's rank is its place in that list, and a basin is named by the rank of its peak.
    """
    flooded = np.zeros(len(labels), np.int32)  # each flooded voxel's rank plus 1
    above = np.arange(len(voxels))  # by rank: a higher voxel of the same basin, or itself for the peak
    for rank, voxel in enumerate(voxels):
        for step in steps:
            if flooded[voxel + step] and labels[voxel + step] == labels[voxel]:
                above[rank] = min(above[rank], flooded[voxel + step] - 1)
        flooded[voxel] = rank + 1
        above[rank] = _basin(above, above[rank])

        # Where this voxel is a pass between two basins, the lower one may be too shallow to stand.
        for step in steps:
            neighbour = flooded[voxel + step] - 1
            if neighbour >= 0 and labels[voxel + step] == labels[voxel] and above[neighbour] != above[rank]:
                own = _basin(above, rank)
                other = _basin(above, neighbour)
                lower = max(own, other)
                if level[lower] - level[rank] <= depth or level[lower] < floor:
                    above[lower] = min(own, other)

    pieces = flooded  # its memory serves again
    count = 0
    for rank, voxel in enumerate(voxels):
        if above[rank] == rank:
            count += 1
            pieces[voxel] = count
        else:
            pieces[voxel] = pieces[voxels[_basin(above, rank)]]
    return pieces
