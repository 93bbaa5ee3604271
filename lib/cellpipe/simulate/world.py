"""What all simulated worlds share: a table of cells that goes on frame by frame, and can be drawn."""

from abc import ABC, abstractmethod
from dataclasses import dataclass, fields
from typing import NamedTuple, Self

import numpy as np

from cellpipe.simulate.flow import Current
from cellpipe.simulate.settings import Simulation

WAVES = 3  # sine waves that texture a cell's inside, or that roughen its outline
TEXTURE_WAVENUMBER = 4.0  # radians for each radius
BRIGHTNESS_SPREAD = 0.25  # of log brightness among cells


@dataclass
class Cells:
    """One row for each cell. Lengths are in voxel widths."""

    position: np.ndarray
    brightness: np.ndarray
    texture_waves: np.ndarray  # wave vectors, in radians for each radius
    texture_phases: np.ndarray
    last_seen: np.ndarray  # its latest object, or -1 once it has left. Daughters inherit it, which makes the lineage

    def __len__(self) -> int:
        return len(self.position)

    def rows(self, index: np.ndarray) -> Self:
        """A copy of some rows, which may repeat."""
        return type(self)(*(getattr(self, field.name)[index] for field in fields(self)))


class Texture(NamedTuple):
    """How cells shine: ``brightness * (1 + contrast * sum(sin(waves @ position + phases)))``."""

    brightness: np.ndarray
    waves: np.ndarray
    phases: np.ndarray


class World(ABC):
    """Cells in and around the view of a `Simulation`."""

    cells: Cells

    def __init__(self, settings: Simulation) -> None:
        self.settings = settings
        self.grid = settings.grid
        self.ndim = self.grid.ndim
        self.view = settings.view
        self.radius = settings.cell_radius
        self.rng = np.random.default_rng(settings.seed)
        self.current = Current(settings.flow, self.view, settings.seed)

    @abstractmethod
    def advance(self) -> None:
        """Go on by one frame."""

    @abstractmethod
    def draw(self) -> np.ndarray:
        """The frame, with each cell's row number plus 1 on its pixels."""

    def awaited(self) -> np.ndarray:
        """Marks the cells that keep their lineage through a frame that does not show them."""
        return np.zeros(len(self.cells), bool)

    def texture(self, rows: np.ndarray) -> Texture:
        """The texture of some cells, which moves with them."""
        return self._placed(rows, self.cells.brightness[rows], self.cells.texture_waves[rows] / self.radius)

    def _placed(self, rows: np.ndarray, brightness: np.ndarray, waves: np.ndarray) -> Texture:
        phases = self.cells.texture_phases[rows] - np.einsum("nwi,ni->nw", waves, self.cells.position[rows])
        return Texture(brightness, waves, phases)

    def _common_columns(self, position: np.ndarray) -> dict[str, np.ndarray]:
        """The columns of `Cells` for new cells."""
        count = len(position)
        return {
            "position": position,
            "brightness": self.rng.lognormal(0, BRIGHTNESS_SPREAD, count),
            "texture_waves": self.rng.normal(0, TEXTURE_WAVENUMBER, (count, WAVES, self.ndim)),
            "texture_phases": self.rng.uniform(0, 2 * np.pi, (count, WAVES)),
            "last_seen": np.full(count, -1),
        }


def unit(vectors: np.ndarray) -> np.ndarray:
    """The vectors along the last axis, scaled to a length of 1."""
    return vectors / np.maximum(np.linalg.norm(vectors, axis=-1, keepdims=True), 1e-12)


def star(first_axis: np.ndarray, second_axis: np.ndarray, place: np.ndarray, arms: np.ndarray | int) -> np.ndarray:
    """The direction of each daughter, the `place`-th of `arms` that part evenly in the plane of two axes."""
    angle = (2 * np.pi * place / arms)[:, None]
    return np.cos(angle) * first_axis + np.sin(angle) * second_axis


def as_3d(vectors: np.ndarray, z: float = 0) -> np.ndarray:
    """Vectors along the last axis, with a leading `z` if they have only y and x: compiled loops work in 3D."""
    if vectors.shape[-1] == 3:
        return np.ascontiguousarray(vectors)
    padded = np.full((*vectors.shape[:-1], 3), z, vectors.dtype)
    padded[..., 1:] = vectors
    return padded
