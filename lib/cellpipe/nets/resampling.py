"""Bringing frames to the voxel shape that a network learnt, and its maps back."""

import numpy as np
import torch
from torch.nn import functional

from cellpipe.model import Grid
from cellpipe.nets.spec import Spec

TOLERANCE = 0.3  # the share by which a voxel's side may differ from the learnt one; training stretches crops as much


def voxels_differ(grid: Grid, learnt: tuple[float, ...]) -> bool:
    """Whether a grid is known to have voxels of another shape. A 2D shape is compared with the grid's slices."""
    return grid.spacing_known and not np.allclose(grid.scale[-len(learnt) :], learnt, rtol=TOLERANCE)


def shape_for(spec: Spec, grid: Grid) -> tuple[int, ...]:
    """The shape at which a grid's frames have voxels like the nearest that the network learnt.

    It is the grid's own if they have already, or if either side does not know its voxels' shape.

    >>> spec = Spec((4, 1, 1), (1, 1, 1), 48, 5, 8, 4, 5, 1, voxel_shapes=((4, 1, 1),))
    >>> shape_for(spec, Grid((20, 64, 64), range(1), spacing=(1, 0.5, 0.5)))
    (10, 64, 64)
    """
    if not spec.voxel_shapes or not all(voxels_differ(grid, learnt) for learnt in spec.voxel_shapes):
        return grid.shape
    zooms = np.ones((len(spec.voxel_shapes), grid.ndim))
    zooms[:, -spec.ndim :] = grid.scale[-spec.ndim :] / np.array(spec.voxel_shapes)
    nearest = np.abs(np.log(zooms)).sum(axis=1).argmin()
    return tuple(np.maximum(np.rint(grid.shape * zooms[nearest]), 1).astype(int).tolist())


def resampled(channels: np.ndarray, shape: tuple[int, ...]) -> np.ndarray:
    """Images (channel, [z,] y, x) of float32 at another shape, by linear interpolation.

    >>> resampled(np.array([[[0, 4]]], np.float32), (1, 4))
    array([[[0., 1., 3., 4.]]], dtype=float32)
    """
    if channels.shape[1:] == shape:
        return channels
    mode = "bilinear" if len(shape) == 2 else "trilinear"
    return functional.interpolate(torch.from_numpy(channels)[None], shape, mode=mode)[0].numpy()
