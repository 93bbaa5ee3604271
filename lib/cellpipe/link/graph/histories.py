"""What a lineage says about each cell, from its first frame to its last or to its division."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from cellpipe.base.groups import largest, take
from cellpipe.link.graph.state import State
from cellpipe.masks.edit import Repair
from cellpipe.model import Lineage
from cellpipe.model.objects import CELL_CHANCE

DOUBTFUL = "doubtful"  # an object column: the mask is one that the segmenter had set aside

BRIEF = 2  # frames; noise and passing dirt last no longer
LASTING = 5  # frames from which a track shows what this movie's cells are like

# The segmenter's chance that a mask is a cell:
LIKELY = 0.6  # clearly more than even; one such mask vouches for a track that lasts
SURE = 0.9  # and one such mask for a brief one

CELL_SIZED = 0.25  # of the typical mask's pixels; a lasting track that never grows past this may be lasting dirt
EXTREMES = 0.02  # the share of the sure masks that counts as the smallest cells, and as the largest


@dataclass(frozen=True, eq=False)
class Histories:
    """What the lineage says about the cell of each object. Arrays have a row for each object."""

    state: State

    @cached_property
    def lineage(self) -> Lineage:
        return Lineage.from_parents(self.state.parent, self.state.objects.frame)

    def highest(self, value: np.ndarray) -> np.ndarray:
        """The highest value among the cell's objects."""
        cell = self.lineage.cell
        return largest(cell, value.astype(float), len(cell), -np.inf)[cell]

    def ever(self, marked: np.ndarray) -> np.ndarray:
        """Whether any of the cell's objects is marked."""
        return self.highest(marked) > 0

    def mean(self, value: np.ndarray) -> np.ndarray:
        """The mean over the cell's objects."""
        return np.bincount(self.lineage.cell, value)[self.lineage.cell] / self.frames

    @cached_property
    def frames(self) -> np.ndarray:
        """The number of frames in which the cell has a mask."""
        return np.bincount(self.lineage.cell)[self.lineage.cell]

    @cached_property
    def has_family(self) -> np.ndarray:
        """Whether the cell divides, or comes from a division."""
        children = self.lineage.children
        return self.ever((children > 1) | (take(children, self.lineage.parent, 0) > 1))

    @cached_property
    def at_border(self) -> np.ndarray:
        """Whether the cell ever touches a side of the frame, so that its size and its lifetime say little."""
        low, high = self.state.objects.box
        return self.ever(((low == 0) | (high == self.state.objects.grid.shape))[:, -2:].any(axis=1))

    @cached_property
    def stray(self) -> np.ndarray:
        """Whether neither a division nor a side of the frame can explain a small size or a short life."""
        return ~self.has_family & ~self.at_border

    @cached_property
    def sure(self) -> np.ndarray:
        """Whether the cell lasts and has a cell's size. The others are compared with these."""
        area = self.state.objects.area
        by_size = np.sort(area)
        typical = by_size[np.searchsorted(np.cumsum(by_size), area.sum() / 2)]  # specks, however many, weigh little
        lasting = min(LASTING, self.state.objects.grid.frames)
        return (self.frames >= lasting) & (self.highest(area) > CELL_SIZED * typical)

    @cached_property
    def brief(self) -> np.ndarray:
        """Whether the cell comes and goes at once, in a movie whose cells do not."""
        objects = self.state.objects
        cells_last = objects.grid.frames >= LASTING and np.average(self.sure, weights=objects.area) > 0.5
        return (self.frames <= BRIEF) & cells_last

    @cached_property
    def sizes(self) -> tuple[float, float]:
        """The pixels of the smallest and of the largest sure cells, of which there must be some."""
        smallest, largest = np.quantile(self.state.objects.area[self.sure], [EXTREMES, 1 - EXTREMES])
        statistics = self.state.statistics
        return statistics.settle("smallest_cell", smallest), statistics.settle("largest_cell", largest)

    @cached_property
    def only_doubtful(self) -> np.ndarray:
        """Whether all the cell's masks are the segmenter's doubtful ones. A merged mask may hold a likely one."""
        doubtful = self.state.objects.columns.get(DOUBTFUL)
        if doubtful is None:
            return np.zeros(len(self.state.objects), bool)
        return ~self.ever(~doubtful | (self.state.repairs & Repair.MERGED.value > 0))

    @cached_property
    def unlikely(self) -> np.ndarray:
        """Whether the cell is stray, and none of its masks has the chance that a track of its length needs."""
        chance = self.state.objects.columns.get(CELL_CHANCE)
        if chance is None:
            return np.zeros(len(self.state.objects), bool)
        return self.stray & (self.highest(chance) < np.where(self.brief, SURE, LIKELY))

    @property
    def doubted(self) -> np.ndarray:
        """Whether the segmenter's own doubts speak against the cell."""
        return self.only_doubtful | self.unlikely
