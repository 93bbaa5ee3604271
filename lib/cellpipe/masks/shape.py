"""The shapes of masks: their depth, closing and contacts, and the spacing that they suggest."""

from dataclasses import replace

import numpy as np

from cellpipe.model import Grid, Objects
from cellpipe.model.runs import coordinates, overlaps, shifted


def _crop(objects: Objects, index: np.ndarray, margin: np.ndarray | int) -> tuple[np.ndarray, np.ndarray, tuple]:
    """Pixels of one frame as a boolean array with a margin; its corner in the frame; and their places in it."""
    pixels = np.stack(coordinates(index, objects.grid)[1:], axis=1)
    corner = pixels.min(axis=0) - margin
    mask, places = np.zeros(pixels.max(axis=0) - corner + 1 + margin, bool), tuple((pixels - corner).T)
    mask[places] = True
    return mask, corner, places


def depth(objects: Objects, index: np.ndarray) -> np.ndarray:
    """How far each of a mask's pixels, given by flat index, lies from the background, in voxel widths."""
    from scipy.ndimage import distance_transform_edt

    mask, _, places = _crop(objects, index, 1)
    return distance_transform_edt(mask, objects.grid.scale)[places]


def closed(mask: np.ndarray, scale: np.ndarray, radius: float) -> np.ndarray:
    """A mask with a margin, closed with a ball of `radius` voxel widths."""
    from scipy.ndimage import distance_transform_edt

    return distance_transform_edt(distance_transform_edt(~mask, scale) <= radius, scale) > radius


def closing(objects: Objects, index: np.ndarray, radius: float) -> np.ndarray:
    """The flat indices that closing with a ball of `radius` voxel widths adds to the given ones."""
    grid = objects.grid
    mask, corner, _ = _crop(objects, index, np.ceil(radius / grid.scale).astype(int) + 1)
    added = np.argwhere(closed(mask, grid.scale, radius) & ~mask) + corner
    added = added[((added >= 0) & (added < grid.shape)).all(axis=1)]
    return np.ravel_multi_index(tuple(added.T), grid.shape) + index[0] // grid.voxels * grid.voxels


def contacts(objects: Objects, ids: np.ndarray) -> tuple[np.ndarray, ...]:
    """Where the objects `ids` lie at most a pixel from others: for each direction, both objects, the area of the
    faces that meet, and the pixels between them."""
    runs, axes, found = objects.runs_of(ids), np.eye(objects.grid.ndim + 1, dtype=int), []
    for axis, scale in enumerate(objects.grid.scale, 1):
        for step in (-1, 1) if scale > 1.5 else (-2, -1, 1, 2):
            offset = np.broadcast_to(step * axes[axis], (len(ids), len(axes)))
            own, other, shared = overlaps(shifted(runs, offset, objects.grid), objects.runs)
            columns = ids[own], other, shared * objects.grid.scale.prod() / scale, np.full(len(own), abs(step) - 1)
            found.append([column[ids[own] != other] for column in columns])
    return tuple(map(np.concatenate, zip(*found)))


def each_mask(objects: Objects, ids: np.ndarray) -> list[np.ndarray]:
    """The flat pixel indices of each of the objects `ids`."""
    index, _ = objects.runs_of(ids).pixels()
    return np.split(index, np.cumsum(objects.area[ids]))[:-1]


def measuring_grid(objects: Objects) -> Grid:
    """The grid to measure on. A 3D movie without a spacing gets the z spacing that makes its typical cell round."""
    grid = objects.grid
    if grid.ndim == 2 or grid.unit or set(grid.spacing) != {1} or not len(objects):
        return grid
    depth, height, width = np.sqrt(np.median(np.einsum("nii->ni", objects.covariance), axis=0))
    ratio = np.sqrt(height * width) / depth
    return replace(grid, spacing=(ratio, 1, 1)) if ratio > 1.3 else grid
