"""Keeping the cells whose size or brightness lies in a range."""

import math
from collections.abc import Callable

import numpy as np

from cellpipe.base.errors import InputError
from cellpipe.base.parallel import ordered_map
from cellpipe.measure.border import is_cut
from cellpipe.measure.intensity import means
from cellpipe.model import Sequence


def by_size(sequence: Sequence, lowest: float | None, highest: float | None) -> Sequence:
    """The cells whose median size, in voxels, lies in the range. Masks that the edge cuts count only if all are cut."""
    cut = is_cut(sequence.objects)
    return _in_range(sequence, sequence.objects.area, cut, "size", lowest, highest)


def by_intensity(
    sequence: Sequence,
    image: Callable[[int], np.ndarray],
    lowest: float | None,
    highest: float | None,
    workers: int = 1,
) -> Sequence:
    """The cells whose mean intensity, in the image's counts, has its median over time in the range."""
    objects = sequence.objects

    def measure(t: int) -> np.ndarray:
        masks = objects.in_frame(t)
        return means(masks.runs, len(masks), np.ascontiguousarray(image(t))[None])[0]

    frames = ordered_map(measure, range(objects.grid.frames), objects.grid.threads(workers))
    brightness = np.concatenate(list(frames))
    return _in_range(sequence, brightness, np.isnan(brightness), "intensity", lowest, highest)


def _in_range(
    sequence: Sequence, value: np.ndarray, doubtful: np.ndarray, name: str, lowest: float | None, highest: float | None
) -> Sequence:
    """A tracked cell stays or goes as a whole, so that no track is cut where it shrinks or dims for a while."""
    lowest = -math.inf if lowest is None else lowest
    highest = math.inf if highest is None else highest
    if lowest > highest:
        raise InputError(f"--min-{name} {lowest:g} is above --max-{name} {highest:g}; swap them")
    if sequence.lineage is not None:
        value = _median_of_cell(sequence.lineage.cell, value, doubtful)
    return sequence.select((value >= lowest) & (value <= highest))


def _median_of_cell(cell: np.ndarray, value: np.ndarray, doubtful: np.ndarray) -> np.ndarray:
    """For each object, the median over its cell's objects: those that are not `doubtful`, if there are any."""
    ordered = value[np.lexsort((value, doubtful, cell))]
    every = np.bincount(cell, minlength=len(cell))
    sure = np.bincount(cell[~doubtful], minlength=len(cell))
    first = (np.cumsum(every) - every)[cell]
    count = np.where(sure > 0, sure, every)[cell]
    return (ordered[first + (count - 1) // 2] + ordered[first + count // 2]) / 2
