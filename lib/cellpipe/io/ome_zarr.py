"""Zarr as others write it: OME-Zarr 0.4 and 0.5, and bare arrays."""

from pathlib import Path
from typing import Any

import numpy as np
import zarr
from zarr.buffer import default_buffer_prototype

from cellpipe.base.errors import InputError
from cellpipe.io.axes import Sizes
from cellpipe.io.recording import Recording
from cellpipe.io.source import Reading, Source, blame
from cellpipe.io.tree import Tree

_BY_TYPE = {"time": "T", "channel": "C"}


def open_zarr(place: Path | Tree, reading: Reading) -> Source:
    name = str(place) if isinstance(place, Path) else place.name
    with blame(name):
        node = zarr.open(place if isinstance(place, Path) else _in_memory(place), mode="r")
        array, stated, sizes = _finest(node, reading.masks)
        return Recording(stated, array.shape, lambda index: np.asarray(array[index]), sizes).source(name, reading)


def _in_memory(tree: Tree) -> zarr.storage.MemoryStore:
    buffer = default_buffer_prototype().buffer
    return zarr.storage.MemoryStore({name: buffer.from_bytes(tree.read(name)) for name in tree.names}, read_only=True)


def _ome(node: Any) -> dict[str, Any]:
    return dict(node.attrs.get("ome", node.attrs))


def _finest(node: Any, masks: bool) -> tuple[Any, str, Sizes]:
    """The full-resolution array that `node` stands for, its axes and its voxel size."""
    if isinstance(node, zarr.Array):
        names: Any = getattr(node.metadata, "dimension_names", None) or node.attrs.get("_ARRAY_DIMENSIONS")
        return node, "".join(_letter({"name": name}) for name in names or "?" * node.ndim), {}
    ome = _ome(node)
    if masks and "labels" in node and isinstance(node["labels"], zarr.Group) and "image-label" not in ome:
        return _finest(node["labels"], masks)
    if "multiscales" not in ome:
        inner = ome.get("labels") or sorted(key for key in node if key != "OME")
        if len(inner) != 1:
            choices = ", ".join(f"{node.path}/{key}".lstrip("/") for key in inner) or "nothing"
            raise InputError(f"it holds {choices}; add the path of one image to the store's")
        return _finest(node[inner[0]], masks)
    multiscale = ome["multiscales"][0]
    level, axes = multiscale["datasets"][0], multiscale.get("axes", "tczyx")
    axes = [axis if isinstance(axis, dict) else {"name": axis} for axis in axes]
    scale = np.ones(len(axes))
    for step in level.get("coordinateTransformations", []) + (multiscale.get("coordinateTransformations") or []):
        scale *= step.get("scale", 1)
    sizes = {_letter(axis): (float(size), axis.get("unit")) for axis, size in zip(axes, scale)}
    return node[level["path"]], "".join(map(_letter, axes)), sizes


def _letter(axis: dict[str, Any]) -> str:
    name = str(axis["name"]).lower()
    return _BY_TYPE.get(axis.get("type") or name) or (name.upper() if name in tuple("tczyx") else "?")
