"""What a movie's frames have in common: their intensity range and their background (description, 2.1)."""

from collections.abc import Callable
from dataclasses import dataclass
from itertools import pairwise

import numpy as np

from cellpipe.base.groups import spread
from cellpipe.base.parallel import ordered_map
from cellpipe.model import Grid
from cellpipe.segment.classic.filters import variance
from cellpipe.segment.classic.settings import Segmenting

MOST_FRAMES, MOST_VOXELS = 100, 1 << 28  # of a sample


def finite(image: np.ndarray) -> np.ndarray:
    """The image with its least value in place of NaN and infinity."""
    if image.dtype.kind != "f" or (valid := np.isfinite(image)).all():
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
    def of(cls, image: Callable[[int], np.ndarray], grid: Grid, settings: Segmenting, workers: int) -> "Backdrop":
        plain, count = cls(0, settings.saturation), min(MOST_FRAMES, max(3, MOST_VOXELS // grid.voxels))
        if not settings.saturation:
            frames = spread(0, grid.frames, count if settings.threshold is not None else min(count, 8))
            ends = np.array(list(ordered_map(lambda t: ((raw := image(t)).min(), raw.max()), frames, workers)), float)
            plain = cls(float(ends.min()), float(np.ptp(ends)) or 1)
        if settings.background == "none":
            return plain
        starts = sorted({0, *(int(t) for t in settings.background_breaks if t < grid.frames)})
        summary, images = np.min if settings.background == "minimum" else np.median, []
        for first, stop in pairwise([*starts, grid.frames]):
            frames = spread(first, stop, count)
            units = ordered_map(lambda t: plain.unit(image(t), settings.light_correction), frames, workers)
            images.append(summary(np.stack(list(units)), axis=0))
        return cls(plain.low, plain.span, tuple(images), tuple(starts))

    def unit(self, raw: np.ndarray, centred: bool = False) -> np.ndarray:
        """A frame on the unit scale; if `centred`, with a mean of 0.5."""
        low = raw.mean(dtype=float) - self.span / 2 if centred else self.low
        return np.subtract(raw, low, dtype=np.float32) * np.float32(1 / self.span)

    def removed(self, raw: np.ndarray, t: int, settings: Segmenting) -> np.ndarray:
        """Frame `t` on the unit scale, without its background."""
        image = self.unit(raw, settings.light_correction)
        if not self.images:
            return image
        background = self.images[np.searchsorted(self.starts, t, "right") - 1]
        if settings.background == "fitted":
            basis = np.stack([each.ravel()[::7] for each in self.images], axis=1).astype(float)
            mix = np.linalg.lstsq(basis, image.ravel()[::7])[0].astype(np.float32)
            background = np.tensordot(mix, np.stack(self.images), 1)
        image -= background
        if settings.background_texture:
            # The original measures this texture, and the difference, in 255ths.
            texture = np.log1p(255**2 * variance(background, 2))
            doubt = np.maximum(texture - 5 * np.median(texture), 0) * np.float32(settings.background_texture / 255)
            image -= np.clip(image, -doubt, doubt)
        return np.maximum(image + background.mean(), 0) if settings.background == "minimum" else image
