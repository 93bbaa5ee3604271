"""The record that our stores and stacks carry beside their pixels."""

from typing import Any

from cellpipe.base.errors import InputError
from cellpipe.base.version import __version__
from cellpipe.model import Correction, Grid, Sequence

FORMAT_VERSION = 1

Record = dict[str, Any]


def record(sequence: Sequence) -> Record:
    """What a file's standard metadata cannot say about a sequence, as values for JSON."""
    grid = sequence.grid
    return {
        "format_version": FORMAT_VERSION,
        "written_by": __version__,
        "shape": grid.shape,
        "spacing": grid.spacing,
        "unit": grid.unit,
        "spacing_known": grid.spacing_known,
        "interval_s": grid.interval,
        "series": grid.series,
        "of_points": grid.of_points,
        "frames": _of_range(grid.numbers) | {"digits": grid.digits},
        "cut_from": _of_range(grid.whole) if grid.whole else None,
        "tracked": sequence.lineage is not None,
        "history": sequence.history,
        "corrections": [_of_correction(correction) for correction in sequence.corrections],
    }


def check_version(record: Record) -> None:
    if record["format_version"] > FORMAT_VERSION:
        raise InputError(f"it has format version {record['format_version']}, past {FORMAT_VERSION}; upgrade cellpipe")


def recorded_grid(record: Record) -> Grid:
    """The grid of a record. The first release wrote none of the keys that may be absent here."""
    check_version(record)
    return Grid(
        shape=tuple(record["shape"]),
        numbers=_as_range(record["frames"]),
        spacing=tuple(record["spacing"]),
        unit=record["unit"],
        digits=record["frames"]["digits"],
        interval=record.get("interval_s"),
        spacing_known=record.get("spacing_known", False),
        series=record.get("series"),
        of_points=record.get("of_points", False),
        whole=_as_range(record["cut_from"]) if record.get("cut_from") else None,
    )


def recorded_corrections(record: Record) -> tuple[Correction, ...]:
    return tuple(_as_correction(**fields) for fields in record.get("corrections", []))


def _of_range(numbers: range) -> Record:
    return {"first": numbers.start, "step": numbers.step, "count": len(numbers)}


def _as_range(frames: Record) -> range:
    return range(frames["first"], frames["first"] + frames["step"] * frames["count"], frames["step"])


def _of_correction(correction: Correction) -> Record:
    ends = [[int(frame), *map(float, place)] for frame, place in correction.ends]
    return {"action": correction.action, "at": ends}


def _as_correction(action: str, at: list[list[Any]]) -> Correction:
    frame, *place = at[0]
    if len(at) == 1:
        return Correction(action, frame, tuple(place))
    to_frame, *to_place = at[1]
    return Correction(action, frame, tuple(place), to_frame, tuple(to_place))
