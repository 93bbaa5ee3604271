"""Open any input, by what it holds."""

import sys
from collections.abc import Callable
from dataclasses import replace
from pathlib import Path

import numpy as np

from cellpipe import InputError
from cellpipe.io import ctc, stack, store, stream
from cellpipe.io.source import Reading, Source, blame
from cellpipe.io.tree import Tree
from cellpipe.model import Grid, Sequence


def open_source(path: str | Path, reading: Reading = Reading()) -> Source:  # noqa: B008
    """Open a CTC folder, a Zarr store, a TIFF stack, a tar of a folder or store, or "-" for standard input."""
    source = _open(str(path), reading)
    if reading.spacing is None:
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
    else:
        with path.open("rb") as file:
            tree = stream.read(file, name)
    if store.is_ours(tree):
        return store.open_store(tree)
    if any(root in tree.names for root in stream.ZARR_ROOTS):
        from cellpipe.io.ome_zarr import open_zarr

        return open_zarr(path if name != "-" and path.is_dir() else tree, reading)
    return ctc.open_folder(tree, reading)


def read_sequence(path: str | Path, reading: Reading = Reading()) -> Sequence:  # noqa: B008
    """Read masks, with their lineage if they have one."""
    source = open_source(path, reading)
    return source.tracked(source.masks(reading.workers))


def open_images(path: str | Path, reading: Reading = Reading()) -> Source:  # noqa: B008
    """Open the raw images that go with a command's masks."""
    return open_source(path, replace(reading.secondary, masks=False))


def frames_for(images: Source, grid: Grid) -> Callable[[int], np.ndarray]:
    """A function that gives the image for each frame of `grid`."""
    place = grid.frames_in(images.grid, images.name)
    return lambda t: images.frame(place[t])
