"""A row for each object: where it is, its shape, and its brightness in each channel."""

from collections.abc import Callable, Iterable, Iterator

import numpy as np

from cellpipe.base.parallel import ordered_map
from cellpipe.masks.edit import Repair
from cellpipe.measure.border import room
from cellpipe.measure.fates import Fates
from cellpipe.measure.intensity import intensities, saturated
from cellpipe.measure.shape import LENGTHS, shapes
from cellpipe.model import Sequence

Table = dict[str, np.ndarray]
"""Named columns of equal length. NaN stands for a value that is not defined."""

Channels = Callable[[int], np.ndarray]
"""Gives a frame's pixels as (channel, [z,] y, x), by the frame's index."""

Progress = Callable[[Iterable[Table], int], Iterator[Table]]
"""Passes on the frames' results, of which it is told the number."""


def object_table(
    sequence: Sequence,
    fates: Fates | None,
    channels: Channels | None,
    ring: float,
    workers: int = 1,
    progress: Progress | None = None,
) -> Table:
    """The columns of `Sequence.to_table`, in its order of rows, and those of docs/measuring.md after them."""
    grid = sequence.grid
    table = sequence.to_table()
    order = table.get("id", np.arange(len(sequence.objects)))  # each row's object
    table["time_min"] = grid.minutes[sequence.objects.frame[order]]
    if fates is not None and sequence.lineage is not None:
        track = sequence.lineage.tracks.index[order]
        table |= {"cell": fates.cell[track], "root": fates.root[track], "generation": fates.generation[track]}
    if sequence.is_points:
        return table

    table |= _unrounded_places(sequence, order)
    table |= {name: column[order] for name, column in _warnings(sequence).items()}
    measured = _measured(sequence, channels, ring, order, workers, progress)
    for name, column in measured.items():
        if name in LENGTHS:
            table[f"{name}_px"] = column
            if grid.unit_in_names:
                table[f"{name}_{grid.unit_in_names}"] = column * grid.spacing[-1]
        elif name.startswith("at_max_"):
            channel = name.removeprefix("at_max_")
            table[f"saturated_{channel}"] = saturated(measured[f"max_{channel}"], column)
        else:
            table[name] = column
    return table


def _unrounded_places(sequence: Sequence, order: np.ndarray) -> Table:
    grid = sequence.grid
    places = {}
    for axis, along, spacing in zip(grid.axes, sequence.objects.centroid[order].T, grid.spacing):
        places[axis] = along
        if grid.unit_in_names:
            places[f"{axis}_{grid.unit_in_names}"] = along * spacing
    return places


def _warnings(sequence: Sequence) -> Table:
    """The marks on masks whose measures may mislead."""
    objects = sequence.objects
    # A format without repair marks cannot say that no mask was drawn in.
    drawn = np.full(len(objects), np.nan)
    if "repair" in objects.columns:
        drawn = (objects.columns["repair"] & Repair.ADDED.value > 0).astype(np.uint8)
    touches = (room(objects) == 0).any(axis=1)
    marks = {"drawn": drawn, "on_border": touches[:, -2:].any(axis=1).astype(np.uint8)}
    if objects.grid.ndim == 3:
        marks["on_z_border"] = touches[:, 0].astype(np.uint8)
    return marks


def _measured(
    sequence: Sequence,
    channels: Channels | None,
    ring: float,
    order: np.ndarray,
    workers: int,
    progress: Progress | None,
) -> Table:
    """What takes the masks and the pixels, a frame at a time."""
    objects = sequence.objects
    grid = sequence.grid
    typical_radius = float(np.median(objects.radius)) if len(objects) else 1.0

    def measure(t: int) -> Table:
        masks = objects.in_frame(t)
        columns = shapes(masks)
        if channels is not None:
            columns |= intensities(masks, np.ascontiguousarray(channels(t)), ring, typical_radius)
        return columns

    frames = ordered_map(measure, range(grid.frames), grid.threads(workers))
    row = np.argsort(order)
    table: Table = {}
    for t, columns in enumerate(progress(frames, grid.frames) if progress else frames):
        if t == 0:
            table = {name: np.empty(len(objects), column.dtype) for name, column in columns.items()}
        rows = row[objects.bounds[t] : objects.bounds[t + 1]]
        for name, column in columns.items():
            table[name][rows] = column
    return table
