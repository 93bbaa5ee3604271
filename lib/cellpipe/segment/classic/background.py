"""What a movie's frames have in common: their intensity range and their background (description, 2.1)."""

from collections.abc import Callable
from dataclasses import dataclass
from itertools import pairwise

import numpy as np

from cellpipe.base.groups import spread
from cellpipe.base.parallel import ordered_map
from cellpipe.model import Grid
from cellpipe.segment.classic.settings import Segmenting

FEWEST_FRAMES, MOST_FRAMES, MOST_VOXELS = 3, 100, 1 << 28  # of a sample
FIT_STEP = 7  # one pixel in this many is enough to fit a mix of backgrounds

Image = Callable[[int], np.ndarray]


def finite(image: np.ndarray) -> np.ndarray:
    """The image with its least value in place of NaN and infinity."""
    if image.dtype.kind != "f":
        return image
    valid = np.isfinite(image)
    if valid.all():
        return image
    return np.where(valid, image, image[valid].min() if valid.any() else 0)


@dataclass(frozen=True, eq=False)
class Backdrop:
    """A raw value v counts as ``(v - low) / span``. `images` are the backgrounds from the frames `starts` on."""

    low: float
    span: float
    images: tuple[np.ndarray, ...] = ()
    starts: tuple[int, ...] = (0,)

    @classmethod
    def of(cls, image: Image, grid: Grid, settings: Segmenting, workers: int) -> "Backdrop":
        """Measure evenly spaced frames."""
        count = min(MOST_FRAMES, max(FEWEST_FRAMES, MOST_VOXELS // grid.voxels))

        def extremes(t: int) -> tuple[float, float]:
            raw = finite(image(t))
            return float(raw.min()), float(raw.max())

        plain = cls(0, settings.saturation)
        if not settings.saturation:
            ends = np.array(list(ordered_map(extremes, spread(0, grid.frames, count), workers)))
            plain = cls(float(ends.min()), float(np.ptp(ends)) or 1)
        if settings.background == "none":
            return plain

        def unit_frame(t: int) -> np.ndarray:
            raw = finite(image(t))
            return plain.unit(raw, plain.zero(raw, settings))

        starts = sorted({0, *(int(t) for t in settings.background_breaks if t < grid.frames)})
        images = []
        for first, stop in pairwise([*starts, grid.frames]):
            frames = np.stack(list(ordered_map(unit_frame, spread(first, stop, count), workers)))
            images.append(frames.min(axis=0) if settings.background == "minimum" else np.median(frames, axis=0))
        return cls(plain.low, plain.span, tuple(images), tuple(starts))

    def zero(self, raw: np.ndarray, settings: Segmenting) -> float:
        """The raw value that counts as 0 in a frame. Light correction puts the frame's mean at 0.5."""
        return float(raw.mean(dtype=float)) - self.span / 2 if settings.light_correction else self.low

    def unit(self, raw: np.ndarray, zero: float) -> np.ndarray:
        """Pixels on the unit scale."""
        return np.subtract(raw, zero, dtype=np.float32) * np.float32(1 / self.span)

    def background(self, raw: np.ndarray, t: int, settings: Segmenting) -> np.ndarray | None:
        """What lies behind frame `t`, on the unit scale."""
        if not self.images:
            return None
        if settings.background != "fitted":
            return self.images[np.searchsorted(self.starts, t, "right") - 1]
        basis = np.stack([each.ravel()[::FIT_STEP] for each in self.images], axis=1).astype(float)
        pixels = self.unit(raw.ravel()[::FIT_STEP], self.zero(raw, settings))
        mix = np.linalg.lstsq(basis, pixels)[0].astype(np.float32)
        return np.tensordot(mix, np.stack(self.images), 1)
