"""What lies around the masks of one frame: a ring for each, and the pixels far enough from all to be background."""

import math

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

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
WINDOWS_AT_ONCE = 4096  # bounds the memory of the medians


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
    offsets, half_widths = _rows_of_ball(radius, grid)
    runs = masks.runs_of(np.arange(len(masks)))
    first_run = np.searchsorted(runs.owner, np.arange(len(masks) + 1))
    # Each mask has a frame to itself, with a margin, so that one sort serves all and no two rows touch.
    margin = (radius / grid.scale).astype(int) + 1
    room = grid.shape + 2 * margin
    strides = np.cumprod([1, *room[::-1]])[::-1]
    to_left = offsets @ strides[1:-1] - half_widths
    to_right = offsets @ strides[1:-1] + half_widths

    parts = []
    for some in batches(np.diff(first_run) * len(offsets), RUNS_AT_ONCE):
        start, length, owner = runs.rows(slice(first_run[some.start], first_run[some.stop]))
        _, *place = coordinates(start, grid)
        left = owner * strides[0] + (np.array(place).T + margin) @ strides[1:]
        left, right = _union(np.add.outer(to_left, left).ravel(), np.add.outer(to_right, left + length).ravel())

        owner, *place = np.unravel_index(left, (len(masks) + 1, *room))
        *across, x = np.array(place) - margin[:, None]
        end = np.minimum(x + right - left, grid.shape[-1])
        x = np.maximum(x, 0)
        in_frame = np.logical_and.reduce([(axis >= 0) & (axis < size) for axis, size in zip(across, grid.shape)])
        start = np.ravel_multi_index((*across, x), grid.shape, mode="clip")
        parts.append(Runs(start, end - x, owner).rows(in_frame))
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
    samples = samples.reshape(len(channels), *free.shape).astype(np.result_type(channels.dtype, np.float32))
    np.copyto(samples, np.nan, where=~free)
    centre = np.zeros((len(masks), 3), int)
    centre[:, -grid.ndim :] = np.rint(masks.centroid).astype(int) // block

    background = np.full((len(channels), len(masks)), np.nan)
    wanting = np.arange(len(masks))
    step = 1
    while len(wanting) and (step == 1 or step * WINDOW < max(free.shape[1:])):
        enough = np.zeros(len(wanting), bool)
        for some in batches(np.ones(len(wanting), int), WINDOWS_AT_ONCE):
            medians, count = _medians(_windows(samples, centre[wanting[some]], step))
            background[:, wanting[some]] = medians
            enough[some] = count.max(axis=0) >= FEWEST_SAMPLES
        wanting = wanting[~enough]
        step *= 2
    for z in set(centre[wanting, 0]):  # the widest window is the whole slice
        in_slice = wanting[centre[wanting, 0] == z]
        background[:, in_slice] = _medians(samples[:, z].reshape(len(channels), 1, -1))[0]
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


def _windows(samples: np.ndarray, centre: np.ndarray, step: int) -> np.ndarray:
    """A square of samples `step` apart around each (z, y, x) centre, as (channel, centre, sample); NaN outside."""
    channels, slices, height, width = samples.shape
    reach = step * WINDOW
    padded = np.full((channels, slices, height + 2 * reach, width + 2 * reach), np.nan, samples.dtype)
    padded[..., reach:-reach, reach:-reach] = samples
    squares = sliding_window_view(padded, (2 * reach + 1, 2 * reach + 1), axis=(2, 3))[..., ::step, ::step]
    return squares[:, *centre.T].reshape(channels, len(centre), -1)


def _medians(values: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The median of the numbers along the last axis, or NaN, and their count. Far faster than `np.nanmedian`."""
    ordered = np.sort(values)
    count = np.count_nonzero(~np.isnan(ordered), axis=-1)
    middle = np.stack([(count - 1) // 2, count // 2], axis=-1)
    return np.take_along_axis(ordered, middle, axis=-1).mean(axis=-1, dtype=float), count
