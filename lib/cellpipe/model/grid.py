"""The pixels and frames that a movie is sampled on, and the limits on them."""

import math
from dataclasses import dataclass, field, replace

import numpy as np

from cellpipe.base.errors import InputError

MAX_VOXELS = 2**33
MAX_FRAMES = 1_000_000
MAX_OBJECTS = 2_000_000  # in one frame
VOXELS_AT_ONCE = 2**28  # in the frames that all threads hold together: about 2 GB with their temporaries
UNITS = {"nanometer": "nm", "micrometer": "µm", "millimeter": "mm", "centimeter": "cm", "meter": "m"}


@dataclass(frozen=True)
class Grid:
    """A movie's extent.

    Attributes
    ----------
    shape
        Of one frame, (y, x) or (z, y, x).
    numbers
        The frames' numbers, as in their file names. Everything else counts frames from 0.
    spacing
        A voxel's size along each axis; ones if not given.
    unit
        Of the spacing, where known: a key of `UNITS`.
    digits
        The width that frame numbers are padded to; 0 if the source does not number its frames.
    interval
        The seconds from one frame of this movie to the next, where known.
    spacing_known
        False only where neither the file nor the user gave a spacing. A unit, or a spacing other than ones, implies it.
    series
        The position, well or scene that the movie is, in a file of several.
    of_points
        Whether the masks only stand for points (`points.as_balls`). They are then drawn on cubic voxels of their own,
        and the spacing is that of the points' coordinates.
    whole
        The frame numbers of the movie that this one was cut from, so that it can be paired with that one's images.
    series_in_file
        The name of the series that was just chosen from the masks' own file. It is not stored.

    Examples
    --------
    >>> Grid((96, 96), range(0, 15, 5), interval=600).minutes
    array([ 0., 10., 20.])
    """

    shape: tuple[int, ...]
    numbers: range
    spacing: tuple[float, ...] = ()
    unit: str | None = None
    digits: int = 0
    interval: float | None = None
    spacing_known: bool = False
    series: str | None = None
    of_points: bool = False
    whole: range | None = field(default=None, compare=False)
    series_in_file: str | None = field(default=None, compare=False)

    def __post_init__(self) -> None:
        spacing = tuple(map(float, self.spacing or (1,) * self.ndim))
        object.__setattr__(self, "spacing", spacing)
        if self.unit or set(spacing) != {1}:
            object.__setattr__(self, "spacing_known", True)
        if self.ndim not in (2, 3) or min(self.shape) < 1 or not self.numbers:
            raise InputError(f"{self.frames} frames of shape {self.shape} are no 2D or 3D movie")
        if self.voxels > MAX_VOXELS:
            raise InputError(f"frames of shape {self.shape} pass the limit of {MAX_VOXELS:,} voxels; crop or bin them")
        if self.frames > MAX_FRAMES:
            raise InputError(f"{self.frames:,} frames pass the limit of {MAX_FRAMES:,}; cut the movie into parts")
        if len(spacing) != self.ndim or not all(0 < step < math.inf for step in spacing):
            axes = ",".join(self.axes.upper())
            raise InputError(f"the spacing {spacing} does not fit {self.ndim}D frames; give --spacing {axes}")
        if self.interval is not None and not 0 < self.interval < math.inf:
            raise InputError(f"frames cannot be {self.interval:g} s apart; give --interval, as in 30min")

    @property
    def ndim(self) -> int:
        return len(self.shape)

    @property
    def axes(self) -> str:
        """The names of a frame's axes: "yx" or "zyx"."""
        return "zyx"[-self.ndim :]

    @property
    def frames(self) -> int:
        return len(self.numbers)

    @property
    def voxels(self) -> int:
        """The number of voxels in one frame."""
        return math.prod(self.shape)

    @property
    def scale(self) -> np.ndarray:
        """A voxel's sides in units of its width. Methods measure all distances in that unit."""
        return np.ones(self.ndim) if self.of_points else self.aspect

    @property
    def aspect(self) -> np.ndarray:
        """The spacing in units of a pixel's width. It differs from `scale` only for points."""
        return np.round(np.array(self.spacing) / self.spacing[-1], 6)

    @property
    def minutes(self) -> np.ndarray:
        """Each frame's time, NaN without an interval. It is 0 at the number 0, so a part of a movie keeps its times."""
        return np.asarray(self.numbers) * ((self.interval or math.nan) / self.numbers.step) / 60

    @property
    def unit_in_names(self) -> str | None:
        """What ends the name of a column of lengths, as in "x_um"; None where lengths are known in pixels only."""
        if self.unit:
            return UNITS[self.unit].replace("µ", "u")
        return None if set(self.spacing) == {1} else "scaled"

    @property
    def is_numbered(self) -> bool:
        """Whether the numbers say more than the frames' order: they are the files', or those of a longer movie."""
        return bool(self.digits) or self.numbers != range(self.frames) or self.whole not in (None, self.numbers)

    @property
    def span(self) -> str:
        """The frame numbers in words."""
        step = f" in steps of {self.numbers.step}" if self.numbers.step > 1 else ""
        return f"frames {self.numbers[0]} to {self.numbers[-1]}{step}"

    def threads(self, workers: int) -> int:
        """As many of the workers as can hold a frame each in about 2 GB."""
        return max(1, min(workers, VOXELS_AT_ONCE // self.voxels))

    def with_spacing(self, spacing: tuple[float, ...], unit: str | None = None) -> "Grid":
        """This grid with another spacing, or with none if that is empty. 2D frames ignore a leading z spacing."""
        if self.ndim == 2 and len(spacing) == 3:
            spacing = spacing[1:]
        return replace(self, spacing=tuple(spacing), unit=unit, spacing_known=len(spacing) > 0)

    def stretch(self, first: int, stop: int, step: int = 1) -> "Grid":
        """The grid of every `step`-th frame from the index `first` up to `stop`. Frames keep their numbers."""
        interval = None if self.interval is None else self.interval * step
        return replace(self, numbers=self.numbers[first:stop:step], interval=interval, whole=self.whole or self.numbers)

    def frames_in(self, other: "Grid", name: str) -> list[int]:
        """Where each of our frames lies in `other`, called `name`: by number, or by order if one has no numbers."""
        if other.shape != self.shape:
            raise InputError(f"{name} has frames of shape {other.shape}, not {self.shape}; check the path and --axes")
        if not (self.is_numbered and other.is_numbered) and self.frames == other.frames:
            return list(range(self.frames))
        for number in self.numbers:
            if number not in other.numbers:
                raise InputError(f"{name} lacks frame {number}: it has {other.span}, not {self.span}")
        return [other.numbers.index(number) for number in self.numbers]

    def must_equal(self, own_name: str, other: "Grid", name: str) -> None:
        """Refuse a grid, called `name`, with another shape or other frames than ours."""
        self.frames_in(other, name)
        other.frames_in(self, own_name)
