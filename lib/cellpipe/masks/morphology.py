"""Erosion and closing with balls, on the runs of many masks at once."""

import numpy as np

from cellpipe.base.groups import batches, expand
from cellpipe.base.neighbours import norm
from cellpipe.model import Grid, Runs
from cellpipe.model.runs import coordinates


def eroded(runs: Runs, radius: np.ndarray, grid: Grid) -> Runs:
    """Each owner's pixels that lie more than its `radius`, in voxel widths, from all that is not its own."""
    return _morphed(runs, radius, grid, (-1,))


def closed(runs: Runs, radius: np.ndarray, grid: Grid) -> Runs:
    """Each owner's runs, which lie in one frame, closed with a ball of its `radius`. Two owners' may then overlap."""
    return _morphed(runs, radius, grid, (1, -1))


def _morphed(runs: Runs, radius: np.ndarray, grid: Grid, ways: tuple[int, ...]) -> Runs:
    """Dilate (1) or erode (-1). Meanwhile each owner has a frame to itself, with a margin.

    A ball is a stack of rows. Shift the runs to each row, and lengthen or shorten them by its half width: the dilation
    is where any of them lies, and the erosion where all do.
    """
    margin = (radius.max(initial=0) / grid.scale).astype(int) + 1
    room = grid.shape + 4 * margin
    strides = np.cumprod([1, *room[::-1]])[::-1]
    rows = np.indices(2 * margin[:-1] + 1).reshape(grid.ndim - 1, -1).T - margin[:-1]
    rows = rows[np.argsort(away := norm(rows * grid.scale[:-1]))]
    away, step = np.sort(away), rows @ strides[1:-1]
    count, (t, *places) = np.searchsorted(away, radius, "right"), coordinates(runs.start, grid)
    frame, first = np.zeros(len(radius), int), strides @ [runs.owner, *places] + 2 * margin @ strides[1:]
    frame[runs.owner], first, last = t, np.sort(first), np.sort(first + runs.length)
    found = []
    for part in batches(np.bincount(runs.owner, minlength=len(radius)) * count, 1 << 18):
        own = slice(*first.searchsorted(np.array([part.start, part.stop]) * strides[0]))
        low, high = first[own], last[own]
        for way in ways:
            row, run = expand(np.zeros(len(low), int), count[owner := low // strides[0]])
            half = way * np.sqrt(radius[owner[run]] ** 2 - away[row] ** 2 + 1e-9).astype(int)
            low, high = low[run] + step[row] - half, high[run] + step[row] + half
            low, high = np.sort(low[kept := low < high]), np.sort(high[kept])
            # k runs lie on top of each other from the k-th start to the first end, counting from any run.
            needed = count[low // strides[0]] if way < 0 else np.ones(len(low), int)
            low = np.append(low, np.iinfo(int).max)[np.minimum(np.arange(len(low)) + needed - 1, len(low))]
            low, high = _united(low[low < high], high[low < high])
        owner, *places = np.unravel_index(low, (max(len(radius), 1), *room))
        start = np.ravel_multi_index((frame[owner], *(np.array(places).T - 2 * margin).T), (grid.frames, *grid.shape))
        found.append(Runs(start, (high - low).astype(np.int32), owner))
    return Runs.concatenate(found)


def _united(low: np.ndarray, high: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The union of intervals whose starts and ends both rise."""
    apart = np.ones(len(low) + 1, bool)
    apart[1:-1] = low[1:] > high[:-1]
    return low[apart[:-1]], high[apart[1:]]
