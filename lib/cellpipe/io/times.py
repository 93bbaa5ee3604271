"""Which frame each point belongs to, given its time or its frame's number."""

from typing import NamedTuple

import numpy as np

from cellpipe.base.errors import InputError
from cellpipe.base.groups import distinct

JITTER = 0.25  # frames; a time stamp may be this far from a whole number of steps
STRAY = 0.35  # frames; likewise the step between two stamps, which may both be off, or rounded as 0, 3, 7, 10 are
LATE = 0.6  # of the usual step: a longer one is a single step too
PAUSE = 4.5  # frames; a hole that is longer may have any length
SAME_STEP = 1.5  # steps up to this many times the shortest are single ones
SPARSEST_TIMES = 3  # frames from one time to the next, in the median; past it the times are of another kind
SPARSEST_NUMBERS = 8  # likewise for whole numbers, which a sparse table may skip
LARGEST_NUMBER = 2**53


class Timing(NamedTuple):
    """Each point's frame index, the frames' numbers, and the time from one frame to the next in the times' unit."""

    frame: np.ndarray
    numbers: range
    step: float


def timing(time: np.ndarray, counts_frames: bool = True) -> Timing:
    """Sort points into frames. Times that were skipped become empty frames.

    Whole numbers in even steps are kept as the frames' numbers. Other times are numbered from 0.

    Parameters
    ----------
    time
        Of each point.
    counts_frames
        Whether the values are said to be frame numbers, and not times.

    Examples
    --------
    >>> timing(np.array([0, 60, 121, 180, 299])).frame
    array([0, 1, 2, 3, 5])
    """
    times = distinct(time)
    gaps = np.diff(times)
    numbered = _as_numbers(time, times)
    # Frame numbers without two in a row are unlikely, and the more so the wider their closest two are apart.
    unlikely_gap = 3 if counts_frames and numbered and numbered.step == 1 else 2
    if numbered and (not len(gaps) or gaps.min() < unlikely_gap * numbered.step):
        return numbered
    if stamped := _as_stamps(time, times):
        return stamped
    if numbered and counts_frames:
        return numbered
    steps = gaps / _lower_median(gaps)
    oddest = int(np.argmax(np.abs(steps - np.maximum(np.rint(steps), 1))))
    raise InputError(
        f"its times are not evenly spaced: most are {_lower_median(gaps):g} apart, but {times[oddest + 1]:g} follows "
        f"{times[oddest]:g}; give each point a frame number"
    )


def _as_numbers(time: np.ndarray, times: np.ndarray) -> Timing | None:
    if (times % 1).any() or times[0] < 0 or times[-1] >= LARGEST_NUMBER:
        return None
    gaps = np.diff(times).astype(int)
    step = int(np.gcd.reduce(gaps)) or 1
    if len(gaps) and _lower_median(gaps) > SPARSEST_NUMBERS * step:
        return None
    frame = ((time - times[0]) // step).astype(int)
    return Timing(frame, range(int(times[0]), int(times[-1]) + 1, step), step)


def _as_stamps(time: np.ndarray, times: np.ndarray) -> Timing | None:
    if len(times) == 1:
        return Timing(np.zeros(len(time), int), range(1), np.nan)
    gaps = np.diff(times)
    usual = _lower_median(gaps)
    # A frame that came late shortens the step after it, which is no shorter interval.
    shortest = usual if gaps.min() > LATE * usual else gaps.min()
    steps = gaps / np.median(gaps[gaps <= SAME_STEP * shortest])
    whole_steps = np.rint(steps)
    regular = steps < PAUSE
    if (np.abs(steps - whole_steps)[regular] > STRAY).any():
        return None
    if _lower_median(whole_steps) > SPARSEST_TIMES or steps.sum() >= LARGEST_NUMBER:
        return None
    frames = np.append(0, np.cumsum(whole_steps)).astype(int)
    step = gaps[regular].sum() / whole_steps[regular].sum()
    return Timing(frames[np.searchsorted(times, time)], range(frames[-1] + 1), float(step))


def _lower_median(values: np.ndarray) -> float:
    return np.sort(values)[(len(values) - 1) // 2]
