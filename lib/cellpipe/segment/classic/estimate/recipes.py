"""Kinds of band-pass settings, each a rule that turns a cell's radius, brightness and noise into parameters."""

import math
from typing import Any, NamedTuple

import numpy as np

from cellpipe.segment.classic.estimate.view import FLATTEN, View, level_and_noise, thinned
from cellpipe.segment.classic.filters import blur
from cellpipe.segment.classic.settings import Segmenting
from cellpipe.segment.classic.stages import Work, filtered, responded

LEAST_BLUR, LEAST_WIDE_BLUR = 0.8, 2.5  # pixels
MOST_BLUR = 0.3  # cell radii; more would round the cells off
WANTED_SIGNAL = 12  # a cell's height over the noise that the small blur should leave
LEAST_WAIST = 0.5  # pixels
NOISES = 3.5  # the least threshold, in sigmas of the response on the background
CLEAR_HEIGHT = 6  # in a pixel's noise; haze may not push the threshold for such cells
MOST_THRESHOLD = 0.25  # past this share of their height
NEAR = 0.01  # the cells' weight in the wide blur, up to which a pixel is taken for background
QUIET = 0.2  # in a crowded frame, the share that is taken for it anyway
EDGE_NOISES, EDGE_SHARE = 2.0, 0.018  # the least contrast: in the blurred noise, and in a typical cell's height
EMPTY_CLIP = 12  # in a pixel's noise
EMPTY_MARGIN = 2.0  # the threshold of an empty field, over the highest response in its sample


class Recipe(NamedTuple):
    """A rule for the band-pass. Lengths are in cell radii, and intensities in a typical cell's height.

    Attributes
    ----------
    clip : cuts off bright spots, which would cast a shadow; infinite for none.
    wide_blur, alpha : the sigma and the weight of the blur that is subtracted.
    threshold : the least one, however low the noise.
    valley : how far the response must sink between two cells to part them; 0 parts them by their shape alone.
    blur : the sigma of the blur that is kept; heavy noise raises it.
    smallest : the least size, over a typical cell's.
    waist : by how much a clump must narrow between two cells.
    trim : the share of its own mean brightness at which a cell is outlined.
    favour : multiplies its score; under 1 for a recipe whose loose outlines flatter it.
    """

    clip: float
    wide_blur: float
    alpha: float
    threshold: float
    valley: float = 0
    blur: float = 0.14
    smallest: float = 0.11
    waist: float = 0.07
    trim: float = 0.5
    favour: float = 1


NUCLEI = Recipe(clip=1, wide_blur=0.6, alpha=0.85, threshold=0.015)
MOTTLED = Recipe(clip=1, wide_blur=1.2, alpha=0.6, threshold=0.08, waist=0.12, favour=0.93)
FAINT = Recipe(
    clip=1, wide_blur=2, alpha=0.6, threshold=0.08, blur=0.25, smallest=0.2, waist=0.12, trim=0.4, favour=0.83
)
TOUCHING = Recipe(
    clip=math.inf, wide_blur=1.2, alpha=0.97, threshold=0.025, valley=0.1, blur=0.22, waist=0.15, favour=0.93
)
CROWDED = Recipe(
    clip=math.inf, wide_blur=1.2, alpha=1, threshold=0.05, valley=0.1, blur=0.3, smallest=0.22, waist=0.2, favour=0.93
)
CHOICES = (NUCLEI, MOTTLED, FAINT, TOUCHING, CROWDED)
PLAIN = Recipe(clip=math.inf, wide_blur=1, alpha=0, threshold=0.45)


def parameters(recipe: Recipe, view: View) -> dict[str, Any]:
    """The recipe's values for the cells and the noise in a view."""
    radius = view.radius
    blur_for_noise = WANTED_SIGNAL * view.noise * view.scale[-1] / (2 * math.sqrt(math.pi) * view.height)
    ball = math.pi * radius**2 if len(view.scale) == 2 else 4 / 3 * math.pi * radius**3
    waist = max(LEAST_WAIST, recipe.waist * radius)
    values: dict[str, Any] = {
        "flatten": FLATTEN * radius,
        "clip": min(recipe.clip * view.height, 1),
        "sigma_small": max(LEAST_BLUR, recipe.blur * radius, min(blur_for_noise, MOST_BLUR * radius)),
        "sigma_large": max(LEAST_WIDE_BLUR, recipe.wide_blur * radius),
        "alpha": recipe.alpha,
        "trim": recipe.trim,
        "min_area": recipe.smallest * ball / (view.scale / view.bins).prod(),
    }
    if recipe.valley:
        values |= {"watershed": "response", "watershed_depth": recipe.valley * view.height}
        values |= {"second_watershed": "shape", "second_watershed_depth": waist}
    else:
        values |= {"watershed": "shape", "watershed_depth": waist}

    level, noise = np.median([_background(view, index, values) for index in range(len(view.images))], axis=0)
    above_background = NOISES * noise
    if view.height >= CLEAR_HEIGHT * view.pixel_noise:
        above_background = min(above_background, MOST_THRESHOLD * view.height)
    values["threshold"] = level + max(above_background, recipe.threshold * view.height)
    values["min_contrast"] = max(EDGE_NOISES * noise, EDGE_SHARE * view.height)
    return rounded(values)


def for_plain_threshold(view: View) -> dict[str, Any]:
    """Values for the threshold method, which is the band-pass without its wide blur."""
    values = parameters(PLAIN, view)
    return values | {"smoothing": values["sigma_small"]}


def for_empty_field(view: View) -> dict[str, Any]:
    """Values that find nothing in fields like these, and yet find a clear cell that enters one later."""
    values = parameters(MOTTLED, view) | {"clip": min(EMPTY_CLIP * view.pixel_noise, 1)}
    settings = Segmenting.of(values)
    works = (filtered(Work(image, view.scale, floor=0), settings) for image in view.images)
    highest = max(float(responded(work, settings).response.max()) for work in works)
    return rounded(values | {"threshold": EMPTY_MARGIN * max(highest, 0), "min_contrast": values["clip"] / 4})


def rounded(values: dict[str, Any]) -> dict[str, Any]:
    """To four digits, so that the printed parameters are the ones that were tried."""
    return {name: value if isinstance(value, str) else float(f"{value:.4g}") for name, value in values.items()}


def _background(view: View, index: int, values: dict[str, Any]) -> tuple[float, float]:
    """The level and the noise of the response, far from the cells of one of the view's frames."""
    image = np.minimum(view.images[index], np.float32(values["clip"]))
    valid = thinned(view.valid[index])
    if not valid.any():
        return 0.0, 0.0
    narrow = thinned(blur(image, values["sigma_small"] / view.scale))
    cells = (narrow > view.height / 2).astype(np.float32)
    nearness = blur(cells, values["sigma_large"] / view.thinned_scale)[valid]
    far = nearness <= max(np.quantile(nearness, QUIET), NEAR)
    wide = thinned(blur(image, values["sigma_large"] / view.scale))[valid]
    return level_and_noise((narrow[valid] - values["alpha"] * wide)[far])
