"""Finding round cells by their likeness to a typical one (description, 2.4), slice by slice in 2D."""

from collections.abc import Iterable

import numpy as np

from cellpipe.base.errors import InputError
from cellpipe.base.neighbours import Finder
from cellpipe.masks.regions import distance, filled, label
from cellpipe.model import Grid, Objects
from cellpipe.segment.classic.filters import blur, eroded, variance

SIZES = np.array([19, 21, 23, 25, 27]) / 23  # these lengths are all in template sides
APART, THINNEST, LOCAL = 10 / 23, 6 / 23, 30 / 23


def learn(samples: Iterable[tuple[np.ndarray, np.ndarray]], size: float) -> np.ndarray:
    """The median picture of the round, single regions in pairs of an image and its mask by the variance method."""
    half, patches = round(size / 2 - 0.5), []
    for image, mask in samples:
        regions = Objects.of_frame(label(filled(mask)), Grid(mask.shape, range(1)))
        narrow, wide = np.sqrt(np.linalg.eigvalsh(regions.covariance)).T
        single = (wide < 1.3 * narrow) & (regions.radius > 0.25 * size) & (regions.radius < 0.65 * size)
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
    spectrum, scores = fft.rfft2(image, shape), []
    for side in sides:
        kernel = ndimage.zoom(template, side / size, order=1)[::-1, ::-1]
        kernel = (kernel - kernel.mean()) / (kernel.std() * kernel.size + 1e-12)
        covariance = fft.irfft2(spectrum * fft.rfft2(kernel, shape), shape)[side // 2 :, side // 2 :]
        # Smooth background has no variance to speak of, and must not look like a faint cell.
        spread = np.sqrt(variance(image, side // 2) + template.var() / 25)
        scores.append(covariance[: image.shape[0], : image.shape[1]] / (spread + 1e-12))
    score = np.max(scores, axis=0)
    peaks = np.argwhere((score > threshold) & (score == ndimage.maximum_filter(score, 3)))
    peaks = peaks[np.argsort(-score[tuple(peaks.T)], kind="stable")]
    rivals, apart = Finder(peaks.astype(float), np.zeros(len(peaks))).around(8)
    kept = np.zeros(len(peaks), bool)
    labels, nearest = np.zeros(image.shape, np.int32), np.full(image.shape, np.inf)
    for number, (y, x) in enumerate(peaks):
        if not kept[rivals[number][apart[number] < APART * size]].any():
            kept[number], radius = True, (sides[np.argmax([each[y, x] for each in scores])] - 3) // 2
            box = tuple(slice(max(at - radius, 0), min(at + radius + 1, end)) for at, end in zip((y, x), image.shape))
            far = np.hypot(np.r_[box[0]][:, None] - y, np.r_[box[1]] - x)
            own = (far <= radius) & (far < nearest[box])
            labels[box][own], nearest[box][own] = number + 1, far[own]
    return labels, score


def with_others(labels: np.ndarray, mask: np.ndarray, size: float) -> np.ndarray:
    """The discs, and the thick parts of the variance method's `mask` that they leave."""
    core = eroded(mask & (labels == 0), THINNEST * size)
    if not core.any():
        return labels
    others = label((distance((~core).view(np.uint8), (1, 1)) <= THINNEST * size) & (labels == 0), diagonal=False)
    return np.where(others, others + labels.max(), labels)
