"""Binary masks and label images: components, holes, distances and per-cell growth. All take ([z,] y, x)."""

from collections.abc import Callable

import numpy as np

from cellpipe.base.compiled import compiled
from cellpipe.base.groups import components, expand
from cellpipe.masks import morphology
from cellpipe.model import Grid, Runs
from cellpipe.model.runs import encode, paint

HULL_TOLERANCE = 0.01  # voxels; it also gives a flat mask a hull with a volume
CONTESTED = -1  # in place of a label, where several cells would grow


def _true_runs(mask: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The flat start and the length of each run along x."""
    flat = mask.reshape(-1)
    begins_run = np.ones(flat.size, bool)
    np.not_equal(flat[1:], flat[:-1], out=begins_run[1:])
    begins_run[:: mask.shape[-1]] = True
    start = np.flatnonzero(begins_run)
    length = np.diff(start, append=flat.size)
    is_true = flat[start]
    return start[is_true], length[is_true]


def _connected(mask: np.ndarray, diagonal: bool, across: bool) -> Runs:
    """The mask's runs, owned by the first run of their component. With `across`, components reach through z."""
    height, width = mask.shape[-2:]
    start, length = _true_runs(mask)
    row, x = np.divmod(start, width)
    y = row % height
    reach = 1 if diagonal else 0
    later_rows = [(0, 1)]
    if across and mask.ndim == 3:
        later_rows += [(1, dy) for dy in range(-reach, reach + 1)]

    touching = []
    for dz, dy in later_rows:
        row_start = (row + dz * height + dy) * width
        first = np.searchsorted(start + length, row_start + np.maximum(x - reach, 0), "right")
        stop = np.searchsorted(start, row_start + np.minimum(x + length + reach, width))
        row_exists = (y + dy >= 0) & (y + dy < height)
        touching.append(expand(first, np.where(row_exists, stop - first, 0)))
    later, earlier = map(np.concatenate, zip(*touching))
    return Runs(start, length, components(later, earlier, len(start)))


def _painted(runs: Runs, value: np.ndarray, shape: tuple[int, ...]) -> np.ndarray:
    return paint(runs, value, Grid(shape, range(1)), 0)


def label(mask: np.ndarray, diagonal: bool = True, smallest: float = 0, across: bool = True) -> np.ndarray:
    """The connected components of a boolean mask, numbered from 1 in the order of their first voxels.

    Parameters
    ----------
    diagonal
        Whether voxels that share only an edge or a corner are connected.
    smallest
        Components of fewer voxels are left out.
    across
        Whether components reach through z. If not, each lies in one slice.

    Examples
    --------
    >>> label(np.array([[1, 0, 1], [0, 0, 1]], bool))
    array([[1, 0, 2],
           [0, 0, 2]], dtype=int32)
    """
    runs = _connected(mask, diagonal, across)
    kept = np.bincount(runs.owner, runs.length) >= max(smallest, 1)
    return _painted(runs, np.cumsum(kept, dtype=np.int32) * kept, mask.shape)


def filled(mask: np.ndarray) -> np.ndarray:
    """A boolean mask with the holes of each slice filled.

    >>> bool(filled(np.array([[0, 1, 0], [1, 0, 1], [0, 1, 0]], bool))[1, 1])
    True
    """
    height, width = mask.shape[-2:]
    background = _connected(~mask, diagonal=False, across=False)
    row, x = np.divmod(background.start, width)
    y = row % height
    at_a_side = (x == 0) | (x + background.length == width) | (y == 0) | (y == height - 1)
    is_outside = np.bincount(background.owner, at_a_side) > 0
    return ~_painted(background, is_outside, mask.shape)


def distance(labels: np.ndarray, scale: tuple[float, ...] | np.ndarray) -> np.ndarray:
    """How far each labelled voxel lies from the nearest one with another label. The image's sides do not count.

    Parameters
    ----------
    labels
        A label image or a mask.
    scale
        The voxels' sides, in the unit of the result. Nothing is measured along an axis whose side is infinite.

    Examples
    --------
    >>> distance(np.array([[1, 1, 1, 2, 0]]), (1, 1))
    array([[3., 2., 1., 1., 0.]], dtype=float32)
    """
    volume = np.ascontiguousarray(labels, np.int32).reshape(-1, *labels.shape[-2:])
    return _distance(volume, np.array([np.inf, *scale][-3:], float)).reshape(labels.shape)


@compiled
def _distance(labels: np.ndarray, scale: np.ndarray) -> np.ndarray:
    """The squared distance is a sum over the axes, so it is minimised along one axis after the other."""
    flat = labels.ravel()
    labelled = np.flatnonzero(labels)
    sides = np.array(labels.shape)
    squared = np.zeros(labels.size, np.float32)
    squared[labelled] = (sides * sides).sum()
    improved = np.empty(len(labelled), np.float32)
    stride = 1
    for axis in (2, 1, 0):
        if sides[axis] > 1 and scale[axis] < np.inf:
            for number, voxel in enumerate(labelled):
                place = voxel // stride % sides[axis]
                least = squared[voxel]
                for direction, room in ((-1, place), (1, sides[axis] - 1 - place)):
                    for step in range(1, room + 1):
                        along_axis = (step * scale[axis]) ** 2
                        if along_axis >= least:
                            break
                        other = voxel + direction * step * stride
                        from_there = squared[other] if flat[other] == flat[voxel] else 0
                        least = min(least, along_axis + from_there)
                improved[number] = least
            squared[labelled] = improved
        stride *= sides[axis]
    squared[labelled] = np.sqrt(squared[labelled])
    return squared


def grown(labels: np.ndarray, grow: Callable[[np.ndarray], np.ndarray]) -> np.ndarray:
    """Each cell with the background that `grow` adds to its mask, within its box, and to no other cell's.

    >>> grown(np.array([[1, 0, 1, 0, 2]]), np.ones_like)
    array([[1, 1, 1, 0, 2]])
    """
    from scipy.ndimage import find_objects

    claim = np.zeros_like(labels)
    for number, box in enumerate(find_objects(labels), 1):
        if box:
            added = grow(labels[box] == number)
            claim[box][added] = np.where(claim[box][added], CONTESTED, number)
    return np.where(labels, labels, claim.clip(0))


def closed(mask: np.ndarray, scale: np.ndarray, radius: float) -> np.ndarray:
    """A mask closed with a ball. Its `radius` and the voxels' sides, `scale`, are in pixel widths."""
    runs = encode(mask)
    one_object = runs._replace(owner=np.zeros_like(runs.owner))
    runs = morphology.closed(one_object, np.array([radius]), Grid(mask.shape, range(1), tuple(scale)))
    return _painted(runs, np.array([True]), mask.shape)


def convex_hull(mask: np.ndarray) -> np.ndarray:
    """The voxels whose centres lie in the hull of the mask's, or within `HULL_TOLERANCE` of it.

    >>> convex_hull(np.array([[0, 1, 0, 1]], bool))
    array([[False,  True,  True,  True]])
    """
    from scipy.spatial import ConvexHull

    runs = encode(mask)
    ends = np.stack(np.unravel_index(np.append(runs.start, runs.start + runs.length - 1), mask.shape), axis=1)
    around = HULL_TOLERANCE * np.concatenate([np.eye(mask.ndim), -np.eye(mask.ndim)])
    faces = ConvexHull((ends[:, None] + around).reshape(-1, mask.ndim)).equations

    # Inside, normal · place + constant <= 0 for each face. That bounds x from one side in every row.
    row_normal = faces[:, :-2]
    x_normal = faces[:, -2]
    constant = faces[:, -1]
    rows = np.indices(mask.shape[:-1]).reshape(mask.ndim - 1, -1).T
    bounds_above = x_normal >= 0
    limit = -(rows @ row_normal.T + constant) / np.where(bounds_above, np.maximum(x_normal, 1e-9), x_normal)
    low = limit[:, ~bounds_above].max(axis=1)
    high = limit[:, bounds_above].min(axis=1)
    x = np.arange(mask.shape[-1])
    return ((x >= low[:, None]) & (x <= high[:, None])).reshape(mask.shape)
