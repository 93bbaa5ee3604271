"""Leica's LIF files, through liffile."""

import threading
import weakref
from functools import partial
from pathlib import Path
from typing import Any

import liffile
import numpy as np

from cellpipe.base.errors import InputError
from cellpipe.io import units
from cellpipe.io.axes import Index
from cellpipe.io.reading import Reading
from cellpipe.io.recording import Facts, Recording, Series, by_planes, split_series

_WAVELENGTHS = ("λ", "Λ")  # of emission and of excitation
_LETTERS = {1: "X", 2: "Y", 3: "Z", 4: "T"}  # by the DimID in the file


class _File:
    """An open file that closes when the last reader lets go of it."""

    def __init__(self, path: Path) -> None:
        self.lif = liffile.LifFile(path)
        self.size = path.stat().st_size
        self.lock = threading.Lock()
        weakref.finalize(self, self.lif.close)


def series_in(path: Path, reading: Reading) -> list[Series]:
    """A series for each image of the project, and for each of its tiles or stage positions."""
    file = _File(path)
    series = []
    for image in file.lif.images:
        if image.is_flim:
            continue  # a stream of photons; its intensity image is listed beside it
        axes = _axes(list(image.sizes))
        others = "".join(axis for axis in axes if axis not in "TCZYXS")
        series += split_series(image.path, axes, image.shape, others, partial(_recording, file, image, axes))
    return series


def _axes(dimensions: list[str]) -> str:
    """A letter for each dimension. The steps of a sweep over wavelengths are its channels, if it has no others."""
    if "C" not in dimensions:
        sweep = next((name for name in dimensions if name in _WAVELENGTHS), None)
        dimensions = ["C" if name == sweep else name for name in dimensions]
    return "".join(name if len(name) == 1 else "N" for name in dimensions)


def _recording(file: _File, image: Any, axes: str) -> Recording:
    dimensions = list(image.sizes)
    if not {"X", "Y"} <= set(dimensions):
        raise InputError(f"this series is a scan along {', '.join(dimensions)}, and no image; choose another")
    block = image.memory_block
    if block.offset + block.size > file.size:
        raise InputError("it is cut short; copy it again")
    if "S" not in dimensions:

        def read(index: Index) -> np.ndarray:
            # A map that lasted would count every frame that was ever read towards the job's memory.
            with file.lock:
                whole = image.asarray(out="memmap")
            return np.array(whole[index])

        return Recording(axes, image.shape, read, _facts(image), is_certain=True)

    def plane(place: tuple[int, ...]) -> np.ndarray:
        """liffile puts the colours in order, which it cannot do in a map."""
        with file.lock:
            return image.frame(**dict(zip(dimensions, place)))

    outer = len(dimensions) - len(image.frames.frame_sizes)
    return Recording(axes, image.shape, by_planes(image.shape, outer, plane), _facts(image), is_certain=True)


def _facts(image: Any) -> Facts:
    steps = {}
    for dimension in image.xml_element.iterfind("Data/Image/ImageDescription/Dimensions/DimensionDescription"):
        letter = _LETTERS.get(int(dimension.get("DimID")))
        count = int(dimension.get("NumberOfElements"))
        if letter and count > 1:
            # The length runs from the first element's centre to the last one's.
            steps[letter] = (abs(float(dimension.get("Length"))) / (count - 1), dimension.get("Unit"))
    interval = units.seconds(*steps.pop("T", (None, None)))
    sizes = {axis: (size * 1e6, "µm") if unit == "m" else (size, unit) for axis, (size, unit) in steps.items()}
    sweep = next((name for name in image.sizes if name in _WAVELENGTHS), None)
    if sweep and "C" not in image.sizes:
        return Facts(sizes, interval, [f"{metres * 1e9:.0f}nm" for metres in image.coords.get(sweep, [])])
    channels = image.xml_element.iterfind("Data/Image/ImageDescription/Channels/ChannelDescription")
    return Facts(sizes, interval, [channel.get("LUTName", "") for channel in channels])
