"""Images as they are shown: projected along z, binned, and on one brightness scale for the whole movie."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass

import numpy as np

from cellpipe.base.groups import spread

Image = Callable[[int], np.ndarray]

SAMPLE_FRAMES = 5  # from which the brightness and the size of a movie are judged
SAMPLE_PIXELS = 1 << 18  # of each, for the brightness
SHOWN_PERCENTILES = (0.1, 99.99)  # become black and white; what is cut off, no slider brings back
GAMMAS = (0.35, 0.75)  # the strongest and the weakest lift of the dark end, where dim cells are
ABOVE_NOISE = 6  # median deviations from the median, above which a pixel is taken for a cell's
TOE = 0.01  # of the range: the curve starts this far along, or its steep foot would blow up the noise
CELL_GREY = 0.5  # that a middling cell should have, from 0 to 1
LEVELS = 4096


def sample_frames(frames: int) -> list[int]:
    """A few frames from all over a movie."""
    return spread(0, frames, SAMPLE_FRAMES)


def projected(image: np.ndarray) -> np.ndarray:
    """The brightest value along z; a 2D image as it is."""
    return image if image.ndim == 2 else np.fmax.reduce(image, axis=0)


def binned(image: np.ndarray, factors: tuple[int, ...]) -> np.ndarray:
    """The means of blocks with these sides. Blocks at the far ends may be smaller. NaN and infinity count as 0.

    >>> binned(np.array([[1, 3, 8]]), (1, 2))
    array([[2., 8.]], dtype=float32)
    """
    if image.dtype.kind == "f":
        image = np.nan_to_num(image, posinf=0, neginf=0)
    for axis, factor in enumerate(factors):
        if factor > 1:
            layers = np.moveaxis(image, axis, 0)
            sums = layers[::factor].astype(np.float32)
            for offset in range(1, factor):
                further = layers[offset::factor]
                sums[: len(further)] += further
            counts = np.minimum(factor, len(layers) - factor * np.arange(len(sums))).astype(np.float32)
            image = np.moveaxis(sums, 0, -1) / counts
            image = np.moveaxis(image, -1, axis)
    return image.astype(np.float32, copy=False)


@dataclass(frozen=True)
class Brightness:
    """The values that are shown as black and as white, and the power that bends the way between them."""

    black: float
    white: float
    gamma: float

    @classmethod
    def of(cls, images: Iterable[np.ndarray]) -> "Brightness":
        # An odd stride does not fall into step with a frame's width.
        values = np.concatenate([image.ravel()[:: image.size // SAMPLE_PIXELS | 1].astype(float) for image in images])
        values = values[np.isfinite(values)]
        if not len(values):
            return cls(0, 0, 1)
        black, white = np.percentile(values, SHOWN_PERCENTILES)
        if white == black:  # the cells cover less than the percentile leaves out
            white = values.max()
        background = np.median(values)
        noise = np.median(np.abs(values - background))
        cells = values[values > background + ABOVE_NOISE * noise]
        level = (np.median(cells) - black) / (white - black) if len(cells) else CELL_GREY
        gamma = np.log(CELL_GREY) / np.log(min(level, CELL_GREY))
        return cls(float(black), float(white), float(np.clip(gamma, *GAMMAS)))

    def greys(self, image: np.ndarray) -> np.ndarray:
        """The image in 8 bits."""
        level = (image - self.black) * ((LEVELS - 1) / (self.white - self.black or 1))
        curve = np.linspace(TOE, 1, LEVELS) ** self.gamma
        table = np.rint(255 * (curve - curve[0]) / (1 - curve[0])).astype(np.uint8)
        return table.take(np.clip(level, 0, LEVELS - 1).astype(np.uint16))
