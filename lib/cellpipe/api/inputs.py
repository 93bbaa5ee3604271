"""What the library's functions share: the options for reading, and masks and images in any form."""

import difflib
import os
from collections.abc import Iterable, Mapping
from dataclasses import replace
from datetime import timedelta
from pathlib import Path
from typing import Any

import numpy as np

from cellpipe.base import parameters
from cellpipe.base.cores import allotted_cores
from cellpipe.base.errors import InputError
from cellpipe.io import Reading, Source, calibrated, images_for, open_images, read_sequence
from cellpipe.io.arrays import named_axes
from cellpipe.io.readers import with_masks
from cellpipe.io.reading import parse_axes, parse_columns
from cellpipe.io.source import blame
from cellpipe.io.units import parse_interval, parse_spacing
from cellpipe.model import Grid, Sequence

Masks = Any
"""A `Sequence`, a path in any format, or a (t, [z,] y, x) label array of numpy, dask or Zarr."""

Images = Any
"""A path in any format, or an array of numpy, dask or Zarr."""

Spacing = Iterable[float] | str
"""A voxel's sides, ([z,] y, x), or with their unit as in "0.65um,0.65um"."""

READING_OPTIONS = ("axes", "channel", "series", "pattern", "columns", "labels", "spacing", "interval", "workers")


def is_path(value: object) -> bool:
    return isinstance(value, str | os.PathLike)


def split_options(options: Mapping[str, Any]) -> tuple[Reading, dict[str, Any]]:
    """How to read, by the options of `cellpipe.read`; and the other options."""
    given = {name: options[name] for name in READING_OPTIONS if options.get(name) is not None}
    spacing, unit = _spacing(given.get("spacing", ()))
    columns = given.get("columns", {})
    reading = Reading(
        axes=parse_axes(given["axes"]) if "axes" in given else None,
        channel=given.get("channel"),
        series=given.get("series"),
        pattern=given.get("pattern"),
        columns=parse_columns(columns) if isinstance(columns, str) else dict(columns),
        labels=os.fspath(given["labels"]) if "labels" in given else None,
        spacing=spacing or None,
        unit=unit,
        interval=_seconds(given["interval"]) if "interval" in given else None,
        workers=at_least(1, "workers", given["workers"]) if "workers" in given else allotted_cores(),
    )
    return reading, {name: value for name, value in options.items() if name not in READING_OPTIONS}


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


def _spacing(spacing: Spacing) -> tuple[tuple[float, ...], str | None]:
    return parse_spacing(spacing) if isinstance(spacing, str) else (tuple(map(float, spacing)), None)


def _seconds(interval: str | timedelta | float) -> float:
    if isinstance(interval, timedelta):
        interval = interval.total_seconds()
    return parse_interval(interval if isinstance(interval, str) else f"{interval}s")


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
    return with_images(sequence, images, reading)


def reading_for_masks(reading: Reading) -> Reading:
    """Where there are images, axes with a C are theirs alone."""
    return replace(reading, axes=None) if "C" in (reading.axes or "") else reading


def with_images(
    sequence: Sequence, images: Images, reading: Reading, every_channel: bool = False
) -> tuple[Sequence, Source]:
    """The masks with the units of their images where they have none, and those images frame for frame."""
    if not is_path(images) and not reading.axes:
        images = images if hasattr(images, "shape") else np.asarray(images)
        reading = replace(reading, axes=_axes_like(sequence.grid, images))
    source = open_images(images, reading, every_channel=every_channel)
    if not is_path(images) and not sequence.grid.digits and source.grid.frames != sequence.grid.frames:
        shape = (sequence.grid.frames, *sequence.grid.shape)
        raise InputError(f"the images have the shape {tuple(images.shape)}, and the masks {shape}")
    return calibrated(sequence, source), images_for(source, sequence.grid)


def _axes_like(grid: Grid, images: Any) -> str | None:
    """The axes of an array that names none, where the shape of its masks leaves no doubt."""
    if "?" not in named_axes(images):
        return None
    frames, *frame = images.shape
    space = grid.axes.upper()
    if tuple(frame) == grid.shape:
        return f"T{space}"
    if tuple(frame[1:]) == grid.shape and frames == grid.frames != frame[0]:
        return f"TC{space}"
    return None


def name_of(masks: Masks) -> str:
    """For messages."""
    return os.fspath(masks) if is_path(masks) else "the masks"


def paths_among(*inputs: object) -> list[str]:
    """The inputs that are files, which no output may replace."""
    return [os.fspath(each) for each in inputs if isinstance(each, str | os.PathLike)]


def stored_parameters(section: str, preset: str | None, params: str | os.PathLike | None) -> dict[str, Any]:
    """The values for the command `section` in a preset, under those in a parameter file."""
    values = parameters.preset(preset).get(section, {}) if preset else {}
    if params is None:
        return values
    with blame(os.fspath(params)):
        document = parameters.parse(Path(params).read_text("utf-8-sig"))
        if section not in document:
            raise InputError(f"it has no section [{section}]; give a file with parameters for that command")
    return values | document[section]
