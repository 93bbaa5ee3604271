"""Zarr as others write it: OME-Zarr 0.4 and 0.5 with their plates, and bare arrays."""

from collections.abc import Iterator, MutableMapping
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import zarr
from zarr.buffer import default_buffer_prototype

from cellpipe.base.errors import InputError
from cellpipe.io import provenance, units
from cellpipe.io.arrays import axis_letter, named_axes
from cellpipe.io.faults import blame
from cellpipe.io.reading import Reading
from cellpipe.io.recording import Facts, Recording, Series, source_of
from cellpipe.io.source import Source
from cellpipe.io.stream import ZARR_ROOTS
from cellpipe.io.tree import Tree

UNSET_TIME_STEP = (1.0, "millisecond")  # what converters write for a file without an interval
LEVELS_DEEP = 2  # how far below its image's group an array may lie, as in "scale0/image"


def open_zarr(place: Path | Tree, reading: Reading) -> Source:
    """A store, or any group or array within one."""
    name = str(place) if isinstance(place, Path) else place.name
    with blame(name):
        if isinstance(place, Tree):
            node = zarr.open(zarr.storage.MemoryStore(_Members(place), read_only=True), mode="r")
            return source_of(name, _series(node, reading), reading)
        node = zarr.open(place, mode="r")
        if isinstance(node, zarr.Array):
            return _open_level(place, node, reading)
        return source_of(name, _series(node, reading, _image_above(place.resolve())), reading)


def _open_level(place: Path, array: Any, reading: Reading) -> Source:
    """A bare array. If it is a level of an image, as "image.zarr/0" is, that image's metadata describes it."""
    resolved = place.resolve()
    for folder in resolved.parents[:LEVELS_DEEP]:
        group = _group_at(folder)
        path = resolved.relative_to(folder).as_posix()
        if group is None or path not in [level["path"] for level in _multiscale(group).get("datasets", [])]:
            continue
        source = source_of(str(place), [("", partial(_recording, group, path, _image_above(folder)))], reading)
        if "cellpipe" not in group.attrs:
            return source
        recorded = provenance.recorded_grid(group.attrs["cellpipe"])
        first = recorded.numbers.start
        step = recorded.numbers.step
        grid = replace(
            recorded,
            shape=source.grid.shape,
            numbers=range(first, first + step * source.grid.frames, step),
            spacing=source.grid.spacing,
            unit=source.grid.unit,
            interval=source.grid.interval or recorded.interval,
        )
        return replace(source, grid=grid, is_labelled=True)
    return source_of(str(place), _series(array, reading), reading)


def _image_above(folder: Path) -> Any:
    """The image that a group of labels, or one label image in it, belongs to; None for any other folder."""
    labels = next((each for each in (folder, folder.parent) if each.name == "labels"), None)
    return _group_at(labels.parent) if labels else None


def _group_at(folder: Path) -> Any:
    is_group = any((folder / root).is_file() for root in ZARR_ROOTS)
    return zarr.open(folder, mode="r") if is_group else None


def _ome(node: Any) -> dict[str, Any]:
    return dict(node.attrs.get("ome", node.attrs))


def _multiscale(node: Any) -> dict[str, Any]:
    return next(iter(_ome(node).get("multiscales") or []), {})


def _series(node: Any, reading: Reading, image: Any = None) -> list[Series]:
    """The movies that a node stands for: a plate's fields, a converted file's scenes, or just one."""
    ome = _ome(node)
    if "plate" in ome:
        wells = [well["path"] for well in ome["plate"]["wells"]]
        fields = {well: _ome(node[well])["well"]["images"] for well in wells}
        paths = {
            well.replace("/", "") + (f"/{field['path']}" if len(fields[well]) > 1 else ""): f"{well}/{field['path']}"
            for well in wells
            for field in fields[well]
        }
    elif "well" in ome:
        paths = {field["path"]: field["path"] for field in ome["well"]["images"]}
    elif "bioformats2raw.layout" in ome:
        paths = {key: key for key in sorted(filter(str.isdecimal, node.group_keys()), key=int)}
    else:
        return [("", partial(_only_movie, node, reading.masks, image))]

    def open_series(path: str) -> Recording:
        return _only_movie(node[path], reading.masks)

    def name_of(name: str) -> str:
        return (_multiscale(node[paths[name]]).get("name") or "") if name.isdecimal() else name

    return [(name_of(name), partial(open_series, path)) for name, path in paths.items()]


def _only_movie(node: Any, masks: bool, image: Any = None) -> Recording:
    """The full-resolution array that `node` stands for. Labels belong to an `image`."""
    if isinstance(node, zarr.Array):
        return Recording(named_axes(node), node.shape, lambda index: np.asarray(node[index]))
    ome = _ome(node)
    if masks and "labels" in node and isinstance(node["labels"], zarr.Group) and "image-label" not in ome:
        return _only_movie(node["labels"], masks, node)
    if multiscale := _multiscale(node):
        return _recording(node, multiscale["datasets"][0]["path"], image)
    inner = ome.get("labels") or sorted(key for key in node if key != "OME")
    if len(inner) != 1:
        choices = ", ".join(f"{node.path}/{key}".lstrip("/") for key in inner) or "nothing"
        raise InputError(f"it holds {choices}; add the path of one image to the store's")
    return _only_movie(node[inner[0]], masks, image)


def _recording(group: Any, path: str, image: Any = None) -> Recording:
    """One level of a multiscale. Labels that state no scale have that of their `image`, if they are of its size."""
    multiscale = _multiscale(group)
    level = next(level for level in multiscale["datasets"] if level["path"] == path)
    axes = [axis if isinstance(axis, dict) else {"name": axis} for axis in multiscale.get("axes", "tczyx")]
    letters = "".join(
        axis_letter(axis["type"] if axis.get("type") in ("time", "channel") else axis["name"]) for axis in axes
    )
    scale = np.ones(len(axes))
    for step in level.get("coordinateTransformations", []) + (multiscale.get("coordinateTransformations") or []):
        scale *= step.get("scale", 1)
    sizes = {letter: (float(size), axis.get("unit")) for letter, axis, size in zip(letters, axes, scale)}
    time_step = sizes.pop("T", (None, None))
    interval = None if time_step == UNSET_TIME_STEP else units.seconds(*time_step)
    array = group[path]
    if len(letters) != array.ndim:
        raise InputError(f"its metadata names {len(letters)} axes, but its shape is {array.shape}; write it again")
    if image is not None and _multiscale(image):
        own = _only_movie(image, masks=False)
        if own.shape[-2:] == array.shape[-2:]:
            # Writers put a scale of 1 where they were given none, even beside a unit.
            if not interval or time_step[0] == 1:
                interval = own.facts.interval or interval
            is_unscaled = all(
                size == 1 or (size == own.facts.sizes.get(axis, (1,))[0] and not unit)
                for axis, (size, unit) in sizes.items()
            )
            sizes = dict(own.facts.sizes) if is_unscaled and own.facts.sizes.get("X") != (1, None) else sizes
    channels = [channel.get("label") or "" for channel in _ome(group).get("omero", {}).get("channels", [])]
    return Recording(letters, array.shape, lambda index: np.asarray(array[index]), Facts(sizes, interval, channels))


class _Members(MutableMapping[str, Any]):
    """The files of an archive, as a read-only store that takes each from it when it is needed."""

    def __init__(self, tree: Tree) -> None:
        self._read = tree.read
        self._names = dict.fromkeys(tree.names)

    def __getitem__(self, name: str) -> Any:
        if name not in self._names:
            raise KeyError(name)
        return default_buffer_prototype().buffer.from_bytes(self._read(name))

    def __iter__(self) -> Iterator[str]:
        return iter(self._names)

    def __len__(self) -> int:
        return len(self._names)

    def __setitem__(self, name: str, value: Any) -> None:
        raise TypeError("an archive is read-only")

    def __delitem__(self, name: str) -> None:
        raise TypeError("an archive is read-only")
