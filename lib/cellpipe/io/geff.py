"""GEFF graphs as others write them. Our own are stores (`store`)."""

from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np
import zarr

from cellpipe.base.errors import InputError
from cellpipe.io.graph import Graph
from cellpipe.io.source import Reading
from cellpipe.model import Sequence


def find_graph(folder: Path) -> Path | None:
    """The folder itself if it is a graph, or else the one graph in a Zarr group."""

    def is_graph(place: Path) -> bool:
        return (place / "nodes/ids").is_dir() and (place / "edges").is_dir()

    graphs = [folder] if is_graph(folder) else list(filter(is_graph, sorted(folder.iterdir())))
    if len(graphs) > 1:
        raise InputError(f"{folder}: holds the graphs {graphs[0].name} and {graphs[1].name}; add the name of one")
    return graphs[0] if graphs else None


def read(path: Path, reading: Reading, read_masks: Callable[[str | Path], Sequence]) -> Sequence:
    """The graph over its label image, or as points if it has none."""
    group: Any = zarr.open_group(path, mode="r")
    about = group.attrs["geff"]
    axes = about.get("axes") or []
    times, space = ([axis for axis in axes if axis.get("type") == kind] for kind in ("time", "space"))
    space = sorted(space, key=lambda axis: axis["name"][-1].lower(), reverse=True) if _lettered(space) else space
    if len(times) != 1 or len(space) not in (2, 3):
        raise InputError("its metadata must name one axis of type time, and two or three of type space")

    def values(name: str) -> np.ndarray:
        return group[f"nodes/props/{name}/values"][:]

    ids, edges = group["nodes/ids"][:], group["edges/ids"][:].reshape(-1, 2)
    # TrackMate's graphs have their time in seconds, and the frame beside it.
    time = values("FRAME" if "nodes/props/FRAME" in group else times[0]["name"])
    position = np.stack([values(axis["name"]) for axis in space], axis=1).astype(float)
    related: dict[str, str] = next(
        (each for each in about.get("related_objects") or [] if each["type"] == "labels"), {}
    )
    if not (reading.labels or related):
        stated = tuple(axis.get("scale") or 1 for axis in space)
        return Graph(ids, time, position, edges).as_points(reading.spacing or stated)
    masks = read_masks(reading.labels or (path / related["path"]).resolve())
    if name := related.get("node_prop") or related.get("label_prop"):
        return Graph(ids, time, position, edges).over(masks, values(name))
    physical = np.array([axis.get("unit") not in (None, "pixel") and not axis.get("scale") for axis in space])
    sides = np.where(physical, np.array([1, *masks.grid.spacing][-len(space) :]), 1)
    return Graph(ids, time, position / sides, edges).over(masks)


def _lettered(axes: list[dict[str, Any]]) -> bool:
    return {axis["name"][-1].lower() for axis in axes} in ({"x", "y"}, {"x", "y", "z"})
