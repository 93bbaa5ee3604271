"""Random choices from ranges, for drawing simulations."""

import math
from typing import Any

import numpy as np

from cellpipe.simulate.looks import Kind
from cellpipe.simulate.settings import Simulation


class Dice:
    """The random choices for one simulation."""

    def __init__(self, seed: int, frames: int = 0, ndim: int | None = None) -> None:
        self.rng = np.random.default_rng([seed, 0, 2])
        self.seed = seed
        self.frames = frames
        self.wanted_ndim = ndim

    def between(self, low: float, high: float) -> float:
        return float(self.rng.uniform(low, high))

    def scale(self, low: float, high: float) -> float:
        """A number whose logarithm is uniform."""
        return low * (high / low) ** float(self.rng.random())

    def chance(self, probability: float) -> bool:
        return bool(self.rng.random() < probability)

    def sometimes(self, probability: float, low: float, high: float) -> float:
        """A `scale` with some probability, and else 0."""
        return self.scale(low, high) if self.chance(probability) else 0.0

    def one_of(self, *options: Any) -> Any:
        return options[self.rng.integers(len(options))]

    def ndim(self, chance_of_3d: float) -> int:
        return self.wanted_ndim or (3 if self.chance(chance_of_3d) else 2)

    def simulation(self, kind: Kind, ndim: int, volume: float, depth: float, **settings: Any) -> Simulation:
        """A simulation in frames of this `volume`, which in 3D have this `depth`; both in voxel widths."""
        area = volume if ndim == 2 else volume / depth
        aspect = math.sqrt(self.scale(0.7, 1.4))
        shape: tuple[int, ...] = (math.ceil(math.sqrt(area) * aspect), math.ceil(math.sqrt(area) / aspect))
        spacing: tuple[float, ...] = ()
        if ndim == 3:
            slice_depth = min(self.one_of(1.5, 2, 3, 4, 5), depth / 5)
            shape = (round(depth / slice_depth), *shape)
            spacing = (slice_depth, 1, 1)
        return Simulation(shape, self.frames, seed=self.seed, kind=kind, spacing=spacing, **settings)
