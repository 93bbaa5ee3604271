"""Binary masks and label images: components, holes, distances and per-cell growth."""

from collections.abc import Callable

import numpy as np

from cellpipe.base.compiled import compiled
from cellpipe.base.groups import components, expand
from cellpipe.masks import morphology
from cellpipe.model import Grid, Runs
from cellpipe.model.runs import encode, paint


def _connected(mask: np.ndarray, diagonal: bool, across: bool) -> tuple[Runs, Grid]:
    """The mask's runs, owned by the first run of their component. With `across`, components reach through z."""
    flat, width = mask.reshape(-1), mask.shape[-1]
    head = np.ones(flat.size, bool)
    np.not_equal(flat[1:], flat[:-1], out=head[1:])
    head[::width] = True
    start = np.flatnonzero(head)
    length, start = np.diff(start, append=flat.size)[flat[start]], start[flat[start]]
    (row, x), height, pairs = np.divmod(start, width), mask.shape[-2], []
    steps = [(0, 1)] + ([(1, dy) for dy in range(-diagonal, diagonal + 1)] if across and mask.ndim == 3 else [])
    for dz, dy in steps:
        there = (row + dz * height + dy) * width
        low = np.searchsorted(start + length, there + np.maximum(x - diagonal, 0), "right")
        high = np.searchsorted(start, there + np.minimum(x + length + diagonal, width))
        pairs.append(expand(low, (high - low) * (row % height + dy >= 0) * (row % height + dy < height)))
    first, second = map(np.concatenate, zip(*pairs))
    return Runs(start, length, components(first, second, len(start))), Grid(mask.shape, range(1))


def label(mask: np.ndarray, diagonal: bool = True, smallest: float = 0, across: bool = True) -> np.ndarray:
    """The components of at least `smallest` voxels, numbered from 1. Unless `across`, each lies in one slice.

    >>> label(np.array([[1, 0, 1], [0, 0, 1]], bool))
    array([[1, 0, 2],
           [0, 0, 2]], dtype=int32)
    """
    runs, grid = _connected(mask, diagonal, across)
    kept = np.bincount(runs.owner, runs.length) >= max(smallest, 1)
    return paint(runs, np.cumsum(kept, dtype=np.int32) * kept, grid, 0)


def filled(mask: np.ndarray) -> np.ndarray:
    """The mask with the holes of each slice filled."""
    runs, grid = _connected(~mask, diagonal=False, across=False)
    (height, width), (row, x) = mask.shape[-2:], np.divmod(runs.start, mask.shape[-1])
    at_a_side = (x == 0) | (x + runs.length == width) | (row % height == 0) | (row % height == height - 1)
    return ~paint(runs, np.bincount(runs.owner, at_a_side) > 0, grid, 0)


def distance(labels: np.ndarray, scale: tuple[float, ...] | np.ndarray) -> np.ndarray:
    """How far each labelled voxel lies from the nearest one with another label. The image's sides do not count."""
    volume = np.ascontiguousarray(labels, np.int32).reshape(-1, *labels.shape[-2:])
    return _distance(volume, np.array([np.inf, *scale][-3:], float)).reshape(labels.shape)


@compiled
def _distance(labels: np.ndarray, scale: np.ndarray) -> np.ndarray:
    flat, index = labels.ravel(), np.flatnonzero(labels)
    sides, squared = np.array(labels.shape), np.zeros(labels.size, np.float32)
    squared[index] = (sides * sides).sum()
    found, stride = np.empty(len(index), np.float32), 1
    for axis in (2, 1, 0):
        if sides[axis] > 1 and scale[axis] < np.inf:
            for n, i in enumerate(index):
                place, least = i // stride % sides[axis], squared[i]
                for way, room in ((-1, place), (1, sides[axis] - 1 - place)):
                    for step in range(1, room + 1):
                        gone, j = (step * scale[axis]) ** 2, i + way * step * stride
                        if gone >= least:
                            break
                        least = min(least, gone + (squared[j] if flat[j] == flat[i] else 0))
                found[n] = least
            squared[index] = found
        stride *= sides[axis]
    squared[index] = np.sqrt(squared[index])
    return squared


def grown(labels: np.ndarray, grow: Callable[[np.ndarray], np.ndarray]) -> np.ndarray:
    """Each cell with the background that `grow` adds to its mask, within its box, and to no other cell's."""
    from scipy.ndimage import find_objects

    claim = np.zeros_like(labels)
    for number, box in enumerate(find_objects(labels), 1):
        if box:
            added = grow(labels[box] == number)
            claim[box][added] = np.where(claim[box][added], -1, number)
    return np.where(labels, labels, claim.clip(0))


def closed(mask: np.ndarray, scale: np.ndarray, radius: float) -> np.ndarray:
    """A mask closed with a ball of `radius` pixel widths."""
    runs, grid = encode(mask), Grid(mask.shape, range(1), tuple(scale))
    runs = morphology.closed(runs._replace(owner=0 * runs.owner), np.array([radius]), grid)
    return paint(runs, np.array([True]), grid, 0)


def convex_hull(mask: np.ndarray) -> np.ndarray:
    """The voxels whose centres lie in the hull of the mask's, or within a hundredth of a voxel of it."""
    from scipy.spatial import ConvexHull

    runs, corners = encode(mask), np.concatenate([np.eye(mask.ndim), -np.eye(mask.ndim)]) / 100
    ends = np.stack(np.unravel_index(np.append(runs.start, runs.start + runs.length - 1), mask.shape), axis=1)
    faces = ConvexHull((ends[:, None] + corners).reshape(-1, mask.ndim)).equations
    # Each face bounds x from one side in every row.
    rest = np.indices(mask.shape[:-1]).reshape(mask.ndim - 1, -1).T @ faces[:, :-2].T + faces[:, -1]
    limit = -rest / np.where(faces[:, -2] >= 0, np.maximum(faces[:, -2], 1e-9), faces[:, -2])
    low, high = limit[:, faces[:, -2] < 0].max(axis=1), limit[:, faces[:, -2] >= 0].min(axis=1)
    x = np.arange(mask.shape[-1])
    return ((x >= low[:, None]) & (x <= high[:, None])).reshape(mask.shape)
