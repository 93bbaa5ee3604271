"""The numbers behind the page's plots, in the movie's units."""

import math
from typing import Any

import numpy as np

from cellpipe.base.groups import total
from cellpipe.model import Sequence
from cellpipe.model.grid import UNITS

MOST_BARS = 30


def length_unit(sequence: Sequence) -> tuple[str, float]:
    """The name of the unit in which lengths are shown, and a pixel's width in it."""
    grid = sequence.grid
    if grid.unit:
        return UNITS[grid.unit], grid.spacing[-1]
    return "units" if sequence.is_points else "px", 1.0


def sizes(sequence: Sequence) -> tuple[str, float]:
    """The name of the unit in which areas or volumes are shown, and a voxel's size in it."""
    grid = sequence.grid
    if grid.unit:
        return UNITS[grid.unit] + ("²" if grid.ndim == 2 else "³"), math.prod(grid.spacing)
    return "pixels" if grid.ndim == 2 else "voxels", 1.0


def charts(sequence: Sequence) -> list[dict[str, Any]]:
    """Each plot's "title" and "columns", of which the last two are drawn; a histogram has a "bar" width too.

    A column has a "name" for the CSV file, a "label" for the axis, and "values".
    """
    grid = sequence.grid
    objects = sequence.objects
    counts = np.diff(objects.bounds)
    found = [_by_frame(sequence, "Cells", _column("cells", "", "cells", counts), np.ones(grid.frames, bool))]
    if not sequence.is_points:
        unit, voxel = sizes(sequence)
        kind = "area" if grid.ndim == 2 else "volume"
        found.append(_mean_by_frame(sequence, kind, unit, objects.area * voxel))
    if sequence.lineage:
        time_unit, per_number = _time_unit(sequence)
        unit, pixel = length_unit(sequence)
        speed = sequence.speed * pixel / per_number
        found.append(_mean_by_frame(sequence, "speed", f"{unit}/{time_unit.removesuffix('s')}", speed))
        found.append(_cycles(sequence))
    return found


def _time_unit(sequence: Sequence) -> tuple[str, float]:
    """The name of the unit in which durations are shown, and the time from one frame number to the next in it."""
    grid = sequence.grid
    return ("min", grid.interval / grid.numbers.step / 60) if grid.interval else ("frames", 1)


def _column(name: str, unit: str, label: str, values: np.ndarray) -> dict[str, Any]:
    plain_unit = unit.translate(str.maketrans({"µ": "u", "²": "2", "³": "3", "/": "_per_"}))
    return {
        "name": f"{name}_{plain_unit}" if unit else name,
        "label": f"{label} ({unit})" if unit else label,
        "values": [float(f"{value:.9g}") for value in values.tolist()],
    }


def _by_frame(sequence: Sequence, title: str, column: dict[str, Any], shown: np.ndarray) -> dict[str, Any]:
    grid = sequence.grid
    columns = [_column("frame", "", "frame", np.asarray(grid.numbers)[shown])]
    if grid.interval:
        columns.append(_column("time", "min", "time", grid.minutes[shown]))
    return {"title": f"{title} over time", "columns": [*columns, column], "frames": np.flatnonzero(shown).tolist()}


def _mean_by_frame(sequence: Sequence, name: str, unit: str, values: np.ndarray) -> dict[str, Any]:
    """A plot of the objects' mean value in the frames that have any; NaN is no value."""
    known = np.isfinite(values)
    frame = sequence.objects.frame[known]
    count = np.bincount(frame, minlength=sequence.grid.frames)
    shown = count > 0
    mean = total(frame, values[known], len(count))[shown] / count[shown]
    return _by_frame(sequence, f"Mean {name}", _column(f"mean_{name}", unit, f"mean {name}", mean), shown)


def _cycles(sequence: Sequence) -> dict[str, Any]:
    """A histogram of the times from one division of a cell to its next."""
    lineage = sequence.lineage
    assert lineage is not None
    mother = np.flatnonzero(lineage.children > 1)
    grandmother = lineage.parent[lineage.cell[mother]]
    frames = (sequence.objects.frame[mother] - sequence.objects.frame[grandmother])[grandmother >= 0]
    frames_a_bar = math.ceil(frames.max(initial=1) / MOST_BARS)
    counts = np.bincount(frames // frames_a_bar)
    unit, per_number = _time_unit(sequence)
    bar = frames_a_bar * sequence.grid.numbers.step * per_number
    return {
        "title": f"Lengths of {len(frames)} whole cell cycles",
        "columns": [
            _column("cycle_from", unit, "cycle length", bar * np.arange(len(counts))),
            _column("cycles", "", "cycles", counts),
        ],
        "bar": bar,
    }
