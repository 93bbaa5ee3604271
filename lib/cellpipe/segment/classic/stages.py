"""One frame's way from an image to labels, as stages that each depend on a few of the parameters."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from cellpipe.base.errors import InputError
from cellpipe.base.groups import best, take
from cellpipe.masks import regions
from cellpipe.masks.watershed import watershed
from cellpipe.segment.classic import ridge, template
from cellpipe.segment.classic.edges import Outline
from cellpipe.segment.classic.filters import GREY_LEVELS, blur, eroded, top_hat, variance
from cellpipe.segment.classic.settings import Segmenting

EDGE_SIGMAS = 1.0  # of sigma_small
TRIM_SIGMAS = 0.7  # of sigma_small; the blur against noise that outlines are trimmed on
_NOTHING = np.zeros(0)


class Work(NamedTuple):
    """What is known of a frame or a block so far.

    Attributes
    ----------
    image : on the unit scale and without its background; after the first stage, filtered too.
    scale : the voxels' sides in pixel widths.
    floor : the least value of the whole filtered frame, if `image` is only a block of it.
    response : what the method thresholds.
    """

    image: np.ndarray
    scale: np.ndarray
    template: np.ndarray = _NOTHING
    floor: float | None = None
    response: np.ndarray = _NOTHING
    labels: np.ndarray = _NOTHING


def filtered(work: Work, settings: Segmenting) -> Work:
    """Clipping, median, smoothing and top-hat."""
    image = np.minimum(work.image, np.float32(settings.clip)) if settings.clip < 1 else work.image
    if settings.median:
        from scipy.ndimage import median_filter

        sides = [1, 1, *map(int, settings.median)]
        image = median_filter(image, sides[-image.ndim :])
    image = blur(image, settings.smoothing / work.scale)
    image = top_hat(image, settings.top_hat) if settings.top_hat else image
    return work._replace(image=image, floor=float(image.min()) if work.floor is None else work.floor)


def responded(work: Work, settings: Segmenting) -> Work:
    """The method's response. The band-pass is ``G(sigma_small) * image - alpha G(sigma_large) * image``."""
    if settings.method in ("template", "ridge") and work.image.ndim > 2:
        raise InputError(f"the {settings.method} method is for 2D images; choose bandpass, threshold or variance")
    if settings.method == "bandpass":
        image = work.image - np.float32(work.floor or 0)
        response = blur(image, settings.sigma_large / work.scale) * np.float32(-settings.alpha)
        response += blur(image, settings.sigma_small / work.scale)
    elif settings.method == "threshold":
        response = work.image
    elif settings.method == "ridge":
        response = ridge.response(work.image, settings.ridge_scale)
    else:
        response = variance(work.image, settings.variance_radius, settings.variance_window == "box")
    return work._replace(response=response)


def mask_of(work: Work, settings: Segmenting) -> np.ndarray:
    """Where the response passes its threshold."""
    textured = settings.method in ("variance", "template")
    mask = work.response > (settings.variance_threshold if textured else settings.threshold or 0)
    mask = regions.filled(mask) if settings.fill_holes else mask
    return eroded(mask, settings.erosion, settings.variance_window == "box") if textured else mask


def labelled(work: Work, settings: Segmenting) -> Work:
    """The method's regions, before any is split."""
    if settings.method == "ridge":
        return work._replace(labels=ridge.regions(work.image, work.response, settings))
    mask = mask_of(work, settings)
    if settings.method == "template":
        discs, score = template.match(work.image, work.template, settings.template_threshold)
        return work._replace(response=score, labels=template.with_others(discs, mask, settings.template_size))
    return work._replace(labels=regions.label(mask))


def _landscape(work: Work, kind: str, settings: Segmenting) -> np.ndarray:
    if kind == "intensity":
        return work.image
    if kind == "response" and settings.method == "variance":
        height = np.log1p(GREY_LEVELS**2 * work.response)
        return height / (height.max() or 1)
    if kind == "response":
        return work.response
    if kind == "flat-shape" and work.image.ndim == 3:
        return np.broadcast_to(regions.distance(work.labels.max(axis=0) > 0, work.scale[1:]), work.image.shape)
    return regions.distance(work.labels, np.ones(work.image.ndim) if kind == "voxel-shape" else work.scale)


def _watershed_stage(prefix: str) -> "Stage":
    names = tuple(prefix + suffix for suffix in ("", "_smoothing", "_depth", "_floor", "_planes"))

    def split(work: Work, settings: Segmenting) -> Work:
        kind, smoothing, depth, floor, planes = (getattr(settings, name) for name in names)
        if kind == "none":
            return work
        height = blur(_landscape(work, kind, settings), (smoothing,) * work.image.ndim)
        return work._replace(labels=watershed(work.labels, height, depth, floor, planes))

    return Stage(split, lambda settings: (prefix,) if getattr(settings, prefix) == "none" else names)


def trimmed(work: Work, settings: Segmenting) -> Work:
    """Draw each region's outline at a share of its own brightness, so that dim and bright cells are outlined alike."""
    if not settings.trim:
        return work
    pixel = np.flatnonzero(work.labels)
    owner = work.labels.ravel()[pixel]
    light = blur(work.image, TRIM_SIGMAS * settings.sigma_small / work.scale).ravel()[pixel] - work.floor
    mean = np.bincount(owner, light, 1) / np.maximum(np.bincount(owner, minlength=1), 1)
    bright = np.zeros(work.labels.shape, bool)
    bright.ravel()[pixel] = light >= settings.trim * mean[owner]

    # Of a region that falls apart, the largest piece stays.
    piece = regions.label(regions.filled(bright) & (work.labels != 0)).ravel()[pixel]
    pieces = int(piece.max(initial=0)) + 1
    pair, size = np.unique((owner.astype(np.int64) * pieces + piece)[piece > 0], return_counts=True)
    main_piece = take(pair % pieces, best(pair // pieces, size, len(mean)))
    labels = np.zeros(work.labels.shape, np.int32)
    labels.ravel()[pixel] = owner * (piece == main_piece[owner])
    return work._replace(labels=labels)


def edge_depth(settings: Segmenting, scale: np.ndarray) -> int:
    """How many voxels to each side of an outline its contrast is measured: as far as the kept blur reaches."""
    return max(1, round(EDGE_SIGMAS * settings.sigma_small / scale[-1] + 0.5))


def _within_limits(work: Work, settings: Segmenting) -> np.ndarray:
    """The labels of the regions whose size, light and contrast are in range."""
    inside = work.labels != 0
    owner = work.labels[inside]
    area = np.bincount(owner, minlength=1)
    kept = (area >= settings.min_area) & (area <= (settings.max_area or np.inf))
    if settings.min_intensity:
        kept &= np.bincount(owner, work.image[inside] - work.floor, 1) >= settings.min_intensity
    if settings.min_contrast:
        contrast = Outline.of(work.labels).contrast(work.image, edge_depth(settings, work.scale), len(area))
        kept &= np.isnan(contrast) | (contrast >= settings.min_contrast)  # NaN: it has other cells all around it
    labels = np.zeros(work.labels.shape, np.int32)
    labels[inside] = owner * kept[owner]
    return labels


def finished(work: Work, settings: Segmenting) -> Work:
    """Drop the regions that are out of range, and round off the rest."""
    labels = work.labels
    if settings.min_area or settings.max_area or settings.min_intensity or settings.min_contrast:
        labels = _within_limits(work, settings)
    if settings.convex_hull:
        labels = regions.grown(labels, regions.convex_hull)
    if settings.closing:
        labels = regions.grown(labels, lambda mask: regions.closed(mask, work.scale, settings.closing))
    return work._replace(labels=labels)


class Stage(NamedTuple):
    """A step, and the names of the parameters that it reads under some settings."""

    run: Callable[[Work, Segmenting], Work]
    reads: Callable[[Segmenting], tuple[str, ...]]


_VARIANCE_RESPONSE = ("variance_window", "variance_radius")
_VARIANCE_MASK = ("variance_threshold", "erosion")
_RESPONSE_READS = {
    "bandpass": ("sigma_small", "sigma_large", "alpha"),
    "threshold": (),
    "variance": _VARIANCE_RESPONSE,
    "template": _VARIANCE_RESPONSE,
    "ridge": ("ridge_scale",),
}
_LABELS_READ = {
    "bandpass": ("threshold",),
    "threshold": ("threshold",),
    "variance": _VARIANCE_MASK,
    "template": (*_VARIANCE_MASK, "template_threshold"),
    "ridge": ("ridge_threshold", "ridge_variance", "ridge_gap", "ridge_area"),
}
STAGES = (
    Stage(filtered, lambda _: ("clip", "median", "smoothing", "top_hat")),
    Stage(responded, lambda settings: ("method", *_RESPONSE_READS[settings.method])),
    Stage(labelled, lambda settings: ("fill_holes", *_LABELS_READ[settings.method])),
    _watershed_stage("watershed"),
    _watershed_stage("second_watershed"),
    Stage(trimmed, lambda settings: ("trim", "sigma_small") if settings.trim or settings.min_contrast else ("trim",)),
    Stage(finished, lambda _: ("min_area", "max_area", "min_intensity", "min_contrast", "convex_hull", "closing")),
)


def labels_of(work: Work, settings: Segmenting) -> np.ndarray:
    """The label image that all the stages give."""
    for stage in STAGES:
        work = stage.run(work, settings)
    return work.labels
