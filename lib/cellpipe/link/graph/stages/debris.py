"""Drop the masks that are no cells.

Masks are judged a cell at a time, from its first frame to its last or to its division. In doubt they stay: the
challenge counts a missed cell as ten false ones, and a false track is easier to filter out than a lost one to recover.
"""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from cellpipe.base.groups import largest, take
from cellpipe.link.graph.stages.lineage import choose_lineage
from cellpipe.link.graph.state import State
from cellpipe.masks.edit import Repair
from cellpipe.model import Lineage
from cellpipe.model.objects import CELL_CHANCE

BRIEF = 2  # frames; noise and passing dirt last no longer
LASTING = 5  # frames from which a track shows what this movie's cells are like

# The segmenter's chance that a mask is a cell:
LIKELY = 0.5
SURE = 0.9  # one such mask vouches for its whole track

# Sizes, as shares of an area or a volume:
CELL_SIZED = 0.25  # of the typical mask; a lasting track that never grows past this may be lasting dirt
SMALLEST_CELLS = 0.02  # the quantile of the sure masks that counts as the smallest cell
SPECK = 0.3  # of the smallest cell: too small for one, however long it lasts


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
        return (self.frames <= BRIEF) & ~self.at_border & cells_last


def drop_debris(state: State) -> State:
    """Drop the doubtful masks that no track needs, and the masks against which chance, track and size speak."""
    settings = state.settings
    by_chance = CELL_CHANCE in state.objects.columns and (settings.fill or settings.untangle)
    admitted = (state.repairs & Repair.ADDED.value) > 0
    if not (by_chance or settings.drop_debris or admitted.any()):
        return state

    histories = Histories(state)
    dropped = ~histories.ever(~admitted)
    if by_chance:
        dropped |= _unlikely(histories, state.objects.columns[CELL_CHANCE])
    if settings.drop_debris:
        dropped |= _too_small(histories)
    dropped &= ~histories.ever(state.constraints.protected(len(dropped)))
    if not dropped.any():
        return state
    return state.edited(state.objects.select(~dropped), np.where(dropped, -1, np.cumsum(~dropped) - 1))


def link_again(state: State) -> State:
    """Choose the lineage anew if masks have come or gone since it was chosen."""
    return state if state.chosen is not None else choose_lineage(state)


def _unlikely(histories: Histories, chance: np.ndarray) -> np.ndarray:
    """Mark the cells that the segmenter was never sure of, and that are brief or mostly doubtful."""
    never_sure = histories.highest(chance) < SURE
    return never_sure & ~histories.has_family & (histories.brief | (histories.mean(chance) < LIKELY))


def _too_small(histories: Histories) -> np.ndarray:
    """Mark the specks, and the brief tracks that are smaller than the smallest cells."""
    area = histories.state.objects.area
    if not histories.sure.any():
        return np.zeros(len(area), bool)
    smallest = histories.state.statistics.settle("smallest_cell", np.quantile(area[histories.sure], SMALLEST_CELLS))
    size = histories.highest(area) / smallest
    return ~histories.has_family & ((size < SPECK) | (histories.brief & (size < 1)))
