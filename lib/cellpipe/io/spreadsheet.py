"""Reading tables of points, as we, spreadsheets and detectors save them."""

import re
from dataclasses import replace
from pathlib import Path

import numpy as np

from cellpipe.base.errors import InputError
from cellpipe.io import point_columns, point_rows, units
from cellpipe.io.edited import ReadMasks
from cellpipe.io.graph import LINK_COLUMNS, Graph, in_common_unit, significant
from cellpipe.io.point_columns import Column, named
from cellpipe.io.reading import Reading
from cellpipe.io.sheet import Sheet
from cellpipe.model import Sequence
from cellpipe.model.lineage import CORRECTED


def read(path: Path, reading: Reading, read_masks: ReadMasks) -> Sequence:
    """Points, with their lineage if the table has one; or that lineage over the masks that --labels names."""
    sheet, columns = _sheet(path, reading)
    chosen, physical = _meanings(sheet, columns, reading)
    used = [column.index for column in chosen.values()]
    sheet.check_widths(used)
    others = [column for column in columns if column.index not in used]
    keep, series = point_rows.one_movie(sheet, others, chosen["frame"], reading)
    sheet = sheet.where(keep)

    axes = [axis for axis in "zyx" if axis in chosen]
    sheet.check_commas(chosen[axis].index for axis in axes)
    time = sheet.numbers(chosen["frame"].index, "frame")
    position = np.stack([sheet.numbers(chosen[axis].index, axis) for axis in axes], axis=1)
    point_rows.check_no_total(sheet, time, position)
    graph = Graph(np.arange(len(sheet)), time, position, None, row=np.flatnonzero(keep) + 1)
    graph = _with_links(replace(graph, optional_links=reading.relinks), sheet, others)
    graph = _with_time(graph, sheet, chosen["frame"], others)
    graph = _with_size(graph, sheet, [chosen[axis] for axis in axes], physical)
    if reading.labels:
        return _over_masks(graph, read_masks(reading.labels))
    points = graph.as_points(reading.spacing or (), reading.unit)
    return points.with_grid(replace(points.grid, series=series))


def _sheet(path: Path, reading: Reading) -> tuple[Sheet, list[Column]]:
    """The rows that may be points, and the columns."""

    def columns_of(header: list[str]) -> list[Column]:
        return [Column.of(index, text) for index, text in enumerate(header)]

    def is_header(header: list[str]) -> bool:
        by_user = point_columns.chosen_by_user(columns_of(header), reading.columns)
        found = by_user.keys() | point_columns.axis_candidates(columns_of(header)).keys()
        return by_user.keys() == reading.columns.keys() and {"y", "x"} <= found

    sheet = Sheet.read(path, is_header)
    if sheet is None and reading.columns:
        raise InputError(
            f"no line names the columns {', '.join(reading.columns.values())} with x and y; check --columns"
        )
    if sheet is None:
        raise InputError(
            "no line names the columns frame, x and y (and z); name yours, as in --columns frame=A,y=B,x=C, "
            "and save it as CSV in UTF-8"
        )
    sheet, columns = point_rows.without_repeated_header(sheet, columns_of(sheet.header))
    return point_rows.without_summary(sheet), columns


def _meanings(sheet: Sheet, columns: list[Column], reading: Reading) -> tuple[dict[str, Column], list[Column]]:
    """The columns of "frame", "z", "y" and "x"; and those with the same axes in a unit of length, if there are any."""
    chosen = point_columns.chosen_by_user(columns, reading.columns)
    free = [column for column in columns if column not in chosen.values()]
    candidates = {axis: own for axis, own in point_columns.axis_candidates(free).items() if axis not in chosen}
    if {"y", "x"} <= chosen.keys():
        candidates = {axis: own for axis, own in candidates.items() if axis == "z"}
    in_pixels = {axis: [column for column in own if not column.is_length] for axis, own in candidates.items()}
    lengths = {axis: [column for column in own if column.is_length] for axis, own in candidates.items()}
    physical = []
    if all(in_pixels.values()):
        candidates = in_pixels
        if all(lengths.values()) and not {"z", "y", "x"} & chosen.keys():
            physical = [lengths[axis][0] for axis in "zyx" if axis in lengths]
    for axis, own in candidates.items():
        if len(own) > 1:
            raise point_columns.both(own, axis)
        chosen[axis] = own[0]

    if "frame" not in chosen:
        times = point_columns.time_candidates(free)
        if not times:
            raise InputError(
                f"line {sheet.header_line} names no column for the time; name it with --columns frame=NAME"
            )
        # ImageJ calls the images of a plain stack slices, and gives them all the frame 1.
        varying = (column for column in times if len(set(sheet.texts(column.index))) > 1)
        chosen["frame"] = next(varying, times[0])
    slices = [column for column in named(free, "slice") if column != chosen["frame"]]
    if "z" not in chosen and slices and sheet.texts(slices[0].index) != sheet.texts(chosen["frame"].index):
        chosen["z"] = slices[0]  # ImageJ's hyperstacks
        physical = []
    return chosen, physical


def _with_links(graph: Graph, sheet: Sheet, columns: list[Column]) -> Graph:
    """Add the links of a table in which each row has an id, and names its predecessor's."""
    own = named(columns, "id")
    previous = named(columns, "previousid", "parentid")
    if not (own and previous):
        return graph
    is_ours = previous[0].name == "previousid"
    texts = sheet.texts(own[0].index)
    if not is_ours and (len(set(texts)) < len(texts) or not all(re.fullmatch(r"[0-9]+(\.0*)?", id_) for id_ in texts)):
        return graph  # they name tracks, and not points
    ids = sheet.numbers(own[0].index, "id").astype(np.int64)
    before = sheet.numbers(previous[0].index, previous[0].header, optional=True)
    linked = (before > 0) | ((before == 0) & (0 in ids))
    graph = replace(graph, ids=ids, edges=np.stack([before[linked].astype(np.int64), ids[linked]], axis=1))
    if not is_ours:
        return graph
    links = {}
    for column in columns:
        if column.header in LINK_COLUMNS:
            values = sheet.numbers(column.index, column.header, optional=True)[linked]
            links[column.header] = values > 0 if column.header == CORRECTED else values
    labels = [sheet.numbers(column.index, "track").astype(np.int64) for column in named(columns, "track")]
    return replace(graph, links=links, track=np.maximum(labels[0], 0) if labels else None)


def _with_time(graph: Graph, sheet: Sheet, frame: Column, others: list[Column]) -> Graph:
    """Add the unit of the time column or, if that counts frames, the interval that another column shows."""
    if frame.seconds:
        return replace(graph, seconds=frame.seconds, counts_frames=False)
    graph = replace(graph, counts_frames=frame.name != "time")
    clocks = [column for column in named(others, "t|time|positiont") if column.seconds]
    numbers, first_row = np.unique(graph.time, return_index=True)
    if not clocks or len(numbers) < 2:
        return graph
    stamps = sheet.numbers(clocks[0].index, "time", optional=True)[first_row]
    return replace(graph, seconds=units.seconds(np.median(np.diff(stamps) / np.diff(numbers)), clocks[0].unit))


def _with_size(graph: Graph, sheet: Sheet, axes: list[Column], physical: list[Column]) -> Graph:
    """Add the unit of the axes or, if the table has them both in pixels and in a unit, the pixels' size."""
    if not physical:
        position, unit = in_common_unit(graph.position, [column.unit for column in axes])
        return replace(graph, position=position, unit=unit, physical=unit is not None)
    lengths = np.stack([sheet.numbers(column.index, column.header) for column in physical], axis=1)
    lengths, unit = in_common_unit(lengths, [column.unit for column in physical])
    extent = np.ptp(graph.position, axis=0) if len(sheet) else np.zeros(len(axes))
    if not extent[-2:].all():
        return graph
    sides = np.ptp(lengths, axis=0)[extent > 0] / extent[extent > 0]
    return replace(graph, spacing=tuple(map(significant, sides)), unit=unit) if sides.all() else graph


def _over_masks(graph: Graph, masks: Sequence) -> Sequence:
    """A table's frames are the masks' by number, or else all of them in order."""
    numbers = masks.grid.numbers
    if graph.counts_frames and np.isin(graph.time, numbers).all():
        seconds = graph.seconds and graph.seconds * numbers.step
        return replace(graph, time=(graph.time - numbers.start) / numbers.step, seconds=seconds).over(masks)
    return replace(graph, counts_frames=False).over(masks)
