"""Operations that need one mask's pixels as an array."""

import numpy as np

from cellpipe.model import Objects
from cellpipe.model.runs import coordinates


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


def closing(objects: Objects, index: np.ndarray, radius: float) -> np.ndarray:
    """The flat indices that closing with a ball of `radius` voxel widths adds to the given ones."""
    from scipy.ndimage import distance_transform_edt

    grid = objects.grid
    mask, corner, _ = _crop(objects, index, np.ceil(radius / grid.scale).astype(int) + 1)
    closed = distance_transform_edt(distance_transform_edt(~mask, grid.scale) <= radius, grid.scale) > radius
    added = np.argwhere(closed & ~mask) + corner
    added = added[((added >= 0) & (added < grid.shape)).all(axis=1)]
    return np.ravel_multi_index(tuple(added.T), grid.shape) + index[0] // grid.voxels * grid.voxels


def each_mask(objects: Objects, ids: np.ndarray) -> list[np.ndarray]:
    """The flat pixel indices of each of the objects `ids`."""
    index, _ = objects.runs_of(ids).pixels()
    return np.split(index, np.cumsum(objects.area[ids]))[:-1]
