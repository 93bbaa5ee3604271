"""From the network's maps to masks, each with the chance that it is a cell."""

from collections.abc import Callable
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from cellpipe.base.groups import best, components
from cellpipe.segment.cells.judges import shipped_judges
from cellpipe.segment.cells.maps import resized
from cellpipe.segment.cells.predict import Maps
from cellpipe.segment.cells.regions import Features, Regions

LIKELY = 0.5  # the chance from which a region is a mask
DOUBTFUL = 0.08  # and that from which it is a candidate
ONE_CELL = 0.35  # the chance from which two regions are joined; under a half, as unfamiliar cells tend to fall apart
ROUNDS = 6  # of joining; each at least halves the pieces of a cell


class Cells(NamedTuple):
    """Regions at the network's scale. `chance` and `outline` have a value for each label from 0.

    A region reaches a little past its cell, whose outline lies where the chance of foreground is `outline`.
    """

    labels: np.ndarray
    foreground: np.ndarray
    chance: np.ndarray
    outline: np.ndarray

    def painted(self, shape: tuple[int, ...]) -> np.ndarray:
        """The label image (z, y, x) of any `shape`. Outlines are drawn at that size, so they stay smooth."""
        z, y, x = (((np.arange(side) + 0.5) * own / side).astype(int) for side, own in zip(shape, self.labels.shape))
        depth = np.clip((np.arange(shape[0]) + 0.5) * len(self.labels) / shape[0] - 0.5, 0, len(self.labels) - 1)
        image = np.empty(shape, np.int32)
        for plane, nearest, place in zip(image, z, depth):
            above, below = self.foreground[int(place)], self.foreground[int(np.ceil(place))]
            foreground = resized(above + np.float32(place % 1) * (below - above), shape[1:])
            plane[:] = self.labels[nearest][y][:, x]
            plane *= foreground > self.outline[plane]
        return image


def cells_of(maps: Maps, diameter: float) -> Cells:
    """The cells in one frame's maps, where the typical one is `diameter` of the network's pixels across."""
    regions = whole_regions(maps, diameter)
    chance = shipped_judges()["cell"](regions.features).astype(np.float32)
    chance[regions.outline == 0] = 0  # the background, and labels that were joined to others
    outline = np.where(chance > DOUBTFUL, regions.outline, np.inf)
    return Cells(regions.label[regions.pieces], maps.foreground, chance, outline)


def whole_regions(maps: Maps, diameter: float) -> Regions:
    """The watershed's pieces, joined where they are one cell."""
    regions = Regions.of(maps, diameter)
    for _ in range(ROUNDS):
        more = joined(regions, lambda smaller, larger, features: shipped_judges()["one_cell"](features))
        if more is regions:
            break
        regions = more
    return regions


def joined(regions: Regions, one_cell: Callable[[np.ndarray, np.ndarray, Features], np.ndarray]) -> Regions:
    """Each region joined to at most one larger one, so that a shred between two cells does not tie them together."""
    smaller, larger, features = regions.seams()
    chance = one_cell(smaller, larger, features)
    chosen = best(smaller, chance, len(regions.label))
    chosen = chosen[chosen >= 0]
    chosen = chosen[chance[chosen] > ONE_CELL]
    if not len(chosen):
        return regions
    group = components(smaller[chosen], larger[chosen], len(regions.label))
    return replace(regions, label=group[regions.label].astype(np.int32))
