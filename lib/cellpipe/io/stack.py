"""Our own TIFF stacks: a whole sequence in one OME-TIFF, with its record and its tracks in a private tag."""

import json
from dataclasses import replace
from itertools import chain
from pathlib import Path
from typing import Any

import numpy as np

from cellpipe.base.parallel import ordered_map
from cellpipe.io import marks, provenance, tiff
from cellpipe.io.axes import Layout
from cellpipe.io.reading import Reading
from cellpipe.io.source import Source
from cellpipe.model import Grid, Sequence
from cellpipe.model.grid import UNITS

RECORD_TAG = 65_117  # a private TIFF tag, with our record and the table of tracks as JSON
CLASSIC_TIFF_BYTES = 2**32 - 2**26  # of pixels: past this, with room for the tags, offsets need BigTIFF's 64 bits


def is_ours(path: Path) -> bool:
    import tifffile

    try:
        with tifffile.TiffFile(path) as file:
            return len(file.pages) > 0 and RECORD_TAG in file.pages.first.tags
    except tifffile.TiffFileError:
        return False


def open_ours(path: Path) -> Source:
    """One of our stacks. A spacing or an interval that was corrected in its standard metadata overrules the record."""
    import tifffile

    from cellpipe.io import tiff_series

    with tifffile.TiffFile(path) as file:
        record = json.loads(file.pages.first.tags[RECORD_TAG].value)
    grid = provenance.recorded_grid(record)
    _, open_recording = tiff_series.series_in(path, Reading())[0]
    recording = open_recording()
    stated = Layout(grid.axes.upper(), grid.shape).grid(recording.facts.sizes)
    if stated.spacing_known and (stated.unit != grid.unit or not np.allclose(stated.spacing, grid.spacing, atol=0)):
        grid = grid.with_spacing(stated.spacing, stated.unit)
    interval = recording.facts.interval
    if interval and not np.isclose(interval, grid.interval or 0, atol=0):
        grid = replace(grid, interval=interval)

    def slabs(t: int) -> list[np.ndarray]:
        index = [slice(None)] * len(recording.shape)
        return [recording.read((t, *index[1:]) if grid.frames > 1 else tuple(index)).reshape(grid.shape)]

    tracks = np.array(record["tracks"], np.int64).reshape(-1, 4) if record["tracked"] else None
    history = tuple(record["history"])
    return Source(str(path), grid, slabs, tracks=tracks, history=history, ours=True, finish=marks.of_record(record))


def _as_ome(grid: Grid, size: int) -> dict[str, Any]:
    axes = grid.axes.upper()
    metadata: dict[str, Any] = {"axes": "T" + axes}
    if grid.spacing_known:
        for axis, side in zip(axes, grid.spacing):
            metadata[f"PhysicalSize{axis}"] = side
            metadata[f"PhysicalSize{axis}Unit"] = UNITS.get(grid.unit or "", "pixel")
    if grid.interval:
        metadata |= {"TimeIncrement": grid.interval, "TimeIncrementUnit": "s"}
    return {"ome": True, "bigtiff": size > CLASSIC_TIFF_BYTES, "metadata": metadata}


def write(sequence: Sequence, path: Path, workers: int, imagej: bool = False) -> None:
    """Write an OME-TIFF, or an `imagej` hyperstack, which holds large labels as floats."""
    grid = sequence.grid
    wide = np.float32 if imagej else np.uint32
    labels = sequence.labels.astype(np.uint16 if sequence.labels.max(initial=0) < 2**16 else wide)
    record = provenance.record(sequence) | marks.record(sequence)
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
