"""Open any input, by what it holds."""

import sys
from collections.abc import Callable
from dataclasses import replace
from pathlib import Path

import numpy as np

from cellpipe.base.errors import InputError
from cellpipe.io import ctc, stack, store, stream
from cellpipe.io.source import Loaded, Reading, Source, blame
from cellpipe.io.tree import Tree
from cellpipe.model import Grid, Sequence


def open_source(path: str | Path, reading: Reading = Reading()) -> Source:  # noqa: B008
    """Open a file or a folder in any format of docs/formats.md, or "-" for standard input."""
    source = _open(str(path), reading)
    if source.is_points and not reading.masks:
        raise InputError(f"{source.name}: holds points, and no images; give the microscope's frames")
    if reading.spacing is None or source.is_points:
        return source
    with blame(source.name):
        return replace(source, grid=source.grid.with_spacing(reading.spacing))


def _open(name: str, reading: Reading) -> Source:
    path = Path(name)
    if name == "-":
        if sys.stdin is None or sys.stdin.isatty():
            raise InputError("no input: name a folder or a file, or pipe a stream in; see --help")
        tree = stream.read(sys.stdin.buffer, "standard input")
    elif not path.exists():
        raise InputError(f"{name}: no such file or folder; check the path")
    elif path.is_dir():
        tree = Tree.of_folder(path)
    elif path.suffix.lower() in (".tif", ".tiff", ".btf"):
        return stack.open_stack(path, reading)
    elif path.name.lower() in ctc.TRACK_FILES:
        raise InputError(f"{name}: lists tracks without their masks; give the folder that it lies in")
    elif path.suffix.lower() in (".xml", ".csv", ".tsv", ".txt"):
        return _open_graph(path, reading)
    else:
        with path.open("rb") as file:
            tree = stream.read(file, name)
    if store.is_ours(tree):
        return store.open_store(tree)
    if any(root in tree.names for root in stream.ZARR_ROOTS):
        from cellpipe.io.geff import find_graph
        from cellpipe.io.ome_zarr import open_zarr

        if name != "-" and path.is_dir() and reading.masks and (graph := find_graph(path)):
            return _open_graph(graph, reading)
        return open_zarr(path if name != "-" and path.is_dir() else tree, reading)
    return ctc.open_folder(tree, reading)


def _open_graph(path: Path, reading: Reading) -> Source:
    def read_masks(labels: str | Path) -> Sequence:
        return read_sequence(labels, replace(reading, labels=None))

    with blame(str(path)):
        if path.is_dir():
            from cellpipe.io import geff

            return Loaded.of(str(path), geff.read(path, reading, read_masks))
        from cellpipe.io import spreadsheet, trackmate

        if path.suffix.lower() == ".xml":
            return Loaded.of(str(path), trackmate.read(path, reading, read_masks))
        return Loaded.of(str(path), spreadsheet.read(path, reading.spacing or ()))


def read_sequence(path: str | Path, reading: Reading = Reading()) -> Sequence:  # noqa: B008
    """Read masks, with their lineage if they have one."""
    source = open_source(path, reading)
    return source.tracked(source.masks(reading.workers))


def with_masks(sequence: Sequence, name: str) -> Sequence:
    """The sequence, for work that points cannot support."""
    if sequence.is_points:
        raise InputError(f"{name}: holds points, and this needs masks; name a graph's label image with --labels")
    return sequence


def open_images(path: str | Path, reading: Reading = Reading()) -> Source:  # noqa: B008
    """Open the raw images that go with a command's masks."""
    return open_source(path, replace(reading.secondary, masks=False))


def frames_for(images: Source, grid: Grid) -> Callable[[int], np.ndarray]:
    """A function that gives the image for each frame of `grid`."""
    place = grid.frames_in(images.grid, images.name)
    return lambda t: images.frame(place[t])
