"""Finding confluent cells by the bright ridges between them (description, 2.5), in 2D."""

import numpy as np

from cellpipe.base.groups import best, pairs
from cellpipe.base.neighbours import norm
from cellpipe.masks.regions import label
from cellpipe.segment.classic.filters import blur, variance
from cellpipe.segment.classic.settings import Segmenting

BACKGROUND_AREA = 200 / 7500  # the least background that closing a gap may cut off, over the least cell
SCALES = 6
LIFT = 20  # of dim ridges, as arcsinh(LIFT x)
TEXTURE_RADIUS = 4  # pixels
STRONG = 16  # times the 90th percentile. The original takes the maximum, so one bright cell hides all other borders.


def response(image: np.ndarray, scale: float) -> np.ndarray:
    """Equation 2 at six scales, each over its own strong ridges; dim ridges are then lifted. Its mean is 1."""
    ridges = np.zeros_like(image)
    for sigma in np.linspace(scale, 2 * scale, SCALES) if min(image.shape) > 1 else ():
        dy, dx = np.gradient(blur(image, (sigma, sigma)))
        yy, yx = np.gradient(dy)
        xx = np.gradient(dx, axis=1)
        mean_curvature = (yy + xx) / 2
        half_difference = np.hypot((yy - xx) / 2, yx)
        low = mean_curvature - half_difference  # the Hessian's eigenvalues
        high = mean_curvature + half_difference
        ridge = (low < 0) * np.exp(-np.abs(high) / (np.abs(low) + np.float32(1e-20))) * (low**2 + high**2)
        strong = STRONG * np.quantile(ridge[::3, ::3], 0.9) or ridge.max() or 1
        ridges = np.maximum(ridges, ridge / strong)
    ridges = np.arcsinh(LIFT * blur(ridges, (1, 1)))
    return ridges / (ridges.mean() or 1)


def regions(image: np.ndarray, ridges: np.ndarray, settings: Segmenting) -> np.ndarray:
    """The textured regions between the ridges' skeletons."""
    from scipy.ndimage import grey_dilation, grey_erosion
    from skimage.morphology import skeletonize

    texture = variance(image, TEXTURE_RADIUS)
    border = _closed(skeletonize(ridges > settings.ridge_threshold), texture, settings)
    labels = label(~border, diagonal=False)
    # A border pixel beside one region only is a crack in it.
    highest_beside = grey_dilation(labels, 3)
    lowest_beside = grey_erosion(np.where(labels, labels, labels.max() + 1), 3)
    labels = np.where((labels == 0) & (highest_beside == lowest_beside), highest_beside, labels)
    textured = np.bincount(labels.ravel(), texture.ravel()) > settings.ridge_variance * np.bincount(labels.ravel())
    return _absorbed(labels * textured[labels], settings.ridge_area)


def _closed(border: np.ndarray, texture: np.ndarray, settings: Segmenting) -> np.ndarray:
    """Join the border's loose ends, nearest first, unless that cuts off too small a piece."""
    from scipy.ndimage import convolve, find_objects
    from skimage.draw import line

    ends = np.argwhere(border & (convolve(border.astype(np.uint8), np.ones((3, 3)), mode="constant") == 2))
    one, other = pairs(np.zeros(len(ends), int))
    gap = norm((ends[one] - ends[other]).astype(float))
    used = np.zeros(len(ends), bool)
    border = border.copy()
    labels = label(~border, diagonal=False)
    boxes = find_objects(labels)
    for pair in np.argsort(gap, kind="stable")[: np.count_nonzero(gap <= settings.ridge_gap)]:
        if used[one[pair]] or used[other[pair]]:
            continue
        y, x = (axis[1:-1] for axis in line(*ends[one[pair]], *ends[other[pair]]))
        if not len(y) or border[y, x].any() or np.ptp(labels[y, x]):
            continue
        border[y, x] = True
        region = labels[y[0], x[0]]
        box = boxes[region - 1]
        pieces = label((labels[box] == region) & ~border[box], diagonal=False)
        parts = [pieces == number for number in range(1, pieces.max() + 1)]
        smallest = min(map(np.count_nonzero, parts)) if len(parts) > 1 else np.inf
        closes = smallest >= settings.ridge_area
        if not closes and smallest >= BACKGROUND_AREA * settings.ridge_area:
            closes = any(texture[box][part].mean() <= settings.ridge_variance for part in parts)
        border[y, x] = closes
        used[[one[pair], other[pair]]] = closes
        if closes and len(parts) > 1:
            labels = label(~border, diagonal=False)
            boxes = find_objects(labels)
    return border


def _absorbed(labels: np.ndarray, least: float) -> np.ndarray:
    """Merge each small region into the neighbour that has most of its shared border; then share out the borders."""
    from scipy.ndimage import grey_dilation

    sides = [(labels[2:], labels[:-2]), (labels[:, 2:], labels[:, :-2])]
    facing = np.concatenate([np.stack([a, b])[:, (a != b) & (a > 0) & (b > 0)] for a, b in sides], axis=1)
    one, other = np.concatenate([facing, facing[::-1]], axis=1)
    area = np.bincount(labels.ravel())
    now = np.arange(len(area))  # the region that each label has joined
    while (open_ := (now[one] != now[other]) & (area[now[one]] < least)).any():
        key, length = np.unique(now[one[open_]] * len(area) + now[other[open_]], return_counts=True)
        share = length / np.bincount(key // len(area), length)[key // len(area)]
        small, large = divmod(key[best(0 * key, share, 1)[0]], len(area))
        now[now == small] = large
        area[large] += area[small]
    labels = now[labels].astype(np.int32)
    for _ in range(2):
        enclosed = blur((labels > 0).astype(np.float32), (1, 1), box=True) > 0.5
        labels = np.where(labels, labels, grey_dilation(labels, 3) * enclosed)
    return labels
