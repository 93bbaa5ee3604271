"""How deep a volume's slices are, as its cells see it."""

import numpy as np

from cellpipe.segment.cells.frames import SLICE_REACH, Scale, unpadded
from cellpipe.segment.cells.maps import resized

GRAIN = 6  # pixels across a cell, after shrinking, which evens out noise and texture


def slice_depth(volume: np.ndarray, scale: Scale) -> float:
    """The depth of a slice, in pixel widths, that makes the image change as fast along z as along y and x.

    For round cells and a sharp microscope that is the voxels' shape. It is more for flat cells and less under axial
    blur, which is just what the network needs, so the stated spacing is not asked for.
    """
    shrink = max(scale.diameter / GRAIN, 1)
    shape = tuple(max(round(side / shrink), 2) for side in volume.shape[1:])
    coarse = np.stack([resized(unpadded(plane), shape) for plane in volume])
    reach = min(max(round(SLICE_REACH * scale.diameter / shrink), 1), min(shape) - 1)
    across = (_change(coarse, 1, reach) + _change(coarse, 2, reach)) / 2
    steps = np.arange(min(len(coarse), int(scale.diameter) + 2))
    along = np.maximum.accumulate([0, *(_change(coarse, 0, step) for step in steps[1:])])
    return reach * shrink / max(float(np.interp(across, along, steps)), 0.3)


def _change(volume: np.ndarray, axis: int, step: int) -> float:
    """The root mean square of the differences between voxels `step` apart."""
    planes = np.moveaxis(volume, axis, 0)
    return float(np.sqrt(np.mean(np.square(planes[step:] - planes[:-step]))))
