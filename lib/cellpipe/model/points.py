"""Points without masks. Each is drawn as a small ball on a grid of its own, so that every tracker can link them."""

import numpy as np

from cellpipe.base.errors import InputError
from cellpipe.base.groups import batches, rank
from cellpipe.base.neighbours import Finder, norm
from cellpipe.model.grid import MAX_VOXELS, Grid
from cellpipe.model.objects import POINT, Objects
from cellpipe.model.runs import Runs

ROOM = 0.45  # the balls' radius over the typical distance to the nearest point
VOXELS = {2: 4.0, 3: 2.5}  # the balls' radius on the grid, by the number of axes


def as_balls(
    frame: np.ndarray, position: np.ndarray, numbers: range, spacing: tuple[float, ...] = ()
) -> tuple[Objects, np.ndarray]:
    """An object for each point, with its `position` in the column POINT. Also returns each one's point."""
    ndim = position.shape[1]
    place = position * Grid((1,) * ndim, numbers).with_spacing(spacing).scale
    place -= place.min(axis=0)
    apart = Finder(place, frame).around(1)[1]
    apart = apart[(apart > 0) & (apart < np.inf)]
    voxel = ROOM * (np.median(apart) if len(apart) else place.max() / 2 or 1) / VOXELS[ndim]
    voxel = max(voxel, (np.prod(place.max(axis=0) + 12 * voxel) / (MAX_VOXELS / 8)) ** (1 / ndim))
    place = place / voxel + VOXELS[ndim] + 1
    grid = Grid(tuple(np.ceil(place.max(axis=0) + VOXELS[ndim] + 2).astype(int).tolist()), numbers)
    reach, order, tables = int(VOXELS[ndim] + 1), np.argsort(frame, kind="stable"), []
    steps, counts = np.indices((2 * reach + 1,) * ndim).reshape(ndim, -1).T - reach, np.bincount(frame)
    for frames in batches(counts, 1 << 13):
        ids = order[counts[: frames.start].sum() : counts[: frames.stop].sum()]
        pixel = np.rint(place[ids]).astype(int)[:, None] + steps
        far = norm(pixel - place[ids, None])
        own, step = np.nonzero(far <= VOXELS[ndim])
        index = np.ravel_multi_index((frame[ids[own]], *pixel[own, step].T), (grid.frames, *grid.shape))
        # Points that coincide take turns at the pixels.
        nearest = rank(index, far[own, step] + 1e-6 * np.sin(index * (own + 1.0))) == 0
        tables.append(Runs.of_pixels(index[nearest], ids[own[nearest]], grid.shape[-1]))
    objects, point = Objects.from_runs(grid, Runs.concatenate(tables))
    if len(point) < len(frame):
        lost = np.setdiff1d(np.arange(len(frame)), point)[0]
        raise InputError(f"frame {numbers[frame[lost]]} has a pile of points at {position[lost]}; remove the repeats")
    return objects.with_columns(**{POINT: position[point]}), point
