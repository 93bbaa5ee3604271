"""Which axis of an array is time, depth or channel."""

from dataclasses import dataclass

import numpy as np

from cellpipe.base.errors import InputError
from cellpipe.io.source import Reading
from cellpipe.model import Grid

_METRES = {"nanometer": 1e-9, "micrometer": 1e-6, "millimeter": 1e-3, "centimeter": 1e-2, "meter": 1.0}
_SPELLINGS = {
    **dict.fromkeys(["um", "µm", "μm", "micron", "microns", "\\u00B5m"], "micrometer"),
    "nm": "nanometer",
    "mm": "millimeter",
    "cm": "centimeter",
    "m": "meter",
}

Sizes = dict[str, tuple[float, str | None]]
"""A voxel's size and its unit, by the axis's letter."""


@dataclass(frozen=True)
class Layout:
    """An array's axes as letters of TCZYX, its shape, and the channel to take."""

    axes: str
    shape: tuple[int, ...]
    channel: int = 0

    def index(self, t: int) -> tuple[int | slice, ...]:
        """What to index the array with for frame t; `upright` then orders the axes."""
        return tuple({"T": t, "C": self.channel}.get(axis, slice(None)) for axis in self.axes)

    def upright(self, frame: np.ndarray) -> np.ndarray:
        spatial = [axis for axis in self.axes if axis in "ZYX"]
        return frame.transpose([spatial.index(axis) for axis in "ZYX" if axis in spatial]).reshape(self.frame_shape)

    @property
    def frames(self) -> int:
        return self.shape[self.axes.index("T")] if "T" in self.axes else 1

    @property
    def frame_shape(self) -> tuple[int, ...]:
        size = dict(zip(self.axes, self.shape))
        return (size["Z"], size["Y"], size["X"]) if size.get("Z", 1) > 1 else (size["Y"], size["X"])

    def grid(self, sizes: Sizes, numbers: range | None = None, digits: int = 0) -> Grid:
        """The grid, with the spacing in the unit of x. An axis without a size gets that of x."""
        known = {axis: (size, _SPELLINGS.get(unit or "", unit)) for axis, (size, unit) in sizes.items()}
        width, unit = known.get("X", (1.0, None))
        spacing = []
        for axis in "ZYX"[-len(self.frame_shape) :]:
            size, own = known.get(axis, (width, unit))
            factor = _METRES[own] / _METRES[unit] if own in _METRES and unit in _METRES else 1
            spacing.append(float(f"{size * factor:.9g}"))
        numbers = range(self.frames) if numbers is None else numbers
        return Grid(self.frame_shape, numbers, tuple(spacing), unit if unit in _METRES else None, digits)


def layout(stated: str, shape: tuple[int, ...], reading: Reading, *, movie: bool) -> Layout:
    """Settle the axes of a whole `movie` or of one frame.

    `stated` is what the metadata says: letters of TCZYX, S for colour samples, and any other for "unknown".
    """
    given = reading.axes if movie or not reading.axes else reading.axes.replace("T", "")
    axes = _inferred(stated, shape, reading, movie)
    if given and not (axes and reading.axes_if_unclear):
        if len(given) != len(shape):
            raise InputError(f"--axes {reading.axes} does not fit its shape {shape}; give one letter for each axis")
        axes = given
    if axes is None:
        said = f", which it calls {stated}," if set(stated) <= set("TCZYX") else ""
        example = ("TCZYX" if len(shape) > 4 else "T" + "ZYX"[1 - len(shape) :]) if movie else "CZYX"[-len(shape) :]
        raise InputError(f"the axes of its shape {shape}{said} are ambiguous; name them, as in --axes {example}")
    channels = shape[axes.index("C")] if "C" in axes else 1
    if channels > 1 and reading.channel is None:
        what = "is an RGB image" if "S" in stated else f"has {channels} channels"
        what += ", but masks hold one label for each pixel" if reading.masks else ""
        raise InputError(f"it {what}; choose a channel with --channel (from 0), or rename the axes with --axes")
    channel = reading.channel or 0 if channels > 1 else 0
    if channel >= channels:
        raise InputError(f"it has {channels} channels, so --channel must be from 0 to {channels - 1}")
    return Layout(axes, shape, channel)


def _inferred(stated: str, shape: tuple[int, ...], reading: Reading, movie: bool) -> str | None:
    if len(shape) not in range(2, 6):
        raise InputError(f"its shape {shape} is not that of an image or a movie")
    axes = "".join(axis if axis in "TCZYX" else "?" for axis in stated.replace("S", "C"))
    if "X" not in axes:
        axes = axes[:-2] + "YX"
    if unknown := axes.count("?"):
        lead, height, width = shape[0], shape[axes.index("Y")], shape[axes.index("X")]
        guess = [axis for axis in ("TZ" if movie else "Z") if axis not in axes][:unknown]
        time_may_be_last = movie and (width < min(lead, height) or lead == height != width)
        may_be_channels = (unknown == 2 and 1 < shape[1] <= 4) or width <= 4 < min(lead, height)
        if len(guess) < unknown or time_may_be_last or may_be_channels:
            return None
        for axis in guess:
            axes = axes.replace("?", axis, 1)
    if len(set(axes)) < len(axes) or "Y" not in axes or (not movie and "T" in axes):
        return None
    # Many programs save a 2D movie as a z-stack or as channels.
    if movie and "T" not in axes and ("Z" in axes or ("C" in stated and reading.channel is None)):
        return None
    return axes
