"""Phase correlation: how far a patch of one image has moved in the next."""

from functools import reduce

import numpy as np

from cellpipe.base.groups import batches

FAST_SIZES = np.sort(np.outer([4, 5, 6], 2 ** np.arange(24)).ravel())  # of a Fourier transform
BATCH_PIXELS = 1 << 20  # of the patches that are transformed together
NEARNESS_POWER = 4  # of the window that weighs the peaks: of two like ones, the nearer is the cell's own


def binned(image: np.ndarray, bins: np.ndarray) -> np.ndarray:
    """The sums over blocks with so many pixels along each axis.

    >>> binned(np.ones((2, 5)), np.array([1, 2])).tolist()
    [[2.0, 2.0], [2.0, 2.0]]
    """
    image = np.nan_to_num(image.astype(np.float32), copy=False, posinf=0, neginf=0)
    for axis, size in enumerate(bins):
        rows = np.moveaxis(image, axis, 0)
        summed = reduce(np.add, (rows[first::size][: len(rows) // size] for first in range(size)))
        image = np.moveaxis(summed, 0, axis)
    return image


def phase_shifts(
    before: np.ndarray, after: np.ndarray, centre: np.ndarray, jump: np.ndarray, sides: np.ndarray
) -> np.ndarray:
    """The whole-pixel shift of each patch from one image to the next, beyond `jump`.

    Patches are rounded up to a few sizes, so that each size takes one batched transform.
    """
    sizes = np.minimum(FAST_SIZES[np.searchsorted(FAST_SIZES, np.minimum(sides, before.shape))], before.shape)
    shifts = np.zeros(centre.shape)
    for size in np.unique(sizes, axis=0):
        alike = np.flatnonzero((sizes == size).all(axis=1))
        window = _hann_window(size)
        for batch in batches(np.full(len(alike), window.size), BATCH_PIXELS):
            shifts[alike[batch]] = _shifts(before, after, centre[alike[batch]], jump, window)
    return shifts


def _hann_window(size: np.ndarray) -> np.ndarray:
    along_axes = [np.hanning(length + 2)[1:-1].astype(np.float32) for length in size]
    return reduce(np.multiply.outer, along_axes)


def _shifts(
    before: np.ndarray, after: np.ndarray, centre: np.ndarray, jump: np.ndarray, window: np.ndarray
) -> np.ndarray:
    """Of patches with the window's size; 0 for a blank one."""
    from scipy import fft

    size = np.array(window.shape)
    earlier, earlier_corner = _spectra(before, centre, window)
    later, later_corner = _spectra(after, centre + jump, window)
    cross = later * earlier.conj()
    # Half whitening: a fully whitened spectrum lets noise pick the peak on patches this small.
    cross /= np.sqrt(np.abs(cross) + np.float32(1e-12))
    response = fft.irfftn(cross, window.shape).reshape(len(cross), -1)
    response *= np.fft.ifftshift(window).ravel() ** NEARNESS_POWER
    peak = np.stack(np.unravel_index(response.argmax(axis=1), window.shape), axis=1)
    signed_peak = (peak + size // 2) % size - size // 2
    moved = signed_peak + later_corner - earlier_corner - jump
    return np.where(response.max(axis=1, keepdims=True) > 0, moved, 0)


def _spectra(image: np.ndarray, centre: np.ndarray, window: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The spectrum of the patch nearest to each centre that lies within the image, and its corner."""
    from scipy import fft

    size = np.array(window.shape)
    corner = np.clip(np.rint(centre - size / 2).astype(int), 0, image.shape - size)
    patches = np.lib.stride_tricks.sliding_window_view(image, window.shape)[tuple(corner.T)]
    patches -= patches.mean(axis=tuple(range(1, patches.ndim)), keepdims=True)
    return fft.rfftn(patches * window, window.shape), corner
