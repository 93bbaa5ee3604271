"""Random choices, in the words that the recipes for images use."""

import math

import numpy as np

from cellpipe.segment.cells.maps import resized
from cellpipe.segment.classic.filters import blur

COARSE_GRAIN = 3.0  # pixels: a smoother field is drawn small and enlarged, which is faster


class Dice:
    """A seeded source of numbers, choices and textures."""

    def __init__(self, *seed: int) -> None:
        self.rng = np.random.default_rng(seed)

    def between(self, low: float, high: float) -> float:
        return low + (high - low) * self.rng.random()

    def factor(self, low: float, high: float) -> float:
        """A number whose logarithm is spread evenly."""
        return math.exp(self.between(math.log(low), math.log(high)))

    def chance(self, probability: float) -> bool:
        return self.rng.random() < probability

    def sometimes(self, probability: float, low: float, high: float) -> float:
        """A `factor` with this probability, and otherwise 0."""
        return self.factor(low, high) if self.chance(probability) else 0.0

    def sign(self) -> int:
        return 1 if self.chance(0.5) else -1

    def pick[Choice](self, weights: dict[Choice, float]) -> Choice:
        ends = np.cumsum(list(weights.values()))
        return list(weights)[np.searchsorted(ends, self.between(0, ends[-1]))]

    def noise(self, shape: tuple[int, ...]) -> np.ndarray:
        return self.rng.standard_normal(shape, np.float32)

    def field(self, shape: tuple[int, ...], grain: float) -> np.ndarray:
        """Smooth noise with a standard deviation of about 1, whose blotches have a sigma of `grain` pixels."""
        step = max(grain / COARSE_GRAIN, 1)
        sigma = grain / step
        coarse = self.noise(tuple(math.ceil(side / step) + 1 for side in shape) if step > 1 else shape)
        sigma = round(sigma, 1)  # few distinct filters, so that they stay cached
        smooth = blur(coarse, (sigma, sigma)) * np.float32(max(2 * math.sqrt(math.pi) * sigma, 1))
        return resized(smooth, shape)

    def spots(self, shape: tuple[int, ...], density: float | np.ndarray, radius: float) -> np.ndarray:
        """Round spots with peaks of about 1; `density` is the chance of one at each pixel."""
        places = self.rng.random(shape, np.float32) < density
        peaks = np.zeros(shape, np.float32)
        peaks[places] = self.rng.lognormal(0, 0.4, np.count_nonzero(places))
        return softened(peaks, radius) * np.float32(max(2 * math.pi * radius**2, 1))


def softened(image: np.ndarray, sigma: float) -> np.ndarray:
    """The planes of an image under a Gaussian blur of `sigma` pixels."""
    sigma = round(sigma, 1 if sigma < 2 else 0)  # few distinct filters, so that they stay cached
    return blur(image.astype(np.float32, copy=False), (0,) * (image.ndim - 2) + (sigma, sigma))


def step(depth: np.ndarray, width: float = 1.0) -> np.ndarray:
    """A ramp from 0 to 1, `width` wide, around where `depth` is 0."""
    return np.clip(0.5 + depth / np.float32(width), 0, 1)
