"""Writing TIFF files: Deflate strips, with the axes and units as ImageJ states them.

Here and in `stack`, tifffile is imported where it is used, as a stage in the middle of a pipe never needs it.
"""

import io
import json
import logging
from collections.abc import Iterable, Iterator
from typing import Any

import imagecodecs
import numpy as np

from cellpipe.model import Grid
from cellpipe.model.grid import UNITS

SOFTWARE = "cellpipe"
NOTES = "cellpipe"  # the key, in ImageJ's description, of what ImageJ has no key for

# tifffile logs what it finds damaged. Readers check for themselves and report it in one line.
logging.getLogger("tifffile").addHandler(logging.NullHandler())


def deflated(frame: np.ndarray) -> list[bytes]:
    """One compressed strip for each plane. The challenge's programs read Deflate."""
    planes = np.ascontiguousarray(frame).reshape(-1, *frame.shape[-2:])
    return [bytes(imagecodecs.zlibng_encode(plane, level=2)) for plane in planes]


def write_strips(
    file: io.IOBase | str, strips: Iterable[bytes], shape: tuple[int, ...], dtype: np.dtype, **options: object
) -> None:
    """Write a grey-level TIFF from the strips of `deflated`."""
    import tifffile

    data: Iterator[bytes] = iter(strips)
    settings = {"compression": "zlib", "rowsperstrip": shape[-2], "photometric": "minisblack", "software": SOFTWARE}
    tifffile.imwrite(file, data, shape=shape, dtype=dtype, **settings, **options)  # type: ignore[arg-type]


def as_imagej(grid: Grid, leading: str = "") -> dict[str, Any]:
    """The options that state the axes, after the `leading` ones, the spacing and the interval as ImageJ does."""
    metadata: dict[str, object] = {"axes": leading + grid.axes.upper()}
    if grid.spacing_known:
        metadata["unit"] = UNITS.get(grid.unit or "", "pixel").replace("µ", "u")
        if grid.ndim == 3:
            metadata["spacing"] = grid.spacing[0]
    if grid.interval:
        metadata["finterval"] = grid.interval
    notes: dict[str, object] = {}
    if grid.series is not None:
        notes["series"] = grid.series
    if grid.whole and grid.whole != grid.numbers:
        notes["cut_from"] = [grid.whole.start, grid.whole.stop, grid.whole.step]
    if notes:
        metadata[NOTES] = json.dumps(notes).replace("=", "\\u003d")
    return {"imagej": True, "resolution": (1 / grid.spacing[-1], 1 / grid.spacing[-2]), "metadata": metadata}


def encode_frame(frame: np.ndarray, grid: Grid) -> bytes:
    """One frame as a TIFF file."""
    file = io.BytesIO()
    write_strips(file, deflated(frame), frame.shape, frame.dtype, **as_imagej(grid))
    return file.getvalue()
