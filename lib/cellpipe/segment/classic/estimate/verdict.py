"""Whether the best trial found cells, an empty field, or images that a band-pass does not suit."""

from typing import NamedTuple

import numpy as np

from cellpipe.base.errors import InputError
from cellpipe.segment.classic.estimate.trial import Trial
from cellpipe.segment.classic.estimate.view import LEAST_NOISE, SIGNIFICANT, View, level_and_noise
from cellpipe.segment.classic.filters import blur, in_plane, pixel_noise

# Of bright spots over dark ones. Noise, haze and the relief of DIC have as many of each, and dark cells fewer.
BRIGHT_EXCESS, BRIGHT_OUTLIER_EXCESS = 3.0, 10.0
MOSTLY_OVAL = 0.75
PACKED = 0.5  # the share of the light that oval regions hold where cells are too dense to count as spots
LASTING = 0.6  # of the intersection over union with the next frame; chance gives specks about 0.1
CLEAR, CLEAR_THOUGH_SOFT = 4.0, 7.0  # contrasts, in a pixel's noise, that neither noise nor faint haze reaches
# Fainter regions could be noise on haze. These limits part the two in simulations; summed contrasts are in the noise.
ABOVE_NOISE, ABOVE_HAZE, FAR_ABOVE_HAZE = 10.0, 25.0, 45.0
SOME_LIGHT = 0.3  # the share of the light that they hold, unless each is above haze
FAIRLY_SHARP, CLEARLY_SHARP = 0.45, 0.53  # the first is enough far above haze
DETAIL_QUANTILE, DETAIL_EXCESS = 0.999, 7.5  # of fine detail, over its median; noise has 4.9
NOISE_IN_DETAIL = 0.1  # the median that noise of sigma 1 gives there, even where coarse grey levels hide it


class Findings(NamedTuple):
    """A trial in a few numbers. Those of a typical region are NaN if no region is likely to be a cell.

    Attributes
    ----------
    bright : whether bright spots outweigh dark ones.
    ovalness, lasting : the means over all regions, by their light; `lasting` is NaN for a single image.
    explained : the share of the light above the noise that lies in oval regions.
    sharpness, contrast, summed_contrast : of a typical region, the last two in the noise.
    """

    bright: bool
    ovalness: float
    lasting: float
    explained: float
    sharpness: float
    contrast: float
    summed_contrast: float

    @classmethod
    def of(cls, trial: Trial) -> "Findings":
        view = trial.view
        evidence = trial.evidence
        light = evidence.size * evidence.contrast
        all_light = light.sum() or np.nan
        voxels = evidence.size / (view.scale / view.bins).prod()
        return cls(
            bright=_is_bright(view),
            ovalness=light @ evidence.ovalness / all_light,
            lasting=light @ evidence.lasting / all_light,
            explained=light @ evidence.ovalness / (_significant_light(view) or np.nan),
            sharpness=evidence.typical(evidence.sharpness),
            contrast=evidence.typical(evidence.contrast) / view.pixel_noise,
            summed_contrast=evidence.typical(evidence.contrast * np.sqrt(voxels)) / view.pixel_noise,
        )

    @property
    def are_cells(self) -> bool:
        """Cells are oval, so they may move however fast; or they are clear, and last from frame to frame."""
        oval = self.ovalness >= MOSTLY_OVAL
        lasts = self.lasting >= LASTING
        fairly_sharp = self.sharpness >= FAIRLY_SHARP
        if self.contrast >= (CLEAR if fairly_sharp else CLEAR_THOUGH_SOFT):
            ragged_cells = fairly_sharp and (lasts or np.isnan(self.lasting))
            return (self.bright and (oval or ragged_cells)) or (oval and self.explained >= PACKED)
        strong = self.summed_contrast >= FAR_ABOVE_HAZE and self.contrast >= 1
        sharp = fairly_sharp if strong else self.sharpness >= CLEARLY_SHARP
        stand_out = self.summed_contrast >= (ABOVE_NOISE if self.explained >= SOME_LIGHT else ABOVE_HAZE)
        return self.bright and (oval or lasts) and sharp and stand_out


def holds_cells(trial: Trial, frames: list[np.ndarray]) -> bool:
    """True for cells, and false for a field with nothing but noise and haze. Anything else is an `InputError`."""
    findings = Findings.of(trial)
    if findings.are_cells:
        return True
    if not any(map(_has_detail, frames[::2])):
        return False
    cause = "it shows no bright, compact cells on a darker background"
    if findings.lasting < LASTING:
        cause += ", and its bright spots do not last from frame to frame"
    raise InputError(
        f"this method does not suit the input: {cause}; use segment-cells, which also takes DIC, bright field and"
        " spread cells, or give a --preset or --set threshold=VALUE"
    )


def _is_bright(view: View) -> bool:
    """Compare the cubes of a band-pass's positive and negative values; and for a few cells, those of its outliers."""
    bands = [
        (blur(image, view.radius / 4 / view.scale) - blur(image, view.radius / view.scale))[valid]
        for image, valid in zip(view.images[::2], view.valid[::2])
    ]
    band = np.concatenate(bands).astype(float)
    if not len(band):
        return False
    level, noise = level_and_noise(band)

    def cubes_above(limit: float, sign: int) -> float:
        excess = sign * (band - level) - limit
        return float(np.sum(excess[excess > 0] ** 3))

    limit = SIGNIFICANT * noise
    chance_outliers = limit**3 / 4
    many_bright = cubes_above(0, 1) > BRIGHT_EXCESS * cubes_above(0, -1)
    return many_bright or cubes_above(limit, 1) > BRIGHT_OUTLIER_EXCESS * (cubes_above(limit, -1) + chance_outliers)


def _significant_light(view: View) -> float:
    """The light of the pixels that stand out of the noise, in the frames that a trial is judged on."""
    sigma = view.radius / 4
    least = SIGNIFICANT * view.noise_after(sigma)
    smooth = (blur(image, sigma / view.scale) for image in view.images[::2])
    return float(sum(image[image > least].sum() for image in smooth) * view.scale.prod())


def _has_detail(frame: np.ndarray) -> bool:
    """Whether a frame has edges or texture. Noise has no outliers, haze no fine detail, and a median no hot pixels."""
    from scipy.ndimage import median_filter

    padding = np.isnan(frame)
    image = median_filter(np.where(padding, 0, frame), (1, 3, 3)[-frame.ndim :])
    narrow, wide = (blur(image, in_plane(sigma, frame.ndim)) for sigma in (1, 2))
    padding[..., [0, -1], :] = padding[..., [0, -1]] = True  # at the sides, a mere slope looks like an edge
    usable = blur(padding.astype(np.float32), in_plane(2, frame.ndim)) == 0
    if not usable.any():
        return False
    usual, highest = np.quantile(np.abs(narrow - wide)[usable], [0.5, DETAIL_QUANTILE])
    return bool(highest > DETAIL_EXCESS * max(usual, pixel_noise(frame) * NOISE_IN_DETAIL, LEAST_NOISE))
