"""What an input holds, as far as its metadata tells."""

from dataclasses import replace
from typing import Any

from cellpipe.base.errors import InputError
from cellpipe.io.faults import NotMasks, SeriesNeeded
from cellpipe.io.formats import format_of
from cellpipe.io.readers import open_source
from cellpipe.io.reading import Reading
from cellpipe.io.source import Source

SERIES_DETAILED = 24  # each has to be opened; the wells of a larger plate are all alike


def open_if_masks(path: str, reading: Reading) -> Source | None:
    """The masks at `path`; None if it holds images, or several series of which none was chosen."""
    kind = format_of(path)
    if kind and kind.extra:
        return None
    try:
        source = open_source(path, reading)
        if path != "-" and not (source.ours or source.tracks is not None):
            source.pixel_values(0)
    except (NotMasks, SeriesNeeded):
        if path == "-":
            raise
        return None
    return source


def describe_images(path: str, reading: Reading) -> dict[str, Any]:
    """The series of an input; and the channels, sizes and units of the chosen one, or else of the first."""
    reading = replace(reading, masks=False, every_channel=True)
    try:
        return _facts(open_source(path, reading))
    except SeriesNeeded as refusal:
        names = refusal.names
    facts: dict[str, Any] = {}
    details = []
    for index in range(len(names) if len(names) <= SERIES_DETAILED else 1):
        try:
            source = open_source(path, replace(reading, series=index))
        except InputError as error:
            details.append(f"{index}: {error}")
        else:
            facts = facts or _facts(source)
            details.append(f"{index}: {_in_words(source)}")
    return facts | {"series": list(names), "series_details": details}


def _facts(source: Source) -> dict[str, Any]:
    grid = source.grid
    return {
        "series": list(source.series),
        "this_series": grid.series,
        "channels": list(source.channels),
        "axes": "T" + grid.axes.upper(),
        "shape": list(grid.shape),
        "spacing": list(grid.spacing) if grid.spacing_known else None,
        "unit": grid.unit,
        "interval_s": grid.interval,
        "frames": grid.frames,
        "first_frame": grid.numbers[0],
        "last_frame": grid.numbers[-1],
    }


def _in_words(source: Source) -> str:
    shape = " × ".join(map(str, source.grid.shape))
    return f"frames {source.grid.frames}, channels {len(source.channels)}, shape {shape}"
