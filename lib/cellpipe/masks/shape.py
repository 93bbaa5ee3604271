"""The shapes of masks: their depth and contacts, and the spacing that they suggest."""

import math
from dataclasses import replace

import numpy as np

from cellpipe.model import Grid, Objects, Runs
from cellpipe.model.runs import coordinates, overlaps

FLAT = 1.3  # the width over the thickness past which cells do not count as round


def depth(objects: Objects, index: np.ndarray) -> np.ndarray:
    """How far each of a mask's pixels, given by flat index, lies from the background, in voxel widths."""
    from scipy.ndimage import distance_transform_edt

    pixels = np.stack(coordinates(index, objects.grid)[1:], axis=1)
    pixels -= pixels.min(axis=0) - 1
    mask = np.zeros(pixels.max(axis=0) + 2, bool)
    mask[tuple(pixels.T)] = True
    return distance_transform_edt(mask, objects.grid.scale)[tuple(pixels.T)]


def contacts(objects: Objects, ids: np.ndarray) -> tuple[np.ndarray, ...]:
    """Where the objects `ids` lie at most a pixel from others: for each direction, both objects, the area of the
    faces that meet, and the pixels between them."""
    grid, found = objects.grid, []
    runs = objects.runs.rows(np.isin(np.arange(len(objects)), ids)[objects.runs.owner])
    _, *places = coordinates(runs.start, grid)
    for axis, (scale, place) in enumerate(zip(grid.scale, places)):
        for step in (-1, 1) if scale > 1.5 else (-2, -1, 1, 2):
            if axis < grid.ndim - 1:
                moved = runs._replace(start=runs.start + step * math.prod(grid.shape[axis + 1 :]))
                inside = (place + step >= 0) & (place + step < grid.shape[axis])
            else:  # along x, only what sticks out of the run can meet another object
                low = place + step if step < 0 else np.maximum(place + runs.length, place + step)
                low, high = (end.clip(0, grid.shape[-1]) for end in (low, low + np.minimum(runs.length, abs(step))))
                moved, inside = Runs(runs.start + low - place, high - low, runs.owner), high > low
            own, other, shared = overlaps(moved.rows(inside), objects.runs)
            columns = own, other, shared * grid.scale.prod() / scale, np.full(len(own), abs(step) - 1)
            found.append([column[own != other] for column in columns])
    return tuple(map(np.concatenate, zip(*found)))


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
