"""What the network of `segment-cells` takes and gives. Training and prediction share every step here."""

from typing import NamedTuple

import numpy as np
from PIL import Image

from cellpipe.segment.classic.filters import blur

INPUTS = (
    "brightness",  # on the scale of the whole frame
    "local_contrast",  # on the scale of the surroundings, so that dim cells and uneven light do not matter
    "change_above",  # from this slice to one above it; 0 in 2D
    "change_below",
)
MAPS = (
    "foreground",  # the log-odds that the pixel belongs to a cell
    "height",  # its depth in that cell, from 0 at the outline to 1 in the middle
    "border",  # the log-odds that it lies where two cells meet
    "size",  # the logarithm of the cells' diameter around here, over USUAL_DIAMETER
)
STRIDE = 16  # pixels: the sides of the network's input must be multiples of this
USUAL_DIAMETER = 24.0  # pixels: cells of this size are shown to the network as they are
ZOOM_SHARE = 0.65  # of the way to that size, on a log scale: large cells keep some detail, and small ones cost less
SURROUNDINGS = 24.0  # pixels: the sigma within which local contrast is measured
LEAST_LOCAL_CONTRAST = 0.003  # of the frame's span, so that a blank region is not magnified without end
BRIGHTNESS_GAIN = 4.0  # the inverse hyperbolic sine is linear up to about a quarter of the span
SPAN_PERCENTILE = 99.8  # hot pixels and a few bright specks lie beyond it
SAMPLE = 1 << 16  # voxels that are enough for a percentile


class Levels(NamedTuple):
    """A frame's median, and how far nearly all its pixels lie from that."""

    middle: float
    span: float

    @classmethod
    def of(cls, image: np.ndarray) -> "Levels":
        sample = image.reshape(-1)[:: image.size // SAMPLE | 1]
        middle = float(np.median(sample))
        apart = np.abs(sample - middle)
        return cls(middle, float(np.percentile(apart, SPAN_PERCENTILE) or apart.max() or 1))


def zoom_for(diameter: float) -> float:
    """The factor by which images of cells with this diameter, in pixels, are enlarged for the network.

    >>> [round(diameter * zoom_for(diameter)) for diameter in (6, 24, 200)]
    [15, 24, 50]
    """
    return float((USUAL_DIAMETER / diameter) ** ZOOM_SHARE)


def resized(plane: np.ndarray, shape: tuple[int, ...]) -> np.ndarray:
    """A float32 plane with another shape (y, x). Shrinking averages, so it lowers the noise."""
    if plane.shape == shape:
        return plane
    return np.asarray(Image.fromarray(plane).resize((shape[1], shape[0]), Image.Resampling.BILINEAR))


def network_input(plane: np.ndarray, levels: Levels, beside: np.ndarray | None = None) -> np.ndarray:
    """The channels of `INPUTS` for one plane. In 3D, `beside` holds the planes above and below it."""
    image = (plane - np.float32(levels.middle)) / np.float32(levels.span)
    detail = image - blur(image, (SURROUNDINGS, SURROUNDINGS))
    contrast = blur(np.abs(detail), (SURROUNDINGS, SURROUNDINGS)) + np.float32(LEAST_LOCAL_CONTRAST)
    channels = np.zeros((len(INPUTS), *plane.shape), np.float32)
    channels[0] = np.arcsinh(BRIGHTNESS_GAIN * image)
    channels[1] = np.arcsinh(detail / contrast)
    if beside is not None:
        channels[2:] = np.arcsinh((beside - plane) / (contrast * np.float32(levels.span)))
    return channels
