"""Our own store: OME-Zarr 0.5 labels at the root, a GEFF lineage, and a manifest that comes last.

It is written and read as plain members, without the zarr library: the same bytes then make the stream,
and no stage of a pipe pays for that import.
"""

import json
import math
import zlib
from collections.abc import Iterator
from dataclasses import replace
from itertools import product
from typing import Any

import imagecodecs
import numpy as np

from cellpipe.base.errors import InputError
from cellpipe.base.parallel import ordered_map
from cellpipe.io import provenance
from cellpipe.io.source import Source, blame
from cellpipe.io.tree import Tree
from cellpipe.model import Grid, Lineage, Sequence

HIGHEST_LABEL = 2**32 - 1
MANIFEST = "manifest/zarr.json"  # a group, so that Zarr readers find no stray file
GEFF = "tracks.geff/"
SLAB_VOXELS = 2**24
PLACE = ("t", "z", "y", "x", "label")

Member = tuple[str, bytes]


def members(sequence: Sequence, workers: int, graph: str = GEFF) -> Iterator[Member]:
    """The store's files in stream order: metadata, frames, lineage, manifest.

    With "" as the `graph`'s folder, the root itself is the GEFF group, and points need no label image.
    """
    checksums = {}
    for name, data in _contents(sequence, workers, graph):
        if not name.endswith("zarr.json"):
            checksums[name] = zlib.crc32(data)
        yield name, data
    yield _group("manifest/", {"crc32": checksums})


def _contents(sequence: Sequence, workers: int, graph: str) -> Iterator[Member]:
    grid, labels = sequence.grid, sequence.labels.astype("<u4")
    axes = [{"name": "t", "type": "time"}]
    axes += [{"name": name, "type": "space"} | ({"unit": grid.unit} if grid.unit else {}) for name in _space(grid)]
    level = {"path": "0", "coordinateTransformations": [{"type": "scale", "scale": [1.0, *grid.spacing]}]}
    ome = {"version": "0.5", "multiscales": [{"name": "cells", "axes": axes, "datasets": [level]}], "image-label": {}}
    if sequence.is_points and not graph:
        yield from _geff(sequence, axes, graph, {"cellpipe_points": {"format_version": provenance.FORMAT_VERSION}})
        return
    root = {"ome": ome, "cellpipe": provenance.record(sequence)}
    yield from [_group("", root)] if graph else _geff(sequence, axes, graph, root)
    layer = grid.voxels // grid.shape[0]
    depth = min(grid.shape[0], max(1, SLAB_VOXELS // layer))
    names = [axis["name"] for axis in axes]
    yield _array("0", (grid.frames, *grid.shape), (1, depth, *grid.shape[1:]), labels.dtype, dimension_names=names)

    def chunk(place: tuple[int, int]) -> Member:
        t, slab = place
        pixels = sequence.objects.paint(labels, t, slice(slab * depth, (slab + 1) * depth)).ravel()
        padded = pixels if pixels.size == depth * layer else np.pad(pixels, (0, depth * layer - pixels.size))
        return _chunk_name("0", (t, slab), grid.ndim + 1), _compress(padded)

    yield from ordered_map(chunk, product(range(grid.frames), range(math.ceil(grid.shape[0] / depth))), workers)
    if graph and (sequence.lineage is not None or sequence.objects.columns):
        yield from _geff(sequence, axes, graph, {})


def _geff(sequence: Sequence, axes: list[dict[str, str]], graph: str, attributes: dict[str, Any]) -> Iterator[Member]:
    objects, grid, lineage, bare = sequence.objects, sequence.grid, sequence.lineage, sequence.is_points and not graph
    nodes = {"t": sequence.numbers if bare else objects.frame}
    nodes |= dict(zip(_space(grid), (sequence.place * grid.spacing).T))
    nodes |= {"label": sequence.labels.astype(np.uint32), **objects.columns}
    child = np.flatnonzero(lineage.parent >= 0) if lineage else np.zeros(0, int)
    links = np.stack([lineage.parent[child] if lineage else child, child], axis=1)
    edges = {name: column[child] for name, column in lineage.columns.items()} if lineage else {}
    geff = {
        "geff_version": "1.3",
        "directed": True,
        "axes": axes,
        "node_props_metadata": {name: {"identifier": name, "dtype": v.dtype.name} for name, v in nodes.items()},
        "edge_props_metadata": {name: {"identifier": name, "dtype": v.dtype.name} for name, v in edges.items()},
    }
    # traccuracy knows only the older name, label_prop.
    masks = {"type": "labels", "path": "../0" if graph else "0", "node_prop": "label", "label_prop": "label"}
    yield _group(graph, attributes | {"geff": geff | {"related_objects": [] if bare else [masks]}})
    for part, ids, columns in (("nodes", np.arange(len(objects)), nodes), ("edges", links, edges)):
        yield _group(f"{graph}{part}/", {})
        yield from _table(f"{graph}{part}/ids", ids.astype(np.uint64))
        yield _group(f"{graph}{part}/props/", {})
        for name, values in columns.items():
            yield _group(f"{graph}{part}/props/{name}/", {})
            yield from _table(f"{graph}{part}/props/{name}/values", values)


def _space(grid: Grid) -> str:
    return "zyx"[-grid.ndim :]


def _node(prefix: str, **fields: Any) -> Member:
    return f"{prefix}zarr.json", json.dumps({"zarr_format": 3, **fields}, indent=1).encode()


def _group(prefix: str, attributes: dict[str, Any]) -> Member:
    return _node(prefix, node_type="group", attributes=attributes)


def _array(path: str, shape: tuple[int, ...], chunk: tuple[int, ...], dtype: np.dtype, **more: Any) -> Member:
    return _node(
        f"{path}/",
        node_type="array",
        shape=shape,
        data_type=dtype.name,
        chunk_grid={"name": "regular", "configuration": {"chunk_shape": chunk}},
        chunk_key_encoding={"name": "default", "configuration": {"separator": "/"}},
        fill_value=dtype.type(0).item(),
        codecs=[
            {"name": "bytes", "configuration": {"endian": "little"}},
            {"name": "zstd", "configuration": {"level": 1, "checksum": False}},
        ],
        **more,
    )


def _chunk_name(path: str, index: tuple[int, ...], ndim: int) -> str:
    return "/".join([path, "c", *map(str, index), *"0" * (ndim - len(index))])


def _compress(values: np.ndarray) -> bytes:
    data: Any = np.ascontiguousarray(values, values.dtype.newbyteorder("<"))
    return bytes(imagecodecs.zstd_encode(data, level=1))


def _table(path: str, values: np.ndarray) -> Iterator[Member]:
    yield _array(path, values.shape, (max(1, len(values)), *values.shape[1:]), values.dtype)
    if len(values):
        yield _chunk_name(path, (), values.ndim), _compress(values)


def is_ours(tree: Tree, key: str = "cellpipe") -> bool:
    if "zarr.json" not in tree.names:
        return False
    with blame(f"{tree.name}/zarr.json"):
        return key in json.loads(tree.read("zarr.json")).get("attributes", {})


def open_store(tree: Tree) -> Source:
    def document(name: str) -> Any:
        try:
            return json.loads(tree.read(name))
        except (FileNotFoundError, KeyError):
            raise InputError(f"it is incomplete, as {name} is missing; run the tool that made it again") from None

    def chunk(name: str, dtype: str) -> np.ndarray:
        try:
            data = tree.read(name)
        except (FileNotFoundError, KeyError):
            raise InputError(f"the chunk {name} is missing; copy or write the store again") from None
        if zlib.crc32(data) != checksums[name]:
            raise InputError(
                f"the chunk {name} was damaged or edited; to read edited masks without the lineage, give STORE/0"
            )
        return np.frombuffer(imagecodecs.zstd_decode(data), np.dtype(dtype).newbyteorder("<"))

    def table(path: str) -> np.ndarray:
        array = document(f"{graph}{path}/zarr.json")
        shape, dtype = array["shape"], array["data_type"]
        values = chunk(_chunk_name(f"{graph}{path}", (), len(shape)), dtype) if shape[0] else np.zeros(0, dtype)
        return values.reshape(shape)

    def slabs(t: int) -> Iterator[np.ndarray]:
        for first in range(0, grid.shape[0], depth):
            pixels = chunk(_chunk_name("0", (t, first // depth), grid.ndim + 1), "uint32")
            yield pixels.reshape(depth, *grid.shape[1:])[: grid.shape[0] - first]

    with blame(tree.name):
        root = document("zarr.json")["attributes"]
        record, graph = root["cellpipe"], "" if "geff" in root else GEFF
        grid = provenance.recorded_grid(record)
        checksums = document(MANIFEST)["attributes"]["crc32"]
        depth = document("0/zarr.json")["chunk_grid"]["configuration"]["chunk_shape"][1]
        source = Source(tree.name, grid, slabs, history=tuple(record["history"]), ours=True)
        if not (record["tracked"] or any(name.startswith(f"{graph}nodes") for name in checksums)):
            return source
        geff = document(f"{graph}zarr.json")["attributes"]["geff"]
        own = [name for name in geff["node_props_metadata"] if name not in PLACE]
        source = replace(source, columns={name: table(f"nodes/props/{name}/values") for name in own})
        if not record["tracked"]:
            return source
        label, (before, child) = table("nodes/props/label/values"), table("edges/ids").astype(np.int64).T
        parent = np.full(len(label), -1)
        parent[child] = before
        links = {name: np.full(len(label), np.nan, np.float32) for name in geff["edge_props_metadata"]}
        for name, column in links.items():
            column[child] = table(f"edges/props/{name}/values")
        number = np.asarray(grid.numbers)[table("nodes/props/t/values")]
        return replace(source, tracks=Lineage(parent, label.astype(np.int64)).table(number), link_columns=links)
