"""Cells with stiff walls, as capsules: all points within a radius of a line segment.

Compiled loops push them apart and draw them. Vectors here have three axes, and lengths are in voxel widths.
"""

import math

import numpy as np

from cellpipe.base.compiled import compiled

NEAR = 1.5  # the sum of two cells' radii, times this, is the distance within which they may come to touch


@compiled
def _dot(first: np.ndarray, i: int, second: np.ndarray, j: int) -> float:
    return first[i, 0] * second[j, 0] + first[i, 1] * second[j, 1] + first[i, 2] * second[j, 2]


@compiled
def _closest(
    position: np.ndarray, axis: np.ndarray, half: np.ndarray, i: int, j: int, gap: np.ndarray
) -> tuple[float, float, float]:
    """Where along their axes two segments come closest, and how close. The way from j's to i's is left in `gap`."""
    for k in range(3):
        gap[0, k] = position[i, k] - position[j, k]
    cosine = _dot(axis, i, axis, j)
    own_lead = _dot(axis, i, gap, 0)
    other_lead = _dot(axis, j, gap, 0)
    own = min(max((cosine * other_lead - own_lead) / (1.0001 - cosine**2), -half[i]), half[i])
    other = min(max(other_lead + cosine * own, -half[j]), half[j])
    own = min(max(cosine * other - own_lead, -half[i]), half[i])
    for k in range(3):
        gap[0, k] += own * axis[i, k] - other * axis[j, k]
    return own, other, math.sqrt(_dot(gap, 0, gap, 0))


@compiled
def _near_pairs(position: np.ndarray, axis: np.ndarray, half: np.ndarray, radius: np.ndarray) -> list[tuple[int, int]]:
    """The pairs that may come to touch, by a sweep along x."""
    reach = half * np.abs(axis[:, 2]) + NEAR * radius
    order = np.argsort(position[:, 2] - reach)
    gap = np.zeros((1, 3))
    pairs = []
    for place, i in enumerate(order):
        for j in order[place + 1 :]:
            if position[j, 2] - reach[j] > position[i, 2] + reach[i]:
                break
            near = NEAR * (radius[i] + radius[j])
            if abs(position[i, 1] - position[j, 1]) > half[i] + half[j] + near:
                continue
            if _closest(position, axis, half, i, j, gap)[2] < near:
                pairs.append((i, j))
    return pairs


@compiled
def push_apart(
    position: np.ndarray, axis: np.ndarray, half: np.ndarray, radius: np.ndarray, holder: np.ndarray, rounds: int
) -> None:
    """Move and turn capsules in place until they hardly overlap; a cell also keeps touching its `holder`, if not -1.

    Each contact is resolved in turn, as in position-based dynamics (Müller et al., 2007). Large cells give way less.
    """
    length = 2 * (half + radius)
    mobility = 1 / (length * radius)
    turnability = 12 * mobility / length**2
    gap = np.zeros((1, 3))
    pairs = _near_pairs(position, axis, half, radius)
    for _ in range(rounds):
        for i, j in pairs:
            own, other, distance = _closest(position, axis, half, i, j, gap)
            overlap = radius[i] + radius[j] - distance
            if overlap <= 0 and holder[i] != j and holder[j] != i:
                continue
            yielding = mobility[i] + mobility[j] + turnability[i] * own**2 + turnability[j] * other**2
            force = overlap / yielding / max(distance, 1e-9)
            for k in range(3):
                position[i, k] += force * mobility[i] * gap[0, k]
                position[j, k] -= force * mobility[j] * gap[0, k]
                axis[i, k] += force * turnability[i] * own * gap[0, k]
                axis[j, k] -= force * turnability[j] * other * gap[0, k]
            own_scale = 1 / math.sqrt(_dot(axis, i, axis, i))
            other_scale = 1 / math.sqrt(_dot(axis, j, axis, j))
            for k in range(3):
                axis[i, k] *= own_scale
                axis[j, k] *= other_scale


@compiled
def draw_capsules(
    position: np.ndarray,
    axis: np.ndarray,
    half: np.ndarray,
    radius: np.ndarray,
    bend: np.ndarray,
    shape: np.ndarray,
    scale: np.ndarray,
) -> np.ndarray:
    """Each cell's number from 1. `bend` is how far its tips stray sideways from its middle, in the plane of y and x."""
    labels = np.zeros((shape[0], shape[1], shape[2]), np.int32)
    least = np.zeros(labels.shape, np.float32)
    low = np.zeros(3, np.int64)
    high = np.zeros(3, np.int64)
    for cell in range(len(position)):
        axis_z, axis_y, axis_x = axis[cell]
        for k in range(3):
            reach = half[cell] * abs(axis[cell, k]) + radius[cell] + abs(bend[cell])
            low[k] = max(math.ceil((position[cell, k] - reach) / scale[k]), 0)
            high[k] = min(math.floor((position[cell, k] + reach) / scale[k]) + 1, shape[k])
        curvature = bend[cell] / max(half[cell], 1) ** 2
        for z in range(low[0], high[0]):
            dz = z * scale[0] - position[cell, 0]
            for y in range(low[1], high[1]):
                dy = y * scale[1] - position[cell, 1]
                for x in range(low[2], high[2]):
                    dx = x - position[cell, 2]
                    along = min(max(dz * axis_z + dy * axis_y + dx * axis_x, -half[cell]), half[cell])
                    sideways = curvature * along**2 - bend[cell] / 3
                    off_z = dz - along * axis_z
                    off_y = dy - along * axis_y - sideways * axis_x
                    off_x = dx - along * axis_x + sideways * axis_y
                    power = off_z**2 + off_y**2 + off_x**2 - radius[cell] ** 2
                    if power < least[z, y, x]:
                        least[z, y, x] = power
                        labels[z, y, x] = cell + 1
    return labels
