"""The flips and quarter turns in y and x, for augmenting both training and prediction."""

from itertools import product
from typing import NamedTuple

import torch
from torch import Tensor


class View(NamedTuple):
    """Flips, and then a swap of y and x."""

    swap: bool
    flip_y: bool
    flip_x: bool

    @property
    def flipped(self) -> tuple[int, ...]:
        return tuple(axis for axis, flip in ((-2, self.flip_y), (-1, self.flip_x)) if flip)

    def apply(self, image: Tensor) -> Tensor:
        image = torch.flip(image, self.flipped)
        return image.transpose(-2, -1) if self.swap else image

    def undo(self, maps: Tensor, vectors: tuple[int, ...], axial: tuple[int, ...]) -> Tensor:
        """Maps (channel, ..., y, x) of this view, as those of the image. The channels are as in `Network`."""
        channels = list(maps.transpose(-2, -1) if self.swap else maps)
        for y in (*vectors, *axial) if self.swap else ():
            channels[y], channels[y + 1] = channels[y + 1], channels[y]
        for y, axis in product(vectors, self.flipped):
            channels[y + 2 + axis] = -channels[y + 2 + axis]
        return torch.flip(torch.stack(channels), self.flipped)


VIEWS = tuple(View(*flags) for flags in product((False, True), repeat=3))


def views_for(scale: tuple[float, ...]) -> tuple[View, ...]:
    """All eight, or the four without a swap if pixels are not square."""
    return VIEWS if abs(scale[-2] / scale[-1] - 1) < 0.05 else VIEWS[:4]
