"""Confluent cells: an epithelium that renews itself, and an embryo that cleaves within its shell.

Each cell has a volume that it is due. It moves to the centroid of its territory (Lloyd's method), and gains or loses
pressure until the territory has about that volume. So daughters share their mother's place, and neighbours close in
on a cell that leaves.
"""

from dataclasses import dataclass

import numpy as np

from cellpipe.base.groups import rank
from cellpipe.base.neighbours import Finder
from cellpipe.simulate.looks import Tissue
from cellpipe.simulate.settings import SHELL, Simulation, ball_volume
from cellpipe.simulate.territories import share_out, sizes_and_offsets
from cellpipe.simulate.world import Cells, World, as_3d, star

MARGIN = 2.5  # radii of an epithelium beyond each side of the view
SAMPLES = {2: 4.0, 3: 2.5}  # for each radius, of the coarse grid on which cells settle; by the number of axes
FIRST_ROUNDS = 16  # of settling, before the first frame
ROUNDS = 3  # in each frame
PRESSURE_GAIN = 0.3  # for each axis, on the shortfall in squared radius; twice as much makes the cells oscillate
PRESSURE_MEMORY = 0.9  # from round to round
CENTRING = 0.7  # the share of the way to its centroid that a cell goes in a round
PARTING = 0.45  # from a mother's centre to her daughters', in her radii
SMALLEST_MOTHER = 3.0  # radius in voxel widths
ARRIVING_SHARE = 0.2  # of the typical volume, with which a cell enters the layer
HEIRS = 4  # the nearest neighbours of a cell that leaves, one of which may replace it
BORDER_WAVES = 4  # sine waves along each axis that bend the borders


@dataclass
class TissueCells(Cells):
    volume: np.ndarray  # that it is due, over that of a typical first cell
    pressure: np.ndarray  # added to its squared radius, in squared voxel widths
    strain: np.ndarray  # a symmetric matrix without trace: the logarithm of its shape
    jitter: np.ndarray  # this frame's passing change of log volume
    age: np.ndarray  # from 0 at birth to 1 at division
    cycle: np.ndarray  # frames
    leaving: np.ndarray  # from 0 for a cell that stays to 1 for one that is last seen


class Confluent(World):
    """An epithelium, in a world that wraps around beyond the view; or an embryo, whose shell lies within the view."""

    cells: TissueCells

    def __init__(self, settings: Simulation, look: Tissue) -> None:
        super().__init__(settings)
        self.look = look
        self.in_shell = settings.kind == "embryo"
        self.margin = np.zeros(self.ndim)
        if not self.in_shell:
            self.margin[-2:] = MARGIN * self.radius
        self.world = self.view + 2 * self.margin
        self.shell_shift = np.zeros(self.ndim)
        self.first_count = count = round(settings.cells * self.world.prod() / self.view.prod())
        self.space = count * ball_volume(self.ndim) * self.radius**self.ndim
        rng = self.rng
        age = rng.random(count) if look.grows else rng.random() * rng.uniform(0.7, 1, count)
        self.cells = TissueCells(
            **self._common_columns(self._anywhere(count)),
            volume=rng.lognormal(0, look.variety, count) * (2 ** (age - 0.5) if look.grows else 1),
            pressure=np.zeros(count),
            strain=self._strains(count),
            jitter=rng.normal(0, look.flicker, count),
            age=age,
            cycle=self._cycles(count),
            leaving=np.zeros(count),
        )
        self.border_wavenumbers = rng.uniform(1.5, 5, (2, BORDER_WAVES, 1)) / self.radius
        self.border_phases = rng.uniform(0, 2 * np.pi, (2, BORDER_WAVES, 1))
        self._settle(FIRST_ROUNDS)

    def _anywhere(self, count: int) -> np.ndarray:
        if not self.in_shell:
            return self.rng.random((count, self.ndim)) * self.world - self.margin
        direction = self.rng.normal(size=(count, self.ndim))
        depth = self.rng.uniform(self.look.cavity**self.ndim, 1, count) ** (1 / self.ndim)
        from_middle = direction * (depth / np.linalg.norm(direction, axis=1))[:, None]
        return self.view / 2 * (1 + SHELL * from_middle) + self.shell_shift

    def _cycles(self, count: int) -> np.ndarray:
        return np.maximum(self.settings.cycle * self.rng.lognormal(0, self.look.cycle_spread, count), 2)

    def _strains(self, count: int) -> np.ndarray:
        noise = self.rng.normal(0, self.look.stretch / 2, (count, self.ndim, self.ndim))
        strain = (noise + noise.swapaxes(1, 2)) / 2
        return strain - np.trace(strain, axis1=1, axis2=2)[:, None, None] * np.eye(self.ndim) / self.ndim

    def _radii(self) -> np.ndarray:
        """The radius of each cell's due share of the space."""
        cells = self.cells
        about_to_divide = (cells.age + 1 / cells.cycle >= 1) & (cells.leaving == 0)
        volume = cells.volume * np.exp(cells.jitter) * (1 + self.look.rounding * about_to_divide)
        volume *= 1 - (1 - self.look.last_share) * cells.leaving
        return (volume * self.space / volume.sum() / ball_volume(self.ndim)) ** (1 / self.ndim)

    def advance(self) -> None:
        if not len(self.cells):
            return
        self._move()
        self._change_shape()
        self.cells.age += (self.cells.leaving == 0) / self.cells.cycle
        if self.look.grows:
            self._grow()
            self._leave_and_arrive()
        self._divide()
        self.radius = float(np.median(self._radii()))
        self._settle(ROUNDS)

    def _move(self) -> None:
        cells = self.cells
        self.current.advance()
        cells.position += self.current.step(cells.position, self.radius)
        step = self.rng.normal(0, self.settings.speed * self.radius, cells.position.shape)
        if self.look.lurch:
            step *= self.rng.lognormal(-(self.look.lurch**2) / 2, self.look.lurch, (len(cells), 1))
        cells.position += step
        if self.in_shell:
            self.shell_shift += self.current.step(self.view[None] / 2, self.radius)[0]

    def _change_shape(self) -> None:
        cells = self.cells
        renewed = self.look.reshaping
        cells.strain = np.sqrt(1 - renewed**2) * cells.strain + renewed * self._strains(len(cells))
        cells.jitter = 0.5 * cells.jitter + self.look.flicker * self.rng.standard_t(5, len(cells)).clip(-4, 4)
        self.border_phases += self.rng.normal(0, 2 * renewed, self.border_phases.shape)

    def _grow(self) -> None:
        """Cells double in their cycle; those that are small for their age grow faster."""
        cells = self.cells
        shortfall = 2 ** (cells.age - 0.5) / cells.volume
        cells.volume *= np.where(cells.leaving > 0, 1, (2 * shortfall) ** (1 / cells.cycle))

    def _leave_and_arrive(self) -> None:
        """About as many cells start to leave as are born or arrive, and more where the layer has grown crowded."""
        look = self.look
        cells = self.cells
        birth_rate = np.log(2) / self.settings.cycle
        staying = cells.leaving == 0
        risk = birth_rate * (1 + look.arrivals) * (len(cells) / self.first_count) ** 4
        starts = staying & (self.rng.random(len(cells)) < risk)
        starts[staying.argmax()] &= (staying & ~starts).any()  # the last cell stays
        cells.leaving[starts | ~staying] += 1 / look.leaving
        kept = np.flatnonzero(cells.leaving <= 1 + 1e-9)
        if look.replacing:
            gone = np.flatnonzero(cells.leaving > 1 + 1e-9)
            self._replace(gone[self.rng.random(len(gone)) < look.replacing])
        arrivals = self.rng.poisson(look.arrivals * birth_rate * len(kept))
        self.cells = cells = cells.rows(np.append(kept, self.rng.choice(kept, arrivals)))
        new = slice(len(kept), None)
        cells.position[new] = self._anywhere(arrivals)
        cells.volume[new] = ARRIVING_SHARE * self.rng.uniform(1, 3, arrivals)
        cells.age[new] = 0
        cells.leaving[new] = 0
        cells.last_seen[new] = -1

    def _replace(self, gone: np.ndarray) -> None:
        """The oldest neighbour of each cell that is `gone` takes over part of its place, and soon divides."""
        cells = self.cells
        staying = np.flatnonzero(cells.leaving == 0)
        finder = Finder(cells.position[staying], np.zeros(len(staying)))
        neighbour = staying[finder.nearest(cells.position[gone], np.zeros(len(gone)), min(HEIRS, len(staying)))[0]]
        heir = neighbour[np.arange(len(gone)), cells.age[neighbour].argmax(axis=1)]
        share = self.rng.uniform(0, 0.45, len(gone))
        cells.position[heir] += share[:, None] * (cells.position[gone] - cells.position[heir])
        cells.volume[heir] += share * cells.volume[gone] * self.look.last_share
        frames_to_go = self.rng.uniform(-1, 2, len(gone))
        cells.age[heir] = np.maximum(cells.age[heir], 1 - frames_to_go / cells.cycle[heir])

    def _divide(self) -> None:
        """Daughters part along their mother's longest axis, more or less, and share her volume."""
        rng = self.rng
        radius = self._radii()
        ready = (self.cells.age >= 1) & (self.cells.leaving == 0) & (radius > SMALLEST_MOTHER)
        if not ready.any():
            return
        copies = np.where(ready, 2 + (rng.random(len(ready)) < self.look.three_way), 1)
        axes = np.linalg.eigh(self.cells.strain + 0.7 * self._strains(len(ready)))[1]
        index = np.repeat(np.arange(len(copies)), copies)
        self.cells = cells = self.cells.rows(index)
        born = np.flatnonzero(ready[index])
        mother = index[born]
        direction = star(axes[mother, :, -1], axes[mother, :, -2], rank(mother), copies[mother])
        cells.position[born] += PARTING * radius[mother, None] * direction
        share = rng.lognormal(0, self.look.asymmetry / np.sqrt(2), len(born))
        cells.volume[born] *= share / np.bincount(mother, share)[mother]
        cells.age[born] = 0
        cells.cycle[born] = self._cycles(len(born))
        cells.strain[born] = self._strains(len(born))

    def _settle(self, rounds: int) -> None:
        cells = self.cells
        if not len(cells):
            return
        shape = np.maximum(np.rint(self.world * SAMPLES[self.ndim] / self.radius), 3).astype(int)
        voxel = self.world / shape
        corner = voxel / 2 - self.grid.scale / 2 - self.margin + self.shell_shift
        radius = self._radii()
        limit = self._limit(tuple(shape), voxel, corner)
        metric, extent = self._shapes(voxel)
        for _ in range(rounds):
            position = as_3d((cells.position - corner) / voxel)
            weight = radius**2 + cells.pressure
            reach = extent * np.sqrt(np.maximum(weight + limit.max(), 0))[:, None]
            labels = share_out(position, metric, weight, reach, limit.copy(), not self.in_shell)
            size, offset = sizes_and_offsets(labels, position, not self.in_shell)
            size *= self.space / max(size.sum(), 1)
            shortfall = radius**2 - (size / ball_volume(self.ndim)) ** (2 / self.ndim)
            cells.pressure = PRESSURE_MEMORY * cells.pressure + PRESSURE_GAIN * self.ndim * shortfall
            cells.position += CENTRING * offset[:, -self.ndim :] * voxel
        if not self.in_shell:
            wrapped = ((cells.position + self.margin) % self.world - self.margin)[:, -2:]
            cells.last_seen[np.abs(wrapped - cells.position[:, -2:]).max(axis=1) > 1] = -1
            cells.position[:, -2:] = wrapped

    def _shapes(self, voxel: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Each cell's metric for steps in voxels of this size, and half the box of its ball of radius 1, in 3D."""
        strain = self.cells.strain
        stretch = np.eye(self.ndim) + strain + strain @ strain / 2  # the start of the exponential's series
        spread = stretch @ stretch
        metric = np.zeros((len(strain), 3, 3))
        metric[:, -self.ndim :, -self.ndim :] = np.linalg.inv(spread) * np.outer(voxel, voxel)
        return metric, as_3d(np.sqrt(np.diagonal(spread, axis1=1, axis2=2)) / voxel)

    def _limit(self, shape: tuple[int, ...], voxel: np.ndarray, corner: np.ndarray) -> np.ndarray:
        """The highest power at which each voxel of a grid is still claimed; none is outside the shell."""
        limit = np.full(shape, (self.look.slack * self.radius) ** 2, np.float32)
        if self.in_shell:
            middle = self.view / 2 + self.shell_shift - corner
            places = zip(np.indices(shape, np.float32, sparse=True), voxel, middle, SHELL * self.view / 2)
            depth = sum(
                ((index * step - centre) / half).astype(np.float32) ** 2 for index, step, centre, half in places
            )
            limit[(depth > 1) | (depth < self.look.cavity**2)] = -np.inf
        return limit.reshape(-1, *shape[-2:])

    def draw(self) -> np.ndarray:
        cells = self.cells
        scale = self.grid.scale
        if not len(cells):
            return np.zeros(self.grid.shape, np.int32)
        if self.look.nucleus:
            weight = (self.look.nucleus * self._radii()) ** 2
            limit = np.zeros(self.grid.shape, np.float32).reshape(-1, *self.grid.shape[-2:])
        else:
            weight = self._radii() ** 2 + cells.pressure
            limit = self._limit(self.grid.shape, scale, np.zeros(self.ndim))
        metric, extent = self._shapes(scale)
        reach = extent * np.sqrt(np.maximum(weight + limit.max(), 0))[:, None]
        labels = self._bent(share_out(as_3d(cells.position / scale), metric, weight, reach, limit, False))
        if self.look.membrane:
            border = np.zeros(labels.shape, bool)
            border[:, :-1] = labels[:, :-1] != labels[:, 1:]
            border[:, :, :-1] |= labels[:, :, :-1] != labels[:, :, 1:]
            labels *= ~border
        return labels.reshape(self.grid.shape)

    def _bent(self, labels: np.ndarray) -> np.ndarray:
        """The slices of `labels`, with each row and each column shifted a little, so that no border is straight."""
        _, height, width = labels.shape
        amplitude = self.look.wobble * self.radius * np.sqrt(2 / BORDER_WAVES)
        waves = np.sin(self.border_wavenumbers * np.arange(max(height, width)) + self.border_phases)
        row_shift, column_shift = np.rint(amplitude * waves.sum(axis=1)).astype(np.int32)
        y = (np.arange(height, dtype=np.int32)[:, None] + column_shift[:width]).clip(0, height - 1)
        x = (np.arange(width, dtype=np.int32) + row_shift[:height, None]).clip(0, width - 1)
        return labels.reshape(len(labels), -1).take(y * width + x, axis=1)
