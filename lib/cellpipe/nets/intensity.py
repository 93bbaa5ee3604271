"""Putting raw frames on the networks' intensity scale."""

from typing import NamedTuple

import numpy as np

from cellpipe.segment.classic.padding import padding

SAMPLE = 1 << 16  # voxels that are enough to measure on
PERCENTILES = (1, 99.8)  # that become 0 and 1


class Levels(NamedTuple):
    """A frame's lower percentile, the range from there to its upper one, and the mean difference of adjacent pixels."""

    low: float
    span: float
    noise: float


def levels(image: np.ndarray) -> Levels:
    """The levels of a raw frame, without its padding and its values that are no numbers."""
    return _levels(_picture(image))


def normalised(image: np.ndarray, contrast: float) -> np.ndarray:
    """A raw frame as float32, with its `PERCENTILES` at 0 and 1. Padding, NaN and infinity become 0.

    The range is at least `contrast` times the noise, so that the noise of an empty frame is not blown up into cells.

    >>> normalised(np.array([[np.nan, 10, 10, 30, 30]]), contrast=1)
    array([[0., 0., 0., 1., 1.]], dtype=float32)
    """
    picture = _picture(image)
    low, span, noise = _levels(picture)
    picture -= low
    picture /= max(span, contrast * noise) or 1
    picture[np.isnan(picture)] = 0
    return picture


def _picture(image: np.ndarray) -> np.ndarray:
    """A float32 copy with NaN where nothing was imaged. Zeros beside a camera's offset would swamp the cells' range."""
    picture = image.astype(np.float32, order="C")
    if image.dtype.kind == "f":
        picture[np.isinf(picture)] = np.nan
    for plane in picture.reshape(-1, *picture.shape[-2:]):
        blank = padding(plane)
        if blank is not None:
            plane[blank] = np.nan
    return picture


def _levels(picture: np.ndarray) -> Levels:
    stride = max(1, picture.size // SAMPLE) | 1  # odd, so that the rows differ from slice to slice
    rows = picture.reshape(-1, picture.shape[-1])[::stride]
    values = rows[~np.isnan(rows)]
    if not len(values):
        return Levels(0, 0, 0)
    low, high = np.percentile(values, PERCENTILES)
    noise = np.nansum(np.abs(np.diff(rows))) / len(values)
    return Levels(float(low), float(high - low), float(noise))
