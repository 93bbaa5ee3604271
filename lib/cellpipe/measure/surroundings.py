"""What lies around the masks of one frame: a ring for each, and the pixels far enough from all to be background."""

import math

import numpy as np

from cellpipe.base.groups import batches, expand
from cellpipe.base.neighbours import norm
from cellpipe.model import Grid, Objects, Runs
from cellpipe.model.runs import coordinates

RING_GAP = 1.0  # pixel widths between a mask and its ring, since blur carries the mask's own light that far
RUNS_AT_ONCE = 1 << 20  # bounds the memory of a dilation

BLOCK_SIDE = 0.5  # in cell radii: the background is sampled once in each block of this side
CLEARANCE = 2  # blocks between a sample and any mask; fewer only in frames that leave no such place
WINDOW = 10  # samples on each side of a mask's centre: five radii
FEWEST_SAMPLES = 25  # for a median that noise does not sway; a window with fewer is widened
WINDOWS_AT_ONCE = 2048  # bounds the memory of the medians


def rings(masks: Objects, width: float) -> Runs:
    """For each mask, the pixels more than `RING_GAP` and at most ``RING_GAP + width`` pixel widths from it.

    A pixel within that reach of two masks belongs to neither ring, so no ring holds a neighbour or its surroundings.
    """
    outer = _dilated(masks, RING_GAP + width)
    inner = _dilated(masks, RING_GAP)
    # Walk along the frame, and count the runs that lie on each stretch. Inner runs count double and come with an outer
    # one, so a count of 1 is one ring alone, and the sum of the owners is then its owner.
    place = np.concatenate([outer.start, outer.start + outer.length, inner.start, inner.start + inner.length])
    count_change = np.repeat([1, -1, 2, -2], [len(outer.start)] * 2 + [len(inner.start)] * 2)
    owner_change = np.concatenate([outer.owner, -outer.owner, np.zeros(2 * len(inner.start), int)])
    order = np.argsort(place)
    place = place[order]
    count = np.cumsum(count_change[order])[:-1]
    owner = np.cumsum(owner_change[order])[:-1]
    length = np.diff(place)
    return Runs(place[:-1], length, owner).rows((count == 1) & (length > 0))


def _dilated(masks: Objects, radius: float) -> Runs:
    """The pixels of the frame within `radius` pixel widths of each mask. Two masks' runs may overlap."""
    grid = masks.grid
    width = grid.shape[-1]
    offsets, half_widths = _rows_of_ball(radius, grid)
    runs = masks.runs_of(np.arange(len(masks)))
    first_run = np.searchsorted(runs.owner, np.arange(len(masks) + 1))
    # Each mask has a frame to itself, with a spare pixel after each row, so that one sort serves all and none touch.
    rows_in_frame = grid.voxels // width
    stride = width + 1

    parts = []
    for some in batches(np.diff(first_run) * len(offsets), RUNS_AT_ONCE):
        start, length, owner = runs.rows(slice(first_run[some.start], first_run[some.stop]))
        _, *across, x = coordinates(start, grid)
        row = owner[None, :]
        in_frame = np.ones((len(offsets), len(start)), bool)
        for place, offset, size in zip(across, offsets.T, grid.shape):
            moved = place + offset[:, None]
            in_frame &= (moved >= 0) & (moved < size)
            row = row * size + moved
        left = row * stride + np.maximum(x - half_widths[:, None], 0)
        right = row * stride + np.minimum(x + length + half_widths[:, None], width)
        left, right = _union(left[in_frame], right[in_frame])
        row, x = np.divmod(left, stride)
        owner, row = np.divmod(row, rows_in_frame)
        parts.append(Runs(row * width + x, right - left, owner))
    return Runs.concatenate(parts)


def _rows_of_ball(radius: float, grid: Grid) -> tuple[np.ndarray, np.ndarray]:
    """A ball as rows: each one's ([z,] y) offset from the centre, and the pixels that it reaches to each side."""
    reach = (radius / grid.scale[:-1]).astype(int)
    offsets = np.indices(2 * reach + 1).reshape(len(reach), -1).T - reach
    left_over = radius**2 - norm(offsets * grid.scale[:-1]) ** 2 + 1e-9
    return offsets[left_over >= 0], np.sqrt(left_over[left_over >= 0]).astype(int)


def _union(left: np.ndarray, right: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The disjoint intervals that cover the same places."""
    left = np.sort(left)
    right = np.sort(right)
    opens = np.ones(len(left), bool)
    opens[1:] = left[1:] > right[:-1]
    return left[opens], right[np.roll(opens, -1)]


def local_background(masks: Objects, channels: np.ndarray, radius: float) -> np.ndarray:
    """The median of the pixels near each mask, in its own slice, that lie clear of every mask.

    Parameters
    ----------
    masks
        Of one frame.
    channels
        That frame's pixels, as (channel, [z,] y, x).
    radius
        Of a typical cell, in pixel widths.

    Returns
    -------
    np.ndarray
        (channel, mask); NaN where masks cover the whole slice.
    """
    grid = masks.grid
    block = np.maximum(np.rint(BLOCK_SIDE * radius / grid.scale), 1).astype(int)
    block[:-2] = 1  # light falls off with depth, so slices are not mixed
    free = _free_blocks(masks, block)
    samples = channels
    for axis in (-2, -1):
        middles = np.arange(free.shape[axis]) * block[axis] + block[axis] // 2
        samples = samples.take(middles, axis=axis, mode="clip")

    # From here on, a 2D frame is a volume of one slice.
    free = free.reshape(-1, *free.shape[-2:])
    samples = samples.reshape(len(channels), *free.shape)
    centre = np.zeros((len(masks), 3), int)
    centre[:, -grid.ndim :] = np.rint(masks.centroid).astype(int) // block

    background = np.full((len(channels), len(masks)), np.nan)
    wanting = np.arange(len(masks))
    step = 1
    while len(wanting) and (step == 1 or step * WINDOW < max(free.shape[1:])):
        enough = np.zeros(len(wanting), bool)
        for some in batches(np.ones(len(wanting), int), WINDOWS_AT_ONCE):
            index, usable = _windows(centre[wanting[some]], step, free)
            enough[some] = np.count_nonzero(usable, axis=1) >= FEWEST_SAMPLES
            for found, channel in zip(background, samples):
                found[wanting[some]] = _medians(np.where(usable, channel.take(index), np.nan))
        wanting = wanting[~enough]
        step *= 2
    for z in set(centre[wanting, 0]):  # the widest window is the whole slice
        if free[z].any():
            in_slice = wanting[centre[wanting, 0] == z]
            background[:, in_slice] = _medians(samples[:, z, free[z]].astype(float))[:, None]
    return background


def _free_blocks(masks: Objects, block: np.ndarray) -> np.ndarray:
    """Mark the blocks that lie `CLEARANCE` blocks from every mask, or as many as leave some in their slice."""
    grid = masks.grid
    start, length, _ = masks.runs
    _, *across, x = coordinates(start, grid)
    first = x // block[-1]
    column, run = expand(first, (x + length - 1) // block[-1] - first + 1)
    taken = np.zeros(-(-np.array(grid.shape) // block), bool)
    taken[*((place // side)[run] for place, side in zip(across, block)), column] = True

    # The blocks along each axis that span the width of one.
    reach = [math.ceil(block[-1] / (side * scale)) for side, scale in zip(block[:-2], grid.scale)] + [1, 1]
    free = ~taken
    for _ in range(CLEARANCE):
        taken = _grown(taken, reach)
        roomy = np.count_nonzero(~taken, axis=(-2, -1), keepdims=True) >= FEWEST_SAMPLES
        free = np.where(roomy, ~taken, free)
    return free


def _grown(marks: np.ndarray, reach: list[int]) -> np.ndarray:
    """Dilate by a box that reaches so many places along each axis."""
    for axis, places in enumerate(reach):
        before = marks.swapaxes(0, axis)
        after = before.copy(order="K")
        for step in range(1, places + 1):
            after[step:] |= before[:-step]
            after[:-step] |= before[step:]
        marks = after.swapaxes(0, axis)
    return marks


def _windows(centre: np.ndarray, step: int, free: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The flat indices of a square of blocks `step` apart around each (z, y, x) centre, and which of them are free."""
    height, width = free.shape[-2:]
    offsets = step * np.arange(-WINDOW, WINDOW + 1)
    y = centre[:, 1, None] + offsets
    x = centre[:, 2, None] + offsets
    inside = ((y >= 0) & (y < height))[:, :, None] & ((x >= 0) & (x < width))[:, None, :]
    row = centre[:, 0, None] * height + y.clip(0, height - 1)
    index = (row[:, :, None] * width + x.clip(0, width - 1)[:, None, :]).reshape(len(centre), len(offsets) ** 2)
    return index, free.take(index) & inside.reshape(index.shape)


def _medians(values: np.ndarray) -> np.ndarray:
    """The median of each row's numbers, or NaN; many times faster than `np.nanmedian`."""
    ordered = np.sort(values, axis=1)
    count = np.count_nonzero(~np.isnan(ordered), axis=1)
    rows = np.arange(len(ordered))
    return (ordered[rows, (count - 1) // 2].astype(float) + ordered[rows, count // 2]) / 2
