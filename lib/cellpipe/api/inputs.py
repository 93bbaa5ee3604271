"""What the library's functions share: the options for reading, and masks and images in any form."""

import difflib
import os
from collections.abc import Callable, Iterable, Mapping
from dataclasses import replace
from datetime import timedelta
from typing import Any

import numpy as np

from cellpipe.base.cores import allotted_cores
from cellpipe.base.errors import InputError
from cellpipe.io import Reading, Source, calibrated, images_for, open_images, read_sequence
from cellpipe.io.readers import with_masks
from cellpipe.io.reading import parse_axes, parse_columns, parse_foreground
from cellpipe.io.units import parse_interval, parse_spacing
from cellpipe.model import Sequence

Masks = Any
"""A `Sequence`, a path in any format, or a (t, [z,] y, x) label array of numpy, dask or Zarr."""

Images = Any
"""A path in any format, or an array of numpy, dask or Zarr."""

Spacing = Iterable[float] | str
"""A voxel's sides, ([z,] y, x), or with their unit as in "0.65um,0.65um"."""


def is_path(value: object) -> bool:
    return isinstance(value, str | os.PathLike)


def _as_given(value: Any) -> Any:
    return value


def _seconds(interval: str | timedelta | float) -> float:
    if isinstance(interval, timedelta):
        interval = interval.total_seconds()
    return parse_interval(interval if isinstance(interval, str) else f"{interval}s")


def _foreground(values: str | int | Iterable[int]) -> Any:
    return parse_foreground(",".join(map(str, np.atleast_1d(np.asarray(values)))))


READING_OPTIONS: dict[str, Callable[[Any], Any]] = {
    "axes": parse_axes,
    "background": lambda value: at_least(0, "background", value),
    "channel": _as_given,
    "columns": lambda columns: parse_columns(columns) if isinstance(columns, str) else dict(columns),
    "first_image": lambda number: at_least(0, "first_image", number),
    "foreground": _foreground,
    "interval": _seconds,
    "labels": os.fspath,
    "pattern": _as_given,
    "series": _as_given,
    "spacing": lambda sides: parse_spacing(sides) if isinstance(sides, str) else (tuple(map(float, sides)), None),
    "workers": lambda count: at_least(1, "workers", count),
}
"""How each option of `cellpipe.read` becomes the field of `Reading` with that name."""


def split_options(options: Mapping[str, Any]) -> tuple[Reading, dict[str, Any]]:
    """How to read, by the options of `cellpipe.read`; and the other options.

    A command, which has parsed its options already, gives them as the one option `reading`.
    """
    others = dict(options)
    reading = others.pop("reading", None) or Reading(workers=allotted_cores())
    fields = {}
    for name, parse in READING_OPTIONS.items():
        if (value := others.pop(name, None)) is not None:
            fields[name] = parse(value)
    sides, unit = fields.pop("spacing", ((), None))
    if sides:
        fields |= {"spacing": sides, "unit": unit}
    return replace(reading, **fields), others


def reading_of(options: Mapping[str, Any]) -> Reading:
    """How to read, for a function that takes no further options."""
    reading, others = split_options(options)
    for name in others:
        nearest = difflib.get_close_matches(name, READING_OPTIONS, n=1, cutoff=0)[0]
        raise InputError(f"there is no option {name!r}; the nearest of those for reading is {nearest!r}")
    return reading


def at_least(lowest: int, name: str, value: Any) -> int:
    """The `value` of the option `name`, if it is a whole number from `lowest`."""
    if not isinstance(value, int | np.integer) or value < lowest:
        raise InputError(f"{name} is {value!r}; it must be a whole number from {lowest}")
    return int(value)


def sequence_of(masks: Masks, reading: Reading) -> Sequence:
    """Masks or points in any form, under the spacing and the interval that were given."""
    if not isinstance(masks, Sequence):
        return read_sequence(masks, reading)
    grid = masks.grid
    if reading.spacing:
        if masks.is_points and grid.with_spacing(reading.spacing).aspect.tolist() != grid.aspect.tolist():
            raise InputError("points take their spacing when they are read; give it to cellpipe.points or read")
        grid = grid.with_spacing(reading.spacing, reading.unit)
    if reading.interval:
        grid = replace(grid, interval=reading.interval)
    return masks.with_grid(grid)


def masks_and_images(masks: Masks, images: Images | None, reading: Reading) -> tuple[Sequence, Source | None]:
    """Masks with the units of their images where they have none, and those images frame for frame."""
    if images is None:
        return sequence_of(masks, reading), None
    sequence = with_masks(sequence_of(masks, reading_for_masks(reading)), name_of(masks))
    return with_images(sequence, images, beside(masks, reading))


def beside(masks: Masks, reading: Reading) -> Reading:
    """How to read what goes with these masks. It may lie in their folder, where a pattern selects only them."""
    return replace(reading, main_input=os.fspath(masks)) if is_path(masks) else reading


def reading_for_masks(reading: Reading) -> Reading:
    """Where there are images, axes with a C are theirs alone."""
    return replace(reading, axes=None) if "C" in (reading.axes or "") else reading


def with_images(
    sequence: Sequence, images: Images, reading: Reading, every_channel: bool = False
) -> tuple[Sequence, Source]:
    """The masks with the units of their images where they have none, and those images frame for frame."""
    source = open_images(images, reading, every_channel=every_channel)
    return calibrated(sequence, source), images_for(source, sequence.grid)


def name_of(masks: Masks) -> str:
    """For messages."""
    return os.fspath(masks) if is_path(masks) else "the masks"


def paths_among(*inputs: object) -> list[str]:
    """The inputs that are files, which no output may replace."""
    return [os.fspath(each) for each in inputs if isinstance(each, str | os.PathLike)]


def listed(movies: Any) -> list[Any]:
    """A list of movies as it is, and one movie as a list."""
    return list(movies) if isinstance(movies, list | tuple) else [movies]


def one_for_each(truths: list[Masks], given: Any, name: str) -> list[Any]:
    """The movies of the option `name` that go with the truths, or None for each."""
    movies = [None] * len(truths) if given is None else listed(given)
    if len(movies) != len(truths):
        raise InputError(f"{len(truths)} truths have {len(movies)} {name}; give a list with one for each")
    return movies
