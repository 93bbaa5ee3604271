"""What a simulation can be asked for."""

import math
from dataclasses import dataclass
from typing import Literal, NamedTuple

from cellpipe import InputError
from cellpipe.model import Grid
from cellpipe.model.grid import MAX_OBJECTS

Kind = Literal["nuclei", "tissue", "rods"]


class Look(NamedTuple):
    """How one kind of cell differs from another."""

    cover: float  # the most of the frame that the first cells fill when the radius is not given
    elongation: tuple[float, float]  # the range of length over width
    wobble: float  # of the outline, in radii
    bluntness: int  # the exponent of the outline along the long axis; 2 is an ellipse
    swelling: float  # the drawn size over the size that pushes neighbours away
    parting: float  # how far each daughter starts from her mother's centre, in the mother's half-lengths
    condenses: bool  # whether a cell shrinks and brightens around a division
    capacity: float  # the population that crowding allows, over the first frame's


LOOKS = {
    "nuclei": Look(0.2, (1.05, 1.7), 0.06, 2, 1.0, 0.8, True, 2.0),
    "tissue": Look(0.75, (1.0, 1.4), 0.04, 2, 1.45, 0.45, False, 1.3),
    "rods": Look(0.2, (3.0, 4.5), 0.01, 5, 1.0, 0.52, False, 2.2),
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
        return LOOKS[self.kind]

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
