"""From a raw frame to the planes that the network sees: without padding, at its scale, and with less noise."""

from collections.abc import Iterable
from typing import NamedTuple

import numpy as np

from cellpipe.segment.cells.maps import SAMPLE, resized, zoom_for
from cellpipe.segment.classic.filters import blur

MOST_PADDING = 0.7  # of a plane; a larger even area is the background of a clean image
PADDING_GAP = 0.5  # padding differs from the image beside it by more than this share of the image's own range
THINNEST_SLICE = 2.0  # of the network's pixels; thinner slices are averaged, which costs less and lowers the noise
SLICE_REACH = 0.25  # diameters above and below a slice at which the network is shown two more
QUIET = 0.02  # noise below this share of a frame's range does the network no harm
CHANGE_BLUR = 2.0  # pixels over which a change between two frames is told from noise
CHANGE_LIMIT = 1.8  # standard deviations of that noise at which a neighbouring frame loses its weight
SIGMAS_PER_MAD = 1.4826  # of a normal distribution


class Scale(NamedTuple):
    """The cells' `diameter` and a slice's `depth`, both in pixel widths of the raw frame, whose pixels are `tall`."""

    diameter: float
    depth: float = 1.0
    tall: float = 1.0

    @property
    def zoom(self) -> float:
        return zoom_for(self.diameter)

    def shape_for(self, shape: tuple[int, ...]) -> tuple[int, ...]:
        """The shape (z, y, x) in which the network sees a frame."""
        factors = (min(self.depth * self.zoom / THINNEST_SLICE, 1), self.zoom * self.tall, self.zoom)
        return tuple(max(round(side * factor), 1) for side, factor in zip(shape, factors))

    @property
    def slice_step(self) -> int:
        """How many of those slices make `SLICE_REACH`."""
        thickness = max(self.depth, THINNEST_SLICE / self.zoom)
        return max(round(SLICE_REACH * self.diameter / thickness), 1)


def unpadded(plane: np.ndarray) -> np.ndarray:
    """A float32 plane in which padding, NaN and infinity have the grey of the image beside them.

    Padding, as alignment and stitching leave it, is the plane's lowest or highest value along a stretch of its sides,
    well apart from all its other values.

    >>> unpadded(np.array([[0, 100, 104], [0, 102, 101], [0, 103, 102]]))[:, 0]
    array([102., 102., 102.], dtype=float32)
    """
    plane = plane.astype(np.float32)
    missing = ~np.isfinite(plane)
    rim = np.concatenate([plane[0], plane[-1], plane[:, 0], plane[:, -1]])
    for extreme in (np.fmin.reduce(plane, axis=None), np.fmax.reduce(plane, axis=None)):
        if np.count_nonzero(rim == extreme) >= min(plane.shape) / 2:
            even = plane == extreme
            rest = _sample(plane[~even & ~missing])
            if len(rest) and even.mean() < MOST_PADDING:
                low, middle, high = np.percentile(rest, [0.5, 50, 90])
                gap = low - extreme if extreme < middle else extreme - np.percentile(rest, 99.5)
                if gap > PADDING_GAP * (high - low) > 0:
                    missing |= even
    if missing.any():
        plane[missing] = 0 if missing.all() else _surroundings(plane, missing)
    return plane


def _sample(values: np.ndarray) -> np.ndarray:
    return values.reshape(-1)[:: values.size // SAMPLE | 1]


def _surroundings(plane: np.ndarray, missing: np.ndarray) -> np.ndarray:
    """For each missing pixel, the median of the rest. On a large plane it is blended with the mean nearby."""
    middle = np.median(_sample(plane[~missing]))
    coarse = tuple(max(side // 16, 1) for side in plane.shape)
    known = (~missing).astype(np.float32)
    apart = np.where(missing, np.float32(0), plane - middle)
    weight, total = (blur(resized(image, coarse), (2, 2)) for image in (known, apart))
    return middle + resized(total / (weight + 0.01), plane.shape)[missing] * (min(coarse) > 1)


def scaled(frame: np.ndarray, scale: Scale) -> np.ndarray:
    """A raw frame, 2D or 3D, as float32 planes (z, y, x) at the network's scale."""
    volume = frame.reshape(-1, *frame.shape[-2:])
    slices, *plane_shape = scale.shape_for(volume.shape)
    planes = np.zeros((slices, *plane_shape), np.float32)
    nearest = (np.arange(len(volume)) + 0.5) * slices // len(volume)
    for plane, z in zip(volume, nearest.astype(int)):
        planes[z] += resized(unpadded(plane), tuple(plane_shape))
    planes /= np.bincount(nearest.astype(int))[:, None, None]
    return planes


def noise_of(planes: np.ndarray) -> float:
    """The noise's standard deviation, from the differences of pixels two apart, as enlarging smooths nearer ones."""
    rows = planes.reshape(-1, planes.shape[-1])[:: planes.size // SAMPLE | 1]
    return _deviation(rows[:, 2:] - rows[:, :-2]) / 2**0.5 if rows.shape[1] > 2 else 0.0


def _deviation(values: np.ndarray) -> float:
    return SIGMAS_PER_MAD * float(np.median(np.abs(_sample(values))))


def steadied(planes: np.ndarray, neighbours: Iterable[np.ndarray]) -> np.ndarray:
    """The mean of a frame and the frames beside it, wherever they differ by no more than their noise."""
    widths = (0, CHANGE_BLUR, CHANGE_BLUR)
    total = planes.copy()
    weights = np.ones_like(planes)
    for other in neighbours:
        difference = other - planes
        drift = np.median(_sample(difference))
        change = blur(difference - drift, widths)
        # White noise keeps this share of its standard deviation under the blur.
        expected = _deviation(difference - drift) / (2 * np.pi**0.5 * CHANGE_BLUR)
        if expected > 0:
            surprise = blur(np.square(change / np.float32(CHANGE_LIMIT * expected)), widths)
            weight = 1 / (1 + np.minimum(surprise, 1e3) ** 4)
            total += weight * (other - drift)
            weights += weight
    return total / weights
