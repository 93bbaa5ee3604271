"""What a simulation can be asked for."""

import math
from dataclasses import dataclass

import numpy as np

from cellpipe.base.errors import InputError
from cellpipe.model import Grid
from cellpipe.model.grid import MAX_OBJECTS
from cellpipe.simulate.flow import Flow
from cellpipe.simulate.looks import ALL_LOOKS, LOOKS, AnyLook, Kind, Look, Tissue

__all__ = ["LOOKS", "Kind", "Look", "Simulation", "ball_volume"]

LARGEST_DEFAULT_RADIUS = 10.0  # voxel widths
FEWEST_VOXELS = 9  # of the frame for each cell
MOST_OVERLAP = 4  # the first cells' volume over the frame's
GROWING_COVER = 0.2  # the most of the frame that the first rods or yeast cells fill when the radius is not given
SHELL = 0.92  # an embryo's extent along each axis, over the frame's


def ball_volume(ndim: int) -> float:
    """The area of a disc, or the volume of a ball, of radius 1."""
    return math.pi if ndim == 2 else 4 * math.pi / 3


@dataclass(frozen=True)
class Simulation:
    """A movie to make.

    Attributes
    ----------
    shape : of a frame, (y, x) or (z, y, x).
    frames : the movie's length.
    cells : in the first frame.
    seed : of all random choices.
    kind : "nuclei", "tissue", "rods" and "spindles" move on their own; an "epithelium" fills the frame and an "embryo"
        its shell; bacteria grow in "channels" or as a "colony"; "yeast" buds.
    radius : of a typical cell, in voxel widths; by default as large as fits, up to 10. In an epithelium and an embryo
        it follows from `cells` and `shape`.
    speed : a cell's typical step, in radii a frame. Cells that are held by their neighbours get less far.
    cycle : the mean number of frames from birth to division.
    spacing, unit : a voxel's size along each axis, and its unit, such as "micrometer".
    interval : the seconds from one frame to the next. It is only recorded; `speed` and `cycle` count frames.
    own_look : replaces the look of the `kind`, and must be of the same type.
    flow : motion that all cells share.
    whole_only : leave out the cells that touch a side of the frame, as many segmenters do.

    Examples
    --------
    >>> round(Simulation(shape=(100, 100), cells=32, kind="epithelium").cell_radius)
    10
    """

    shape: tuple[int, ...] = (256, 256)
    frames: int = 30
    cells: int = 25
    seed: int = 0
    kind: Kind = "nuclei"
    radius: float | None = None
    speed: float = 0.25
    cycle: float = 40
    spacing: tuple[float, ...] = ()
    own_look: AnyLook | None = None
    flow: Flow = Flow()
    whole_only: bool = False
    unit: str | None = None
    interval: float | None = None

    def __post_init__(self) -> None:
        if self.kind not in ALL_LOOKS:
            raise InputError(f"there is no kind {self.kind!r}; choose from {', '.join(ALL_LOOKS)}")
        if not (self.cells >= 0 and self.speed >= 0 and self.cycle > 0 and (self.radius or 0) >= 0):
            raise InputError("cells, speed and radius cannot be negative, and the cycle must be above 0")
        wanted = type(ALL_LOOKS[self.kind])
        if not isinstance(self.look, wanted):
            raise InputError(f"the look of the kind {self.kind!r} must be a {wanted.__name__}")
        if self.radius and isinstance(self.look, Tissue):
            raise InputError(f"the cells of an {self.kind} fill their space; set their number, not their radius")
        if self.cells > min(MAX_OBJECTS // 3, self.grid.voxels // FEWEST_VOXELS):
            raise InputError(f"{self.cells:,} cells do not fit in frames of shape {self.shape}; ask for fewer")
        cell_volume = ball_volume(self.grid.ndim) * self.cell_radius**self.grid.ndim
        if self.cells * cell_volume > MOST_OVERLAP * self._volume:
            raise InputError(f"{self.cells:,} cells of radius {self.radius} do not fit; ask for fewer or smaller ones")

    @property
    def grid(self) -> Grid:
        digits = max(3, len(str(self.frames - 1)))
        grid = Grid(self.shape, range(self.frames), digits=digits, interval=self.interval)
        return grid.with_spacing(self.spacing, self.unit)

    @property
    def look(self) -> AnyLook:
        return self.own_look or ALL_LOOKS[self.kind]

    @property
    def view(self) -> np.ndarray:
        """The frame's extent along each axis, in voxel widths."""
        return np.array(self.shape) * self.grid.scale

    @property
    def cell_radius(self) -> float:
        """The radius of a typical cell of the first frame, in voxel widths."""
        if self.radius:
            return self.radius
        ndim = self.grid.ndim
        fitting = (self._cover * self._volume / max(self.cells, 1) / ball_volume(ndim)) ** (1 / ndim)
        if self.kind in ("tissue", "epithelium", "embryo"):
            return fitting
        return min(fitting, LARGEST_DEFAULT_RADIUS)

    @property
    def _cover(self) -> float:
        """The share of the frame that the first cells may fill."""
        look = self.look
        ndim = self.grid.ndim
        if isinstance(look, Look):
            return look.cover
        if not isinstance(look, Tissue):
            return GROWING_COVER
        if self.kind == "embryo":
            return ball_volume(ndim) * (SHELL / 2) ** ndim * (1 - look.cavity**ndim)
        return 1.0

    @property
    def _volume(self) -> float:
        return float(self.grid.voxels * self.grid.scale.prod())
