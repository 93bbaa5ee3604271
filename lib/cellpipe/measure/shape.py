"""The shapes of one frame's masks, with the definitions of scikit-image's `regionprops`."""

from itertools import combinations_with_replacement

import numpy as np

from cellpipe.base.groups import expand, heads, ranges
from cellpipe.model import Objects
from cellpipe.model.runs import coordinates

AXIS_NAMES = {2: ("major_axis", "minor_axis"), 3: ("major_axis", "middle_axis", "minor_axis")}
LENGTHS = ("major_axis", "middle_axis", "minor_axis", "perimeter")  # the columns that are in pixel widths
ROUND = 1e-9  # the relative difference of two variances below which a mask has no long axis
ON_THE_HULL = 1e-9  # pixels: rounding must not move a pixel's centre off the hull's edge


def shapes(masks: Objects) -> dict[str, np.ndarray]:
    """Columns with a row for each mask of a one-frame movie. Lengths are in pixel widths.

    The axes are those of the ellipse or ellipsoid with the same second moments. 2D masks also get an orientation, a
    perimeter, a circularity and a solidity.

    >>> bar = np.ones((1, 3, 9), int)
    >>> from cellpipe.model import Sequence
    >>> found = shapes(Sequence.from_array(bar).objects)
    >>> found["major_axis"].round(2), found["orientation_deg"], found["perimeter"]
    (array([10.33]), array([90.]), array([20.]))
    """
    ndim = masks.grid.ndim
    covariance = _covariance(masks)
    variances = np.linalg.eigvalsh(covariance)[:, ::-1].clip(min=0)
    # Along an axis of length L, a solid ellipse has the variance L² / 16 and a solid ellipsoid L² / 20.
    lengths = np.sqrt(4 * (ndim + 2) * variances)
    columns = dict(zip(AXIS_NAMES[ndim], lengths.T))

    longest = variances[:, 0]
    excess = longest - variances[:, -1]
    is_round = excess <= ROUND * longest
    columns["eccentricity"] = np.sqrt(np.divide(excess, longest, out=np.zeros(len(masks)), where=~is_round))
    if ndim == 2:
        angle = np.arctan2(2 * covariance[:, 0, 1], covariance[:, 0, 0] - covariance[:, 1, 1]) / 2
        columns["orientation_deg"] = np.where(is_round, np.nan, np.degrees(angle))
        columns |= _outline_columns(masks)
    return columns


def _outline_columns(masks: Objects) -> dict[str, np.ndarray]:
    square_pixels = masks.grid.scale[0] == 1
    perimeter = _perimeter(masks) if square_pixels else np.full(len(masks), np.nan)
    # A grid's outlines are too short for masks of a few pixels, which would come out rounder than a disc.
    with np.errstate(divide="ignore"):
        circularity = np.minimum(4 * np.pi * masks.area / perimeter**2, 1)
    return {"perimeter": perimeter, "circularity": circularity, "solidity": masks.area / _convex_area(masks)}


def _covariance(masks: Objects) -> np.ndarray:
    """The second central moments of the pixels' centres, in pixel widths."""
    grid = masks.grid
    start, length, owner = masks.runs
    weight = length.astype(float)
    middle = np.array(coordinates(start, grid)[1:], float)
    middle[-1] += (weight - 1) / 2
    offset = middle - masks.centroid[owner].T

    sums = np.zeros((len(masks), grid.ndim, grid.ndim))
    for i, j in combinations_with_replacement(range(grid.ndim), 2):
        product = offset[i] * offset[j]
        if i == grid.ndim - 1:
            product += (weight**2 - 1) / 12  # the variance of a run's pixels about its middle
        sums[:, i, j] = np.bincount(owner, weight * product, len(masks))
        sums[:, j, i] = sums[:, i, j]
    return sums / masks.area[:, None, None] * np.outer(grid.scale, grid.scale)


def _outline_lengths() -> np.ndarray:
    """The length of outline through a rim pixel, by how many rim pixels it meets at its sides and at its corners.

    From Benkrid and Crookes, "Design and FPGA implementation of a perimeter estimator".
    """
    lengths = np.zeros((5, 5))
    lengths[2:4, 0:3] = 1
    lengths[0, 2] = lengths[1, 3] = np.sqrt(2)
    lengths[1, 1] = lengths[1, 2] = (1 + np.sqrt(2)) / 2
    return lengths


OUTLINE_LENGTH = _outline_lengths()


def _perimeter(masks: Objects) -> np.ndarray:
    height, width = masks.grid.shape
    start, length, owner = masks.runs
    # On a frame with a margin of one pixel, every pixel has all its neighbours.
    row = width + 2
    y, x = np.divmod(start, width)
    pixel = ranges((y + 1) * row + x + 1, length)
    image = np.zeros((height + 2) * row, np.min_scalar_type(2 * len(masks)))
    label = np.repeat((owner + 1).astype(image.dtype), length)
    image[pixel] = label

    # A rim pixel has something else above, below or beside it. It gets a second label of its mask's.
    on_rim = (image.take(pixel - row) != label) | (image[row:].take(pixel) != label)
    run_end = np.cumsum(length)
    on_rim[run_end - length] = True
    on_rim[run_end - 1] = True
    rim = np.flatnonzero(on_rim)
    pixel = pixel[rim]
    label = label[rim]
    rim_label = label + len(masks)
    image[pixel] = rim_label

    def rim_pixels_at(*steps: int) -> np.ndarray:
        return np.add.reduce([image.take(pixel + step) == rim_label for step in steps], dtype=np.uint8)

    at_sides = rim_pixels_at(-row, -1, 1, row)
    at_corners = rim_pixels_at(-row - 1, -row + 1, row - 1, row + 1)
    return np.bincount(label - 1, OUTLINE_LENGTH[at_sides, at_corners], len(masks))


def _convex_area(masks: Objects) -> np.ndarray:
    """The number of pixels with their centres in the convex hull of the midpoints of each mask's pixels' edges."""
    if not len(masks):
        return np.zeros(0)
    start, length, owner = masks.runs_of(np.arange(len(masks)))
    y, x = np.divmod(start, masks.grid.shape[1])
    # The masks are laid out below each other, so that one line of heights serves them all.
    height = owner * (masks.grid.shape[0] + 1) + y
    opens_row = heads(height)
    closes_row = np.roll(opens_row, -1)
    height = height[opens_row]
    owner = owner[opens_row]

    opens_mask = heads(owner)
    top = height[opens_mask]
    rows = height[np.roll(opens_mask, -1)] - top + 1
    every_height, row_owner = expand(top, rows)
    left = _left_side_of_hull(owner, height, x[opens_row], every_height)
    right = -_left_side_of_hull(owner, height, -(x + length - 1)[closes_row], every_height)
    return np.bincount(row_owner, np.floor(right + ON_THE_HULL) - np.ceil(left - ON_THE_HULL) + 1, len(masks))


def _left_side_of_hull(owner: np.ndarray, height: np.ndarray, leftmost: np.ndarray, wanted: np.ndarray) -> np.ndarray:
    """The hull's x at the `wanted` heights, given each row's `leftmost` pixel."""
    # Only pixels on the hull of the centres can give corners; each gives the midpoints of its top, left and bottom.
    corner = _convex_chain(owner, height, leftmost)
    owner = np.repeat(owner[corner], 3)
    y = (height[corner, None] + [-0.5, 0, 0.5]).ravel()
    x = (leftmost[corner, None] + [0, -0.5, 0]).ravel()
    # The bottom of one pixel is level with the top of the next, and only the one further left counts.
    level = np.flatnonzero(heads(y))
    owner = owner[level]
    x = np.minimum.reduceat(x, level)
    y = y[level]
    corner = _convex_chain(owner, y, x)
    return np.interp(wanted, y[corner], x[corner])


def _convex_chain(owner: np.ndarray, y: np.ndarray, x: np.ndarray) -> np.ndarray:
    """The corners of the left side of each owner's convex hull, among points sorted by owner and y."""
    kept = np.arange(len(y))
    is_end = heads(owner)
    is_end |= np.roll(is_end, -1)
    while True:
        # Down a convex left side, the slope only rises.
        slope = (x[1:] - x[:-1]) / (y[1:] - y[:-1])
        stays = is_end.copy()
        stays[1:-1] |= slope[:-1] < slope[1:]
        corners = np.flatnonzero(stays)
        if len(corners) == len(kept):
            return kept
        kept = kept[corners]
        is_end = is_end[corners]
        y = y[corners]
        x = x[corners]
