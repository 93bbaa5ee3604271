"""What a simulation can be asked for."""

import math
from dataclasses import dataclass
from typing import Literal, NamedTuple

from cellpipe.base.errors import InputError
from cellpipe.model import Grid
from cellpipe.model.grid import MAX_OBJECTS

Kind = Literal["nuclei", "tissue", "rods"]


class Look(NamedTuple):
    """How one kind of cell differs from another. The defaults are those of nuclei."""

    cover: float = 0.2  # the most of the frame that the first cells fill when the radius is not given
    capacity: float = 2.0  # the population that crowding allows, over the first frame's
    variety: float = 0.12  # the spread of log radius among cells
    elongation: tuple[float, float] = (1.05, 1.7)  # the range of length over width
    wobble: float = 0.06  # of the outline, in radii
    bluntness: int = 2  # the exponent of the outline along the long axis; 2 is an ellipse
    swelling: float = 1.0  # the drawn size over the size that pushes neighbours away
    adhesion: float = 0.0  # how strongly near neighbours pull together
    contest: float = 0.0  # how far the borders between touching cells stray from frame to frame
    flicker: float = 0.01  # the change of log radius and of log elongation from frame to frame
    lurch: float = 0.3  # the spread of log speed among cells, and among a cell's steps
    defocus: float = 0.0  # the share of cells that drift in and out of focus
    mitosis: tuple[float, float] = (2.5, 2.5)  # the frames that it shows before and after a division
    shrinking: float = 0.3  # the share of its size that a cell loses then
    plate: float = 2.0  # its elongation then; from 1.4 it divides across its length, and at 0 it keeps its shape
    newborn: float = 0.5  # a daughter's size over her mother's, apart from the shrinking
    parting: float = 1.3  # how far each daughter starts from her mother's centre, in typical radii
    asymmetry: float = 0.03  # the spread of log radius between sisters


LOOKS = {
    "nuclei": Look(),
    "tissue": Look(0.75, 1.3, elongation=(1.0, 1.4), wobble=0.04, swelling=1.45, shrinking=0, plate=0, parting=0.55),
    "rods": Look(0.2, 2.2, elongation=(3.0, 4.5), wobble=0.01, bluntness=5, shrinking=0, plate=0, parting=1.35),
}


@dataclass(frozen=True)
class Simulation:
    """A movie to make.

    Attributes
    ----------
    cells : in the first frame.
    radius : of a typical cell, in voxel widths; by default as large as fits, up to 10.
    speed : a cell's typical step, in radii a frame.
    cycle : the mean number of frames from birth to division.
    own_look : replaces the look of the `kind`.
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
    own_look: Look | None = None

    def __post_init__(self) -> None:
        if self.cells > min(MAX_OBJECTS // 3, self.grid.voxels // 9):
            raise InputError(f"{self.cells:,} cells do not fit in frames of shape {self.shape}; ask for fewer")
        if self.cells * self._ball * self.cell_radius**self.grid.ndim > 4 * self._volume:
            raise InputError(f"{self.cells:,} cells of radius {self.radius} do not fit; ask for fewer or smaller ones")

    @property
    def grid(self) -> Grid:
        grid = Grid(self.shape, range(self.frames), digits=max(3, len(str(self.frames - 1))))
        return grid.with_spacing(self.spacing)

    @property
    def look(self) -> Look:
        return self.own_look or LOOKS[self.kind]

    @property
    def _ball(self) -> float:
        return math.pi if self.grid.ndim == 2 else 4 * math.pi / 3

    @property
    def _volume(self) -> float:
        return float(self.grid.voxels * self.grid.scale.prod())

    @property
    def cell_radius(self) -> float:
        fitting = (self.look.cover * self._volume / max(self.cells, 1) / self._ball) ** (1 / self.grid.ndim)
        return self.radius or (fitting if self.kind == "tissue" else min(fitting, 10.0))
