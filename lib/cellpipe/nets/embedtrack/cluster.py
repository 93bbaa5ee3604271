"""From offsets, bandwidths and seediness to masks (dissertation, 4.2.3).

Places here have three axes, so that one compiled loop serves 2D and 3D.
"""

import numpy as np

from cellpipe.base.compiled import compiled
from cellpipe.segment.size import size_weights

FOREGROUND = 0.5  # the seediness above which a pixel belongs to some cell
LEAST_SEEDINESS = 0.1  # of a seed
LEAST_VOTES = 5  # for a seed and the voxels around it together
BANDWIDTH_GAIN = 10  # a kernel's precision is exp(this * bandwidth), in its unit
HALF_HEIGHT = float(np.log(2))  # the squared distance, weighted by the precision, at which a kernel is 0.5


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

    Parameters
    ----------
    offset, bandwidth
        Maps (axis, [z,] y, x). Offsets are in voxel widths.
    seediness
        A map ([z,] y, x).
    scale, unit
        The voxels' sides and the kernels' unit, in voxel widths.
    smallest
        The fewest voxels of a cell.
    """
    shape = seediness.shape
    missing_axes = (1,) * (3 - len(shape))
    spacing = np.array(missing_axes + scale, float)
    sides = np.array(missing_axes + shape)

    pixels = np.flatnonzero(seediness > FOREGROUND)
    points = _pointed_at(pixels, offset, scale)
    ballot = np.ravel_multi_index(tuple(np.rint(points / spacing).astype(int).T), sides, "clip")
    order = np.argsort(ballot, kind="stable")
    pixels = pixels[order]
    points = points[order]
    ballot = ballot[order]

    seeds = _seeds(ballot, seediness)
    centres = _pointed_at(seeds, offset, scale)
    precision = _precision(seeds, bandwidth, unit)
    weight = size_weights(pixels, shape, smallest)
    labels = np.zeros(seediness.size, np.int32)
    _claim(labels, pixels, weight, points, ballot, seeds, centres, precision, spacing, sides, smallest)

    # Later cells may have taken most of an earlier one.
    claimed = labels[pixels]
    too_small = np.bincount(claimed, weight)[claimed] < smallest
    labels[pixels[too_small]] = 0
    return labels.reshape(shape)


def _pointed_at(index: np.ndarray, offset: np.ndarray, scale: tuple[float, ...]) -> np.ndarray:
    """The places (z, y, x), in voxel widths, that the voxels at flat indices point at."""
    where = np.unravel_index(index, offset.shape[1:])
    points = np.zeros((len(index), 3))
    for axis in range(-len(scale), 0):
        points[:, axis] = where[axis] * scale[axis] + offset[axis][where]
    return points


def _seeds(ballot: np.ndarray, seediness: np.ndarray) -> np.ndarray:
    """The flat indices of the voxels that may propose a cell, the seediest first."""
    voted, votes = np.unique(ballot, return_counts=True)
    near, in_frame = _neighbours(voted, seediness.shape)
    candidates, candidate = np.unique(near[in_frame], return_inverse=True)
    votes_around = np.bincount(candidate, np.broadcast_to(votes, near.shape)[in_frame])
    seeds = candidates[votes_around >= LEAST_VOTES]
    strength = seediness[np.unravel_index(seeds, seediness.shape)]
    strongest_first = np.argsort(-strength, kind="stable")
    return seeds[strongest_first[: np.count_nonzero(strength > LEAST_SEEDINESS)]]


def _precision(seeds: np.ndarray, bandwidth: np.ndarray, unit: float) -> np.ndarray:
    """Of each seed's kernel along z, y and x: the mean over the voxels around it."""
    shape = bandwidth.shape[1:]
    near, in_frame = _neighbours(seeds, shape)
    where = np.unravel_index(near, shape)
    precision = np.ones((len(seeds), 3))
    for axis in range(-len(shape), 0):
        around = np.exp(BANDWIDTH_GAIN * bandwidth[axis][where]) * in_frame
        precision[:, axis] = around.sum(0) / in_frame.sum(0) / unit**2
    return precision


def _neighbours(index: np.ndarray, shape: tuple[int, ...]) -> tuple[np.ndarray, np.ndarray]:
    """The flat indices (neighbour, voxel) of each voxel and those around it, and whether they lie in the frame."""
    steps = np.indices((3,) * len(shape)).reshape(len(shape), -1, 1) - 1
    where = np.stack(np.unravel_index(index, shape))[:, None] + steps
    in_frame = np.logical_and.reduce((where >= 0) & (where < np.array(shape)[:, None, None]))
    return np.ravel_multi_index(tuple(where), shape, "clip"), in_frame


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
    """Fill the flat `labels`.

    The pixels are sorted by the voxel that they vote for, so those near a seed are a few stretches of the list.
    """
    label = 0
    to_own_cell = np.full(len(pixels), HALF_HEIGHT)
    proposal = np.empty(len(pixels), np.int64)
    proposal_distance = np.empty(len(pixels))
    low = np.empty(3, np.int64)
    high = np.empty(3, np.int64)
    for seed in range(len(seeds)):
        if labels[seeds[seed]]:
            continue
        for axis in range(3):
            reach = np.sqrt(HALF_HEIGHT / precision[seed, axis])
            low[axis] = min(max(np.rint((centres[seed, axis] - reach) / spacing[axis]), 0), sides[axis] - 1)
            high[axis] = min(max(np.rint((centres[seed, axis] + reach) / spacing[axis]), 0), sides[axis] - 1)

        proposed = 0
        already_labelled = 0
        for z in range(low[0], high[0] + 1):
            for y in range(low[1], high[1] + 1):
                row = (z * sides[1] + y) * sides[2]
                voter = np.searchsorted(ballot, row + low[2])
                while voter < len(ballot) and ballot[voter] <= row + high[2]:
                    distance = 0.0
                    for axis in range(3):
                        distance += (points[voter, axis] - centres[seed, axis]) ** 2 * precision[seed, axis]
                    if distance < HALF_HEIGHT and labels[pixels[voter]] > 0:
                        already_labelled += 1
                    if distance < to_own_cell[voter]:
                        proposal[proposed] = voter
                        proposal_distance[proposed] = distance
                        proposed += 1
                    voter += 1

        if 2 * already_labelled < proposed and weight[proposal[:proposed]].sum() >= smallest:
            label += 1
            for k in range(proposed):
                labels[pixels[proposal[k]]] = label
                to_own_cell[proposal[k]] = proposal_distance[k]
