"""Sharing out space between cells, as a power diagram (Aurenhammer, 1987) in which each cell has its own metric.

A voxel at x goes to the cell i with the least ``(x - p_i)' M_i (x - p_i) - w_i``, if that is below a limit.
All arrays here have three axes; a 2D frame is one slice.
"""

import math

import numpy as np

from cellpipe.base.compiled import compiled


@compiled
def share_out(
    position: np.ndarray, metric: np.ndarray, weight: np.ndarray, reach: np.ndarray, least: np.ndarray, wraps: bool
) -> np.ndarray:
    """Each voxel's cell, from 1, or 0.

    Lengths are in voxels, and `reach` is half of the box that a cell may claim. `least` holds each voxel's limit,
    and is overwritten. If it `wraps`, the space is periodic along y and x.
    """
    depth, height, width = least.shape
    labels = np.zeros(least.shape, np.int32)
    for cell in range(len(position)):
        centre_z, centre_y, centre_x = position[cell]
        form = metric[cell]
        top = math.ceil(centre_y - reach[cell, 1])
        bottom = math.floor(centre_y + reach[cell, 1]) + 1
        left = math.ceil(centre_x - reach[cell, 2])
        right = math.floor(centre_x + reach[cell, 2]) + 1
        if not wraps:
            top = max(top, 0)
            bottom = min(bottom, height)
            left = max(left, 0)
            right = min(right, width)
        first_slice = max(math.ceil(centre_z - reach[cell, 0]), 0)
        for z in range(first_slice, min(math.floor(centre_z + reach[cell, 0]) + 1, depth)):
            dz = z - centre_z
            for y in range(top, bottom):
                dy = y - centre_y
                constant = form[0, 0] * dz * dz + 2 * form[0, 1] * dz * dy + form[1, 1] * dy * dy - weight[cell]
                slope = 2 * (form[0, 2] * dz + form[1, 2] * dy)
                row = y % height
                column = left % width
                for x in range(left, right):
                    dx = x - centre_x
                    power = constant + dx * (slope + form[2, 2] * dx)
                    if power < least[z, row, column]:
                        least[z, row, column] = power
                        labels[z, row, column] = cell + 1
                    column = column + 1 if column + 1 < width else 0
    return labels


@compiled
def sizes_and_offsets(labels: np.ndarray, position: np.ndarray, wraps: bool) -> tuple[np.ndarray, np.ndarray]:
    """Each cell's number of voxels, and the way from its `position` to their centroid."""
    depth, height, width = labels.shape
    size = np.zeros(len(position))
    offset = np.zeros((len(position), 3))
    for z in range(depth):
        for y in range(height):
            for x in range(width):
                cell = labels[z, y, x] - 1
                if cell < 0:
                    continue
                dy = y - position[cell, 1]
                dx = x - position[cell, 2]
                if wraps:
                    dy -= height * np.rint(dy / height)
                    dx -= width * np.rint(dx / width)
                size[cell] += 1
                offset[cell, 0] += z - position[cell, 0]
                offset[cell, 1] += dy
                offset[cell, 2] += dx
    return size, offset / np.maximum(size, 1).reshape(-1, 1)
