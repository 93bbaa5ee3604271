"""Logistic regression for the number of cells in a region, and for its division, from its shape and its texture."""

from collections.abc import Callable
from itertools import combinations_with_replacement

import numpy as np

from cellpipe.base.errors import InputError
from cellpipe.base.groups import batches, largest, total
from cellpipe.base.neighbours import norm
from cellpipe.base.parallel import ordered_map
from cellpipe.model import Objects

Image = Callable[[int], np.ndarray]
SHAPES, TEXTURES = 8, 45  # features


def features(objects: Objects, image: Image | None, workers: int = 1) -> np.ndarray:
    """A row for each region: its shape and, with images, its texture."""
    shapes = np.concatenate(
        [_shapes(objects, np.arange(len(objects))[part]) for part in batches(objects.area, 1 << 20)]
    )
    if image is None:
        return shapes
    frames = ordered_map(lambda t: _textures(objects, image, t), range(objects.grid.frames), workers)
    textures = np.concatenate(list(frames))
    # In units of the movie's own contrast, so that a classifier carries over to another exposure.
    return np.hstack([shapes, np.arcsinh(textures / (np.median(np.abs(textures), axis=0) + 1e-9))])


def _shapes(objects: Objects, ids: np.ndarray) -> np.ndarray:
    """Size in the movie and in its frame, elongation, hollowness, lopsidedness, and how far out its pixels lie."""
    index, owner = objects.runs_of(ids).pixels()
    radius, area, ndim = objects.radius[ids], objects.area[ids], objects.grid.ndim
    offset = (objects.points(index) - objects.position[ids][owner]) / radius[owner, None]
    far, axes = norm(offset), np.log(np.linalg.eigvalsh(objects.covariance[ids]) / radius[:, None] ** 2)
    thirds = np.stack(
        [offset[:, list(three)].prod(axis=1) for three in combinations_with_replacement(range(ndim), 3)], 1
    )
    size = np.log(objects.area)
    usual = np.bincount(objects.frame, size) / np.maximum(np.bincount(objects.frame), 1)
    relative = size[ids] - usual[objects.frame[ids]]
    columns = [size[ids] - np.median(size), relative, relative**2, axes[:, -1] - axes[:, 0], axes.sum(axis=1)]
    columns += [norm(total(owner, thirds, len(ids))) / area, np.bincount(owner, far) / area]
    return np.column_stack([*columns, largest(owner, far, len(ids), 0)])


def _textures(objects: Objects, image: Image, t: int) -> np.ndarray:
    """Five statistics each of the frame, its change to both neighbours, and its slope and curvature at three scales."""
    from cellpipe.segment.classic.background import finite
    from cellpipe.segment.classic.filters import blur

    ids, grid = np.arange(*objects.bounds[t : t + 2]), objects.grid
    index, owner = objects.runs_of(ids).pixels()
    index, area = index - t * grid.voxels, objects.area[ids]
    now, before, after = (finite(image(min(max(t + k, 0), grid.frames - 1))).astype(np.float32) for k in (0, -1, 1))
    values = [each.ravel()[index] for each in (now - np.median(now[..., ::4, ::4]), now - before, after - now)]
    where, steps = np.array(np.unravel_index(index, grid.shape)), np.eye(grid.ndim, dtype=int)[-2:, :, None]
    for sigma in (0.7, 1.5, 3):
        smooth = blur(now, sigma / grid.scale).ravel()
        low, high = (
            np.stack([smooth[np.ravel_multi_index(tuple(where + way * step), grid.shape, "clip")] for step in steps])
            for way in (-1, 1)
        )
        values += [np.hypot(*(high - low)), (high + low - 2 * smooth[index]).sum(axis=0)]
    columns = []
    for value in values:
        mean = np.bincount(owner, value) / area
        second, third = (np.bincount(owner, (value - mean[owner]) ** power) / area for power in (2, 3))
        columns += [mean, np.sqrt(second), third / (second**1.5 + 1e-9)]
        columns += [-largest(owner, -value, len(ids), -np.inf), largest(owner, value, len(ids), -np.inf)]
    return np.column_stack(columns)


def needs_images(weights: tuple[float, ...], classes: int) -> bool:
    if len(weights) not in (0, classes * (SHAPES + 1), classes * (SHAPES + TEXTURES + 1)):
        raise InputError("a classifier has the wrong number of weights; make it again with fit-costs --viterbi")
    return len(weights) > classes * (SHAPES + 1)


def log_chances(weights: tuple[float, ...], classes: int, rows: np.ndarray) -> np.ndarray:
    matrix = np.reshape(weights, (-1, classes))
    scores = rows[:, : len(matrix) - 1] @ matrix[:-1] + matrix[-1]
    return scores - np.logaddexp.reduce(scores, axis=1, keepdims=True)
