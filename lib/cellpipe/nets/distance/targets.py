"""The cell and neighbour distances that the network learns."""

import numpy as np

from cellpipe.base.compiled import compiled
from cellpipe.base.groups import largest
from cellpipe.masks.regions import distance

GAP = 6.0  # pixel widths: narrower background between two cells counts as their border
MARGIN = 3.0  # pixel widths past a cell's depth at which a neighbour stops counting


def distance_maps(labels: np.ndarray, scale: tuple[float, ...]) -> np.ndarray:
    """The two distances for each pixel, from 0 to 1.

    The cell distance is a pixel's depth in its cell over the cell's greatest. The neighbour distance is
    f(1 - D / (that greatest depth + `MARGIN`)), with D the way to the nearest other cell, and f(1) where cells touch
    or nearly do. f is `_steepened`.

    Parameters
    ----------
    labels
        Crops (crop, y, x) whose cells all have their own label.
    scale
        A pixel's height and width, in pixel widths.

    Returns
    -------
    ndarray
        The maps (crop, cell or neighbour distance, y, x).

    Examples
    --------
    >>> distance_maps(np.array([[[0, 1, 1, 1, 0]]]), (1, 1))[0, 0]
    array([[0. , 0.5, 1. , 0.5, 0. ]], dtype=float32)
    """
    pixel_height, pixel_width = map(float, scale)
    depth = distance(labels, (np.inf, *scale))
    inside = labels > 0
    deepest = largest(labels[inside], depth[inside], int(labels.max()) + 1, floor=1)
    # A cell that fills its crop has no side to measure from.
    reach = np.minimum(deepest, max(labels.shape[1:])) + np.float32(MARGIN)
    nearness = _nearness(np.ascontiguousarray(labels, np.int32), reach, pixel_height, pixel_width)
    return np.stack([depth / deepest[labels], _steepened(nearness)], axis=1)


def _steepened(nearness: np.ndarray) -> np.ndarray:
    """The sigmoid of Scherr et al., which keeps only the pixels close to a neighbour high."""
    return np.clip((0.65 + 0.5 * np.exp(-11 * (nearness - 0.75))) ** -0.5 - 0.19, 0, 1)


@compiled
def _offer(nearest_squared: np.ndarray, nearest_label: np.ndarray, squared: float, label: int) -> None:
    """Update a pixel's two nearest different labels with a `label` at a `squared` distance."""
    if label == nearest_label[0]:
        nearest_squared[0] = min(nearest_squared[0], squared)
    elif squared < nearest_squared[0]:
        nearest_squared[1] = nearest_squared[0]
        nearest_label[1] = nearest_label[0]
        nearest_squared[0] = squared
        nearest_label[0] = label
    elif squared < nearest_squared[1]:
        nearest_squared[1] = squared
        nearest_label[1] = label


@compiled
def _two_nearest_in_rows(image: np.ndarray, pixel_width: float) -> tuple[np.ndarray, np.ndarray]:
    """For each pixel, the squared distances (y, x, 2) to the two nearest cells in its row, and their labels."""
    height, width = image.shape
    squared = np.full((height, width, 2), np.inf)
    label = np.zeros((height, width, 2), np.int32)
    for y in range(height):
        for rightwards in (True, False):
            last = last_x = 0  # the cell that was passed last, and where
            before_last = before_last_x = 0
            for x in range(width) if rightwards else range(width - 1, -1, -1):
                if image[y, x]:
                    if image[y, x] != last:
                        before_last = last
                        before_last_x = last_x
                    last = image[y, x]
                    last_x = x
                if last:
                    _offer(squared[y, x], label[y, x], ((x - last_x) * pixel_width) ** 2, last)
                if before_last:
                    _offer(squared[y, x], label[y, x], ((x - before_last_x) * pixel_width) ** 2, before_last)
    return squared, label


@compiled
def _nearness(labels: np.ndarray, reach: np.ndarray, pixel_height: float, pixel_width: float) -> np.ndarray:
    """The neighbour distance before it is steepened. The two nearest cells of each row are compared over the rows."""
    _, height, width = labels.shape
    touching = pixel_height**2 + pixel_width**2  # the squared distance to a diagonal neighbour
    nearness = np.zeros(labels.shape, np.float32)
    for crop, image in enumerate(labels):
        row_squared, row_label = _two_nearest_in_rows(image, pixel_width)
        for y in range(height):
            for x in range(width):
                own = image[y, x]
                limit = reach[own] if own else GAP
                rows = int(limit / pixel_height)
                nearest = own
                first = 0.0 if own else np.inf  # the squared distance to the nearest cell
                second = np.inf  # and to the nearest other one
                for row in range(max(y - rows, 0), min(y + rows + 1, height)):
                    for k in range(2):
                        squared = row_squared[row, x, k] + ((row - y) * pixel_height) ** 2
                        label = row_label[row, x, k]
                        if label == nearest:
                            first = min(first, squared)
                        elif squared < first:
                            second = first
                            first = squared
                            nearest = label
                        else:
                            second = min(second, squared)
                if not own:
                    nearness[crop, y, x] = np.sqrt(first) + np.sqrt(second) <= GAP
                elif second <= touching:
                    nearness[crop, y, x] = 1
                else:
                    nearness[crop, y, x] = max(0, 1 - np.sqrt(second) / limit)
    return nearness
