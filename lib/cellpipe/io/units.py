"""Lengths and times, as files and users spell them."""

import math
import re
from collections.abc import Mapping, Sequence

import numpy as np

from cellpipe.base.errors import InputError

_LENGTHS = {
    # The name in OME-Zarr: (metres, other spellings).
    "picometer": (1e-12, ["pm"]),
    "angstrom": (1e-10, ["å", "ångström", "\\u00c5", "\\u212b"]),
    "nanometer": (1e-9, ["nm"]),
    "micrometer": (1e-6, ["um", "µm", "μm", "\ufffdm", "\\u00b5m", "\\u03bcm", "micron"]),
    "millimeter": (1e-3, ["mm"]),
    "centimeter": (1e-2, ["cm"]),
    "decimeter": (1e-1, ["dm"]),
    "inch": (0.0254, ["in", "inches"]),
    "meter": (1.0, ["m"]),
}
_TIMES = {
    "nanosecond": (1e-9, ["ns"]),
    "microsecond": (1e-6, ["us", "µs", "μs", "usec"]),
    "millisecond": (1e-3, ["ms", "msec"]),
    "second": (1.0, ["s", "sec"]),
    "minute": (60.0, ["min"]),
    "hour": (3600.0, ["h", "hr"]),
    "day": (86_400.0, ["d"]),
}
JITTER = 0.02  # of the interval: how far time stamps stray where a microscope keeps to its plan
DRIFT = 0.05  # of the movie's length: how wrong a frame's time may be if all are taken as evenly spaced
METRES = {name: metres for name, (metres, _) in _LENGTHS.items()}
_QUANTITY = re.compile(r"\s*([-+]?[0-9.]+(?:[eE][-+]?[0-9]+)?)\s*(\S*)\s*")


def _named(spelling: str | None, units: dict[str, tuple[float, list[str]]]) -> str | None:
    word = (spelling or "").strip().lower().replace("metre", "meter")
    for name, (_, others) in units.items():
        spellings = [name, *others]
        plurals = [f"{each}s" for each in spellings if len(each) > 2 or each == "hr"]
        if word in spellings or word in plurals:
            return name
    return None


def length_unit(spelling: str | None) -> str | None:
    """The standard name of a unit of length, or None if it is none that we know.

    >>> length_unit("µm"), length_unit("microns"), length_unit("pixel")
    ('micrometer', 'micrometer', None)
    """
    return _named(spelling, _LENGTHS)


def seconds(amount: float | str | None, unit: str | None) -> float | None:
    """A time in seconds, or None unless it is positive and has a unit of time.

    >>> seconds(30, "min"), seconds(1, "frame")
    (1800.0, None)
    """
    name = _named(unit, _TIMES)
    if name is None or amount is None or not 0 < float(amount) < math.inf:
        return None
    return rounded(float(amount) * _TIMES[name][0])


def typical_step(times: Sequence[float] | np.ndarray, unit: str | None = "s") -> float | None:
    """The interval in seconds that the frames' time stamps show: their median step, which a pause does not change.

    >>> typical_step([0, 60, 121, 180, 900])
    60.5
    """
    return seconds(float(np.median(np.diff(times))), unit) if len(times) > 1 else None


def interval_of(planned: float | None, stamps: Mapping[int, float]) -> float | None:
    """A movie's interval, from what was `planned` and from the time `stamps` of some frames, by index. All in seconds.

    The stamps overrule a plan that was not kept. A movie whose pace changes, or that has a long pause, has no interval.

    >>> interval_of(60, {0: 0, 1: 60.2, 2: 119.9}), interval_of(60, {0: 0, 1: 95, 2: 190})
    (60, 95.0)
    >>> interval_of(None, {0: 0, 1: 60, 2: 120, 3: 720, 4: 1320}) is None
    True
    """
    frames = np.array(sorted(stamps))
    times = np.array([stamps[frame] for frame in frames], float)
    steps = np.diff(times) / np.diff(frames)
    measured = seconds(float(np.median(steps)), "s") if len(steps) else None
    if measured is None:
        return planned
    drift = np.abs(times - times[0] - measured * (frames - frames[0])).max()
    if drift > max(measured / 2, DRIFT * (times[-1] - times[0])):
        return None
    return planned if planned and abs(measured - planned) <= JITTER * planned else measured


def rounded(value: float) -> float:
    """A converted value without the noise in its last digits."""
    return float(f"{value:.9g}")


def parse_interval(text: str) -> float:
    """The seconds of a time with its unit.

    >>> parse_interval("30min")
    1800.0
    """
    interval = seconds(*_quantity(text))
    if interval is None:
        raise InputError(f"{text!r} is no time above 0 with a unit, such as 30min, 90s, 500ms or 2h")
    return interval


def parse_spacing(text: str) -> tuple[tuple[float, ...], str | None]:
    """A voxel's sides, [z,] y, x, and their unit, which is that of x. A unit on x alone holds for all.

    >>> parse_spacing("2um,650nm,0.65um")
    ((2.0, 0.65, 0.65), 'micrometer')
    """
    sides = [_quantity(part) for part in text.split(",")]
    if len(sides) not in (2, 3):
        raise InputError(f"{text!r} must be 2 or 3 values with commas, as in 0.65um,0.65um")
    if not all(0 < size < math.inf for size, _ in sides):
        raise InputError(f"{text!r} must be numbers above 0, as in 0.65um,0.65um")
    if not any(spelling for _, spelling in sides):
        return tuple(size for size, _ in sides), None
    last = sides[-1][1]
    names = [length_unit(spelling or last) for _, spelling in sides]
    if None in names:
        raise InputError(f"{text!r} needs a unit of length such as nm, um or mm on each value")
    return in_one_unit([(size, str(name)) for (size, _), name in zip(sides, names)])


def in_one_unit(sides: list[tuple[float, str]]) -> tuple[tuple[float, ...], str]:
    """Lengths with the names of their units, in the last one's unit; in micrometres if results cannot carry that."""
    unit = sides[-1][1]
    if unit in ("picometer", "angstrom", "decimeter", "inch"):
        unit = "micrometer"
    return tuple(rounded(size * METRES[own] / METRES[unit]) for size, own in sides), unit


def _quantity(text: str) -> tuple[float, str]:
    """A number and the word after it. The number is NaN if there is none."""
    match = _QUANTITY.fullmatch(text)
    try:
        return (float(match[1]), match[2]) if match else (math.nan, "")
    except ValueError:
        return math.nan, ""
