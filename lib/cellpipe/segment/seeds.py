"""From the distance maps to masks, by a seeded watershed."""

import numpy as np

from cellpipe.masks.regions import label
from cellpipe.masks.watershed import watershed
from cellpipe.segment.size import size_weights

FOREGROUND, SEED = 0.5, 0.45
DIP = 0.2  # a seed is two cells if its level falls and rises again by more than this
WAIST = 0.5  # the weight in that level of the logarithm of the seed's area in each slice
_TOP = 2  # a height above every cell distance


def masks_of(foreground: np.ndarray, cell: np.ndarray, neighbour: np.ndarray, smallest: int) -> np.ndarray:
    """The label image for the maps of a frame, or of all its slices.

    Seeds lie where the cell distance, less tan(neighbour distance²), is high. They flood the foreground down the cell
    distance. Foreground that no seed reaches is a cell of its own, if its size is `smallest`.
    """
    mask = foreground > FOREGROUND
    height = cell[mask]
    level = height - np.minimum(np.tan(neighbour[mask] ** 2), 1)
    high = np.zeros(mask.shape, bool)
    high[mask] = level > SEED
    seed = label(high, across=False)[mask]
    area = np.bincount(seed, minlength=2)
    real = (seed > 0) & (area[seed] > max(area[1:].mean() / 10, 4))
    landscape = np.zeros(mask.shape, np.float32)
    landscape[mask] = np.where(real, _TOP + level + WAIST * np.log(area[seed]), height)
    labels = watershed(mask, landscape, DIP, _TOP)
    own, weight = labels[mask], size_weights(np.flatnonzero(mask), mask.shape, smallest)
    labels[mask] = own * (np.bincount(own, weight)[own] >= smallest)
    return labels
