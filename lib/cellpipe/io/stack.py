"""A whole movie in one TIFF file: ImageJ, OME or plain in, OME out."""

import json
import math
from dataclasses import replace
from itertools import chain
from pathlib import Path
from typing import Any

import numpy as np
import tifffile

from cellpipe.base.errors import InputError
from cellpipe.base.parallel import ordered_map
from cellpipe.io import provenance, tiff
from cellpipe.io.axes import Layout, layout
from cellpipe.io.source import Reading, Source, blame
from cellpipe.model import Grid, Sequence
from cellpipe.model.grid import UNITS

RECORD_TAG = 65_117  # a private TIFF tag, with our record and the table of tracks as JSON


def open_stack(path: Path, reading: Reading) -> Source:
    with blame(str(path)):
        with tifffile.TiffFile(path) as file:
            series, sizes, stated = file.series[0], tiff.voxel_sizes(file), tiff.stated_axes(file)
            record = json.loads(tag.value) if (tag := file.pages.first.tags.get(RECORD_TAG)) else None
            _check_whole(file)
            shape, dtype, page_shape = series.shape, np.dtype(file.byteorder + series.dtype.char), series.keyframe.shape
            start = series.dataoffset
            pages = [] if start is not None else [(page.dataoffsets, page.databytecounts) for page in series if page]
            decode, whole_page = series.keyframe.decode, series.keyframe.shaped
        if record:
            grid = provenance.recorded_grid(record)
            order = Layout("T" + "ZYX"[-grid.ndim :], (grid.frames, *grid.shape))
        else:
            order = layout(stated, shape, reading, movie=True)
            grid = order.grid(sizes)
        page_size = math.prod(page_shape)
        if start is None and len(pages) * page_size != math.prod(order.shape):
            raise InputError("some of its planes are missing; it is cut short, or one file of several")
    data = np.memmap(path, np.uint8, "r")

    def page(index: int) -> np.ndarray:
        pixels = np.zeros(whole_page, dtype.newbyteorder("="))
        for number, (offset, size) in enumerate(zip(*pages[index])):
            part, (sample, z, y, x, _), _ = decode(data[offset : offset + size].tobytes() or None, number)
            if part is not None:
                target = pixels[sample, z : z + part.shape[0], y : y + part.shape[1], x : x + part.shape[2]]
                target[...] = part[: target.shape[0], : target.shape[1], : target.shape[2]]
        return pixels

    def slabs(t: int) -> list[np.ndarray]:
        if start is not None:
            movie = np.memmap(path, dtype, "r", start, order.shape)
            return [order.upright(np.array(movie[order.index(t)], dtype.newbyteorder("=")))]
        # The leading axes count the pages; the others lie within each page.
        outer = next(n for n in range(len(order.shape), -1, -1) if math.prod(order.shape[n:]) >= page_size)
        index = order.index(t)
        wanted = np.arange(len(pages)).reshape(order.shape[:outer])[index[:outer]]
        parts = np.stack(
            [page(number).reshape(order.shape[outer:])[index[outer:]] for number in np.ravel(wanted).tolist()]
        )
        return [order.upright(parts.reshape(np.shape(wanted) + parts.shape[1:])).reshape(grid.shape)]

    source = Source(str(path), grid, slabs)
    if not record:
        return source
    tracks = np.array(record["tracks"], np.int64).reshape(-1, 4) if record["tracked"] else None
    return replace(source, tracks=tracks, history=tuple(record["history"]), ours=True)


def _check_whole(file: tifffile.TiffFile) -> None:
    """tifffile reads what is left of a cut file as a shorter movie, so compare with what the file promises."""
    series, size = file.series[0], file.filehandle.size
    planes = math.prod(series.shape) // math.prod(series.keyframe.shape)
    promised = (file.imagej_metadata or {}).get("images", planes)
    if series.dataoffset is not None:
        end = series.dataoffset + series.nbytes
    else:
        end = max(at + count for page in series if page for at, count in zip(page.dataoffsets, page.databytecounts))
    file.filehandle.seek(file.pages.next_page_offset or size)
    chain_ends = file.filehandle.read(file.tiff.offsetsize) == bytes(file.tiff.offsetsize)
    if end > size or planes < promised or not chain_ends:
        raise InputError("it is cut short; copy or write it again")
    if len(file.series) > 1:
        raise InputError(f"it holds {len(file.series)} separate images or movies; save one movie as one series")


def is_ours(path: Path) -> bool:
    try:
        with tifffile.TiffFile(path) as file:
            return RECORD_TAG in file.pages.first.tags
    except tifffile.TiffFileError:
        return False


def _as_ome(grid: Grid, size: int) -> dict[str, Any]:
    axes, unit = "ZYX"[-grid.ndim :], UNITS.get(grid.unit or "", "pixel")
    metadata: dict[str, Any] = {"axes": "T" + axes}
    for axis, side in zip(axes, grid.spacing) if grid.unit or set(grid.spacing) != {1} else ():
        metadata |= {f"PhysicalSize{axis}": side, f"PhysicalSize{axis}Unit": unit}
    return {"ome": True, "bigtiff": size > 2**32 - 2**26, "metadata": metadata}


def write(sequence: Sequence, path: Path, workers: int, imagej: bool = False) -> None:
    """An OME-TIFF, or an `imagej` hyperstack, which holds large labels as floats."""
    grid, record = sequence.grid, provenance.record(sequence)
    wide = np.float32 if imagej else np.uint32
    labels = sequence.labels.astype(np.uint16 if sequence.labels.max(initial=0) < 2**16 else wide)
    if sequence.lineage is not None:
        record["tracks"] = sequence.lineage.table(sequence.numbers).tolist()

    def strips(t: int) -> list[bytes]:
        return tiff.deflated(sequence.objects.paint(labels, t))

    tiff.write_strips(
        str(path),
        chain.from_iterable(ordered_map(strips, range(grid.frames), grid.threads(workers))),
        (grid.frames, *grid.shape),
        labels.dtype,
        extratags=[(RECORD_TAG, "s", 0, json.dumps(record), True)],
        **tiff.as_imagej(grid, "T") if imagej else _as_ome(grid, grid.frames * grid.voxels * labels.itemsize),
    )
