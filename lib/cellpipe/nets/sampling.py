"""Drawing training crops straight from the movies."""

from dataclasses import dataclass
from functools import lru_cache
from typing import NamedTuple

import numpy as np

from cellpipe.base.groups import find
from cellpipe.masks.annotated import NEW, UNKNOWN, UNSURE, Annotated
from cellpipe.masks.shape import contacts
from cellpipe.nets.crops import Cut, random_warp
from cellpipe.nets.intensity import normalised
from cellpipe.nets.network import Network
from cellpipe.nets.views import VIEWS, views_for

CACHE_BYTES = 2 << 30  # of decoded frames
BYTES_PER_VOXEL = 8  # there: an image of float32 and labels of int32
FEWEST_CACHED = 4  # frames, however large
POOL_STEPS = 100  # where the frames exceed the cache, this many steps draw from the same ones
HELD_OUT = 10  # one frame in this many validates
ANYWHERE_CHANCE = 0.1  # of a crop that is not placed at a cell
HARD_CELL_CHANCES = {"newborn": 0.15, "touching": 0.35, "giant": 0.15}  # of a crop at such a cell
GIANT = 0.98  # the quantile of the areas at which giants begin
CELL_PLACE = (0.15, 0.85)  # where in its crop that cell lies, as shares of the sides
SHIFT_CHANCE = 0.3  # of an earlier crop that is moved against the later one, as when the stage jumps
MOST_SHIFT = 0.1  # of a crop's side


class Batch(NamedTuple):
    """Crops as (frame, example, [z,] y, x), the latest frame first.

    `labels` numbers the cells of all crops from 1, with 0 for the background and UNSURE.
    `before` gives each cell's predecessor by that number less 1, or NEW or UNKNOWN.
    """

    images: np.ndarray
    labels: np.ndarray
    before: np.ndarray


@dataclass(frozen=True, eq=False)
class Frames:
    """Annotated frames, as the `movie` and the index `t` of each."""

    movie: np.ndarray
    t: np.ndarray


def split_frames(movies: list[Annotated]) -> tuple[Frames, Frames]:
    """The frames to train on and, to validate on, the last tenth of each movie's. A single frame serves both."""
    training = []
    validation = []
    for number, movie in enumerate(movies):
        first_held_out = len(movie.frames) - max(1, len(movie.frames) // HELD_OUT)
        training += [(number, t) for t in movie.frames[: max(first_held_out, 1)]]
        validation += [(number, t) for t in movie.frames[first_held_out:]]
    return Frames(*np.array(training).T), Frames(*np.array(validation).T)


class Sampler:
    """Crops for a network. What it draws depends on the generator alone, and not on the threads that call it."""

    def __init__(self, movies: list[Annotated], network: Network) -> None:
        self.movies = movies
        self.network = network
        self.hard_cells = [_hard_cells(movie) for movie in movies]
        self.depths = np.array([movie.depth for movie in movies])
        largest_frame = max(movie.cells.grid.voxels * movie.depth for movie in movies)
        self.capacity = max(FEWEST_CACHED, CACHE_BYTES // (BYTES_PER_VOXEL * largest_frame))  # in raw frames

        @lru_cache(self.capacity)
        def image(number: int, raw_frame: int) -> np.ndarray:
            return normalised(movies[number].image(raw_frame), network.spec.contrast)

        @lru_cache(self.capacity * int(self.depths.max()))
        def labels(number: int, t: int) -> np.ndarray:
            return movies[number].labels(t)

        self._image = image
        self._labels = labels

    def crop_shape(self, side: int) -> np.ndarray:
        """Of a crop `side` voxel widths long on every axis, but no longer than the frames. It is square in y and x."""
        largest = np.max([movie.cells.grid.shape for movie in self.movies], axis=0)
        largest[-2:] = largest[-2:].max()
        sides = side / np.array(self.network.spec.scale)
        sides[-2] = sides[-1]
        return self.network.rounded(np.minimum(sides, largest))

    def pool(self, frames: Frames, seed: int, step: int) -> Frames:
        """The frames to draw from at `step`: all, or as many as stay in memory with the frames before them."""
        room = self.capacity // self.network.frames
        raw_frame = frames.t // self.depths[frames.movie]
        distinct, which = np.unique(frames.movie * (raw_frame.max() + 1) + raw_frame, return_inverse=True)
        if len(distinct) <= max(room, self.capacity - len(self.movies)):
            return frames
        rng = np.random.default_rng([seed, step // POOL_STEPS, 1])
        kept = np.isin(which, rng.choice(len(distinct), room, replace=False))
        return Frames(frames.movie[kept], frames.t[kept])

    def batch(self, frames: Frames, size: int, shape: np.ndarray, rng: np.random.Generator, vary: bool) -> Batch:
        """`size` examples; with `vary`, each in a random view, and some warped or with the earlier crop shifted."""
        ages = self.network.frames
        images = np.zeros((ages, size, *shape), np.float32)
        labels = np.zeros((ages, size, *shape), np.int32)
        before = []
        numbered = 0
        for example, chosen in enumerate(rng.integers(len(frames.t), size=size)):
            number = int(frames.movie[chosen])
            t = int(frames.t[chosen])
            movie = self.movies[number]
            # Without an annotated frame before it, a frame is paired with itself, moved.
            alone = t - 1 not in movie.frames
            cut, shift = self._random_cut(number, t, shape, rng, vary, alone)

            cells_by_age = []
            for age in range(ages):
                image, label_image = self._frame(number, t if alone else t - age)
                moved = cut._replace(corner=cut.corner + age * shift)
                images[age, example] = moved.of(image, 0)
                labels[age, example], cells = _renumbered(moved.of(label_image, UNSURE), numbered)
                cells_by_age.append(cells)
                numbered += len(cells)

            first_earlier = numbered - sum(map(len, cells_by_age))
            for cells, earlier in zip(cells_by_age, [*cells_by_age[1:], np.zeros(0, int)]):
                first_earlier += len(cells)
                predecessor = cells if alone else movie.before[cells]
                place = find(earlier, predecessor)
                in_batch = np.where(place >= 0, first_earlier + place, UNKNOWN)
                before.append(np.where(predecessor == NEW, NEW, in_batch))
        return Batch(images, labels, np.concatenate(before))

    def _frame(self, number: int, t: int) -> tuple[np.ndarray, np.ndarray]:
        """The normalised image and the labels of a movie's frame `t`, which may be a slice of a raw frame."""
        raw_frame, z = divmod(t, self.movies[number].depth)
        labels = self._labels(number, t)
        return self._image(number, raw_frame).reshape(-1, *labels.shape)[z], labels

    def _random_cut(
        self, number: int, t: int, shape: np.ndarray, rng: np.random.Generator, vary: bool, alone: bool
    ) -> tuple[Cut, np.ndarray]:
        """How to cut the latest crop of an example, and by how many voxels the earlier one lies off."""
        corner = self._random_corner(number, t, shape, rng)
        views = views_for(self.network.spec.scale)
        view = views[rng.integers(len(views))]
        shift = np.rint(rng.uniform(-MOST_SHIFT, MOST_SHIFT, len(shape)) * shape).astype(int)
        is_shifted = alone or (vary and rng.random() < SHIFT_CHANCE)
        if not is_shifted:
            shift[:] = 0
        if not vary:
            return Cut(corner, shape, None, VIEWS[0]), shift
        return Cut(corner, shape, random_warp(rng, len(shape)), view), shift

    def _random_corner(self, number: int, t: int, shape: np.ndarray, rng: np.random.Generator) -> np.ndarray:
        """Of a crop that mostly holds a random cell, and more often than by chance a hard one."""
        cells = self.movies[number].cells
        candidates = np.arange(cells.bounds[t], cells.bounds[t + 1])
        draw = rng.random()
        kind = np.searchsorted(np.cumsum(list(HARD_CELL_CHANCES.values())), draw)
        if kind < len(HARD_CELL_CHANCES):
            is_hard = self.hard_cells[number][kind, candidates]
            if is_hard.any():
                candidates = candidates[is_hard]
        if len(candidates) and draw < 1 - ANYWHERE_CHANCE:
            point = cells.centroid[rng.choice(candidates)]
        else:
            point = rng.uniform(0, cells.grid.shape)
        corner = np.rint(point - rng.uniform(*CELL_PLACE, len(shape)) * shape).astype(int)
        return np.clip(corner, 0, np.maximum(cells.grid.shape - shape, 0))


def _hard_cells(movie: Annotated) -> np.ndarray:
    """Mark the cells of each kind in `HARD_CELL_CHANCES`. They are rare, and hold most of a network's errors."""
    cells = movie.cells
    every_cell = np.arange(len(cells))
    _, predecessor, successors = np.unique(movie.before, return_inverse=True, return_counts=True)
    marks = {
        "newborn": (movie.before >= 0) & (successors[predecessor] > 1),
        "touching": np.isin(every_cell, contacts(cells, every_cell)[0]),
        "giant": cells.area > np.quantile(cells.area, GIANT),
    }
    return np.stack([marks[kind] for kind in HARD_CELL_CHANCES])


def _renumbered(labels: np.ndarray, count: int) -> tuple[np.ndarray, np.ndarray]:
    """The labels from ``count + 1`` on, and the index of the cell that each stood for."""
    inside = labels > 0
    values = labels[inside]
    lowest = values.min(initial=np.iinfo(np.int32).max)
    present = np.bincount(values - lowest) > 0
    renumbered = labels.copy()
    renumbered[inside] = (count + np.cumsum(present))[values - lowest]
    return renumbered, np.flatnonzero(present) + lowest - 1
