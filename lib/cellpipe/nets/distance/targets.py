"""The cell and neighbour distances that the network learns."""

import numpy as np

from cellpipe.base.compiled import compiled
from cellpipe.base.groups import largest
from cellpipe.masks.regions import distance

GAP = 6.0  # pixel widths: narrower background between two cells counts as their border
MARGIN = 3.0  # pixel widths past a cell's depth at which a neighbour stops counting


def distance_maps(labels: np.ndarray, scale: tuple[float, ...]) -> np.ndarray:
    """For crops (crop, y, x) whose cells all have their own label, the maps (crop, 2, y, x), from 0 to 1.

    The cell distance is a pixel's depth in its cell over the cell's greatest. The neighbour distance is
    f(1 - D / (that greatest depth + 3)), with D the way to the nearest other cell, and f(1) where cells touch or
    nearly do. f(x) = (0.65 + 0.5 exp(-11 (x - 0.75)))^(-1/2) - 0.19 steepens it.
    """
    depth = distance(labels, (np.inf, *scale))
    deepest = largest(labels[labels > 0], depth[labels > 0], int(labels.max()) + 1, 1)
    # A cell that fills its crop has no side to measure from.
    reach = np.minimum(deepest, max(labels.shape[1:])) + np.float32(MARGIN)
    nearness = _nearness(np.ascontiguousarray(labels, np.int32), reach, *map(float, scale))
    steep = np.clip((0.65 + 0.5 * np.exp(-11 * (nearness - 0.75))) ** -0.5 - 0.19, 0, 1)
    return np.stack([depth / deepest[labels], steep], axis=1)


@compiled
def _offer(far: np.ndarray, who: np.ndarray, squared: float, label: int) -> None:
    """Keep the two nearest different labels."""
    if label == who[0]:
        far[0] = min(far[0], squared)
    elif squared < far[0]:
        far[1], who[1], far[0], who[0] = far[0], who[0], squared, label
    elif squared < far[1]:
        far[1], who[1] = squared, label


@compiled
def _nearness(labels: np.ndarray, reach: np.ndarray, high: float, wide: float) -> np.ndarray:
    """The two nearest cells are found along each row first, and then over the rows."""
    _, height, width = labels.shape
    nearness = np.zeros(labels.shape, np.float32)
    for crop, image in enumerate(labels):
        far, who = np.full((height, width, 2), np.inf), np.zeros((height, width, 2), np.int32)
        for y in range(height):
            for way in (1, -1):
                last = last_x = other = other_x = 0
                for x in range(width) if way > 0 else range(width - 1, -1, -1):
                    if image[y, x]:
                        if image[y, x] != last:
                            other, other_x = last, last_x
                        last, last_x = image[y, x], x
                    if last:
                        _offer(far[y, x], who[y, x], ((x - last_x) * wide) ** 2, last)
                    if other:
                        _offer(far[y, x], who[y, x], ((x - other_x) * wide) ** 2, other)
        for y in range(height):
            for x in range(width):
                own = image[y, x]
                limit = reach[own] if own else GAP
                rows, first, second, nearest = int(limit / high), np.inf if own == 0 else 0.0, np.inf, own
                for row in range(max(y - rows, 0), min(y + rows + 1, height)):
                    for k in range(2):
                        squared, label = far[row, x, k] + ((row - y) * high) ** 2, who[row, x, k]
                        if label == nearest:
                            first = min(first, squared)
                        elif squared < first:
                            second, first, nearest = first, squared, label
                        else:
                            second = min(second, squared)
                if own:
                    nearness[crop, y, x] = 1 if second <= high**2 + wide**2 else max(0, 1 - np.sqrt(second) / limit)
                else:
                    nearness[crop, y, x] = np.sqrt(first) + np.sqrt(second) <= GAP
    return nearness
