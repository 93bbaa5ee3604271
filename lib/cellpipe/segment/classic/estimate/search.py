"""The search for the cells' radius, and for the recipe that suits them."""

import math
from typing import Any

import numpy as np

from cellpipe.masks.regions import filled
from cellpipe.masks.shape import FLAT
from cellpipe.segment.classic.estimate import recipes
from cellpipe.segment.classic.estimate.trial import Trial
from cellpipe.segment.classic.estimate.verdict import holds_cells
from cellpipe.segment.classic.estimate.view import SIGNIFICANT, View, level_and_noise, thinned, typical_height
from cellpipe.segment.classic.filters import blur, in_plane
from cellpipe.segment.classic.settings import Segmenting
from cellpipe.segment.classic.shading import Shading

RADII = (3, 6, 12, 24, 48, 96)  # pixel widths; a trial finds cells from half to twice its radius
LEAST_RADIUS = 2.5
UNKNOWN_RADIUS = 8.0  # for cells that may enter an empty field
LEAST_HEIGHT = 0.55  # of the typical region's, which leans to bright cells; clipping that high would keep mottles
LONE = 0.5  # regions in a frame, at which a trial counts half
OVAL_ENOUGH, LARGE_ENOUGH = 0.7, 0.6  # the ovalness, and the radius over the typical one, of a sure cell
DIM_CELLS = 0.05  # the quantile of the sure cells' contrast that stands for the dimmest cells
HAZE_CONTRAST = 0.45  # of that; fainter regions are haze,
MUCH_HAZE = 0.12  # if they are this share of all, and else the odd cell that is out of focus
DEPTH_BLUR = 1.5  # pixels, against noise when the cells' flatness is measured


def estimate(frames: list[np.ndarray], scale: np.ndarray, given: Segmenting) -> dict[str, Any]:
    """Parameters for the band-pass, or for a plain threshold if that is the `given` method.

    Parameters
    ----------
    frames : pairs of successive frames, or a single one, on the unit scale. NaN marks padding.
    scale : the voxels' sides in pixel widths.
    given : the user's settings. With a threshold of the user's own, no images are refused.
    """
    values: dict[str, Any] = {}
    if len(scale) == 3 and not given.voxel_depth:
        depth = _rounding_depth(frames)
        if depth > FLAT * scale[0]:
            values["voxel_depth"] = round(depth, 2)
            scale = np.array([values["voxel_depth"], *scale[1:]])

    view = _best_view(frames, scale)
    best = max((Trial.of(view, recipe) for recipe in recipes.CHOICES), key=lambda trial: trial.score)
    if given.threshold is None and not holds_cells(best, frames):
        return values | recipes.for_empty_field(View.of(frames, scale, UNKNOWN_RADIUS))
    if given.method == "threshold":
        return values | recipes.for_plain_threshold(view)
    return values | recipes.rounded(best.values | {"min_contrast": _least_contrast(best)})


def _least_contrast(trial: Trial) -> float:
    """The recipe's limit or, where many regions are far fainter than the sure cells, one that drops those."""
    evidence = trial.evidence
    shaped_like_cells = (evidence.ovalness >= OVAL_ENOUGH) & (evidence.radius >= LARGE_ENOUGH * trial.view.radius)
    of_cells = evidence.edge[evidence.surely_sharp & shaped_like_cells & (evidence.edge > 0)]
    if len(of_cells):
        limit = HAZE_CONTRAST * float(np.quantile(of_cells, DIM_CELLS))
        if np.mean(evidence.edge < limit) >= MUCH_HAZE:
            return max(limit, trial.values["min_contrast"])
    return trial.values["min_contrast"]


def _best_view(frames: list[np.ndarray], scale: np.ndarray) -> View:
    """The view for a typical cell, with the radius of the largest ball in it and its brightness."""
    widest = max(RADII[0], min(frames[0].shape[-2:]) / 3)
    trials = (Trial.of(View.of(frames, scale, radius), recipes.MOTTLED) for radius in RADII if radius <= widest)
    evidence = max(trials, key=_credit).evidence
    radius = evidence.typical(evidence.radius)
    if math.isnan(radius):
        return View.of(frames, scale, UNKNOWN_RADIUS)
    radius = float(np.clip(radius, LEAST_RADIUS, 1.5 * widest))
    return View.of(frames, scale, radius, LEAST_HEIGHT * evidence.typical(evidence.height))


def _credit(trial: Trial) -> float:
    """A trial's score, lowered if it rests on a lone region in each frame, as a patch of haze would be."""
    weight = trial.evidence.weight.clip(0)
    regions = weight.sum() / (weight.max(initial=0) or 1) / len(trial.view.images[::2])
    return trial.score * regions / (regions + LONE)


def _rounding_depth(frames: list[np.ndarray]) -> float:
    """The voxel depth that makes the bright blobs round: their faces across z over those across y and x."""
    radius = max(min(frames[0].shape[-2:]) / 4, RADII[0])
    flat = [np.nan_to_num(frame - Shading.of(frame, radius).under(frame.shape)) for frame in frames[::2]]
    smooth = np.stack([blur(image, in_plane(DEPTH_BLUR, 3)) for image in flat])
    level, noise = level_and_noise(thinned(smooth))
    least = level + SIGNIFICANT * noise
    blobs = np.stack([filled(mask) for mask in smooth > max(least, typical_height(smooth, least) / 2)])
    blobs = np.pad(blobs, [(0, 0), (1, 1), (1, 1), (1, 1)])
    across_z, across_y, across_x = (np.count_nonzero(np.diff(blobs, axis=axis)) for axis in (1, 2, 3))
    return across_z / max(math.sqrt(across_y * across_x), 1)
