"""A sequence in the forms that other programs take: a table of objects, and napari's layers."""

from typing import TYPE_CHECKING, Any

import numpy as np

from cellpipe.model.objects import CELL_CHANCE, ROW

if TYPE_CHECKING:
    from cellpipe.model.sequence import Sequence

Table = dict[str, np.ndarray]
Layer = tuple[Any, dict[str, Any], str]
"""What napari makes a layer from: the data, the keywords of its `add_` method, and the layer's kind."""

# Decimals. Those in physical units only drop the noise of a product, since a unit may be as large as a metre.
PIXEL_DECIMALS = 3
RATE_DECIMALS = 4
LENGTH_DECIMALS = 9
SIZE_DECIMALS = 12


def table_order(sequence: "Sequence") -> np.ndarray:
    """The objects by track and then by frame; by frame alone without a lineage."""
    if sequence.lineage is None:
        return np.arange(len(sequence.objects))
    return np.argsort(sequence.labels, kind="stable")


def object_table(sequence: "Sequence", ids: np.ndarray) -> Table:
    """The columns of docs/results.md, with a row for each of the objects `ids`."""
    objects = sequence.objects
    grid = sequence.grid
    frame = objects.frame[ids]
    place = sequence.place[ids]
    if not sequence.is_points:
        place = place.round(PIXEL_DECIMALS)
    table = {"label" if sequence.lineage is None else "track": sequence.labels[ids]}
    table["frame"] = np.asarray(grid.numbers)[frame]
    table |= dict(zip(grid.axes, place.T))
    if sequence.is_points:
        table[ROW] = objects.columns[ROW][ids]
    else:
        table["size"] = objects.area[ids]
    table |= _link_columns(sequence, ids)
    table |= _physical_columns(sequence, table)
    if "repair" in objects.columns and not sequence.is_points:
        table["repair"] = objects.columns["repair"][ids]
    if CELL_CHANCE in objects.columns:
        table[CELL_CHANCE] = objects.columns[CELL_CHANCE][ids].astype(float).round(RATE_DECIMALS)
    if grid.interval is not None:
        table["time_min"] = grid.minutes[frame].round(LENGTH_DECIMALS)
        if "speed" in table:
            frame_numbers_a_minute = 60 * grid.numbers.step / grid.interval
            speed = table["speed"] * grid.spacing[-1] * frame_numbers_a_minute
            table[f"speed_{grid.unit_in_names or 'px'}_per_min"] = speed.round(LENGTH_DECIMALS)
    return table


def _link_columns(sequence: "Sequence", ids: np.ndarray) -> Table:
    lineage = sequence.lineage
    if lineage is None:
        return {}
    table = {
        "parent": lineage.tracks.parent_label[lineage.tracks.index[ids]],
        "id": ids,
        "previous_id": lineage.parent[ids],
        "speed": sequence.speed_of(ids).round(RATE_DECIMALS),
    }
    for name, column in lineage.columns.items():
        table[name] = column[ids] if column.dtype == bool else column[ids].astype(float).round(RATE_DECIMALS)
    return table


def _physical_columns(sequence: "Sequence", in_pixels: Table) -> Table:
    grid = sequence.grid
    unit = grid.unit_in_names
    if unit is None:
        return {}
    table = {}
    for axis, side in zip(grid.axes, grid.spacing):
        table[f"{axis}_{unit}"] = (in_pixels[axis] * side).round(LENGTH_DECIMALS)
    if "size" in in_pixels:
        table[f"size_{unit}{grid.ndim}"] = (in_pixels["size"] * np.prod(grid.spacing)).round(SIZE_DECIMALS)
    if "speed" in in_pixels:
        table[f"speed_{unit}"] = (in_pixels["speed"] * grid.spacing[-1]).round(LENGTH_DECIMALS)
    return table


def napari_layers(sequence: "Sequence") -> list[Layer]:
    """The masks or the points, and the tracks with their divisions. Time is the frame's index, as in the images."""
    scale = (1.0, *sequence.grid.spacing)
    where = np.column_stack([sequence.objects.frame, sequence.place])
    layers: list[Layer] = []
    if sequence.is_points:
        layers.append((where, {"name": "cells", "scale": scale}, "points"))
    else:
        layers.append((sequence.frames, {"name": "cells", "scale": scale}, "labels"))
    lineage = sequence.lineage
    if lineage is None or not len(sequence.objects):
        return layers
    order = table_order(sequence)
    tracks = lineage.tracks
    mothers = zip(tracks.label.tolist(), tracks.parent_label.tolist())
    keywords = {
        "name": "tracks",
        "scale": scale,
        "graph": {track: [mother] for track, mother in mothers if mother},
        "features": {name: np.nan_to_num(column[order].astype(float)) for name, column in lineage.columns.items()},
    }
    return [*layers, (np.column_stack([lineage.track, where])[order], keywords, "tracks")]
