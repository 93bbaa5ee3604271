"""Open any input, by what it holds."""

import os
import sys
import tarfile
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

from cellpipe.base.errors import InputError
from cellpipe.io import atomic, ctc, edited, formats, listing, stack, store, stored, stream
from cellpipe.io.arrays import open_array
from cellpipe.io.edited import ReadMasks
from cellpipe.io.faults import blame
from cellpipe.io.geff import find_graph
from cellpipe.io.graphs import open_graph
from cellpipe.io.reading import Reading
from cellpipe.io.recording import source_of
from cellpipe.io.source import Source
from cellpipe.io.tree import Tree
from cellpipe.model import Sequence

TABLES_AND_MODELS = (".csv", ".tsv", ".txt", ".xml")
WORKBOOKS = (".xls", ".xlsx", ".ods")
TARS = ("", ".tar", ".tgz", ".gz", ".bz2", ".xz")


def open_source(movie: Any, reading: Reading = Reading()) -> Source:  # noqa: B008
    """Open a file or a folder in any format of docs/formats.md, "-" for standard input, or an array.

    No more than one frame is read until frames are asked for, unless the input is a stream or a table.

    Examples
    --------
    >>> import numpy as np
    >>> open_source(np.zeros((5, 64, 48)), Reading(masks=False, interval=60)).grid.minutes
    array([0., 1., 2., 3., 4.])
    """
    is_path = isinstance(movie, str | os.PathLike)
    source = _open(os.fspath(movie), reading) if is_path else open_array(movie, reading)
    source = edited.with_labels(source, reading, _labels_reader(reading))
    if source.is_points and not reading.masks:
        raise InputError(f"{source.name}: holds points, and no images; give the microscope's frames")
    grid = source.grid
    with blame(source.name):
        if reading.spacing and not source.is_points:
            grid = grid.with_spacing(reading.spacing, reading.unit)
        if reading.interval:
            grid = replace(grid, interval=reading.interval)
    return replace(source, grid=grid, reading=reading)


def _open(name: str, reading: Reading) -> Source:
    if name != "-":
        return _open_path(Path(name), reading)
    if sys.stdin is None or sys.stdin.isatty():
        raise InputError("no input: name a folder or a file, or pipe a stream in; see --help")
    return _open_tree(stream.read(sys.stdin.buffer, "standard input"), None, reading)


def _open_path(path: Path, reading: Reading) -> Source:
    suffix = path.suffix.lower()
    if not path.exists():
        raise InputError(f"{path}: no such file or folder; check the path")
    if path.is_dir():
        return _open_tree(Tree.of_folder(path), path, reading)
    if path.name.endswith("_seg.npy"):
        raise InputError(f"{path}: {listing.pickled_masks()}")
    if kind := formats.format_of(path.name):
        with blame(str(path)):
            if kind == formats.TIFF and stack.is_ours(path):
                return stack.open_ours(path)
            return source_of(str(path), kind.series_in(path, reading), reading)
    if path.name.lower() in ctc.TRACK_FILES:
        raise InputError(f"{path}: lists tracks without their masks; give the folder that it lies in")
    if suffix in TABLES_AND_MODELS:
        return open_graph(path, reading, _labels_reader(reading))
    if suffix == ".zip":
        from cellpipe.io.archive import open_zip

        return _open_tree(open_zip(path), None, reading)
    if suffix in WORKBOOKS:
        raise InputError(f"{path}: {suffix} files are not read; save the table as CSV")
    if path.is_file() and suffix not in TARS and not tarfile.is_tarfile(path):
        known = ", ".join(each.name for each in formats.FORMATS)
        raise InputError(
            f"{path}: {suffix} files are not read, but Zarr, {known} are; "
            "open it in Fiji with Bio-Formats, and export it as OME-TIFF"
        )
    with path.open("rb") as file:
        return _open_tree(stream.read(file, str(path)), None, reading)


def _open_tree(tree: Tree, path: Path | None, reading: Reading) -> Source:
    """A folder at `path`, or the content of an archive."""
    if atomic.FILLING in tree.names:
        raise InputError(f"{tree.name}: a job is writing it, or was killed while it did; wait, or run that job again")
    if store.is_ours(tree):
        return stored.open_store(tree, reading, _labels_reader(reading))
    if not any(root in tree.names for root in stream.ZARR_ROOTS):
        from cellpipe.io.folder import open_folder

        return open_folder(tree, reading, path, _open_path)
    with blame(tree.name):
        graph = find_graph(path) if path and reading.masks else None
    if graph:
        return open_graph(graph, reading, _labels_reader(reading))
    from cellpipe.io.ome_zarr import open_zarr

    return open_zarr(path or tree, reading)


def _labels_reader(reading: Reading) -> ReadMasks:
    """Reads the label image that goes with a graph, or that takes the place of a result's masks."""
    return partial(read_sequence, reading=replace(reading, labels=None))


def read_sequence(path: Any, reading: Reading = Reading()) -> Sequence:  # noqa: B008
    """Read masks, with their lineage if they have one."""
    source = open_source(path, reading)
    return source.tracked(source.masks(reading.workers))


def with_masks(sequence: Sequence, name: str) -> Sequence:
    """The sequence, for work that points cannot support."""
    if sequence.is_points:
        raise InputError(f"{name}: holds points, and this needs masks; name a graph's label image with --labels")
    return sequence
