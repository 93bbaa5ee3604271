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
COUNT_CLASSES, DIVIDE_CLASSES = 3, 2  # no cell, one and more; stays and divides
SHAPES, TEXTURES = 8, 45  # features; stored weights depend on their order
TEXTURE_SIGMAS = (0.7, 1.5, 3)  # pixel widths
BATCH_VOXELS = 1 << 20
TINY = 1e-9


def features(objects: Objects, image: Image | None, workers: int = 1) -> np.ndarray:
    """A row for each region: its shape and, with images, its texture."""
    ids = np.arange(len(objects))
    shapes = np.concatenate([_shapes(objects, ids[part]) for part in batches(objects.area, BATCH_VOXELS)])
    if image is None:
        return shapes
    frames = ordered_map(lambda t: _textures(objects, image, t), range(objects.grid.frames), workers)
    textures = np.concatenate(list(frames))
    # In units of the movie's own contrast, so that a classifier carries over to another exposure.
    return np.hstack([shapes, np.arcsinh(textures / (np.median(np.abs(textures), axis=0) + TINY))])


def _shapes(objects: Objects, ids: np.ndarray) -> np.ndarray:
    """Lengths are in each region's own radius."""
    index, owner = objects.runs_of(ids).pixels()
    radius = objects.radius[ids]
    area = objects.area[ids]
    offset = (objects.points(index) - objects.position[ids][owner]) / radius[owner, None]
    reach = norm(offset)
    log_axes = np.log(np.linalg.eigvalsh(objects.covariance[ids]) / radius[:, None] ** 2)
    triples = combinations_with_replacement(range(objects.grid.ndim), 3)
    third_moments = np.stack([offset[:, list(axes)].prod(axis=1) for axes in triples], axis=1)
    log_size = np.log(objects.area)
    usual_in_frame = np.bincount(objects.frame, log_size) / np.maximum(np.bincount(objects.frame), 1)
    size_in_frame = log_size[ids] - usual_in_frame[objects.frame[ids]]
    columns = {
        "size in the movie": log_size[ids] - np.median(log_size),
        "size in the frame": size_in_frame,
        "odd size": size_in_frame**2,
        "elongation": log_axes[:, -1] - log_axes[:, 0],
        "hollowness": log_axes.sum(axis=1),
        "lopsidedness": norm(total(owner, third_moments, len(ids))) / area,
        "mean reach": np.bincount(owner, reach) / area,
        "farthest reach": largest(owner, reach, len(ids), 0),
    }
    return np.column_stack(list(columns.values()))


def _textures(objects: Objects, image: Image, t: int) -> np.ndarray:
    """Five statistics each of the frame, its change to both neighbours, and its slope and curvature at three scales."""
    from cellpipe.segment.classic.background import finite
    from cellpipe.segment.classic.filters import blur

    grid = objects.grid
    ids = np.arange(*objects.bounds[t : t + 2])
    index, owner = objects.runs_of(ids).pixels()
    index = index - t * grid.voxels
    frames = max(t - 1, 0), t, min(t + 1, grid.frames - 1)
    before, now, after = (finite(image(frame)).astype(np.float32) for frame in frames)
    background = np.median(now[..., ::4, ::4])
    values = [each.ravel()[index] for each in (now - background, now - before, after - now)]

    where = np.array(np.unravel_index(index, grid.shape))
    steps = np.eye(grid.ndim, dtype=int)[-2:, :, None]  # along y and x
    behind = np.stack([np.ravel_multi_index(tuple(where - step), grid.shape, "clip") for step in steps])
    ahead = np.stack([np.ravel_multi_index(tuple(where + step), grid.shape, "clip") for step in steps])
    for sigma in TEXTURE_SIGMAS:
        smooth = blur(now, sigma / grid.scale).ravel()
        slope = np.hypot(*(smooth[ahead] - smooth[behind]))
        curvature = (smooth[ahead] + smooth[behind] - 2 * smooth[index]).sum(axis=0)
        values += [slope, curvature]
    return np.column_stack([column for value in values for column in _statistics(value, owner, objects.area[ids])])


def _statistics(value: np.ndarray, owner: np.ndarray, area: np.ndarray) -> list[np.ndarray]:
    """Each region's mean, standard deviation, skewness, least and greatest value."""
    mean = np.bincount(owner, value) / area
    variance = np.bincount(owner, (value - mean[owner]) ** 2) / area
    skewness = np.bincount(owner, (value - mean[owner]) ** 3) / area / (variance**1.5 + TINY)
    least = -largest(owner, -value, len(area), -np.inf)
    return [mean, np.sqrt(variance), skewness, least, largest(owner, value, len(area), -np.inf)]


def needs_images(weights: tuple[float, ...], classes: int) -> bool:
    """Whether a classifier has weights for texture."""
    if len(weights) not in (0, classes * (SHAPES + 1), classes * (SHAPES + TEXTURES + 1)):
        raise InputError("a classifier has the wrong number of weights; make it again with fit-costs --viterbi")
    return len(weights) > classes * (SHAPES + 1)


def log_chances(weights: tuple[float, ...], classes: int, rows: np.ndarray) -> np.ndarray:
    """``log softmax(rows @ W + b)``, where the `weights` are the rows of W and then b."""
    matrix = np.reshape(weights, (-1, classes))
    scores = rows[:, : len(matrix) - 1] @ matrix[:-1] + matrix[-1]
    return scores - np.logaddexp.reduce(scores, axis=1, keepdims=True)
