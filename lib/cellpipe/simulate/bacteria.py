"""Rods that grow in length and divide once they have added a set length (the adder rule): in colonies and channels."""

import math
from dataclasses import dataclass

import numpy as np

from cellpipe.base.errors import InputError
from cellpipe.simulate.looks import Rods
from cellpipe.simulate.settings import Simulation
from cellpipe.simulate.walled import Walled, WalledCells
from cellpipe.simulate.world import unit

STEPS_IN_CYCLE = 24  # at least, so that a colony's cells do not grow through each other between two pushes
FILAMENT = 3  # the length that a filament adds, over the usual one
CHANNEL_PITCH = 1.3  # the least distance between channels, in cell widths
TILT = 0.02  # the spread of the channels' angle to the frame, in radians


@dataclass
class RodCells(WalledCells):
    growth: np.ndarray  # doublings a frame; 0 for a dead cell
    final_length: np.ndarray  # at which it divides
    bend: np.ndarray  # in half lengths
    channel: np.ndarray


class Bacteria(Walled):
    """The life of rods, wherever they lie."""

    cells: RodCells

    def __init__(self, settings: Simulation, look: Rods) -> None:
        super().__init__(settings)
        self.look = look
        self.width = 2 * self.radius / look.aspect ** (1 / self.ndim)
        self.mean_length = look.aspect * self.width
        self.birth_length = math.log(2) * self.mean_length

    def _first_cells(self, position: np.ndarray, axis: np.ndarray, channel: np.ndarray) -> RodCells:
        count = len(position)
        return RodCells(
            **self._common_columns(position),
            axis=axis,
            length=self.birth_length * 2 ** self.rng.random(count),
            width=self.width * self.rng.lognormal(0, self.look.variety, count),
            push=np.zeros_like(position),
            growth=self._growth_rates(count),
            final_length=self.birth_length + self._added_lengths(count),
            bend=self.rng.normal(0, self.look.bend, count),
            channel=channel,
        )

    def _growth_rates(self, count: int) -> np.ndarray:
        alive = self.rng.random(count) >= self.look.death
        return np.where(alive, self.rng.lognormal(0, self.look.growth_spread, count) / self.settings.cycle, 0)

    def _added_lengths(self, count: int) -> np.ndarray:
        usual = self.birth_length * self.rng.lognormal(0, self.look.length_spread, count)
        return np.where(self.rng.random(count) < self.look.filaments, FILAMENT * usual, usual)

    def _live(self, frames: float) -> np.ndarray:
        """Grow, divide and burst for some time. Sisters take their mother's place in the table. Returns their rows."""
        rng = self.rng
        cells = self.cells
        cells.length *= 2 ** (frames * cells.growth)
        copies = np.where(cells.length >= cells.final_length, 2, 1)
        copies[(cells.growth == 0) & (rng.random(len(cells)) < frames / self.settings.cycle)] = 0
        if (copies == 1).all():
            return np.zeros(0, int)
        index = np.repeat(np.arange(len(cells)), copies)
        self.cells = cells = cells.rows(index)
        born = np.flatnonzero(copies[index] == 2)
        side = np.resize([-1, 1], len(born))
        share = 0.5 + side * np.repeat(rng.normal(0, self.look.asymmetry, len(born) // 2).clip(-0.3, 0.3), 2)
        cells.position[born] += (side * (1 - share) * cells.length[born] / 2)[:, None] * cells.axis[born]
        cells.length[born] *= share
        cells.final_length[born] = cells.length[born] + self._added_lengths(len(born))
        cells.growth[born] = self._growth_rates(len(born))
        cells.bend[born] = cells.bend[born] / 2 + rng.normal(0, self.look.bend, len(born))
        return born

    def draw(self) -> np.ndarray:
        return self._drawn(self.look.drawn_width, self.look.flicker, self.cells.bend)


class Colonies(Bacteria):
    """Rods that push each other outwards."""

    def __init__(self, settings: Simulation, look: Rods) -> None:
        super().__init__(settings, look)
        position, axis = self._founders(settings.cells, look.founders)
        self.cells = self._first_cells(position, axis, np.zeros(settings.cells, int))
        self._make_first_room()

    def advance(self) -> None:
        self._jostle()
        steps = math.ceil(STEPS_IN_CYCLE / self.settings.cycle)
        for _ in range(steps):
            born = self._live(1 / steps)
            axis = self.cells.axis
            axis[born] = unit(axis[born] + self.rng.normal(0, self.look.snap, (len(born), self.ndim)))
            self._make_room()
        self.cells = self.cells.rows(np.flatnonzero(self._near_view()))


class Channels(Bacteria):
    """Rods in single file, in the order of their rows. Those that pass a channel's mouth are washed away."""

    def __init__(self, settings: Simulation, look: Rods) -> None:
        super().__init__(settings, look)
        rng = self.rng
        along, across = rng.permutation([-2, -1])
        tilt = rng.normal(0, TILT)
        self.direction = np.zeros(self.ndim)
        self.direction[[along, across]] = rng.choice([-1, 1]) * np.array([math.cos(tilt), math.sin(tilt)])
        self.sideways = np.zeros(self.ndim)
        self.sideways[[along, across]] = -math.sin(tilt), math.cos(tilt)
        self.channel_length = max(look.channel_length * self.view[along], 3 * self.mean_length)
        in_each = math.ceil(self.channel_length / self.mean_length)
        fitting = max(int(self.view[across] / (CHANNEL_PITCH * self.width)), 1)
        count = settings.cells
        channels = math.ceil(count / in_each)
        if channels > fitting:
            raise InputError(f"only {fitting * in_each:,} such cells fit in channels; ask for fewer or smaller ones")
        # Each channel's closed end, or its middle if it has none.
        offset = ((np.arange(channels) + 0.5) / max(channels, 1) - 0.5) * self.view[across]
        self.anchor = (self.view - self.grid.scale) / 2 + offset[:, None] * self.sideways
        if look.open_ends == 1:
            self.anchor -= self.direction * min(self.channel_length, 0.95 * self.view[along]) / 2
        channel = np.arange(count) * channels // max(count, 1)
        self.cells = self._first_cells(self.anchor[channel], np.tile(self.direction, (count, 1)), channel)
        self.slide = np.zeros(channels)  # of the middle of each file that has two open ends
        self._line_up()

    def advance(self) -> None:
        self.current.advance()
        self.anchor += self.current.step(self.view[None] / 2, self.radius)
        self._live(1)
        self._line_up()

    def _line_up(self) -> None:
        cells = self.cells
        looseness = self.settings.speed * self.width / 4
        room = cells.length + self.rng.exponential(looseness, len(cells))
        file_length = np.bincount(cells.channel, room, len(self.anchor))
        place = np.cumsum(room) - cells.length / 2 - (np.cumsum(file_length) - file_length)[cells.channel]
        mouth = self.channel_length
        if self.look.open_ends == 2:
            place += (self.slide - file_length / 2)[cells.channel]
            mouth /= 2
        sway = self.rng.normal(0, looseness / 2, len(cells))
        cells.position = self.anchor[cells.channel] + place[:, None] * self.direction + sway[:, None] * self.sideways
        inside = np.flatnonzero(np.abs(place) < mouth)
        # The cells that remain stay where they are, so their middle is no longer the channel's.
        kept_length = np.bincount(cells.channel[inside], room[inside], len(self.anchor))
        moment = np.bincount(cells.channel[inside], (room * place)[inside], len(self.anchor))
        self.slide = moment / np.maximum(kept_length, 1)
        self.cells = cells.rows(inside)
