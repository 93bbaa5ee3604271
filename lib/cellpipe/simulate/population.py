"""How free cells move, grow, divide and die."""

from dataclasses import dataclass

import numpy as np

from cellpipe.base.neighbours import Finder, norm
from cellpipe.simulate.flow import Flow
from cellpipe.simulate.layouts import first_positions
from cellpipe.simulate.looks import Look
from cellpipe.simulate.outlines import Outlines, draw_outlines
from cellpipe.simulate.settings import Simulation
from cellpipe.simulate.world import BRIGHTNESS_SPREAD, TEXTURE_WAVENUMBER, WAVES, Cells, Texture, World, star

MARGIN = 4  # radii of the world beyond each side of the view
DYING_FRAMES = 3
RIPPLE_WAVENUMBER = 1.8  # of the outline, in radians for each radius
CYCLE_SPREAD = 0.15  # of log cycle length
SHORTEST_CYCLE = 2  # frames
SPINDLE_PLATE = 1.4  # the elongation in mitosis from which a cell divides across its length
BIRTH_JUMP = 0.2  # the passing change of log radius that sisters share, for each radius of lopsidedness
CROWDED = 0.9  # the share of the capacity from which crowding kills

# A step's parts, whose squares add up to about 1.
PERSISTENT_SHARE = 0.65
RANDOM_SHARE = 0.55
SHARED_SHARE = 0.7
SHARED_RANGE = 12  # radii over which the shared part changes by a radian
STAGE_DRIFT = 0.2  # over the typical step

JITTER_MEMORY = 0.6  # the correlation of passing changes of shape from frame to frame
NEIGHBOURS = 6  # that push a cell
PUSH = 0.35  # the share of an overlap that each of two cells gives way in a round
WALL = 0.7  # radii that centres keep from the top and the bottom of a volume


@dataclass
class FreeCells(Cells):
    velocity: np.ndarray
    rotation: np.ndarray  # its columns are the cell's axes, the longest first
    elongation: np.ndarray
    size: np.ndarray  # the radius halfway through the cycle
    age: np.ndarray  # from 0 at birth to 1 at division
    cycle: np.ndarray  # frames
    dying: np.ndarray  # frames since it began to die
    vigour: np.ndarray  # its speed over the typical one
    jitter: np.ndarray  # this frame's passing change of log radius and of log elongation
    focus: np.ndarray  # a phase for cells that drift out of focus, NaN for the others
    ripple_waves: np.ndarray
    ripple_phases: np.ndarray


class Population(World):
    """Cells in a world that is wider than the view and wraps around, so that they leave and enter.

    A seed must keep its movie, so a part of the `Look` that is switched off draws no random numbers.
    """

    cells: FreeCells

    def __init__(self, settings: Simulation, look: Look) -> None:
        super().__init__(settings)
        self.look = look
        rng = self.rng
        self.margin = np.array([0, MARGIN, MARGIN][-self.ndim :]) * self.radius
        self.world = self.view + 2 * self.margin
        position = first_positions(settings, look.layout, self.margin, rng)
        self.capacity = look.capacity * max(len(position), 1)
        self.step = settings.speed * self.radius / np.sqrt(self.ndim)
        self.drift = STAGE_DRIFT * self.step * rng.normal(size=self.ndim) * (self.margin > 0)
        self.shared_waves = rng.normal(size=(self.ndim, self.ndim)) / (SHARED_RANGE * self.radius)
        self.shared_phases = rng.uniform(0, 7, self.ndim)
        self.cells = self._first_cells(position)
        self._push_apart(rounds=12)

    def _first_cells(self, position: np.ndarray) -> FreeCells:
        rng = self.rng
        look = self.look
        count = len(position)
        columns = {
            "velocity": rng.normal(size=position.shape),
            "rotation": np.linalg.qr(rng.normal(size=(count, self.ndim, self.ndim)))[0],
            "elongation": rng.uniform(*look.elongation, count),
            "size": self.radius * rng.lognormal(0, look.variety, count),
            "age": rng.random(count),
            "cycle": self._cycles(count),
            "brightness": rng.lognormal(0, BRIGHTNESS_SPREAD, count),
            "vigour": rng.lognormal(0, look.lurch, count),
            "focus": np.where(rng.random(count) < look.defocus, rng.uniform(0, 7, count), np.nan),
        }
        waves = rng.normal(size=(count, 2 * WAVES, self.ndim))
        phases = rng.uniform(0, 2 * np.pi, (count, 2 * WAVES))
        if look.sprinters:
            columns["vigour"][rng.random(count) < look.sprinters] *= look.sprint
        return FreeCells(
            position=position,
            dying=np.zeros(count, int),
            jitter=np.zeros((count, 2)),
            ripple_waves=waves[:, :WAVES] * RIPPLE_WAVENUMBER,
            ripple_phases=phases[:, :WAVES],
            texture_waves=waves[:, WAVES:] * TEXTURE_WAVENUMBER,
            texture_phases=phases[:, WAVES:],
            last_seen=np.full(count, -1),
            **columns,
        )

    def _cycles(self, count: int) -> np.ndarray:
        return np.maximum(self.settings.cycle * self.rng.lognormal(0, CYCLE_SPREAD, count), SHORTEST_CYCLE)

    @property
    def condensation(self) -> np.ndarray:
        """From 0 for most of a cell's life to 1 at a division or at death."""
        cells = self.cells
        before, after = self.look.mitosis
        frames_left = np.maximum((1 - cells.age) * cells.cycle - 1, 0)
        from_division = np.minimum(frames_left / before, cells.age * cells.cycle / after)
        return np.maximum(np.clip(1 - from_division, 0, 1), cells.dying / DYING_FRAMES)

    @property
    def half_axes(self) -> np.ndarray:
        """Each cell's half length, and then its half widths."""
        cells = self.cells
        look = self.look
        condensed = self.condensation
        growth = (look.newborn + (1 - look.newborn) * np.minimum(cells.age, 1)) / ((1 + look.newborn) / 2)
        lengthening = growth if self.settings.kind == "rods" else 1
        elongation = cells.elongation * lengthening * np.exp(cells.jitter[:, 1])
        if look.plate:
            elongation = elongation ** (1 - condensed) * look.plate**condensed
        in_focus = np.clip(np.nan_to_num(0.6 + np.sin(cells.focus), nan=1), 1e-4, 1)
        radius = cells.size * (growth * (1 - look.shrinking * condensed)) ** (1 / self.ndim)
        radius *= np.sqrt(in_focus) * np.exp(cells.jitter[:, 0])
        half_width = radius / elongation ** (1 / self.ndim)
        axes = np.repeat(half_width[:, None], self.ndim, axis=1)
        axes[:, 0] *= elongation
        return axes

    def draw(self) -> np.ndarray:
        cells = self.cells
        handicap = self.rng.lognormal(0, self.look.contest, len(cells)).astype(np.float32)
        half_axes = self.half_axes * self.look.swelling
        shapes = Outlines(cells.position, cells.rotation, half_axes, cells.ripple_waves, cells.ripple_phases, handicap)
        return draw_outlines(shapes, self.look, self.grid)

    def awaited(self) -> np.ndarray:
        """A cell that is only out of focus keeps its lineage."""
        position = self.cells.position
        in_view = ((position >= 0) & (position < self.world - 2 * self.margin)).all(axis=1)
        return in_view & ~np.isnan(self.cells.focus)

    def texture(self, rows: np.ndarray) -> Texture:
        """The texture turns and stretches with its cell, which is brighter while it is condensed."""
        cells = self.cells
        waves = cells.texture_waves / self.half_axes[:, None] @ cells.rotation.swapaxes(1, 2)
        brightness = cells.brightness * (1 + 2 * self.look.shrinking * self.condensation)
        return self._placed(rows, brightness[rows], waves[rows])

    def advance(self) -> None:
        self._move()
        self._change_shape()
        if self.settings.flow != Flow():
            self._follow_flow()
        if self.look.exchange:
            self._exchange()
        self._age()
        self._divide_and_die()
        self._push_apart(rounds=3)

    def _move(self) -> None:
        """A persistent walk, a random one, a current that neighbours share, and the drift of the stage."""
        cells = self.cells
        look = self.look
        rng = self.rng
        shape = cells.velocity.shape
        cells.velocity = look.persistence * cells.velocity + np.sqrt(1 - look.persistence**2) * rng.normal(size=shape)
        shared = np.sin(cells.position @ self.shared_waves + self.shared_phases)
        heading = PERSISTENT_SHARE * cells.velocity + RANDOM_SHARE * rng.normal(size=shape) + SHARED_SHARE * shared
        if look.crawling:
            axis = cells.rotation[:, :, 0]
            along = np.sqrt(self.ndim) * axis * np.einsum("ni,ni->n", heading, axis)[:, None]
            heading += look.crawling * (along - heading)
        pace = cells.vigour * rng.lognormal(0, look.lurch, len(cells)) * np.exp(-(look.lurch**2))
        pace *= 1 + look.upheaval * self.condensation
        cells.position += self.step * pace[:, None] * heading + self.drift

    def _change_shape(self) -> None:
        cells = self.cells
        rng = self.rng
        count = len(cells)
        liveliness = min(self.settings.speed, 1)
        # Elongation changes three times as much as the radius, and both now and then by far more than is usual.
        change = self.look.flicker * rng.standard_t(3, cells.jitter.shape).clip(-5, 5) * (1, 3)
        change *= 1 + self.look.upheaval * self.condensation[:, None]
        cells.jitter = JITTER_MEMORY * cells.jitter + change
        cells.focus += rng.normal(0.1, 0.25, count)
        turn = rng.normal(0, self.look.turning * liveliness, cells.rotation.shape) / cells.elongation[:, None, None]
        axes, lengths = np.linalg.qr(cells.rotation + (turn - turn.swapaxes(1, 2)) @ cells.rotation)
        cells.rotation = axes * np.sign(np.diagonal(lengths, axis1=1, axis2=2))[:, None, :]
        phase_change = rng.normal(0, 0.1 + liveliness, (count, 2 * WAVES))
        cells.ripple_phases += phase_change[:, :WAVES]
        cells.texture_phases += phase_change[:, WAVES:]
        # Brightness and size wander, and are drawn weakly back to the typical ones.
        cells.brightness *= rng.lognormal(0, 0.02, count) * cells.brightness**-0.01
        cells.size *= rng.lognormal(0, self.look.size_drift, count) * (self.radius / cells.size) ** 0.005

    def _follow_flow(self) -> None:
        cells = self.cells
        self.current.advance()
        cells.position += self.current.step(cells.position, self.radius)
        cells.rotation[:, -2:] = self.current.turn(self.radius) @ cells.rotation[:, -2:]
        beyond = (np.abs(cells.position - self.view / 2) > self.world / 2)[:, -2:].any(axis=1)
        cells.last_seen[beyond] = -1  # it comes back on the far side as another cell
        if self.settings.flow.expansion > 0 and self.settings.flow.period == np.inf:
            self.cells = cells.rows(np.flatnonzero(~beyond))

    def _exchange(self) -> None:
        """Some cells leave the focal plane, and turn up elsewhere as new ones."""
        cells = self.cells
        gone = np.flatnonzero(self.rng.random(len(cells)) < self.look.exchange)
        cells.position[gone] = self.rng.random((len(gone), self.ndim)) * self.world - self.margin
        cells.last_seen[gone] = -1

    def _age(self) -> None:
        """Crowding slows the cycle, and then kills."""
        cells = self.cells
        crowding = len(cells) / self.capacity
        cells.age += np.clip(4 * (1 - crowding), 0.3, 1) / cells.cycle * (cells.dying == 0)
        risk = (self.look.death + 3 * max(crowding - CROWDED, 0)) / self.settings.cycle
        cells.dying += (cells.dying > 0) | (self.rng.random(len(cells)) < risk)

    def _divide_and_die(self) -> None:
        copies = np.where(self.cells.age >= 1, 2, 1)
        if self.look.three_way:
            copies[(copies == 2) & (self.rng.random(len(copies)) < self.look.three_way)] = 3
        copies[self.cells.dying > DYING_FRAMES] = 0
        index = np.repeat(np.arange(len(copies)), copies)
        self.cells = cells = self.cells.rows(index)
        self._part_pairs(np.flatnonzero(copies[index] == 2))
        self._part_triples(np.flatnonzero(copies[index] == 3))
        born = np.flatnonzero(copies[index] > 1)
        cells.age[born] = 0
        cells.cycle[born] = self._cycles(len(born))
        phases = self.rng.uniform(0, 2 * np.pi, (len(born), 2 * WAVES))
        cells.ripple_phases[born] = phases[:, :WAVES]
        cells.texture_phases[born] = phases[:, WAVES:]

    def _part_pairs(self, born: np.ndarray) -> None:
        cells = self.cells
        look = self.look
        side = np.resize([1, -1], len(born))
        distance_noise, size_noise = np.repeat(self.rng.normal(size=(2, len(born) // 2)), 2, axis=1)
        reach = side * look.parting * cells.size[born]
        if look.plate:
            reach *= np.exp(0.2 * distance_noise)
        axis = 1 if look.plate >= SPINDLE_PLATE else 0
        cells.position[born] += reach[:, None] * cells.rotation[born, :, axis]
        cells.size[born] *= np.exp(side * look.asymmetry * size_noise)
        if look.lopsided:
            along, size_jump = np.repeat(self.rng.standard_t(5, (2, len(born) // 2)).clip(-3, 3), 2, axis=1)
            cells.position[born] += (look.lopsided * along * cells.size[born])[:, None] * cells.rotation[born, :, axis]
            cells.jitter[born, 0] += BIRTH_JUMP * look.lopsided * size_jump

    def _part_triples(self, born: np.ndarray) -> None:
        cells = self.cells
        direction = star(cells.rotation[born, :, 0], cells.rotation[born, :, 1], np.arange(len(born)), 3)
        cells.position[born] += self.look.parting * cells.size[born, None] * direction
        cells.size[born] *= (2 / 3) ** (1 / self.ndim) * self.rng.lognormal(0, 2 * self.look.asymmetry, len(born))

    def _push_apart(self, rounds: int) -> None:
        cells = self.cells
        to_own_frame = cells.rotation / self.half_axes[:, None, :]
        adhesion_range = 2 * self.radius
        for _ in range(rounds):
            neighbour, distance = Finder(cells.position, np.zeros(len(cells))).around(NEIGHBOURS)
            away = (cells.position[:, None] - cells.position[neighbour]) / np.maximum(distance, 1e-6)[..., None]
            own_reach = 1 / np.maximum(norm(away @ to_own_frame), 1e-6)
            other_reach = 1 / np.maximum(norm(np.einsum("nki,nkij->nkj", away, to_own_frame[neighbour])), 1e-6)
            overlap = np.maximum(own_reach + other_reach - distance, -adhesion_range)
            overlap *= np.where(overlap > 0, 1, self.look.adhesion * (overlap > -adhesion_range))
            cells.position += PUSH * (away * overlap[..., None]).sum(axis=1)
            if self.ndim == 3:
                wall = min(WALL * self.radius, self.world[0] / 2)
                cells.position[:, 0] = np.clip(cells.position[:, 0], wall - 0.5, self.world[0] - wall - 0.5)
            cells.position[:, -2:] = ((cells.position + self.margin) % self.world - self.margin)[:, -2:]
