"""Which masks the edge of the image cuts, and which cells may pass it."""

import numpy as np

from cellpipe.model import Objects, Sequence

RESTING_SHARE = 0.5  # a top or bottom slice that this share of the masks touch is what the cells lie on, not a way out
SLACK = 1.0  # pixel widths: a mask that stops this short of the edge may still be the rim of a cell outside


def room(objects: Objects) -> np.ndarray:
    """The voxels between each mask and each face of the frame, as (object, near or far face, axis)."""
    first, stop = objects.box
    return np.stack([first, np.array(objects.grid.shape) - stop], axis=1)


def is_cut(objects: Objects) -> np.ndarray:
    """Mark the masks that touch a way out of view, so that part of the cell may lie beyond."""
    return _distance_to_exit(objects, margin=0).min(axis=1) == 0


def near_exit(sequence: Sequence, margin: int = 0) -> np.ndarray:
    """Mark the objects that one step like their last or their next would take to a way out of view.

    `margin` is the number of pixels along the sides that count as out of view. Points have no known edge.
    """
    objects = sequence.objects
    if sequence.is_points:
        return np.zeros(len(objects), bool)
    step = np.zeros((len(objects), objects.grid.ndim))
    if sequence.lineage is not None:
        lineage = sequence.lineage
        later = np.flatnonzero(lineage.cell != np.arange(len(objects)))  # a daughter's first step is no motion
        earlier = lineage.parent[later]
        frames = objects.frame[later] - objects.frame[earlier]
        along_axes = np.abs(objects.position[later] - objects.position[earlier]) / frames[:, None]
        step[earlier] = along_axes
        step[later] = np.maximum(step[later], along_axes)
    return np.asarray((_distance_to_exit(objects, margin) <= step + SLACK).any(axis=1))


def _distance_to_exit(objects: Objects, margin: int) -> np.ndarray:
    """How far each mask lies from the nearer way out along each axis, in pixel widths.

    The ways out are the sides in x and y, moved in by `margin` pixels, and in 3D the top and the bottom slice unless
    most masks touch it.
    """
    voxels = room(objects).astype(float)
    voxels[:, :, -2:] -= margin
    if objects.grid.ndim == 3:
        touching = np.count_nonzero(voxels[:, :, 0] == 0, axis=0)
        rested_on = touching > RESTING_SHARE * len(objects)
        voxels[:, rested_on, 0] = np.inf
    return voxels.min(axis=1) * objects.grid.scale
