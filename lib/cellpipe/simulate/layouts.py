"""Where free cells lie in the first frame."""

import numpy as np

from cellpipe.simulate.settings import Simulation

CLUSTER_SIZE = 12  # cells
FRONT_SHARE = 0.45  # of the view, that the cells behind a front take up


def first_positions(settings: Simulation, layout: str, margin: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """Positions, in voxel widths, in the view and in a `margin` on either side of it."""
    view = settings.view
    world = view + 2 * margin
    if layout in ("square", "hexagonal") and settings.cells:
        return _lattice(settings, layout, world) - margin
    radius = settings.cell_radius
    outside = rng.random((round(settings.cells * world.prod() / view.prod()), len(view))) * world
    outside = outside[(np.abs(outside - world / 2) > view / 2 + radius).any(axis=1)] - margin
    position = np.concatenate([rng.random((settings.cells, len(view))) * (view - 1), outside])
    if layout == "clusters":
        founder = np.arange(len(position)) // CLUSTER_SIZE * CLUSTER_SIZE
        spread = 0.6 * radius * CLUSTER_SIZE ** (1 / len(view))
        return position[founder] + rng.normal(0, spread, position.shape)
    if layout == "front":
        position[:, rng.choice([-2, -1])] *= FRONT_SHARE
    return position


def _lattice(settings: Simulation, layout: str, world: np.ndarray) -> np.ndarray:
    """One layer of cells in even rows, which go on unbroken where the world wraps around."""
    pitch = np.sqrt(settings.view[-2:].prod() / settings.cells)
    rows = 2 * max(round(world[-2] / pitch / 2), 1)
    columns = max(round(world[-1] / pitch), 1)
    row, column = np.indices((rows, columns), float).reshape(2, -1)
    if layout == "hexagonal":
        column += row % 2 / 2
    position = np.tile(world / 2, (len(row), 1))
    position[:, -2] = row * world[-2] / rows
    position[:, -1] = column * world[-1] / columns
    return position
