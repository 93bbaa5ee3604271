"""The shapes of masks: their depth and contacts, and the spacing that they suggest."""

import math
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from cellpipe.model import Grid, Objects, Runs
from cellpipe.model.runs import coordinates, overlaps

FLAT = 1.3  # the width over the thickness past which cells do not count as round
DEEP_VOXEL = 1.5  # voxel widths; along a coarser axis, masks with a voxel between them do not touch


def depth(objects: Objects, index: np.ndarray) -> np.ndarray:
    """How far each of a mask's pixels, given by flat index, lies from the background, in voxel widths."""
    from scipy.ndimage import distance_transform_edt

    pixels = np.stack(coordinates(index, objects.grid)[1:], axis=1)
    pixels -= pixels.min(axis=0) - 1
    mask = np.zeros(pixels.max(axis=0) + 2, bool)
    mask[tuple(pixels.T)] = True
    return distance_transform_edt(mask, objects.grid.scale)[tuple(pixels.T)]


class Contacts(NamedTuple):
    """A row for each pair of objects and each direction in which they meet."""

    own: np.ndarray
    other: np.ndarray
    area: np.ndarray  # of the faces that meet
    gap: np.ndarray  # pixels between them: 0 or 1


def contacts(objects: Objects, ids: np.ndarray) -> Contacts:
    """Where the objects `ids` lie at most a pixel from others."""
    grid = objects.grid
    runs = objects.runs.rows(np.isin(np.arange(len(objects)), ids)[objects.runs.owner])
    _, *places = coordinates(runs.start, grid)
    tables = []
    for axis, (scale, place) in enumerate(zip(grid.scale, places)):
        for step in (-1, 1) if scale > DEEP_VOXEL else (-2, -1, 1, 2):
            own, other, pixels = overlaps(_moved(runs, place, axis, step, grid), objects.runs)
            table = Contacts(own, other, pixels * grid.scale.prod() / scale, np.full(len(own), abs(step) - 1))
            tables.append([column[own != other] for column in table])
    return Contacts(*map(np.concatenate, zip(*tables)))


def _moved(runs: Runs, place: np.ndarray, axis: int, step: int, grid: Grid) -> Runs:
    """Runs that start at `place` along an axis, moved by `step` pixels, as far as they stay in the frame.

    Along x, only what then sticks out of the run is given, since nothing else can meet another object.
    """
    size = grid.shape[axis]
    if axis < grid.ndim - 1:
        moved = runs._replace(start=runs.start + step * math.prod(grid.shape[axis + 1 :]))
        return moved.rows((place + step >= 0) & (place + step < size))
    low = place + step if step < 0 else place + np.maximum(runs.length, step)
    high = (low + np.minimum(runs.length, abs(step))).clip(0, size)
    low = low.clip(0, size)
    return Runs(runs.start + low - place, high - low, runs.owner).rows(high > low)


def each_mask(objects: Objects, ids: np.ndarray) -> list[np.ndarray]:
    """The flat pixel indices of each of the objects `ids`."""
    index, _ = objects.runs_of(ids).pixels()
    return np.split(index, np.cumsum(objects.area[ids]))[:-1]


def measuring_grid(objects: Objects) -> Grid:
    """The grid to measure on. A 3D movie without a spacing gets the z spacing that makes its typical cell round."""
    grid = objects.grid
    if grid.ndim == 2 or grid.spacing_known or not len(objects):
        return grid
    depth, height, width = np.sqrt(np.median(np.einsum("nii->ni", objects.covariance), axis=0))
    ratio = np.sqrt(height * width) / depth
    return replace(grid, spacing=(ratio, 1, 1)) if ratio > FLAT else grid
