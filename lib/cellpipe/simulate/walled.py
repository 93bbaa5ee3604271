"""What bacteria and yeast share: they have stiff walls, and move mostly because growth pushes them."""

from dataclasses import dataclass

import numpy as np

from cellpipe.simulate.capsules import draw_capsules, push_apart
from cellpipe.simulate.world import Cells, World, as_3d, unit

ROUNDS = 14  # of pushing, after each bit of growth
MOMENTUM = 0.7  # the share of the last push that is repeated in advance, which lets a large colony spread in time
OUT_OF_PLANE = 0.2  # in 3D, the z part of a first cell's direction over its other parts
JOSTLING = 0.3  # the share of the simulation's speed that cells on a surface show


@dataclass
class WalledCells(Cells):
    axis: np.ndarray  # a unit vector
    length: np.ndarray  # from tip to tip
    width: np.ndarray
    push: np.ndarray  # how far its neighbours last moved it


class Walled(World):
    """Capsules on a surface, or in 3D between the volume's top and bottom."""

    cells: WalledCells

    def _founders(self, count: int, together: int) -> tuple[np.ndarray, np.ndarray]:
        """Positions and axes for cells in colonies of `together`, within which they lie roughly side by side."""
        rng = self.rng
        colony = np.arange(count) // together
        colonies = -(-count // together)
        inset = 0.4 / np.sqrt(max(colonies, 1))  # few colonies start near the middle, where they have room
        centre = rng.uniform(inset, 1 - inset, (colonies, self.ndim)) * self.view
        flat = np.array([OUT_OF_PLANE, 1, 1][-self.ndim :])
        spread = 0.5 * self.radius * np.sqrt(together) * flat
        position = centre[colony] + rng.normal(0, spread, (count, self.ndim))
        heading = unit(rng.normal(size=(colonies, self.ndim)) * flat)
        return position, unit(heading[colony] + rng.normal(0, 0.3 * flat, position.shape))

    def _jostle(self) -> None:
        """One frame's random and shared motion."""
        cells = self.cells
        self.current.advance()
        cells.position += self.current.step(cells.position, self.radius)
        cells.axis[:, -2:] = cells.axis[:, -2:] @ self.current.turn(self.radius).T
        step = JOSTLING * self.settings.speed * self.radius
        cells.position += self.rng.normal(0, step, cells.position.shape)
        cells.axis = unit(cells.axis + self.rng.normal(0, step, cells.axis.shape) / cells.length[:, None])

    def _make_room(self, holder: np.ndarray | None = None) -> None:
        """Push overlapping cells apart. A cell stays in touch with the row `holder`, where that is not -1."""
        cells = self.cells
        position = as_3d(cells.position + MOMENTUM * cells.push)
        axis = as_3d(cells.axis)
        half = np.maximum(cells.length - cells.width, 0) / 2
        push_apart(position, axis, half, cells.width / 2, np.full(len(cells), -1) if holder is None else holder, ROUNDS)
        if self.ndim == 3:
            wall = np.minimum(cells.width, self.view[0] - self.grid.scale[0]) / 2
            position[:, 0] = position[:, 0].clip(wall, self.view[0] - self.grid.scale[0] - wall)
        cells.push = position[:, -self.ndim :] - cells.position
        cells.position = position[:, -self.ndim :]
        cells.axis = axis[:, -self.ndim :]

    def _make_first_room(self) -> None:
        for _ in range(6):
            self._make_room()
            self.cells.push[:] = 0

    def _near_view(self) -> np.ndarray:
        """Marks the cells that are in the view, or close enough to push those that are."""
        beyond = np.abs(self.cells.position - self.view / 2) - self.view / 2
        return beyond.max(axis=1) < self.cells.length

    def _drawn(self, drawn_width: float, flicker: float, bend: np.ndarray) -> np.ndarray:
        """The frame. `bend` is in half lengths."""
        cells = self.cells
        length_change, width_change = self.rng.lognormal(0, flicker, (2, len(cells)))
        half = np.maximum(cells.length * length_change - cells.width, 0) / 2
        radius = drawn_width * width_change * cells.width / 2
        shape = as_3d(np.array(self.grid.shape), z=1)
        scale = as_3d(self.grid.scale, z=1)
        labels = draw_capsules(as_3d(cells.position), as_3d(cells.axis), half, radius, bend * half, shape, scale)
        return labels.reshape(self.grid.shape)
