"""Cutting a frame that is too large for a network into tiles whose seams do not show."""

from itertools import product
from typing import NamedTuple

import numpy as np

FEWEST_MARGINS = 3  # in a tile's side; below that, nearly all of a tile would be margin


class Tile(NamedTuple):
    """The network sees `seen`; the part `core` of what it gives is the frame's part `place`."""

    seen: tuple[slice, ...]
    core: tuple[slice, ...]
    place: tuple[slice, ...]


def rounded_up(shape: np.ndarray | tuple[int, ...], stride: np.ndarray | tuple[int, ...] | int) -> np.ndarray:
    """The next shape whose sides are multiples of `stride`."""
    return np.ceil(np.array(shape) / stride).astype(int) * stride


def tiles(shape: np.ndarray, stride: tuple[int, ...] | int, margin: np.ndarray, voxels: int) -> list[Tile]:
    """The fewest equal tiles of about `voxels` or less.

    Tiles start at multiples of the network's `stride`, as `shape` and `margin` must be, and see `margin` voxels past
    their core.

    >>> [tile.place for tile in tiles(np.array([32, 128]), 16, np.array([16, 16]), 3000)]
    [(slice(0, 32, None), slice(0, 64, None)), (slice(0, 32, None), slice(64, 128, None))]
    """
    count = np.ones(len(shape), int)
    size = shape.copy()
    while size.prod() > voxels and (size > FEWEST_MARGINS * margin).any():
        count[np.argmax(size / margin)] += 1
        size = np.minimum(rounded_up((shape + 2 * margin * (count - 1)) / count, stride), shape)
    axes = [_along(*lengths) for lengths in zip(shape.tolist(), size.tolist(), margin.tolist())]
    return [Tile(*zip(*parts)) for parts in product(*axes)]


def _along(whole: int, side: int, margin: int) -> list[tuple[slice, slice, slice]]:
    """The three slices of each tile on one axis."""
    starts = [*range(0, whole - side, max(side - 2 * margin, 1)), whole - side]
    cuts = [0, *(start + margin for start in starts[1:]), whole]
    return [
        (slice(start, start + side), slice(low - start, high - start), slice(low, high))
        for start, low, high in zip(starts, cuts, cuts[1:])
    ]
