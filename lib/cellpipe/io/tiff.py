"""What the TIFF-based formats share: metadata in, Deflate out."""

import io
import logging
from collections.abc import Iterable, Iterator
from typing import Any
from xml.etree import ElementTree

import imagecodecs
import numpy as np
import tifffile

from cellpipe.io.axes import Sizes
from cellpipe.model import Grid
from cellpipe.model.grid import UNITS

SOFTWARE = "cellpipe"

# tifffile logs what it finds damaged. Readers check for themselves and report it in one line.
logging.getLogger("tifffile").addHandler(logging.NullHandler())


def stated_axes(file: tifffile.TiffFile) -> str:
    """The axes of the first series. tifffile stores a plain stack of 3 or 4 planes as colours; they are not."""
    axes = file.series[0].axes
    return axes.replace("SYX", "QYX") if file.is_shaped else axes


def voxel_sizes(file: tifffile.TiffFile) -> Sizes:
    """The voxel size from OME or ImageJ metadata. A bare resolution tag is a print size, and says nothing of z."""
    if file.is_ome:
        pixels = next(ElementTree.fromstring(file.ome_metadata or "").iterfind(".//{*}Pixels")).attrib
        sizes = {axis: (pixels.get(f"PhysicalSize{axis}"), pixels.get(f"PhysicalSize{axis}Unit")) for axis in "ZYX"}
        return {axis: (float(size), unit or "µm") for axis, (size, unit) in sizes.items() if size and float(size) > 0}
    imagej = file.imagej_metadata or {}
    x, y = file.pages.first.resolution
    if not ({"unit", "spacing"} & imagej.keys() and x > 0 and y > 0):
        return {}
    unit, depth = imagej.get("unit"), abs(imagej.get("spacing", 1.0)) or 1.0
    return {"Z": (depth, imagej.get("zunit", unit)), "Y": (1 / y, imagej.get("yunit", unit)), "X": (1 / x, unit)}


def deflated(frame: np.ndarray) -> list[bytes]:
    """One compressed strip for each plane. The challenge's programs read Deflate."""
    planes = np.ascontiguousarray(frame).reshape(-1, *frame.shape[-2:])
    return [bytes(imagecodecs.zlibng_encode(plane, level=2)) for plane in planes]


def write_strips(
    file: io.IOBase | str, strips: Iterable[bytes], shape: tuple[int, ...], dtype: np.dtype, **options: object
) -> None:
    """Write a grey-level TIFF from the strips of `deflated`."""
    data: Iterator[bytes] = iter(strips)
    settings = {"compression": "zlib", "rowsperstrip": shape[-2], "photometric": "minisblack", "software": SOFTWARE}
    tifffile.imwrite(file, data, shape=shape, dtype=dtype, **settings, **options)  # type: ignore[arg-type]


def as_imagej(grid: Grid, leading: str = "") -> dict[str, Any]:
    """The options that state the axes, after the `leading` ones, and the spacing as ImageJ does."""
    metadata: dict[str, object] = {"axes": leading + "ZYX"[-grid.ndim :]}
    if grid.unit or set(grid.spacing) != {1}:
        metadata["unit"] = UNITS.get(grid.unit or "", "pixel").replace("µ", "u")
        metadata |= {"spacing": grid.spacing[0]} if grid.ndim == 3 else {}
    return {"imagej": True, "resolution": (1 / grid.spacing[-1], 1 / grid.spacing[-2]), "metadata": metadata}


def encode_frame(frame: np.ndarray, grid: Grid) -> bytes:
    """One frame as a TIFF file."""
    write_strips(file := io.BytesIO(), deflated(frame), frame.shape, frame.dtype, **as_imagej(grid))
    return file.getvalue()
