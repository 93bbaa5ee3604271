"""Finding round cells by their likeness to a typical one (description, 2.4), slice by slice in 2D."""

from collections.abc import Iterable

import numpy as np

from cellpipe.base.errors import InputError
from cellpipe.base.neighbours import Finder
from cellpipe.masks.regions import distance, filled, label
from cellpipe.model import Grid, Objects
from cellpipe.segment.classic.filters import blur, eroded, variance

SIZES = np.array([19, 21, 23, 25, 27]) / 23  # these lengths are all in template sides
APART = 10 / 23  # the least distance between two cells
THINNEST = 6 / 23  # the least radius of a cell that the template misses
LOCAL = 30 / 23  # the radius of the local mean
SINGLE_RADII = 0.25, 0.65  # between which a region may be one cell
ROUND = 1.3  # the most length over width of a region that the template is made of
LEAST_VARIANCE = 1 / 25  # of the template's; smooth background has none to speak of, and must not look like a cell
RIVALS = 8  # the nearest peaks that may suppress a peak


def learn(samples: Iterable[tuple[np.ndarray, np.ndarray]], size: float) -> np.ndarray:
    """The median picture of the round, single regions in pairs of an image and its mask by the variance method."""
    half = round(size / 2 - 0.5)
    least_radius, most_radius = (share * size for share in SINGLE_RADII)
    patches = []
    for image, mask in samples:
        regions = Objects.of_frame(label(filled(mask)), Grid(mask.shape, range(1)))
        narrow, wide = np.sqrt(np.linalg.eigvalsh(regions.covariance)).T
        single = (wide < ROUND * narrow) & (regions.radius > least_radius) & (regions.radius < most_radius)
        windows = np.lib.stride_tricks.sliding_window_view(np.pad(image, half, "edge"), (2 * half + 1,) * 2)
        patches += list(windows[tuple(np.rint(regions.centroid[single]).astype(int).T)])
    if not patches:
        raise InputError(
            "no single round cell was found to make a template of; check template_size and variance_threshold"
        )
    return np.median(patches, axis=0)


def match(image: np.ndarray, template: np.ndarray, threshold: float) -> tuple[np.ndarray, np.ndarray]:
    """Discs around the peaks of the correlation with the template at five sizes, and that correlation."""
    from scipy import fft, ndimage

    size = len(template)
    image = image - blur(image, (LOCAL * size,) * 2, box=True)
    sides = np.unique(2 * np.rint(SIZES * size / 2 - 0.5).astype(int) + 1)
    shape = [fft.next_fast_len(int(side + sides[-1]), True) for side in image.shape]
    spectrum = fft.rfft2(image, shape)
    scores = []
    for side in sides:
        kernel = ndimage.zoom(template, side / size, order=1)[::-1, ::-1]
        kernel = (kernel - kernel.mean()) / (kernel.std() * kernel.size + 1e-12)
        covariance = fft.irfft2(spectrum * fft.rfft2(kernel, shape), shape)[side // 2 :, side // 2 :]
        spread = np.sqrt(variance(image, side // 2) + template.var() * LEAST_VARIANCE)
        scores.append(covariance[: image.shape[0], : image.shape[1]] / (spread + 1e-12))
    score = np.max(scores, axis=0)
    peaks = np.argwhere((score > threshold) & (score == ndimage.maximum_filter(score, 3)))
    peaks = peaks[np.argsort(-score[tuple(peaks.T)], kind="stable")]
    rivals, apart = Finder(peaks.astype(float), np.zeros(len(peaks))).around(RIVALS)
    kept = np.zeros(len(peaks), bool)
    labels = np.zeros(image.shape, np.int32)
    nearest = np.full(image.shape, np.inf)
    for number, (y, x) in enumerate(peaks):
        if kept[rivals[number][apart[number] < APART * size]].any():
            continue
        kept[number] = True
        best_side = sides[np.argmax([each[y, x] for each in scores])]
        radius = (best_side - 3) // 2  # a template shows a little background around its cell
        box = tuple(slice(max(at - radius, 0), min(at + radius + 1, end)) for at, end in zip((y, x), image.shape))
        away = np.hypot(np.r_[box[0]][:, None] - y, np.r_[box[1]] - x)
        own = (away <= radius) & (away < nearest[box])
        labels[box][own] = number + 1
        nearest[box][own] = away[own]
    return labels, score


def with_others(labels: np.ndarray, mask: np.ndarray, size: float) -> np.ndarray:
    """The discs, and the thick parts of the variance method's `mask` that they leave."""
    core = eroded(mask & (labels == 0), THINNEST * size)
    if not core.any():
        return labels
    others = label((distance((~core).view(np.uint8), (1, 1)) <= THINNEST * size) & (labels == 0), diagonal=False)
    return np.where(others, others + labels.max(), labels)
