"""From the network's maps to masks, each with the chance that it is a cell."""

from typing import NamedTuple

import numpy as np

from cellpipe.base.groups import components, largest
from cellpipe.masks.watershed import watershed
from cellpipe.segment.cells.maps import resized
from cellpipe.segment.cells.predict import Maps
from cellpipe.segment.size import size_weights

FAINT = 0.15  # the chance of foreground from which a region is looked at
DIP = 0.08  # of the height: a shallower valley between two peaks parts nothing
LOWEST_PEAK = 0.2
PARTING = 0.2  # the mean chance of a border along their seam from which two pieces are two cells
LIKELY, DOUBTFUL = 0.6, 0.25  # chances from which a region is a mask, and a candidate
SMALLEST = 0.25  # of the typical diameter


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
    """The regions in one frame's maps, for cells `diameter` of the network's pixels across."""
    foreground = maps.foreground
    region = foreground > FAINT
    # The network gives the height that it expects, which is low where it doubts that there is a cell at all.
    level = maps.height / np.maximum(foreground, 0.5) - maps.border
    flat = len(foreground) == 1
    pieces = (
        watershed(region[0], level[0], DIP, LOWEST_PEAK)[None] if flat else watershed(region, level, DIP, LOWEST_PEAK)
    )
    labels = _joined(pieces, maps)[pieces]

    pixels = np.flatnonzero(labels)
    owner = labels.ravel()[pixels]
    count = int(labels.max()) + 1
    inside = foreground[region]
    core = np.maximum(maps.height[region], 0.01) ** 2
    chance = np.bincount(owner, core * inside, count) / np.maximum(np.bincount(owner, core, count), 1e-9)
    outline = 0.5 * largest(owner, inside, count, 0)

    smallest = int(np.pi / 4 * (SMALLEST * diameter) ** 2) + 1
    weight = size_weights(pixels, labels.shape[flat:], smallest) * (inside > outline[owner])
    outline[0] = np.inf
    outline[np.bincount(owner, weight, count) < smallest] = np.inf
    return Cells(labels, foreground, (chance * np.isfinite(outline)).astype(np.float32), outline)


def _joined(pieces: np.ndarray, maps: Maps) -> np.ndarray:
    """Each piece's label, once those that no border parts are one. A ragged or long cell has several peaks."""
    count = int(pieces.max()) + 1
    pairs = []
    evidence = []
    for axis in range(3):
        before = (slice(None),) * axis + (slice(None, -1),)
        after = (slice(None),) * axis + (slice(1, None),)
        seam = np.nonzero((pieces[before] != pieces[after]) & (pieces[before] > 0) & (pieces[after] > 0))
        ends = np.sort([pieces[before][seam], pieces[after][seam]], axis=0)
        pairs.append(ends[0].astype(np.int64) * count + ends[1])
        # Borders are drawn within slices. Between slices, and in a faint gap, only the low height shows them.
        sign = 1 - maps.height if axis == 0 else np.maximum(maps.border, 1 - maps.foreground)
        evidence.append(np.maximum(sign[before][seam], sign[after][seam]))
    pair, seam_of = np.unique(np.concatenate(pairs), return_inverse=True)
    parted = np.bincount(seam_of, np.concatenate(evidence)) > PARTING * np.bincount(seam_of)
    return components(*np.divmod(pair[~parted], count), count).astype(np.int32)
