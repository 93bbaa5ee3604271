"""Points without masks. Each is drawn as a small ball on a grid of its own, so that every tracker can link them."""

from dataclasses import replace

import numpy as np

from cellpipe.base.errors import InputError
from cellpipe.base.groups import batches, rank
from cellpipe.base.neighbours import Finder, norm
from cellpipe.model.grid import MAX_VOXELS, Grid
from cellpipe.model.objects import POINT, Objects
from cellpipe.model.runs import Runs

ROOM = 0.45  # the balls' radius over the typical distance to the nearest point
RADIUS = {2: 4.0, 3: 2.5}  # of the balls in voxels, by the number of axes
MARGINS = 12  # voxels; at least the room that the balls need on both sides of the points
LARGEST_FRAME = MAX_VOXELS / 8  # voxels; points that are spread more widely get a coarser grid
POINTS_AT_ONCE = 1 << 13
TIE_BREAK = 1e-6  # voxels; points that coincide differ by this much at each pixel, and so take turns at them


def as_balls(frame: np.ndarray, position: np.ndarray, grid: Grid) -> tuple[Objects, np.ndarray]:
    """An object for each point, with its position in the column `POINT`.

    Parameters
    ----------
    frame, position
        Each point's frame index, and its ([z,] y, x) in pixels.
    grid
        Gives the frames and the points' spacing. Its shape is replaced by one that holds the balls.

    Returns
    -------
    objects, point
        The balls, and the point that each stands for.
    """
    radius = RADIUS[grid.ndim]
    centre = position * grid.aspect
    centre -= centre.min(axis=0)
    centre = centre / _voxel_width(frame, centre, radius) + radius + 1
    shape = np.ceil(centre.max(axis=0) + radius + 2).astype(int)
    grid = replace(grid, shape=tuple(shape.tolist()), of_points=True)

    order = np.argsort(frame, kind="stable")
    counts = np.bincount(frame)
    bounds = np.append(0, np.cumsum(counts))
    groups = (order[bounds[frames.start] : bounds[frames.stop]] for frames in batches(counts, POINTS_AT_ONCE))
    objects, point = Objects.from_runs(grid, Runs.concatenate(_balls(ids, frame, centre, grid) for ids in groups))
    if len(point) < len(frame):
        lost = np.setdiff1d(np.arange(len(frame)), point)[0]
        number = grid.numbers[frame[lost]]
        raise InputError(f"frame {number} has a pile of points at {position[lost]}; remove the repeats")
    return objects.with_columns(**{POINT: position[point]}), point


def _voxel_width(frame: np.ndarray, centre: np.ndarray, radius: float) -> float:
    """The width of the balls' voxels, in the unit of the `centre`s."""
    apart = Finder(centre, frame).around(1)[1]
    apart = apart[(apart > 0) & (apart < np.inf)]
    typical_distance = np.median(apart) if len(apart) else (centre.max() / 2 or 1)
    width = ROOM * typical_distance / radius
    volume = np.prod(centre.max(axis=0) + MARGINS * width)
    return max(width, (volume / LARGEST_FRAME) ** (1 / centre.shape[1]))


def _balls(ids: np.ndarray, frame: np.ndarray, centre: np.ndarray, grid: Grid) -> Runs:
    """The runs of the points `ids`, which fill whole frames. A pixel within several balls goes to the nearest."""
    radius = RADIUS[grid.ndim]
    reach = int(radius + 1)
    offsets = np.indices((2 * reach + 1,) * grid.ndim).reshape(grid.ndim, -1).T - reach
    pixel = np.rint(centre[ids]).astype(int)[:, None] + offsets
    distance = norm(pixel - centre[ids, None])
    own, offset = np.nonzero(distance <= radius)
    index = np.ravel_multi_index((frame[ids[own]], *pixel[own, offset].T), (grid.frames, *grid.shape))
    is_nearest = rank(index, distance[own, offset] + TIE_BREAK * np.sin(index * (own + 1.0))) == 0
    return Runs.of_pixels(index[is_nearest], ids[own[is_nearest]], grid.shape[-1])
