"""Image filters. Only pixels inside the image count, so its sides darken nothing."""

import math
from collections.abc import Iterable
from functools import lru_cache, reduce

import numpy as np

from cellpipe.masks.regions import distance

_BLOCK = 32  # rows of a filter's band matrix that are multiplied at once
NOISE_SAMPLE = 40_000  # pixels that are enough to measure noise on
SIGMAS_PER_MAD = 1.4826  # a normal distribution's sigma over its median absolute deviation
GREY_LEVELS = 255  # the original takes logarithms of variances in these units
DISC_BLOCKS = 6  # across the radius of a top-hat's disc


@lru_cache(32)
def _bands(size: int, width: float, box: bool) -> list[tuple[slice, slice, np.ndarray]]:
    """The filter's matrix along an axis of `size`, in pieces: their rows, their columns and their weights."""
    reach = round(width) if box else math.ceil(3 * width)
    step = max(_BLOCK, reach)
    bands = []
    for start in range(0, size, step):
        rows = np.arange(start, min(start + step, size))
        columns = np.arange(max(start - reach, 0), min(start + step + reach, size))
        apart = np.abs(rows[:, None] - columns)
        weight = (apart <= reach) * (1.0 if box else np.exp(-0.5 * (apart / width) ** 2))
        weight = (weight / weight.sum(axis=1, keepdims=True)).astype(np.float32)
        bands.append((slice(rows[0], rows[-1] + 1), slice(columns[0], columns[-1] + 1), weight))
    return bands


def blur(image: np.ndarray, widths: Iterable[float], box: bool = False) -> np.ndarray:
    """The local mean under a Gaussian with these sigmas, cut at three; or in a `box` with these radii.

    Each axis is a product with a band matrix, which BLAS does several times faster than a convolution loop.

    >>> blur(np.array([[0, 3, 0, 0]], np.float32), (0, 1), box=True)
    array([[1.5, 1. , 1. , 0. ]], dtype=float32)
    """
    for axis, width in enumerate(widths):
        if width > 0:
            result = np.empty(image.shape, np.float32)
            source, target = (a.reshape(math.prod(a.shape[:axis]), a.shape[axis], -1) for a in (image, result))
            for rows, columns, weight in _bands(image.shape[axis], float(width), box):
                if source.shape[2] == 1:
                    np.matmul(source[:, columns, 0], weight.T, out=target[:, rows, 0])
                else:
                    np.matmul(weight, source[:, columns], out=target[:, rows])
            image = result
    return image


def binned(image: np.ndarray, sides: Iterable[int]) -> np.ndarray:
    """The means of blocks with these `sides`. What is left over at the far ends is dropped.

    >>> binned(np.array([[1, 3, 5, 7, 9]], np.float32), (1, 2))
    array([[2., 6.]], dtype=float32)
    """
    for axis, side in enumerate(sides):
        if side > 1:
            rows = np.moveaxis(image, axis, 0)
            stop = len(rows) // side * side
            sums = reduce(np.add, (rows[first:stop:side] for first in range(side)))
            image = np.moveaxis(sums / np.float32(side), 0, axis)
    return np.ascontiguousarray(image)


def pixel_noise(image: np.ndarray) -> float:
    """The sigma of the noise, from the differences between pixels two apart along x. NaN is left out.

    Next neighbours would give too little where interpolation has mixed them. The mean of the smaller four fifths of
    the differences leaves out edges and, unlike their median, is not 0 for coarse grey levels.
    """
    rows = image.reshape(-1, image.shape[-1])[:: 1 + image.size // NOISE_SAMPLE].astype(np.float32)
    steps = np.abs(rows[:, 2:] - rows[:, :-2])
    steps = np.sort(steps[~np.isnan(steps)])
    sigmas_per_mean = 1.265  # for a normal distribution
    return sigmas_per_mean * float(steps[: len(steps) * 4 // 5].mean()) if len(steps) > 1 else 0.0


def in_plane(value: float, ndim: int) -> tuple[float, ...]:
    """A filter's widths for working slice by slice."""
    return (0.0,) * (ndim - 2) + (value, value)


def variance(image: np.ndarray, radius: float, box: bool = True) -> np.ndarray:
    """The local variance in each slice (description, equation 1); in a box, the unbiased estimate."""
    image = image - image.mean(dtype=np.float32)
    widths = in_plane(radius, image.ndim)
    spread = np.maximum(blur(image * image, widths, box) - blur(image, widths, box) ** 2, 0)
    count = (2 * round(radius) + 1) ** 2
    return spread * np.float32(count / max(count - 1, 1)) if box else spread


def top_hat(image: np.ndarray, radius: float) -> np.ndarray:
    """Each slice less its opening with a disc. A large disc works on block minima, so the time does not grow."""
    from scipy.ndimage import grey_opening

    step = math.ceil(radius / DISC_BLOCKS)
    least = image
    for axis in (-2, -1):
        least = np.minimum.reduceat(least, np.arange(0, image.shape[axis], step), axis)
    reach = int(radius / step)
    y, x = np.ogrid[-reach : reach + 1, -reach : reach + 1]
    disc = (y * y + x * x <= (radius / step) ** 2).reshape((1,) * (image.ndim - 2) + (y.size, x.size))
    floor = grey_opening(least, footprint=disc, mode="nearest").repeat(step, -2).repeat(step, -1)
    floor = blur(floor[..., : image.shape[-2], : image.shape[-1]], in_plane(step // 2, image.ndim), box=True)
    return np.maximum(image - floor, 0)


def eroded(mask: np.ndarray, radius: float, square: bool = False) -> np.ndarray:
    """Each slice eroded by a disc or a square."""
    if square:
        return blur((~mask).astype(np.float32), in_plane(radius, mask.ndim), box=True) == 0
    return distance(mask.view(np.uint8), (np.inf, 1, 1)[-mask.ndim :]) > radius
