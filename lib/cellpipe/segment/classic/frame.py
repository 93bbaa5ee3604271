"""One frame, with all that must be measured on the whole of it before it is cut into blocks."""

from functools import cached_property

import numpy as np

from cellpipe.segment.classic.background import Backdrop, finite
from cellpipe.segment.classic.blocks import Box
from cellpipe.segment.classic.filters import GREY_LEVELS, variance
from cellpipe.segment.classic.padding import padding
from cellpipe.segment.classic.settings import Segmenting
from cellpipe.segment.classic.shading import Shading

TEXTURE_RADIUS = 2  # pixels
PLAIN_TEXTURE = 5  # times the median texture, up to which the background counts as plain


class Frame:
    """Frame `t` of a movie, under that frame's `settings`."""

    def __init__(self, raw: np.ndarray, t: int, backdrop: Backdrop, settings: Segmenting) -> None:
        self.raw = finite(raw)
        self.settings = settings
        self._backdrop = backdrop
        self._zero = backdrop.zero(self.raw, settings)
        self._background = backdrop.background(self.raw, t, settings)

    def part(self, box: Box = ()) -> np.ndarray:
        """The frame, or a box of it, on the unit scale, without its background and as flat as the settings ask."""
        if not self.settings.flatten:
            return self._without_background(box)
        flat = self.marked(box) - self._shading.under(self.raw.shape, box)
        return flat if self._padding is None else np.where(self._padding[box], 0, flat)

    def marked(self, box: Box = ()) -> np.ndarray:
        """The frame, or a box of it, on the unit scale, without its background and with NaN on its padding."""
        image = self._without_background(box)
        if self._padding is not None:
            image[self._padding[box]] = np.nan
        return image

    def _without_background(self, box: Box) -> np.ndarray:
        image = self._backdrop.unit(self.raw[box], self._zero)
        if self._background is None:
            return image
        image -= self._background[box]
        if self.settings.background_texture:
            image -= np.clip(image, -self._doubt[box], self._doubt[box])
        if self.settings.background == "minimum":
            return np.maximum(image + self._background_mean, 0)
        return image

    @cached_property
    def _background_mean(self) -> float:
        assert self._background is not None
        return self._background.mean()

    @cached_property
    def _doubt(self) -> np.ndarray:
        """The differences from the background that its own texture may cause, if it moves a little."""
        assert self._background is not None
        texture = np.log1p(GREY_LEVELS**2 * variance(self._background, TEXTURE_RADIUS))
        excess = np.maximum(texture - PLAIN_TEXTURE * np.median(texture), 0)
        return excess * np.float32(self.settings.background_texture / GREY_LEVELS)

    @cached_property
    def _padding(self) -> np.ndarray | None:
        masks = [padding(plane) for plane in self.raw.reshape(-1, *self.raw.shape[-2:])]
        if all(mask is None for mask in masks):
            return None
        unpadded = np.zeros(self.raw.shape[-2:], bool)
        return np.stack([unpadded if mask is None else mask for mask in masks]).reshape(self.raw.shape)

    @cached_property
    def _shading(self) -> Shading:
        if self.raw.ndim == 2:
            return Shading.of(self.marked(), self.settings.flatten)
        # Slice by slice, since a whole volume in floating point may not fit in memory.
        slices = [Shading.of(self.marked((slice(z, z + 1),)), self.settings.flatten) for z in range(len(self.raw))]
        return Shading(np.concatenate([each.floor for each in slices]), slices[0].step)
