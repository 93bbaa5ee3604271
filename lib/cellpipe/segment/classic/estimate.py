"""Band-pass settings for bright nuclei, from the images themselves."""

from typing import Any

import numpy as np

from cellpipe.masks import regions
from cellpipe.masks.shape import FLAT
from cellpipe.masks.watershed import watershed
from cellpipe.segment.classic.filters import blur

# In typical cell radii: the two blurs and the least waist between two cells.
SMALL, LARGE, WAIST = 0.13, 0.6, 0.07
ALPHA = 0.88
SMALLEST = 0.11  # of a typical cell's size
NOISES, SHARE = 3.5, 0.1  # the least threshold: in the response's noise, and in a typical cell's response


def _level_and_noise(values: np.ndarray) -> tuple[float, float]:
    """The commonest value, taken for the background's, and the spread of the values just below it."""
    ordered = core = np.sort(values.ravel()[:: 1 + values.size // 200_000])
    while len(core) > max(3, len(ordered) // 16):
        half = len(core) // 2
        start = int(np.argmin(core[half:] - core[: len(core) - half]))
        core = core[start : start + half + 1]
    level = float(np.median(core))
    return level, 1.48 * (level - float(np.median(ordered[ordered <= level])))


def _blobs(image: np.ndarray, widths: np.ndarray) -> tuple[np.ndarray, np.ndarray, float]:
    """The mask of the blurred image's blobs at half their height, its height over the background, and that level."""
    smooth = blur(image, widths)
    level, noise = _level_and_noise(smooth)
    height = smooth - level
    bright = height[height > 5 * noise]
    cut = max(5 * noise, np.median(bright[bright >= bright.mean() / 2]) / 2) if len(bright) else np.inf
    return regions.filled(height > cut), height, level


def _rounding_depth(images: list[np.ndarray], depth: float) -> float:
    """The voxel depth that makes the blobs round if, at `depth`, they are clearly flat; else 0."""
    masks = [np.pad(_blobs(image, np.array([0, 1.5, 1.5]))[0], 1) for image in images]
    along_z, along_y, along_x = (sum(np.count_nonzero(np.diff(m, axis=axis)) for m in masks) for axis in range(3))
    ratio = along_z / max(np.sqrt(along_y * along_x), 1)
    return float(ratio) if ratio > FLAT * depth else 0.0


def _cells(images: list[np.ndarray], scale: np.ndarray, sigma: float) -> tuple[float, float, float] | None:
    """The typical blob's radius, its brightness over the background, and the background's level."""
    radii, heights, areas, levels = [], [], [], []
    for image in images:
        mask, height, level = _blobs(image, sigma / scale)
        levels.append(level)
        labels = regions.label(mask)
        depth = regions.distance(labels, scale)
        labels = watershed(labels, depth, 1.5)
        own, inside = labels[labels > 0] - 1, labels > 0
        areas.append(np.bincount(own))
        radii.append(np.zeros(len(areas[-1]), np.float32))
        np.maximum.at(radii[-1], own, depth[inside])
        heights.append(np.bincount(own, height[inside]) / areas[-1])
    if not sum(map(len, areas)):
        return None
    radius, weight = np.concatenate(radii), np.concatenate(areas)
    middle = [np.quantile(v, 0.5, weights=weight, method="inverted_cdf") for v in (radius, np.concatenate(heights))]
    return float(middle[0]), float(middle[1]), float(np.median(levels))


def estimate(images: list[np.ndarray], scale: np.ndarray, given: dict[str, Any]) -> dict[str, Any]:
    """Parameters for sample frames on the unit scale. The `given` ones stay, and the threshold suits them.

    Lengths follow the radius of the largest ball in a typical cell. Intensities are clipped at that cell's, so that
    bright spots cast no shadow. The threshold lies above the background's noise, and at a small share of its response.
    """
    if len(scale) == 3 and not given.get("voxel_depth") and (depth := _rounding_depth(images, scale[0])):
        given, scale = given | {"voxel_depth": depth}, np.array([depth, *scale[1:]])
    found = _cells(images, scale, 1.5)
    if found is None:
        return {"threshold": 1.0} | given
    rough_radius, _, level = found
    radius, height, _ = _cells(images, scale, max(1.0, rough_radius / 6)) or found
    ball = (np.pi if len(scale) == 2 else 4.19) * radius ** len(scale) / scale.prod()
    chosen: dict[str, Any] = {
        "clip": float(np.clip(level + height, 0, 1)),
        "sigma_small": max(0.8, SMALL * radius),
        "sigma_large": max(2.5, LARGE * radius),
        "alpha": ALPHA,
        "watershed": "shape",
        "watershed_depth": max(0.5, WAIST * radius),
        "min_area": float(SMALLEST * ball),
    } | given
    small, large, alpha = (float(np.mean(chosen[name])) for name in ("sigma_small", "sigma_large", "alpha"))
    alpha *= given.get("method", "bandpass") == "bandpass"
    cuts = []
    for image in images:
        image = np.minimum(image, np.mean(chosen["clip"])) - image.min() * (alpha > 0)
        smooth = blur(image, small / scale) if alpha else image
        wide = blur(image, large / scale)
        quiet = (smooth - alpha * wide)[wide <= np.quantile(wide, 0.3)]
        noise = 1.48 * np.median(np.abs(quiet - np.median(quiet)))
        cuts.append(np.median(quiet) + max(NOISES * noise, height * (SHARE * (1 - alpha) if alpha else 0.5)))
    chosen["threshold"] = float(np.median(cuts))
    return {name: float(f"{v:.4g}") if isinstance(v, float) else v for name, v in chosen.items()}
