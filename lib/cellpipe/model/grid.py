"""The pixels and frames that a movie is sampled on, and the limits on them."""

import math
from dataclasses import dataclass, replace

import numpy as np

from cellpipe.base.errors import InputError

MAX_VOXELS = 2**33
MAX_FRAMES = 1_000_000
MAX_OBJECTS = 2_000_000
UNITS = {"nanometer": "nm", "micrometer": "µm", "millimeter": "mm", "centimeter": "cm", "meter": "m"}


@dataclass(frozen=True)
class Grid:
    """A movie's extent.

    Attributes
    ----------
    shape : of one frame, (y, x) or (z, y, x).
    numbers : the frames' numbers, as in their file names. Everything else counts frames from 0.
    spacing : a voxel's size along each axis; ones if not given.
    unit : of the spacing, where known.
    digits : the width that frame numbers are padded to; 0 if the source does not number its frames.
    """

    shape: tuple[int, ...]
    numbers: range
    spacing: tuple[float, ...] = ()
    unit: str | None = None
    digits: int = 0

    def __post_init__(self) -> None:
        object.__setattr__(self, "spacing", tuple(map(float, self.spacing or (1,) * self.ndim)))
        if self.ndim not in (2, 3) or min(self.shape) < 1 or not self.numbers:
            raise InputError(f"{self.frames} frames of shape {self.shape} are no 2D or 3D movie")
        if self.voxels > MAX_VOXELS:
            raise InputError(f"frames of shape {self.shape} pass the limit of {MAX_VOXELS:,} voxels; crop or bin them")
        if self.frames > MAX_FRAMES:
            raise InputError(f"{self.frames:,} frames pass the limit of {MAX_FRAMES:,}; cut the movie into parts")
        if len(self.spacing) != self.ndim or not all(0 < step < math.inf for step in self.spacing):
            axes = ",".join("ZYX"[-self.ndim :])
            raise InputError(f"the spacing {self.spacing} does not fit {self.ndim}D frames; give --spacing {axes}")

    @property
    def ndim(self) -> int:
        return len(self.shape)

    @property
    def frames(self) -> int:
        return len(self.numbers)

    @property
    def voxels(self) -> int:
        """The number of voxels in one frame."""
        return math.prod(self.shape)

    @property
    def scale(self) -> np.ndarray:
        """The spacing in units of a voxel's width. Methods measure all distances in that unit."""
        return np.round(np.array(self.spacing) / self.spacing[-1], 6)

    def threads(self, workers: int) -> int:
        """As many of the workers as can hold a frame each in about 2 GB."""
        return max(1, min(workers, 2**28 // self.voxels))

    def with_spacing(self, spacing: tuple[float, ...]) -> "Grid":
        """This grid with a spacing of unknown unit. 2D frames ignore a leading z spacing."""
        return replace(self, spacing=spacing[1:] if (self.ndim, len(spacing)) == (2, 3) else spacing, unit=None)

    def frames_in(self, other: "Grid", name: str) -> list[int]:
        """Where each of our frames lies in `other`, called `name`: by number, or by order if one has no numbers."""
        if other.shape != self.shape:
            raise InputError(f"{name} has frames of shape {other.shape}, not {self.shape}; check the path and --axes")
        if not (self.digits and other.digits) and self.frames == other.frames:
            return list(range(self.frames))
        for number in self.numbers:
            if number not in other.numbers:
                raise InputError(f"{name} lacks frame {number}: it has {other.span}, not {self.span}")
        return [other.numbers.index(number) for number in self.numbers]

    def must_equal(self, own_name: str, other: "Grid", name: str) -> None:
        """Refuse a grid, called `name`, with another shape or other frames than ours."""
        self.frames_in(other, name)
        other.frames_in(self, own_name)

    @property
    def span(self) -> str:
        """The frame numbers in words."""
        step = f" in steps of {self.numbers.step}" if self.numbers.step > 1 else ""
        return f"frames {self.numbers[0]} to {self.numbers[-1]}{step}"
