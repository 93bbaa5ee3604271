"""Drawing a simulated population as masks and as images."""

from dataclasses import dataclass

import numpy as np

from cellpipe.base.groups import batches
from cellpipe.model import Grid, Lineage, Objects, Runs, Sequence
from cellpipe.model.runs import encode
from cellpipe.simulate.population import WAVES, Population
from cellpipe.simulate.settings import Simulation

SMALLEST_MASK = 3  # pixels
PHOTONS = 300  # from a typical cell's pixel
BACKGROUND = 100


@dataclass(frozen=True, eq=False)
class Movie:
    """The truth, and what it takes to draw its images: each object's brightness and the waves of its texture."""

    truth: Sequence
    seed: int
    brightness: np.ndarray
    waves: np.ndarray
    phases: np.ndarray

    def images(self) -> np.ndarray:
        return np.stack([self.image(t) for t in range(self.truth.grid.frames)])

    def image(self, t: int) -> np.ndarray:
        """Frame `t` as 16-bit pixels: textured cells on an uneven background, blurred, with shot and read noise."""
        from scipy.ndimage import gaussian_filter

        objects, grid = self.truth.objects, self.truth.grid
        light = np.zeros(grid.voxels, np.float32)
        runs = objects.runs.rows(slice(*objects.runs.start.searchsorted([t * grid.voxels, (t + 1) * grid.voxels])))
        for part in batches(runs.length, 1 << 18):
            index, owner = runs.rows(part).pixels()
            angle = np.einsum("nwi,ni->nw", self.waves[owner], objects.points(index)) + self.phases[owner]
            texture = 1 + 0.12 * np.sin(angle.astype(np.float32)).sum(axis=1)
            light[index - t * grid.voxels] = PHOTONS * self.brightness[owner] * texture
        blur = np.array([1.5, 1, 1][-grid.ndim :]) / grid.scale
        image = gaussian_filter(light.reshape(grid.shape), blur, truncate=3)
        y, x = (np.sin(np.linspace(0, np.pi, size, dtype=np.float32)) for size in grid.shape[-2:])
        image += BACKGROUND * (1 + 0.15 * y[:, None] * x)
        image += np.sqrt(image + 25) * np.random.default_rng([self.seed, t]).standard_normal(grid.shape, np.float32)
        return np.clip(image, 0, 2**16 - 1).astype(np.uint16)


def simulate(settings: Simulation) -> Movie:
    """Make a movie. A cell that leaves the view and comes back starts a new lineage."""
    population, grid = Population(settings), settings.grid
    tables, rows, count = [], [], 0
    for t in range(grid.frames):
        if t:
            population.advance()
        cells, runs = population.cells, encode(_labels(population, grid), t * grid.voxels)
        runs = runs.rows(np.bincount(runs.owner, runs.length)[runs.owner] >= SMALLEST_MASK)
        objects, label = Objects.from_runs(grid, runs)
        seen = label - 1
        tables.append(objects.runs._replace(owner=objects.runs.owner + count))
        waves = (cells.waves[:, WAVES:] / population.half_axes[:, None] @ cells.rotation.swapaxes(1, 2))[seen]
        phases = cells.phases[seen, WAVES:] - np.einsum("nwi,ni->nw", waves, cells.position[seen])
        brightness = (cells.brightness * (1 + 2 * population.look.shrinking * population.condensation))[seen]
        rows.append((cells.last_seen[seen], brightness, waves, phases))
        cells.last_seen[np.isnan(cells.focus) | ~population.in_view] = -1
        cells.last_seen[seen] = count + np.arange(len(seen))
        count += len(seen)
    objects, (parent, *looks) = Objects(grid, Runs.concatenate(tables)), map(np.concatenate, zip(*rows))
    return Movie(Sequence(objects, Lineage.from_parents(parent, objects.frame)), settings.seed, *looks)


def _labels(population: Population, grid: Grid) -> np.ndarray:
    """Each cell's number from 1. Where outlines overlap, a pixel goes to the cell it lies deepest in."""
    cells, look, ndim = population.cells, population.look, grid.ndim
    axes, margin = population.half_axes * look.swelling, 1 + 2 * look.wobble
    corner = 1.15 if look.bluntness > 2 else 1
    reach = np.linalg.norm(cells.rotation * axes[:, None, :], axis=2) * margin * corner / grid.scale
    reach = 2 * np.ceil(reach / 2).astype(int)
    middle = np.rint(cells.position / grid.scale).astype(int)
    visible = np.flatnonzero(((middle + reach >= 0) & (middle - reach < grid.shape)).all(axis=1))
    squeeze = (cells.rotation / axes[:, None, :]).astype(np.float32)
    waves, phases = cells.waves[:, :WAVES].astype(np.float32), cells.phases[:, None, :WAVES].astype(np.float32)
    labels, depth = np.zeros(grid.voxels, np.int32), np.full(grid.voxels, np.inf, np.float32)
    handicap = population.rng.lognormal(0, look.contest, len(axes)).astype(np.float32)
    strides = np.cumprod([1, *grid.shape[:0:-1]])[::-1]
    boxes, box_of = np.unique(reach[visible], axis=0, return_inverse=True)
    for number, box in enumerate(boxes):
        steps, alike = np.indices(2 * box + 1).reshape(ndim, -1).T - box, visible[box_of.ravel() == number]
        for part in batches(np.full(len(alike), len(steps)), 1 << 17):
            ids = alike[part]
            offset = (middle[ids] * grid.scale - cells.position[ids]).astype(np.float32)
            own = (steps * grid.scale).astype(np.float32) @ squeeze[ids] + offset[:, None] @ squeeze[ids]
            ripple = np.sin(own @ waves[ids].swapaxes(1, 2) + phases[ids]) @ np.full(WAVES, look.wobble, np.float32)
            along, across = np.abs(own[..., 0]), own[..., 1:]
            level = (along**look.bluntness + np.einsum("npi,npi->np", across, across)) * (1 + ripple) ** 2
            cell, step = np.nonzero(level < 1)
            pixel = middle[ids][cell] + steps[step]
            inside = np.logical_and.reduce([(axis >= 0) & (axis < size) for axis, size in zip(pixel.T, grid.shape)])
            index, level, cell = (pixel @ strides)[inside], level[cell, step][inside], cell[inside]
            level = (level + 0.2) * handicap[ids[cell]]
            np.minimum.at(depth, index, level)
            wins = level == depth[index]
            labels[index[wins]] = ids[cell[wins]] + 1
    return labels.reshape(grid.shape)
