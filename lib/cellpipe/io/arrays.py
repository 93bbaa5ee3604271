"""Arrays that a program hands to the library: numpy, dask, Zarr, xarray, or any with a shape and indexing."""

from typing import Any

import numpy as np

from cellpipe.base.errors import InputError
from cellpipe.io.axes import MOST_CHANNELS
from cellpipe.io.reading import Reading
from cellpipe.io.recording import Recording
from cellpipe.io.source import Source

_LETTERS = {"time": "T", "channel": "C"} | {letter.lower(): letter for letter in "TCZYX"}


def open_array(array: Any, reading: Reading) -> Source:
    """An array as a source that takes one frame from it at a time.

    Without `reading.axes` or names of its own, its axes are (t, [z,] y, x), or (y, x) for a single image. Images
    whose depth or width could as well be their channels are refused.

    Examples
    --------
    >>> open_array(np.zeros((5, 2, 8, 8)), Reading(axes="TCYX", channel=1, masks=False)).grid.shape
    (8, 8)
    """
    name = "the masks" if reading.masks else "the images"
    if not hasattr(array, "shape"):
        array = np.asarray(array)
    shape = tuple(array.shape)
    axes = named_axes(array)
    if set(axes) == {"?"} and len(shape) in (3, 4) and not _may_hold_channels(shape, reading):
        axes = "TYX" if len(shape) == 3 else "TZYX"
    recording = Recording(axes, shape, lambda index: np.asarray(array[index]), is_certain="?" not in axes)
    try:
        return recording.source(name, reading)
    except InputError as error:
        error.args = (f"{name}: {error}".replace("--axes ", "axes=").replace("--channel", "channel="),)
        raise


def named_axes(array: Any) -> str:
    """A letter of TCZYX for each axis that an xarray or a Zarr array names, and "?" for any other."""
    names = (
        getattr(array, "dims", None)
        or getattr(getattr(array, "metadata", None), "dimension_names", None)
        or getattr(array, "attrs", {}).get("_ARRAY_DIMENSIONS")
    )
    return "".join(map(axis_letter, names or "?" * len(array.shape)))


def axis_letter(name: object) -> str:
    """The letter of TCZYX that the name of an axis stands for, or "?"."""
    return _LETTERS.get(str(name).lower(), "?")


def _may_hold_channels(shape: tuple[int, ...], reading: Reading) -> bool:
    if reading.masks:
        return False
    if reading.like:
        return True  # their masks tell
    if shape[-1] <= MOST_CHANNELS < min(shape[-3:-1]):
        return True
    if len(shape) == 3:
        return False
    has_depth = reading.spacing is not None and len(reading.spacing) == 3
    return reading.channel is not None or (1 < shape[1] <= MOST_CHANNELS and not has_depth)
