"""Recording a simulated world as masks with their lineage, and as images."""

from dataclasses import dataclass

import numpy as np

from cellpipe.base.groups import batches
from cellpipe.model import Lineage, Objects, Runs, Sequence
from cellpipe.model.runs import encode
from cellpipe.model.spool import Spool
from cellpipe.simulate.looks import Look, Rods, Tissue
from cellpipe.simulate.population import Population
from cellpipe.simulate.settings import Simulation
from cellpipe.simulate.world import Texture, World

SMALLEST_MASK = 3  # pixels
PHOTONS = 300  # from a typical cell's pixel
TEXTURE_CONTRAST = 0.12  # of each wave
BACKGROUND = 100  # photons, at the frame's sides
BACKGROUND_RISE = 0.15  # towards its middle
READ_VARIANCE = 25  # squared photons
BLUR = (1.5, 1, 1)  # voxel widths along z, y and x
BATCH_PIXELS = 1 << 18


@dataclass(frozen=True, eq=False)
class Movie:
    """A simulated movie.

    Attributes
    ----------
    truth : the masks and their lineage.
    seed : of the images' noise.
    textures : how the objects of each frame shine; empty for a movie that was made without images.
    """

    truth: Sequence
    seed: int
    textures: list[Texture]

    def images(self) -> np.ndarray:
        """All frames, as one (t, [z,] y, x) array."""
        return np.stack([self.image(t) for t in range(self.truth.grid.frames)])

    def image(self, t: int) -> np.ndarray:
        """Frame `t` as 16-bit pixels: textured cells on an uneven background, blurred, with shot and read noise."""
        from scipy.ndimage import gaussian_filter

        grid = self.truth.grid
        image = gaussian_filter(self._light(t), np.array(BLUR[-grid.ndim :]) / grid.scale, truncate=3)
        y, x = (np.sin(np.linspace(0, np.pi, size, dtype=np.float32)) for size in grid.shape[-2:])
        image += BACKGROUND * (1 + BACKGROUND_RISE * y[:, None] * x)
        noise = np.random.default_rng([self.seed, t]).standard_normal(grid.shape, np.float32)
        image += np.sqrt(image + READ_VARIANCE) * noise
        return np.clip(image, 0, 2**16 - 1).astype(np.uint16)

    def _light(self, t: int) -> np.ndarray:
        """The photons that the cells of frame `t` give off."""
        brightness, waves, phases = self.textures[t]
        objects = self.truth.objects.in_frame(t)
        grid = objects.grid
        runs = objects.runs
        light = np.zeros(grid.voxels, np.float32)
        for part in batches(runs.length, BATCH_PIXELS):
            index, owner = runs.rows(part).pixels()
            angle = np.einsum("nwi,ni->nw", waves[owner], objects.points(index)) + phases[owner]
            pattern = 1 + TEXTURE_CONTRAST * np.sin(angle.astype(np.float32)).sum(axis=1)
            light[index] = PHOTONS * brightness[owner] * pattern
        return light.reshape(grid.shape)


def simulate(settings: Simulation, images: bool = True) -> Movie:
    """Make a movie with its full truth. A cell that leaves the view and comes back starts a new lineage.

    Parameters
    ----------
    settings : what to simulate. The same settings always give the same movie.
    images : whether to keep what it takes to draw the images, about 100 bytes an object.

    Examples
    --------
    >>> movie = simulate(Simulation(shape=(64, 64), frames=3, cells=4))
    >>> movie.truth.to_array().shape, movie.image(0).dtype
    ((3, 64, 64), dtype('uint16'))
    """
    world = _world(settings)
    grid = settings.grid
    spool = Spool(grid)
    parents = []
    textures = []
    count = 0
    for t in range(grid.frames):
        if t:
            world.advance()
        objects, label = Objects.from_runs(grid.stretch(t, t + 1), _visible_runs(world))
        spool.add(objects, t)
        seen = label - 1
        if images:
            textures.append(world.texture(seen))
        last_seen = world.cells.last_seen
        parents.append(last_seen[seen])
        last_seen[~world.awaited()] = -1
        last_seen[seen] = count + np.arange(len(seen))
        count += len(seen)
    objects = spool.objects()
    lineage = Lineage.from_parents(np.concatenate(parents), objects.frame)
    return Movie(Sequence(objects, lineage), settings.seed, textures)


def _world(settings: Simulation) -> World:
    """The world of the kind. All but the free cells' need numba, which takes a while to import."""
    look = settings.look
    if isinstance(look, Look):
        return Population(settings, look)
    if isinstance(look, Tissue):
        from cellpipe.simulate.tissue import Confluent

        return Confluent(settings, look)
    if isinstance(look, Rods):
        from cellpipe.simulate.bacteria import Channels, Colonies

        return Channels(settings, look) if settings.kind == "channels" else Colonies(settings, look)
    from cellpipe.simulate.yeast import Budding

    return Budding(settings, look)


def _visible_runs(world: World) -> Runs:
    """The masks that the present frame shows, owned by their cells' rows plus 1."""
    labels = world.draw()
    runs = encode(labels)
    shown = np.bincount(runs.owner, runs.length, minlength=1) >= SMALLEST_MASK
    if world.settings.whole_only:
        # The two outermost lines, since a membrane may take up the first.
        shown[labels[..., :2, :]] = shown[labels[..., -2:, :]] = False
        shown[labels[..., :2]] = shown[labels[..., -2:]] = False
    return runs.rows(shown[runs.owner])
