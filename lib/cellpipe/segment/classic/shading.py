"""Uneven light and haze: the smooth floor that a frame's cells stand on."""

from dataclasses import dataclass

import numpy as np

from cellpipe.segment.classic.filters import binned, blur, pixel_noise

BLOCKS = 6  # across the window's radius; the floor is found on their means, so its time does not grow with the radius
TREND_TERMS = 3  # of a polynomial along each axis
TREND_ROUNDS = 4  # each fits what the opening had cut off in the round before
BACKGROUND_BAND = 5  # in the blocks' noise; blocks that lie lower than this over the floor are background


@dataclass(frozen=True, eq=False)
class Shading:
    """The floor of each slice, on a coarse grid of blocks that are `step` pixels wide."""

    floor: np.ndarray
    step: int

    @classmethod
    def of(cls, image: np.ndarray, radius: float) -> "Shading":
        """The floor under all that is narrower than a square of `radius` pixels. NaN marks padding.

        Examples
        --------
        >>> slope = np.tile(np.arange(60, dtype=np.float32), (60, 1))
        >>> cell = np.pad(np.full((6, 6), 50, np.float32), 27)
        >>> float((slope + cell - Shading.of(slope + cell, 12).under(slope.shape))[30, 30].round())
        50.0
        """
        step = min(max(2, round(radius / BLOCKS)), *image.shape[-2:])
        planes = image.reshape(-1, *image.shape[-2:])
        floors = np.stack([_floor(binned(plane, (step, step)), max(1, round(radius / step))) for plane in planes])
        return cls(floors.reshape(*image.shape[:-2], *floors.shape[1:]), step)

    def under(self, shape: tuple[int, ...], box: tuple[slice, ...] = ()) -> np.ndarray:
        """The floor at each pixel of a frame of `shape`, or of a `box` in it."""
        box = box or (slice(None),) * len(shape)
        floor = self.floor[box[:-2]]
        for axis in (-1, -2):
            place = (np.arange(shape[axis], dtype=np.float32)[box[axis]] + 0.5) / self.step - 0.5
            last = floor.shape[axis] - 1
            before = np.clip(place.astype(int), 0, max(last - 1, 0))
            share = (place - before).astype(np.float32).reshape(-1, *(1,) * (-1 - axis))
            rise = np.diff(floor, axis=axis) if last else np.zeros_like(floor)
            floor = floor.take(before, axis) + share * rise.take(before, axis)
        return floor


def _floor(blocks: np.ndarray, radius: int) -> np.ndarray:
    """A smoothed opening. The trend is taken out first, since an opening cuts off domes and slopes at the sides."""
    from scipy.ndimage import distance_transform_edt, grey_opening

    missing = np.isnan(blocks)
    if missing.all():
        return np.zeros(blocks.shape, np.float32)
    noise = pixel_noise(blocks)
    if missing.any():
        blocks = blocks[tuple(distance_transform_edt(missing, return_distances=False, return_indices=True))]
    trend = _trend(blocks, radius)
    floor = trend + blur(grey_opening(blocks - trend, 2 * radius + 1, mode="nearest"), (radius / 3,) * 2)

    # An opening follows the troughs of the noise, and the background lies above those.
    height = (blocks - floor)[~missing]
    background = height[height < BACKGROUND_BAND * noise]
    return floor + np.float32(np.median(background) if len(background) else 0)


def _trend(blocks: np.ndarray, radius: int) -> np.ndarray:
    """A polynomial under the blocks, with no more terms along an axis than windows fit in it."""
    from scipy.ndimage import grey_opening

    stride = max(1, radius // 2)
    rows, columns = (
        np.vander(np.linspace(-1, 1, size), int(np.clip(size // radius - 1, 1, TREND_TERMS))) for size in blocks.shape
    )
    some_rows = rows[::stride]
    some_columns = columns[::stride]
    weights = np.zeros((rows.shape[1], columns.shape[1]))
    for _ in range(TREND_ROUNDS):
        rest = blocks[::stride, ::stride] - some_rows @ weights @ some_columns.T
        opened = grey_opening(rest, 2 * (radius // stride) + 1, mode="nearest")
        weights += np.linalg.pinv(some_rows) @ opened @ np.linalg.pinv(some_columns).T
    return (rows @ weights @ columns.T).astype(np.float32)
