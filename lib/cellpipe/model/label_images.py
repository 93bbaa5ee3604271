"""Telling a label image from what else a user may give as masks."""

import numpy as np

from cellpipe.base.errors import InputError

REMEDY = "masks hold 0 for the background and a whole positive number for each cell"
FEWEST_RUNS = 256  # an image with no more runs is too small to judge
FULL = 0.9  # the share of pixels above 0 from which an image has no background to speak of
SHORT_RUN = 3  # pixels; below this mean length, values change from pixel to pixel
SCATTERED = 5  # times the runs that as many compact objects would have
AGREEING = 2 / 3  # of a label image's filled pixels at least this share equal the pixel above
RUNS_OF_A_SPECK = 12  # tiny objects have short runs too, but each has fewer than this


def check_labels(image: np.ndarray, value: np.ndarray, length: np.ndarray) -> None:
    """Refuse an `image` that is no label image, given the `value` and the `length` of its runs that are not 0."""
    if value.dtype.kind not in "buif":
        raise InputError(f"its pixels are of type {value.dtype}; {REMEDY}")
    if value.dtype.kind == "f" and not np.isfinite(value).all():
        raise InputError(f"it holds NaN or infinity; {REMEDY}")
    if value.dtype.kind == "f" and (value % 1).any():
        raise InputError(f"it holds fractions, like a raw image or a probability map; {REMEDY}")
    if len(value) and (value.min() < 0 or int(value.max()) >= 2**63):
        raise InputError(f"it holds negative labels, or labels past 2^63; {REMEDY}")
    if _looks_raw(image, value, int(length.sum())):
        raise InputError(f"it looks like a raw image, so segment it first; {REMEDY}")


def _looks_raw(image: np.ndarray, value: np.ndarray, area: int) -> bool:
    """In a raw image, values change from pixel to pixel along both axes, or each lies scattered all over it."""
    runs = len(value)
    full = area > FULL * image.size
    restless = runs > area / SHORT_RUN
    if runs <= FEWEST_RUNS or not (full or restless):
        return False
    distinct_values = len(np.unique(value))
    compact_runs = area * (distinct_values / area) ** (1 / image.ndim)
    if full and runs > SCATTERED * compact_runs:
        return True
    below = image[..., 1:, :]
    agreeing = int(np.count_nonzero((below == image[..., :-1, :]) & (below != 0)))
    return restless and agreeing < AGREEING * area and (full or runs > RUNS_OF_A_SPECK * distinct_values)
