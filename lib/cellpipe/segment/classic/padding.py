"""Finding the blank areas that alignment or stitching leaves in a frame."""

import numpy as np

from cellpipe.masks.regions import label
from cellpipe.segment.classic.filters import blur, pixel_noise

SHORTEST_RUN = 11  # pixels of one value in a row or column; noise makes no such run
FRINGE = 2  # pixels beside the padding, which interpolation has mixed with it
LEAST_STEP = 2.0  # in the noise; a background that was clipped at zero fades in with a smaller one
TILE_AREA = 64**2  # pixels; a smaller island in a blank frame is a cell, and no piece of the picture
LEAST_PICTURE = 0.15  # the share of a frame that its tiles fill


def padding(plane: np.ndarray) -> np.ndarray | None:
    """Mark the padding of a 2D image; None if it has none.

    Padding has one value throughout, and meets a large, noisy picture in a step. The blank background of a drawn or
    thresholded image is none.

    Examples
    --------
    >>> plane = np.random.default_rng(0).normal(100, 5, (64, 64))
    >>> padding(plane) is None
    True
    >>> plane[:, :10] = 0
    >>> int(padding(plane)[0].sum())
    12
    """
    blank_sides = [side[0] for side in (plane[0], plane[-1], plane[:, 0], plane[:, -1]) if (side == side[0]).all()]
    value = blank_sides[0] if blank_sides else plane.min()
    same = plane == value
    if same.all():
        return same
    if np.count_nonzero(same) < min(plane.shape):
        return None
    blank = _in_runs(same, (0, SHORTEST_RUN // 2)) | _in_runs(same, (SHORTEST_RUN // 2, 0))
    if not blank.any():
        return None
    blank = _grown(blank, FRINGE)

    tile_area = max(plane.size / 20, min(TILE_AREA, plane.size / 4))
    picture = label(~blank, diagonal=False, smallest=tile_area) > 0
    if picture.mean() < LEAST_PICTURE:
        return None
    noise = pixel_noise(np.where(picture, plane, np.nan))
    step = np.quantile(np.abs(plane[picture & _grown(blank, 1)] - float(value)), 0.25)
    return blank if step > LEAST_STEP * noise > 0 else None


def _in_runs(mask: np.ndarray, radii: tuple[int, int]) -> np.ndarray:
    """The mask opened with a line."""
    cores = blur((~mask).astype(np.float32), radii, box=True) == 0
    return blur(cores.astype(np.float32), radii, box=True) > 0


def _grown(mask: np.ndarray, radius: int) -> np.ndarray:
    return blur(mask.astype(np.float32), (radius, radius), box=True) > 0
