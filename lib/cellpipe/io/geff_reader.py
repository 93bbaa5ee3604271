"""Reading GEFF graphs with the zarr library, whoever wrote them."""

from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
import zarr

from cellpipe.base.errors import InputError
from cellpipe.io import provenance, store, units
from cellpipe.io.edited import ReadMasks
from cellpipe.io.graph import LINK_COLUMNS, Graph, in_common_unit
from cellpipe.io.point_columns import meaning_of
from cellpipe.io.reading import Reading
from cellpipe.model import Sequence
from cellpipe.model.lineage import CORRECTED
from cellpipe.model.objects import POINT, ROW

Axis = dict[str, Any]


def read(path: Path, reading: Reading, read_masks: ReadMasks, usual_labels: Path | None = None) -> Sequence:
    """The graph over its label image, or as points if it has none.

    `usual_labels` is the label image if neither the user nor the graph names one.
    """
    group: Any = zarr.open_group(path, mode="r")
    if "geff" not in group.attrs:
        raise InputError("it has nodes and edges, but no GEFF metadata; write it again")
    about = group.attrs["geff"]
    graph = _graph(group, about.get("axes") or [], reading)
    related: dict[str, str] = next(
        (each for each in about.get("related_objects") or [] if each["type"] == "labels"), {}
    )
    own_labels = (path / related["path"]).resolve() if related else usual_labels
    if labels := reading.labels or own_labels:
        if not reading.labels and not Path(labels).exists():
            raise InputError(f"its label image {labels} is missing; copy it too, or name it with --labels")
        label_name = related.get("node_prop") or related.get("label_prop")
        return graph.over(read_masks(labels), _node_values(group, label_name) if label_name else None)
    if store.GRAPH_OF_POINTS in group.attrs:
        return _our_points(group, graph, reading)
    return graph.as_points(reading.spacing or (), reading.unit)


def _our_points(group: Any, graph: Graph, reading: Reading) -> Sequence:
    """Points with their pixels, labels and rows as we wrote them. The first release recorded only its version."""
    record = group.attrs[store.GRAPH_OF_POINTS]
    provenance.check_version(record)
    graph = replace(
        graph,
        position=_node_values(group, POINT),
        track=_node_values(group, "label").astype(np.int64),
        row=_node_values(group, ROW),
        edges=graph.edges if record.get("tracked", True) else None,
        spacing=tuple(record["spacing"]) if record.get("spacing_known") else (),
        physical=False,
    )
    points = graph.as_points(reading.spacing or (), reading.unit)
    corrections = tuple(each for each in provenance.recorded_corrections(record) if each.lies_in(points.grid.numbers))
    return replace(points, history=tuple(record.get("history", ())), corrections=corrections)


def _graph(group: Any, axes: list[Axis], reading: Reading) -> Graph:
    time, space = _axes(axes, list(group["nodes/props"]) if "nodes/props" in group else [], reading)
    position = np.stack([_node_values(group, axis["name"]) for axis in space], axis=1).astype(float)
    if not np.isfinite(position).all():
        raise InputError("a node's position is not a number; remove that node")
    graph = Graph(
        ids=group["nodes/ids"][:],
        time=_node_values(group, time["name"]),
        position=position,
        edges=group["edges/ids"][:].reshape(-1, 2),
        links={name: _link_values(group, name) for name in LINK_COLUMNS if f"edges/props/{name}" in group},
        optional_links=reading.relinks,
    )
    return _with_size(_with_time(graph, time, group, reading), space)


def _axes(stated: list[Axis], properties: list[str], reading: Reading) -> tuple[Axis, list[Axis]]:
    """The axis of time, and those of ([z,] y, x): as the user names them, as they are typed, or by their names."""
    by_name = {name: {"name": name} for name in properties} | {axis["name"]: axis for axis in stated}
    found: dict[str, Axis] = {}
    for axis in reversed([*stated, *by_name.values()]):  # of two for one meaning, the earlier holds
        if axis.get("type") != "channel" and (meaning := meaning_of(axis["name"])):
            found[meaning] = axis
    times = [axis for axis in stated if axis.get("type") == "time"]
    if len(times) == 1:
        found["frame"] = times[0]
    space = [axis for axis in stated if axis.get("type") == "space"]
    if len(space) in (2, 3):
        letters = "zyx"[-len(space) :]
        by_letter = {meaning_of(axis["name"]) or axis["name"][-1].lower(): axis for axis in space}
        found.pop("z", None)
        found |= by_letter if set(by_letter) == set(letters) else dict(zip(letters, space))
    for meaning, name in reading.columns.items():
        if name not in by_name:
            raise InputError(f"its nodes have no property {name!r}; choose from {', '.join(sorted(by_name))}")
        found[meaning] = by_name[name]
    if not {"frame", "y", "x"} <= found.keys():
        raise InputError(
            f"it does not say which of {', '.join(sorted(by_name))} are the time and the place; "
            "name them, as in --columns frame=A,y=B,x=C"
        )
    return found["frame"], [found[letter] for letter in "zyx" if letter in found]


def _with_time(graph: Graph, axis: Axis, group: Any, reading: Reading) -> Graph:
    if axis.get("scale"):
        return replace(graph, seconds=units.seconds(axis["scale"], axis.get("scaled_unit") or axis.get("unit")))
    seconds = units.seconds(1, axis.get("unit"))
    if "nodes/props/FRAME" in group and "frame" not in reading.columns:
        # TrackMate's graphs have the frame beside the time.
        frame = _node_values(group, "FRAME")
        per_frame = np.ptp(graph.time) / np.ptp(frame) if len(frame) and np.ptp(frame) else 0
        return replace(graph, time=frame, seconds=units.seconds(per_frame, axis.get("unit")))
    return replace(graph, seconds=seconds, counts_frames=seconds is None)


def _with_size(graph: Graph, space: list[Axis]) -> Graph:
    if any(axis.get("scale") for axis in space):
        sides = np.array([[axis.get("scale") or 1.0 for axis in space]], float)
        sides, unit = in_common_unit(sides, [axis.get("scaled_unit") or axis.get("unit") for axis in space])
        return replace(graph, spacing=tuple(map(units.rounded, sides[0])), unit=unit)
    position, unit = in_common_unit(graph.position, [axis.get("unit") for axis in space])
    return replace(graph, position=position, unit=unit, physical=unit is not None)


def _node_values(group: Any, name: str) -> np.ndarray:
    if f"nodes/props/{name}/missing" in group and group[f"nodes/props/{name}/missing"][:].any():
        raise InputError(f"some of its nodes have no {name}; remove them, or give each one")
    return group[f"nodes/props/{name}/values"][:]


def _link_values(group: Any, name: str) -> np.ndarray:
    values = group[f"edges/props/{name}/values"][:].astype(float)
    if f"edges/props/{name}/missing" in group:
        values[group[f"edges/props/{name}/missing"][:]] = np.nan
    return values > 0 if name == CORRECTED else values
