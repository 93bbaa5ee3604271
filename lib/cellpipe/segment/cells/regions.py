"""The regions that a watershed finds in the network's maps, and what can be measured of them and their seams."""

from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np

from cellpipe.base.groups import largest
from cellpipe.masks.watershed import watershed
from cellpipe.segment.cells.maps import USUAL_DIAMETER
from cellpipe.segment.cells.predict import Maps

FAINT = 0.15  # the chance of foreground from which a pixel is looked at
DIP = 0.06  # of the height: a shallower valley between two peaks parts nothing
LOWEST_PEAK = 0.2
BALL_FULLNESS = 2 / 3  # the mean area of a ball's slices over that of its largest

Features = dict[str, np.ndarray]


class Contacts(NamedTuple):
    """A row for each pair of adjacent pixels in different pieces: those pieces, and the maps between them."""

    first: np.ndarray
    second: np.ndarray
    border: np.ndarray
    gap: np.ndarray
    height: np.ndarray
    in_plane: np.ndarray

    @classmethod
    def of(cls, pieces: np.ndarray, maps: Maps) -> "Contacts":
        tables = []
        for axis in range(3):
            near = (slice(None),) * axis + (slice(None, -1),)
            far = (slice(None),) * axis + (slice(1, None),)
            where = np.nonzero((pieces[near] != pieces[far]) & (pieces[near] > 0) & (pieces[far] > 0))
            both = Maps(*(np.stack([image[near][where], image[far][where]]) for image in maps))
            height = both.height.mean(axis=0)
            # The network draws borders within slices. Between slices, only a low height shows them.
            border = both.border.max(axis=0) if axis else (1 - height.clip(0, 1)) ** 3
            in_plane = np.full(len(height), axis > 0)
            tables.append(
                (pieces[near][where], pieces[far][where], border, 1 - both.foreground.min(axis=0), height, in_plane)
            )
        return cls(*map(np.concatenate, zip(*tables)))


@dataclass(frozen=True, eq=False)
class Regions:
    """Pieces of the foreground, some of them joined. Results have a row for each label from 0.

    Attributes
    ----------
    pieces : the watershed's label image (z, y, x).
    pixels : the flat indices of its foreground, and `values` the maps there.
    label : of each piece's region.
    diameter : of the typical cell, in the network's pixels.
    """

    pieces: np.ndarray
    pixels: np.ndarray
    values: Maps
    contacts: Contacts
    label: np.ndarray
    diameter: float

    @classmethod
    def of(cls, maps: Maps, diameter: float) -> "Regions":
        """Each peak of the height is a region of its own. A long or ragged cell has several."""
        inside = maps.foreground > FAINT
        # The network gives the height that it expects, which is low where it doubts that there is a cell at all.
        level = maps.height / np.maximum(maps.foreground, 0.5) - maps.border
        shape = inside.shape[1:] if len(inside) == 1 else inside.shape
        pieces = watershed(inside.reshape(shape), level.reshape(shape), DIP, LOWEST_PEAK).reshape(inside.shape)
        values = Maps(*(image[inside] for image in maps))
        label = np.arange(pieces.max() + 1, dtype=np.int32)
        return cls(pieces, np.flatnonzero(inside), values, Contacts.of(pieces, maps), label, diameter)

    @cached_property
    def owner(self) -> np.ndarray:
        """The label of each of the `pixels`."""
        return self.label[self.pieces.flat[self.pixels]]

    def sum(self, values: np.ndarray) -> np.ndarray:
        return np.bincount(self.owner, values, len(self.label))

    def mean(self, values: np.ndarray, weights: np.ndarray) -> np.ndarray:
        return self.sum(values * weights) / np.maximum(self.sum(weights), 1e-9)

    def top(self, values: np.ndarray) -> np.ndarray:
        return largest(self.owner, values, len(self.label), 0)

    @cached_property
    def outline(self) -> np.ndarray:
        """The chance of foreground at which the cell ends: half its highest, so that a doubtful cell is whole too."""
        return 0.5 * self.top(self.values.foreground)

    @cached_property
    def slices(self) -> np.ndarray:
        """How many slices as large as its largest would hold the region."""
        if len(self.pieces) == 1:
            return np.ones(len(self.label))
        z = self.pixels // self.pieces[0].size
        spanned = self.top(z) + self.top(len(self.pieces) - z) - len(self.pieces) + 1
        return np.maximum(BALL_FULLNESS * spanned, 1)

    @cached_property
    def area(self) -> np.ndarray:
        """Of the largest section, in pixels."""
        return self.sum(self.values.foreground > self.outline[self.owner]) / self.slices + 1

    @cached_property
    def peak(self) -> np.ndarray:
        return self.top(self.values.height)

    @cached_property
    def judged_diameter(self) -> np.ndarray:
        """Of the cells around it, as the network's own map gives it."""
        return USUAL_DIAMETER * np.exp(self.mean(self.values.size, self.values.foreground))

    def _size(self, area: np.ndarray, label: np.ndarray | slice) -> np.ndarray:
        """The logarithm of an area over that of the cells around a region."""
        return np.log(area / (np.pi / 4 * self.diameter * self.judged_diameter[label]))

    @cached_property
    def features(self) -> Features:
        """What tells a cell from a speck, a shred or a shadow."""
        foreground, height, border, _ = self.values
        core = np.maximum(height, 0.01) ** 2
        doubt = 1 - self.mean(foreground, core)
        _, y, x = np.unravel_index(self.pixels, self.pieces.shape)
        at_a_side = (y % max(self.pieces.shape[1] - 1, 1) == 0) | (x % max(self.pieces.shape[2] - 1, 1) == 0)
        return {
            "doubt": np.log(doubt + 1e-3),
            "fuzziness": self.mean(1 - foreground, foreground),
            "peak": self.peak,
            "mean_height": self.mean(height, foreground),
            "border_in_core": self.mean(border, core),
            "size": self._size(self.area, slice(None)),
            "cut_by_a_side": self.sum(at_a_side * foreground) / self.slices / np.sqrt(self.area),
        }

    def seams(self) -> tuple[np.ndarray, np.ndarray, Features]:
        """The smaller and the larger region at each seam, and what tells whether they are one cell."""
        ends = np.sort(self.label[np.stack([self.contacts.first, self.contacts.second])], axis=0)
        apart = ends[0] != ends[1]
        contacts = Contacts(*(column[apart] for column in self.contacts))
        pair, seam = np.unique(ends[0, apart].astype(np.int64) * len(self.label) + ends[1, apart], return_inverse=True)
        first, second = np.divmod(pair, len(self.label))
        smaller = np.where(self.area[first] < self.area[second], first, second)
        larger = first + second - smaller
        length = np.bincount(seam, minlength=len(pair))

        def along(values: np.ndarray) -> np.ndarray:
            return np.bincount(seam, values, len(pair)) / length

        in_plane = along(contacts.in_plane)
        width = length * in_plane / self.slices[smaller] + np.sqrt(length * (1 - in_plane))
        features = {
            "border": along(contacts.border),
            "strongest_border": largest(seam, contacts.border, len(pair), 0),
            "gap": along(contacts.gap),
            "height": along(contacts.height),
            "pass": largest(seam, contacts.height, len(pair), 0),
            "width": np.log(width / np.sqrt(self.area[smaller])),
            "smaller_peak": self.peak[smaller],
            "larger_peak": self.peak[larger],
            "smaller_doubt": self.features["doubt"][smaller],
            "smaller_size": self._size(self.area[smaller], larger),
            "larger_size": self._size(self.area[larger], larger),
        }
        return smaller, larger, features
