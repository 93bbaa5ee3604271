"""Writing our own store: OME-Zarr 0.5 labels at the root, a GEFF lineage, masks set aside, and last a manifest."""

import json
import math
from collections.abc import Iterator
from itertools import product

import numpy as np

from cellpipe.base.parallel import ordered_map
from cellpipe.io import provenance, zarr_members
from cellpipe.io.faults import blame
from cellpipe.io.tree import Tree
from cellpipe.io.zarr_members import MANIFEST as MANIFEST
from cellpipe.io.zarr_members import METADATA, Document, Member, group, table
from cellpipe.model import Grid, Objects, Sequence
from cellpipe.model.objects import TOUCHED

HIGHEST_LABEL = 2**32 - 1
LABELS = "0"
GEFF = "tracks.geff/"
ASIDE = "aside/"
SLAB_VOXELS = 2**24  # in a chunk of the labels
PLACE = ("t", "z", "y", "x", "label")  # the nodes' properties that follow from the masks

# The keys among a root's attributes that mark it as ours.
STORE = "cellpipe"
GRAPH_OF_POINTS = "cellpipe_points"
GRAPH_OF_STORE = "cellpipe_graph"


def members(sequence: Sequence, workers: int, always_graph: bool = False) -> Iterator[Member]:
    """The store's files in stream order. It has a graph only if there is a lineage or a column, or `always_graph`."""
    return zarr_members.with_manifest(_contents(sequence, workers, always_graph))


def graph_members(sequence: Sequence, store_name: str) -> Iterator[Member]:
    """The files of a GEFF graph of its own, for points or for the masks in the store `store_name` beside it."""
    if sequence.is_points:
        return _graph(sequence, "", None, {GRAPH_OF_POINTS: provenance.record(sequence)})
    mark = {GRAPH_OF_STORE: {"format_version": provenance.FORMAT_VERSION, "store": store_name}}
    return _graph(sequence, "", f"../{store_name}/{LABELS}", mark)


def is_ours(tree: Tree, key: str = STORE) -> bool:
    if METADATA not in tree.names:
        return False
    with blame(f"{tree.name}/{METADATA}"):
        return key in json.loads(tree.read(METADATA)).get("attributes", {})


def multiscale(grid: Grid) -> Document:
    """The OME-Zarr description of labels on `grid`."""
    time = {"name": "t", "type": "time"}
    if grid.interval is not None:
        time["unit"] = "second"
    scale = {"type": "scale", "scale": [grid.interval or 1.0, *grid.spacing]}
    level = {"path": LABELS, "coordinateTransformations": [scale]}
    return {"name": "cells", "axes": [time, *_space_axes(grid)], "datasets": [level]}


def labels_metadata(grid: Grid, depth: int) -> Member:
    """The metadata of the label array, whose chunks are `depth` layers of one frame."""
    shape = (grid.frames, *grid.shape)
    chunk_shape = (1, depth, *grid.shape[1:])
    return zarr_members.array(LABELS, shape, chunk_shape, np.dtype("uint32"), dimension_names=["t", *grid.axes])


def _contents(sequence: Sequence, workers: int, always_graph: bool) -> Iterator[Member]:
    ome = {"version": "0.5", "multiscales": [multiscale(sequence.grid)], "image-label": {}}
    record = provenance.record(sequence) | {"aside": list(sequence.aside)}
    yield group("", {"ome": ome, STORE: record})
    yield from _labels(sequence, workers)
    if always_graph or sequence.lineage is not None or sequence.objects.columns:
        yield from _graph(sequence, GEFF, f"../{LABELS}", {})
    if sequence.aside:
        yield group(ASIDE, {})
    for name, masks in sequence.aside.items():
        yield from _aside(masks, f"{ASIDE}{name}/")


def _labels(sequence: Sequence, workers: int) -> Iterator[Member]:
    grid = sequence.grid
    labels = sequence.labels.astype("<u4")
    layer_size = grid.voxels // grid.shape[0]
    depth = min(grid.shape[0], max(1, SLAB_VOXELS // layer_size))
    yield labels_metadata(grid, depth)

    def chunk(place: tuple[int, int]) -> Member:
        t, slab = place
        pixels = sequence.objects.paint(labels, t, slice(slab * depth, (slab + 1) * depth)).ravel()
        if pixels.size < depth * layer_size:
            pixels = np.pad(pixels, (0, depth * layer_size - pixels.size))
        return zarr_members.chunk_name(LABELS, place, grid.ndim + 1), zarr_members.compressed(pixels)

    slabs = math.ceil(grid.shape[0] / depth)
    yield from ordered_map(chunk, product(range(grid.frames), range(slabs)), workers)


def _aside(masks: Objects, folder: str) -> Iterator[Member]:
    """Masks as their runs, with an array for each stretch of frames. They are few, so frames would be mostly blank."""
    yield group(folder, {"spans": masks.spans(), "columns": list(masks.columns)})
    for number, part in enumerate(masks.parts()):
        yield from table(f"{folder}runs_{number}", np.stack(part.runs, axis=1, dtype=np.int64))
    for name, column in masks.columns.items():
        yield from table(folder + name, column)


def _space_axes(grid: Grid) -> list[Document]:
    unit = {"unit": grid.unit} if grid.unit else {}
    return [{"name": name, "type": "space", **unit} for name in grid.axes]


def _graph(sequence: Sequence, folder: str, labels_path: str | None, attributes: Document) -> Iterator[Member]:
    """A GEFF graph with a node for each object. Without a label image, time is the frame's number and not its index."""
    objects = sequence.objects
    grid = sequence.grid
    time: Document = {"name": "t", "type": "time"}
    if grid.interval is not None:
        step = 1 if labels_path else grid.numbers.step
        time |= {"unit": "frame", "scale": grid.interval / step, "scaled_unit": "second"}
    space = _space_axes(grid)
    position = sequence.place * grid.spacing
    if not labels_path and grid.unit_in_names == "scaled":
        # Nothing else would tell a reader that these points are not in pixels.
        position = sequence.place
        space = [axis | {"scale": side} for axis, side in zip(space, grid.spacing)]

    nodes = {"t": objects.frame if labels_path else sequence.numbers}
    nodes |= dict(zip(grid.axes, position.T))
    nodes["label"] = sequence.labels.astype(np.uint32)
    nodes |= {name: column for name, column in objects.columns.items() if name != TOUCHED}
    links = np.zeros((0, 2), np.uint64)
    edges = {}
    if sequence.lineage is not None:
        child = np.flatnonzero(sequence.lineage.parent >= 0)
        links = np.stack([sequence.lineage.parent[child], child], axis=1).view(np.uint64)
        edges = {name: column[child] for name, column in sequence.lineage.columns.items()}

    # traccuracy knows only the older name, label_prop.
    masks = {"type": "labels", "path": labels_path, "node_prop": "label", "label_prop": "label"}
    geff = {
        "geff_version": "1.3",
        "directed": True,
        "axes": [time, *space],
        "node_props_metadata": _described(nodes),
        "edge_props_metadata": _described(edges),
        "related_objects": [masks] if labels_path else [],
    }
    yield group(folder, attributes | {"geff": geff})
    yield from _elements(f"{folder}nodes/", np.arange(len(objects), dtype=np.uint64), nodes)
    yield from _elements(f"{folder}edges/", links, edges)


def _described(properties: dict[str, np.ndarray]) -> Document:
    return {name: {"identifier": name, "dtype": values.dtype.name} for name, values in properties.items()}


def _elements(folder: str, ids: np.ndarray, properties: dict[str, np.ndarray]) -> Iterator[Member]:
    """A graph's nodes or its edges."""
    yield group(folder, {})
    yield from table(f"{folder}ids", ids)
    yield group(f"{folder}props/", {})
    for name, values in properties.items():
        yield group(f"{folder}props/{name}/", {})
        yield from table(f"{folder}props/{name}/values", values)
