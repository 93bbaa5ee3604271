"""Budding yeast.

The challenge's format knows only divisions, so a budding is written as one: in the frame that first shows the bud,
the mother's track ends, and she and her bud go on as its two children.
"""

from dataclasses import dataclass

import numpy as np

from cellpipe.base.groups import take
from cellpipe.base.neighbours import Finder
from cellpipe.simulate.looks import Yeast
from cellpipe.simulate.settings import Simulation
from cellpipe.simulate.walled import Walled, WalledCells
from cellpipe.simulate.world import unit

BUD_GROWTH = 1.6  # a bud closes all but exp(-this) of the gap to its grown width while it is on its mother
SMALLEST_BUD = 2.4  # width in voxel widths
LARGEST_CELL = 1.7  # over the typical width
SITES = 3  # that a mother tries for her bud; she takes the one with most room


@dataclass
class YeastCells(WalledCells):
    grown_width: np.ndarray
    elongation: np.ndarray
    wait: np.ndarray  # frames until it next buds
    mother: np.ndarray  # the row of the cell that it still grows on, or -1
    attached: np.ndarray  # frames until it comes off her


class Budding(Walled):
    """Colonies of yeast."""

    cells: YeastCells

    def __init__(self, settings: Simulation, look: Yeast) -> None:
        super().__init__(settings)
        self.look = look
        count = settings.cells
        position, axis = self._founders(count, look.founders)
        grown_width = self._grown_widths(count)
        width = grown_width * self.rng.uniform(0.85, 1, count)
        elongation = self.rng.uniform(*look.elongation, count)
        self.cells = YeastCells(
            **self._common_columns(position),
            axis=axis,
            length=width * elongation,
            width=width,
            push=np.zeros_like(position),
            grown_width=grown_width,
            elongation=elongation,
            wait=self.rng.random(count) * self._cycles(count),
            mother=np.full(count, -1),
            attached=np.zeros(count),
        )
        self._make_first_room()

    def _grown_widths(self, count: int) -> np.ndarray:
        typical = 2 * self.radius / np.mean(self.look.elongation) ** (1 / self.ndim)
        return typical * self.rng.lognormal(0, self.look.variety, count)

    def _cycles(self, count: int) -> np.ndarray:
        return self.settings.cycle * self.rng.lognormal(0, self.look.cycle_spread, count)

    def advance(self) -> None:
        cells = self.cells
        # A bud that has not been seen yet descends from its mother's latest mask.
        unseen = np.flatnonzero((cells.mother >= 0) & (cells.last_seen < 0))
        cells.last_seen[unseen] = cells.last_seen[cells.mother[unseen]]
        self._jostle()
        self._grow()
        self._bud()
        for _ in range(2):
            self._make_room(self.cells.mother)
        self._wash()

    def _grow(self) -> None:
        cells = self.cells
        look = self.look
        cycle = self.settings.cycle
        cells.grown_width = np.minimum(cells.grown_width * np.exp(look.ageing / cycle), 2 * LARGEST_CELL * self.radius)
        cells.width += (cells.grown_width - cells.width) * (1 - np.exp(-BUD_GROWTH / (look.budding * cycle)))
        cells.length = cells.width * cells.elongation ** (cells.width / cells.grown_width)
        cells.wait -= 1
        cells.attached -= 1
        cells.mother[cells.attached <= 0] = -1

    def _bud(self) -> None:
        look = self.look
        mother = np.flatnonzero(self.cells.wait <= 0)
        count = len(mother)
        if not count:
            return
        direction = self._bud_sites(mother)
        bud = len(self.cells) + np.arange(count)
        self.cells = cells = self.cells.rows(np.append(np.arange(len(self.cells)), mother))
        cells.grown_width[bud] = self._grown_widths(count)
        first_width = look.first_bud * cells.grown_width[bud] * self.rng.lognormal(0, 0.15, count)
        cells.width[bud] = cells.length[bud] = np.maximum(first_width, SMALLEST_BUD)
        cells.position[bud] = self._beside(mother, direction, cells.width[bud] / 2)
        cells.axis[bud] = direction
        cells.elongation[bud] = self.rng.uniform(*look.elongation, count)
        cells.mother[bud] = mother
        cells.wait[mother] = self._cycles(count)
        cells.attached[bud] = look.budding * cells.wait[mother]
        cells.wait[bud] = (1 + look.daughter_delay) * self._cycles(count)

    def _beside(self, rows: np.ndarray, direction: np.ndarray, distance: np.ndarray | float) -> np.ndarray:
        """The places at a `distance` from the walls of some cells, in a `direction` from their centres."""
        cells = self.cells
        axis = cells.axis[rows]
        along = np.einsum("ni,ni->n", direction, axis) * (cells.length - cells.width)[rows] / 2
        return cells.position[rows] + along[:, None] * axis + (cells.width[rows] / 2 + distance)[:, None] * direction

    def _bud_sites(self, mother: np.ndarray) -> np.ndarray:
        """The direction in which each mother buds."""
        cells = self.cells
        tried = np.repeat(mother, SITES)
        pole = self.rng.choice([-1, 1], (len(tried), 1)) * cells.axis[tried]
        direction = unit(self.rng.normal(size=pole.shape) + self.look.polarity * pole)
        place = self._beside(tried, direction, self.radius)
        room = Finder(cells.position, np.zeros(len(cells))).nearest(place, np.zeros(len(place)), 1)[1]
        return direction[SITES * np.arange(len(mother)) + room.reshape(-1, SITES).argmax(axis=1)]

    def _wash(self) -> None:
        """Forget the cells that are far out of view or that the medium carries off, and their buds with them."""
        cells = self.cells
        stays = self._near_view() & (self.rng.random(len(cells)) >= self.look.washing / self.settings.cycle)
        stays = np.where(cells.mother >= 0, stays[cells.mother], stays)
        if not stays.all():
            cells.mother = take(np.where(stays, np.cumsum(stays) - 1, -1), cells.mother)
            self.cells = cells.rows(np.flatnonzero(stays))

    def draw(self) -> np.ndarray:
        return self._drawn(self.look.drawn_width, self.look.flicker, np.zeros(len(self.cells)))
