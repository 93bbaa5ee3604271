"""Putting raw frames on the networks' intensity scale."""

import numpy as np

SAMPLE = 1 << 16  # voxels


def levels(image: np.ndarray) -> tuple[float, float, float]:
    """A frame's 1st percentile, the range from there to its 99.8th, and the mean difference of adjacent pixels."""
    rows = image.reshape(-1, image.shape[-1])
    rows = np.nan_to_num(rows[:: max(1, image.size // SAMPLE) | 1].astype(np.float32), posinf=0, neginf=0)
    low, high = np.percentile(rows, [1, 99.8])
    return float(low), float(high - low), float(np.abs(np.diff(rows)).sum() / rows.size)


def normalised(image: np.ndarray, contrast: float) -> np.ndarray:
    """The frame with those percentiles at 0 and 1.

    The range is at least `contrast` times the noise, so that the noise of an empty frame is not blown up into cells.
    """
    low, span, noise = levels(image)
    image = np.nan_to_num(image.astype(np.float32), copy=False, nan=low, posinf=low, neginf=low)
    image -= low
    image /= max(span, contrast * noise) or 1
    return image
