"""The brightness of one frame's masks and of what surrounds them, in each channel."""

from collections.abc import Iterator

import numpy as np

from cellpipe.base.groups import batches, ranges
from cellpipe.measure.surroundings import local_background, rings
from cellpipe.model import Objects, Runs

PIXELS_AT_ONCE = 1 << 20  # bounds the memory beside the frame itself
STATISTICS = ("mean", "sum", "std", "min", "max", "at_max")
CAMERA_BITS = np.array([8, 10, 11, 12, 14, 16])
# A camera's highest count: as it is, moved to the top of 16 bits, and with the offset of signed 16-bit pixels.
CEILINGS = np.concatenate([2**CAMERA_BITS - 1, 2**16 - 2 ** (16 - CAMERA_BITS), 2**15 + 2 ** CAMERA_BITS[:-1] - 1])


def intensities(masks: Objects, channels: np.ndarray, ring: float, radius: float) -> dict[str, np.ndarray]:
    """Columns with a row for each mask of a one-frame movie, in the image's own counts.

    Parameters
    ----------
    masks
        Of one frame.
    channels
        That frame's pixels, as (channel, [z,] y, x).
    ring
        The width of the ring around each mask, in pixel widths.
    radius
        Of a typical cell, in pixel widths; it sets how near the background is taken.

    Returns
    -------
    dict
        "ring_size", and for channel N "mean_cN", "sum_cN", "std_cN", "min_cN", "max_cN", "background_cN", "ring_cN"
        and "at_max_cN": the share of the mask's pixels that hold its maximum, if a camera can end there, from
        which `saturated` follows.
    """
    inside = _statistics(masks.runs, len(masks), channels)
    around = rings(masks, ring)
    ring_mean = means(around, len(masks), channels)
    background = local_background(masks, channels, radius)
    columns = {"ring_size": np.bincount(around.owner, around.length, len(masks)).astype(int)}
    for number in range(len(channels)):
        columns |= {f"{name}_c{number}": values[number] for name, values in inside.items()}
        columns[f"background_c{number}"] = background[number]
        columns[f"ring_c{number}"] = ring_mean[number]
    return columns


def means(runs: Runs, owners: int, channels: np.ndarray) -> np.ndarray:
    """The mean of each channel over each owner's runs, as (channel, owner); NaN for an owner without any."""
    found = np.full((len(channels), owners), np.nan)
    for owner, size, pixel in _pixels_by_owner(runs):
        first = np.cumsum(size) - size
        for mean, channel in zip(found, channels):
            mean[owner] = np.add.reduceat(channel.take(pixel), first, dtype=float) / size
    return found


def saturated(maximum: np.ndarray, at_max: np.ndarray) -> np.ndarray:
    """The share of each mask's pixels that hold the camera's highest count, given one channel of a whole movie.

    Files seldom state that count, so it is the highest in any mask, if a camera can end there.

    >>> saturated(np.array([900, 4095]), np.array([0.1, 0.4]))
    array([0. , 0.4])
    """
    highest = np.max(maximum, initial=0, where=np.isfinite(maximum))
    return np.where(_may_be_ceiling(maximum) & (maximum == highest), at_max, 0.0)


def _may_be_ceiling(count: np.ndarray) -> np.ndarray:
    return (count[:, None] == CEILINGS).any(axis=1)


def _statistics(runs: Runs, owners: int, channels: np.ndarray) -> dict[str, np.ndarray]:
    """Each of `STATISTICS`, as (channel, owner). A NaN pixel makes them NaN."""
    found = {name: np.full((len(channels), owners), np.nan) for name in STATISTICS}
    for owner, size, pixel in _pixels_by_owner(runs):
        first = np.cumsum(size) - size
        for number, channel in enumerate(channels):
            value = channel.take(pixel)
            maximum = np.maximum.reduceat(value, first).astype(float)
            deviation = value.astype(float)
            with np.errstate(invalid="ignore"):  # a ratio image may hold infinities
                total = np.add.reduceat(deviation, first)
                deviation -= np.repeat(total / size, size)
            found["mean"][number, owner] = total / size
            found["sum"][number, owner] = total
            found["std"][number, owner] = np.sqrt(np.add.reduceat(deviation * deviation, first) / size)
            found["min"][number, owner] = np.minimum.reduceat(value, first)
            found["max"][number, owner] = maximum
            if _may_be_ceiling(maximum).any():
                found["at_max"][number, owner] = np.add.reduceat(value == np.repeat(maximum, size), first) / size
    return found


def _pixels_by_owner(runs: Runs) -> Iterator[tuple[np.ndarray, np.ndarray, np.ndarray]]:
    """Batches of owners that have pixels: the owners, their sizes, and their pixels' flat indices in that order."""
    runs = runs.rows(np.argsort(runs.owner, kind="stable"))
    size = np.bincount(runs.owner, runs.length).astype(int)
    present = np.flatnonzero(size)
    first_run = np.append(np.searchsorted(runs.owner, present), len(runs.owner))
    for some in batches(size[present], PIXELS_AT_ONCE):
        start, length, _ = runs.rows(slice(first_run[some.start], first_run[some.stop]))
        yield present[some], size[present[some]], ranges(start, length)
