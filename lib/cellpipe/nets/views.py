"""The flips and quarter turns in y and x, for augmenting both training and prediction."""

from itertools import product
from typing import NamedTuple

import torch
from torch import Tensor

SQUARE_TOLERANCE = 0.05  # the share by which a pixel's sides may differ, for a turn to keep the cells' shapes


class View(NamedTuple):
    """Flips, and then a swap of y and x."""

    swap: bool
    flip_y: bool
    flip_x: bool

    @property
    def flipped(self) -> tuple[int, ...]:
        """The flipped axes, counted from the end."""
        return tuple(axis for axis, flip in ((-2, self.flip_y), (-1, self.flip_x)) if flip)

    def apply(self, image: Tensor) -> Tensor:
        """An image (..., y, x) in this view."""
        image = torch.flip(image, self.flipped)
        return image.transpose(-2, -1) if self.swap else image

    def undo(self, maps: Tensor, vectors: tuple[int, ...], axial: tuple[int, ...]) -> Tensor:
        """Maps (channel, ..., y, x) of this view, as those of the image. The channels are as in `Network`."""
        channels = list(maps.transpose(-2, -1) if self.swap else maps)
        if self.swap:
            for y in (*vectors, *axial):
                channels[y], channels[y + 1] = channels[y + 1], channels[y]
        for y in vectors:
            if self.flip_y:
                channels[y] = -channels[y]
            if self.flip_x:
                channels[y + 1] = -channels[y + 1]
        return torch.flip(torch.stack(channels), self.flipped)


VIEWS = tuple(View(*flags) for flags in product((False, True), repeat=3))
"""The image as it is comes first, and the swapped views last."""


def views_for(scale: tuple[float, ...]) -> tuple[View, ...]:
    """All eight, or the four without a swap if pixels are not square.

    >>> len(views_for((5, 1, 1))), len(views_for((2, 1)))
    (8, 4)
    """
    if abs(scale[-2] / scale[-1] - 1) < SQUARE_TOLERANCE:
        return VIEWS
    return tuple(view for view in VIEWS if not view.swap)
