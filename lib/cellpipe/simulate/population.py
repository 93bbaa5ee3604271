"""How simulated cells move, grow, divide and die."""

from dataclasses import dataclass, fields

import numpy as np

from cellpipe.base.neighbours import Finder, norm
from cellpipe.simulate.settings import Simulation

WAVES = 3  # sine waves that roughen an outline, and as many that texture the inside
DYING_FRAMES = 3


@dataclass
class Cells:
    """One row for each cell. Lengths are in voxel widths."""

    position: np.ndarray
    velocity: np.ndarray
    rotation: np.ndarray  # its columns are the cell's axes, the longest first
    elongation: np.ndarray
    size: np.ndarray  # the radius halfway through the cycle
    age: np.ndarray  # from 0 at birth to 1 at division
    cycle: np.ndarray
    dying: np.ndarray  # frames since it began to die
    brightness: np.ndarray
    vigour: np.ndarray  # its speed over the typical one
    jitter: np.ndarray  # this frame's passing change of log radius and of log elongation
    focus: np.ndarray  # a phase for cells that drift out of focus, NaN for the others
    waves: np.ndarray  # wave vectors, in the cell's own frame
    phases: np.ndarray
    last_seen: np.ndarray  # its latest object, or -1 once it has left

    def rows(self, index: np.ndarray) -> "Cells":
        return Cells(*(getattr(self, field.name)[index] for field in fields(self)))


class Population:
    """Cells in a world that is wider than the view and wraps around, so that they leave and enter."""

    def __init__(self, settings: Simulation) -> None:
        self.settings, self.look, self.rng = settings, settings.look, np.random.default_rng(settings.seed)
        self.radius, self.ndim, rng = settings.cell_radius, settings.grid.ndim, self.rng
        view = np.array(settings.shape) * settings.grid.scale
        self.margin = np.array([0, 4, 4][-self.ndim :]) * self.radius
        self.world = view + 2 * self.margin
        outside = rng.random((round(settings.cells * self.world.prod() / view.prod()), self.ndim)) * self.world
        outside = outside[(np.abs(outside - self.world / 2) > view / 2 + self.radius).any(axis=1)] - self.margin
        position = np.concatenate([rng.random((settings.cells, self.ndim)) * (view - 1), outside])
        count = len(position)
        self.capacity = self.look.capacity * max(count, 1)
        self.step = settings.speed * self.radius / np.sqrt(self.ndim)
        self.drift = 0.2 * self.step * rng.normal(size=self.ndim) * (self.margin > 0)
        self.current = rng.normal(size=(self.ndim, self.ndim)) / (12 * self.radius), rng.uniform(0, 7, self.ndim)
        self.cells = Cells(
            position=position,
            velocity=rng.normal(size=position.shape),
            rotation=np.linalg.qr(rng.normal(size=(count, self.ndim, self.ndim)))[0],
            elongation=rng.uniform(*self.look.elongation, count),
            size=self.radius * rng.lognormal(0, self.look.variety, count),
            age=rng.random(count),
            cycle=self._cycles(count),
            dying=np.zeros(count, int),
            brightness=rng.lognormal(0, 0.25, count),
            vigour=rng.lognormal(0, self.look.lurch, count),
            jitter=np.zeros((count, 2)),
            focus=np.where(rng.random(count) < self.look.defocus, rng.uniform(0, 7, count), np.nan),
            waves=rng.normal(size=(count, 2 * WAVES, self.ndim)) * np.repeat([1.8, 4.0], WAVES)[:, None],
            phases=rng.uniform(0, 2 * np.pi, (count, 2 * WAVES)),
            last_seen=np.full(count, -1),
        )
        self._push_apart(12)

    def _cycles(self, count: int) -> np.ndarray:
        return np.maximum(self.settings.cycle * self.rng.lognormal(0, 0.15, count), 2)

    @property
    def in_view(self) -> np.ndarray:
        return ((self.cells.position >= 0) & (self.cells.position < self.world - 2 * self.margin)).all(axis=1)

    @property
    def condensation(self) -> np.ndarray:
        """From 0 for most of a cell's life to 1 at a division or at death."""
        cells, (before, after) = self.cells, self.look.mitosis
        near = np.minimum(np.maximum((1 - cells.age) * cells.cycle - 1, 0) / before, cells.age * cells.cycle / after)
        return np.maximum(np.clip(1 - near, 0, 1), cells.dying / DYING_FRAMES)

    @property
    def half_axes(self) -> np.ndarray:
        cells, look, condensed = self.cells, self.look, self.condensation
        growth = (look.newborn + (1 - look.newborn) * np.minimum(cells.age, 1)) / ((1 + look.newborn) / 2)
        elongation = cells.elongation * (growth if self.settings.kind == "rods" else 1) * np.exp(cells.jitter[:, 1])
        if look.plate:
            elongation = elongation ** (1 - condensed) * look.plate**condensed
        sharp = np.sqrt(np.clip(np.nan_to_num(0.6 + np.sin(cells.focus), nan=1), 1e-4, 1))
        radius = cells.size * (growth * (1 - look.shrinking * condensed)) ** (1 / self.ndim)
        radius *= sharp * np.exp(cells.jitter[:, 0])
        axes = np.repeat((radius / elongation ** (1 / self.ndim))[:, None], self.ndim, axis=1)
        axes[:, 0] *= elongation
        return axes

    def advance(self) -> None:
        """Go on by one frame."""
        self._move()
        cells, rng = self.cells, self.rng
        crowding = len(cells.age) / self.capacity
        cells.age += np.clip(4 * (1 - crowding), 0.3, 1) / cells.cycle * (cells.dying == 0)
        risk = (0.04 + 3 * max(crowding - 0.9, 0)) / self.settings.cycle
        cells.dying += (cells.dying > 0) | (rng.random(len(cells.age)) < risk)
        self._divide_and_die()
        self._push_apart(3)

    def _move(self) -> None:
        """A persistent walk, a random one, a current that neighbours share, and the drift of the stage."""
        cells, rng, liveliness = self.cells, self.rng, min(self.settings.speed, 1)
        cells.velocity = 0.85 * cells.velocity + np.sqrt(1 - 0.85**2) * rng.normal(size=cells.velocity.shape)
        current = np.sin(cells.position @ self.current[0] + self.current[1])
        own = 0.65 * cells.velocity + 0.55 * rng.normal(size=cells.velocity.shape) + 0.7 * current
        pace = cells.vigour * rng.lognormal(0, self.look.lurch, len(own)) * np.exp(-(self.look.lurch**2))
        cells.position += self.step * pace[:, None] * own + self.drift
        cells.jitter = 0.6 * cells.jitter + self.look.flicker * rng.standard_t(3, cells.jitter.shape).clip(-5, 5) * (
            1,
            3,
        )
        cells.focus += rng.normal(0.1, 0.25, len(own))
        turn = rng.normal(0, 0.25 * liveliness, cells.rotation.shape) / cells.elongation[:, None, None]
        axes, lengths = np.linalg.qr(cells.rotation + (turn - turn.swapaxes(1, 2)) @ cells.rotation)
        cells.rotation = axes * np.sign(np.diagonal(lengths, axis1=1, axis2=2))[:, None, :]
        cells.phases += rng.normal(0, 0.1 + liveliness, cells.phases.shape)
        cells.brightness *= rng.lognormal(0, 0.02, len(cells.age)) * cells.brightness**-0.01
        cells.size *= rng.lognormal(0, 0.012, len(cells.age)) * (self.radius / cells.size) ** 0.005

    def _divide_and_die(self) -> None:
        copies = np.where(self.cells.dying > DYING_FRAMES, 0, np.where(self.cells.age >= 1, 2, 1))
        index, rng = np.repeat(np.arange(len(copies)), copies), self.rng
        self.cells, look = self.cells.rows(index), self.look
        cells, born = self.cells, np.flatnonzero(copies[index] == 2)
        side, noise = np.resize([1, -1], len(born)), np.repeat(rng.normal(size=(2, len(born) // 2)), 2, axis=1)
        reach = side * look.parting * cells.size[born] * np.exp(0.2 * bool(look.plate) * noise[0])
        cells.position[born] += reach[:, None] * cells.rotation[born, :, int(look.plate >= 1.4)]
        cells.size[born] *= np.exp(side * look.asymmetry * noise[1])
        cells.age[born], cells.cycle[born] = 0, self._cycles(len(born))
        cells.phases[born] = rng.uniform(0, 2 * np.pi, (len(born), 2 * WAVES))

    def _push_apart(self, rounds: int) -> None:
        cells, axes = self.cells, self.half_axes
        squeeze = cells.rotation / axes[:, None, :]
        for _ in range(rounds):
            neighbour, distance = Finder(cells.position, np.zeros(len(axes))).around(6)
            away = (cells.position[:, None] - cells.position[neighbour]) / np.maximum(distance, 1e-6)[..., None]
            own, other = norm(away @ squeeze), norm(np.einsum("nki,nkij->nkj", away, squeeze[neighbour]))
            overlap = np.maximum(1 / np.maximum(own, 1e-6) + 1 / np.maximum(other, 1e-6) - distance, -2 * self.radius)
            overlap *= np.where(overlap > 0, 1, self.look.adhesion * (overlap > -2 * self.radius))
            cells.position += 0.35 * (away * overlap[..., None]).sum(axis=1)
            if self.ndim == 3:
                wall = min(0.7 * self.radius, self.world[0] / 2)
                cells.position[:, 0] = np.clip(cells.position[:, 0], wall - 0.5, self.world[0] - wall - 0.5)
            cells.position[:, -2:] = ((cells.position + self.margin) % self.world - self.margin)[:, -2:]
