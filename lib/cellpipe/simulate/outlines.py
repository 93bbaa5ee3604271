"""Drawing free cells: ellipsoids with rippled outlines."""

from typing import NamedTuple

import numpy as np

from cellpipe.model import Grid
from cellpipe.simulate.looks import Look

BATCH_PIXELS = 1 << 15  # of boxes at a time, so that the work stays in the processor's cache
BLUNT_CORNER = 1.15  # how far the corner of a blunt cell passes the box of its ellipse
CORE_DEPTH = 0.2  # added to the level, so that a handicap also counts at a cell's centre


class Outlines(NamedTuple):
    """One row for each cell. Lengths are in voxel widths."""

    position: np.ndarray
    rotation: np.ndarray  # its columns are the cell's axes, the longest first
    half_axes: np.ndarray
    waves: np.ndarray  # of the ripples, in the cell's own frame
    phases: np.ndarray
    handicap: np.ndarray  # above 1 for a cell that yields the pixels it shares with others


def draw_outlines(cells: Outlines, look: Look, grid: Grid) -> np.ndarray:
    """Each cell's number from 1. Where outlines overlap, a pixel goes to the cell it lies deepest in."""
    scale = grid.scale
    reach = _reach(cells, look, scale)
    middle = np.rint(cells.position / scale).astype(int)
    visible = np.flatnonzero(((middle + reach >= 0) & (middle - reach < grid.shape)).all(axis=1))
    offset = (middle * scale - cells.position).astype(np.float32)
    to_own_frame = (cells.rotation / cells.half_axes[:, None, :]).astype(np.float32)
    labels = np.zeros(grid.voxels, np.int32)
    depth = np.full(grid.voxels, np.inf, np.float32)
    # Cells whose boxes have one size are drawn together.
    boxes, box_of = np.unique(reach[visible], axis=0, return_inverse=True)
    for number, box in enumerate(boxes):
        steps = np.indices(2 * box + 1).reshape(grid.ndim, -1) - box[:, None]
        places = (steps.T * scale).astype(np.float32)
        alike = visible[box_of.ravel() == number]
        batch = max(BATCH_PIXELS // len(places), 1)
        for first in range(0, len(alike), batch):
            ids = alike[first : first + batch]
            own = places @ to_own_frame[ids]
            own_offset = offset[ids, None] @ to_own_frame[ids]
            for axis in range(grid.ndim):
                own[..., axis] += own_offset[..., axis]
            level = _level(own, cells.waves[ids], cells.phases[ids], look).ravel()
            covered = np.flatnonzero(level < 1)
            row = covered // len(places)
            cell = ids[row]
            index, inside = _flat_index(middle[ids].T, row, steps, covered - row * len(places), grid)
            cell = cell[inside]
            level = (level[covered[inside]] + CORE_DEPTH) * cells.handicap[cell]
            np.minimum.at(depth, index, level)
            wins = level == depth[index]
            labels[index[wins]] = cell[wins] + 1
    return labels.reshape(grid.shape)


def _reach(cells: Outlines, look: Look, scale: np.ndarray) -> np.ndarray:
    """Half of each cell's box in pixels, rounded up to even numbers so that many cells share one."""
    corner = BLUNT_CORNER if look.bluntness > 2 else 1
    reach = np.linalg.norm(cells.rotation * cells.half_axes[:, None, :], axis=2)
    reach = reach * (1 + 2 * look.wobble) * corner / scale
    return 2 * np.ceil(reach / 2).astype(int)


def _level(own: np.ndarray, waves: np.ndarray, phases: np.ndarray, look: Look) -> np.ndarray:
    """0 at a cell's centre and 1 on its outline, for (cell, pixel) places in the cell's `own` frame."""
    angle = own @ waves.astype(np.float32).swapaxes(1, 2)
    for wave in range(waves.shape[1]):
        angle[..., wave] += phases[:, wave, None].astype(np.float32)
    ripple = np.sin(angle) @ np.full(waves.shape[1], look.wobble, np.float32)
    along = own[..., 0]
    across = sum(own[..., axis] ** 2 for axis in range(1, own.shape[-1]))
    if look.taper:
        across = across * np.exp(-3 * look.taper * along.clip(-1, 0.3))
    return (np.abs(along) ** look.bluntness + across) * (1 + ripple) ** 2


def _flat_index(
    middle: np.ndarray, cell: np.ndarray, steps: np.ndarray, step: np.ndarray, grid: Grid
) -> tuple[np.ndarray, np.ndarray]:
    """The flat indices of the pixels ``middle[:, cell] + steps[:, step]`` that are in the frame, and which are."""
    index = np.zeros(len(cell), int)
    inside = np.ones(len(cell), bool)
    for axis, size in enumerate(grid.shape):
        pixel = middle[axis][cell] + steps[axis][step]
        inside &= (pixel >= 0) & (pixel < size)
        index = index * size + pixel
    return index[inside], inside
