"""Sample frames as they look when cells of some radius are sought."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from cellpipe.segment.classic.filters import SIGMAS_PER_MAD, binned, blur, pixel_noise
from cellpipe.segment.classic.shading import Shading

FLATTEN = 3.0  # cell radii; the window of the floor, wide enough to reach out of a clump
BINNED_RADIUS = 6.0  # pixels; frames are binned for as long as a cell keeps this radius
FEWEST_PIXELS = 16  # along y and x after binning
SIGNIFICANT = 4.0  # sigmas of the noise
MOST_SHARED = 2.5  # how many times noisier bins may be than independent pixels would make them
LEAST_NOISE = 1e-6  # on the unit scale; what rounding leaves in a drawn image
SAMPLE_STEP = 2  # of the pixels that quantiles are taken of, along y and x


def thinned(image: np.ndarray) -> np.ndarray:
    return image[..., ::SAMPLE_STEP, ::SAMPLE_STEP]


def level_and_noise(values: np.ndarray) -> tuple[float, float]:
    """The median, and a sigma that outliers do not change."""
    level = float(np.median(values))
    return level, SIGMAS_PER_MAD * float(np.median(np.abs(values - level)))


def _noise(images: list[np.ndarray]) -> float:
    each = [noise for noise in map(pixel_noise, images) if noise]  # blank frames have none
    return max(float(np.median(each or 0)), LEAST_NOISE)


def typical_height(values: np.ndarray, least: float) -> float:
    """The median of the values above `least`, without the dim rims of cells; `least` if there are none."""
    bright = values[values > least]
    return float(np.median(bright[bright >= bright.mean() / 2])) if len(bright) else least


@dataclass(frozen=True, eq=False)
class View:
    """Sample frames without their shading, binned so that trying a setting takes little time whatever the radius.

    Attributes
    ----------
    radius : of the cells that are sought, in the movie's pixel widths.
    images : 0 on the background and on padding.
    squares : the mean square of the pixels in each bin, which keeps the texture that binning hides.
    valid : false on padding.
    bins : the voxels in a bin, along each axis.
    scale : a bin's sides, in the movie's pixel widths.
    pixel_noise : the sigma of the noise before binning.
    least_height : of a typical cell, by an earlier trial. Without it, wide haze outvotes a few cells.
    """

    radius: float
    images: list[np.ndarray]
    squares: list[np.ndarray]
    valid: list[np.ndarray]
    bins: np.ndarray
    scale: np.ndarray
    pixel_noise: float
    least_height: float = 0

    @classmethod
    def of(cls, frames: list[np.ndarray], scale: np.ndarray, radius: float, least_height: float = 0) -> "View":
        """The view of `frames`, in which NaN marks padding, and whose voxels have the sides `scale`."""
        shape = np.array(frames[0].shape)
        widest = max(1, min(radius / BINNED_RADIUS, shape[-2:].min() / FEWEST_PIXELS))
        bins = np.clip((int(widest) / scale).astype(int), 1, shape)
        images, squares, valid = [], [], []
        for frame in frames:
            flat = frame - Shading.of(frame, FLATTEN * radius).under(frame.shape)
            means = binned(flat, bins)
            valid.append(~np.isnan(means))
            images.append(np.where(valid[-1], means, 0))
            squares.append(np.where(valid[-1], binned(flat * flat, bins), 0))
        return cls(radius, images, squares, valid, bins, scale * bins, _noise(frames), least_height)

    @property
    def thinned_scale(self) -> np.ndarray:
        """The distances between the pixels of a `thinned` image."""
        return self.scale * (1, SAMPLE_STEP, SAMPLE_STEP)[-len(self.scale) :]

    @cached_property
    def noise(self) -> float:
        """The sigma of a bin's noise. Neighbouring pixels may share theirs, but texture must not pass for it."""
        measured = _noise([np.where(valid, image, np.nan) for image, valid in zip(self.images, self.valid)])
        return min(measured, MOST_SHARED * self.pixel_noise / float(np.sqrt(self.bins.prod())))

    def noise_after(self, sigma: float) -> float:
        """The sigma of the noise that a Gaussian blur leaves."""
        averaged = np.maximum(2 * np.sqrt(np.pi) * sigma / self.scale, 1).prod()
        return self.noise / float(np.sqrt(averaged))

    @cached_property
    def height(self) -> float:
        """A typical cell's brightness; where nothing stands out, the least that would."""
        sigma = self.radius / 5
        least = SIGNIFICANT * self.noise_after(sigma)
        smooth = np.concatenate([thinned(blur(image, sigma / self.scale)).ravel() for image in self.images])
        return max(typical_height(smooth, least), self.least_height)
