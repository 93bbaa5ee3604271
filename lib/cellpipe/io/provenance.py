"""The record that our stores and stacks carry beside their pixels."""

from typing import Any

from cellpipe.base.errors import InputError
from cellpipe.base.version import __version__
from cellpipe.model import Grid, Sequence

FORMAT_VERSION = 1


def record(sequence: Sequence) -> dict[str, Any]:
    grid = sequence.grid
    return {
        "format_version": FORMAT_VERSION,
        "written_by": __version__,
        "shape": grid.shape,
        "spacing": grid.spacing,
        "unit": grid.unit,
        "frames": {"first": grid.numbers.start, "step": grid.numbers.step, "count": grid.frames, "digits": grid.digits},
        "tracked": sequence.lineage is not None,
        "history": sequence.history,
    }


def recorded_grid(record: dict[str, Any]) -> Grid:
    if record["format_version"] > FORMAT_VERSION:
        raise InputError(f"it has format version {record['format_version']}, past {FORMAT_VERSION}; upgrade cellpipe")
    first, step, count, digits = (record["frames"][key] for key in ("first", "step", "count", "digits"))
    numbers = range(first, first + step * count, step)
    return Grid(tuple(record["shape"]), numbers, tuple(record["spacing"]), record["unit"], digits)
