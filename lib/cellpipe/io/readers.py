"""Open any input, by what it holds."""

import os
import sys
from dataclasses import replace
from pathlib import Path
from typing import Any

from cellpipe.base.errors import InputError
from cellpipe.io import ctc, stack, store, stream
from cellpipe.io.arrays import open_array
from cellpipe.io.source import Loaded, Reading, Source, blame
from cellpipe.io.tree import Tree
from cellpipe.model import Sequence


def open_source(movie: Any, reading: Reading = Reading()) -> Source:  # noqa: B008
    """Open a file or a folder in any format of docs/formats.md, "-" for standard input, or an array."""
    is_path = isinstance(movie, str | os.PathLike)
    source = _open(os.fspath(movie), reading) if is_path else open_array(movie, reading)
    if source.is_points and not reading.masks:
        raise InputError(f"{source.name}: holds points, and no images; give the microscope's frames")
    grid = source.grid
    with blame(source.name):
        if reading.spacing and not source.is_points:
            grid = grid.with_spacing(reading.spacing, reading.unit)
        if reading.interval:
            grid = replace(grid, interval=reading.interval)
    return replace(source, grid=grid)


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


def read_sequence(path: Any, reading: Reading = Reading()) -> Sequence:  # noqa: B008
    """Read masks, with their lineage if they have one."""
    source = open_source(path, reading)
    return source.tracked(source.masks(reading.workers))


def with_masks(sequence: Sequence, name: str) -> Sequence:
    """The sequence, for work that points cannot support."""
    if sequence.is_points:
        raise InputError(f"{name}: holds points, and this needs masks; name a graph's label image with --labels")
    return sequence
