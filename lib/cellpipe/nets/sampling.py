"""Drawing training crops straight from the movies."""

from dataclasses import dataclass
from functools import lru_cache
from typing import NamedTuple

import numpy as np

from cellpipe.masks.annotated import NEW, UNKNOWN, UNSURE, Annotated
from cellpipe.masks.shape import contacts
from cellpipe.nets.intensity import normalised
from cellpipe.nets.network import Network
from cellpipe.nets.views import views_for

CACHE = 2 << 30  # bytes of decoded frames
POOL_STEPS = 100  # where the frames exceed the cache, this many steps draw from the same ones
ANYWHERE, SHIFTED, SCALED, TURNED = 0.1, 0.3, 0.4, 0.25  # chances of a crop
AT_HARD_CELLS = (0.15, 0.35, 0.15)  # chances of a crop at a newborn cell, one that touches another, and a giant
GIANT = 0.98  # the quantile of the areas at which giants begin
SHIFT = 0.1  # of a crop's side
ZOOM, STRETCH = 0.4, 0.15  # the most that a warp changes the logarithm of both sides, and of each besides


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
    parts: tuple[list, list] = [], []
    for number, movie in enumerate(movies):
        cut = len(movie.frames) - max(1, len(movie.frames) // 10)
        for part, frames in zip(parts, (movie.frames[: max(cut, 1)], movie.frames[cut:])):
            part += [(number, t) for t in frames]
    return Frames(*np.array(parts[0]).T), Frames(*np.array(parts[1]).T)


class Sampler:
    """Crops for a network. What it draws depends on the generator alone, and not on the threads that call it."""

    def __init__(self, movies: list[Annotated], network: Network) -> None:
        self.movies, self.network, contrast = movies, network, network.spec.contrast
        self.capacity = max(4, CACHE // (8 * max(movie.cells.grid.voxels * movie.depth for movie in movies)))
        self._image = lru_cache(self.capacity)(lambda movie, t: normalised(movies[movie].image(t), contrast))
        self._labels = lru_cache(self.capacity * max(m.depth for m in movies))(lambda movie, t: movies[movie].labels(t))
        self.hard = [_hard_cells(movie) for movie in movies]

    def _frame(self, movie: int, t: int) -> tuple[np.ndarray, np.ndarray]:
        (volume, z), labels = divmod(t, self.movies[movie].depth), self._labels(movie, t)
        return self._image(movie, volume).reshape(-1, *labels.shape)[z], labels

    def crop_shape(self, side: int) -> np.ndarray:
        """Of a crop `side` voxel widths long on every axis, but no longer than the frames."""
        largest = np.max([movie.cells.grid.shape for movie in self.movies], axis=0)
        largest[-2:] = largest[-2:].max()
        sides = side / np.array(self.network.spec.scale)
        sides[-2] = sides[-1]
        return self.network.rounded(np.minimum(sides, largest))

    def pool(self, frames: Frames, seed: int, step: int) -> Frames:
        """The frames to draw from at `step`: all, or as many as stay in memory."""
        room = self.capacity // self.network.frames
        volume = frames.t // np.array([movie.depth for movie in self.movies])[frames.movie]
        files, file = np.unique(frames.movie << 32 | volume, return_inverse=True)
        if len(files) <= max(room, self.capacity - len(self.movies)):
            return frames
        kept = np.isin(file, np.random.default_rng([seed, step // POOL_STEPS, 1]).choice(len(files), room, False))
        return Frames(frames.movie[kept], frames.t[kept])

    def batch(self, frames: Frames, size: int, shape: np.ndarray, rng: np.random.Generator, vary: bool) -> Batch:
        """`size` examples; with `vary`, each in a random view, and some warped or with the earlier crop shifted."""
        depth, views = self.network.frames, views_for(self.network.spec.scale)
        images, labels = np.zeros((depth, size, *shape), np.float32), np.zeros((depth, size, *shape), np.int32)
        befores, count = [], 0
        for example, chosen in enumerate(rng.integers(len(frames.t), size=size)):
            number, t = int(frames.movie[chosen]), int(frames.t[chosen])
            movie, corner = self.movies[number], self._corner(number, t, shape, rng)
            view = views[rng.integers(len(views)) * vary]
            # Without an annotated frame before it, a frame is paired with itself, moved.
            alone = t - 1 not in movie.frames
            jolt = np.rint(rng.uniform(-SHIFT, SHIFT, len(shape)) * shape).astype(int)
            jolt *= alone or (vary and rng.random() < SHIFTED)
            seen, warp = [], _warp(rng, len(shape)) if vary else None
            for age in range(depth):
                image, label = (
                    np.flip(_cut(array, corner + age * jolt, shape, fill, warp), view.flipped)
                    for array, fill in zip(self._frame(number, t - age * (not alone)), (0, UNSURE))
                )
                images[age, example] = image.swapaxes(-2, -1) if view.swap else image
                labels[age, example], ids = _renumbered(label.swapaxes(-2, -1) if view.swap else label, count)
                seen.append((ids, count))
                count += len(ids)
            for (ids, _), (earlier, first) in zip(seen, [*seen[1:], (np.zeros(0, int), 0)]):
                wanted = ids if alone else movie.before[ids]
                found = np.where(np.isin(wanted, earlier), first + np.searchsorted(earlier, wanted), UNKNOWN)
                befores.append(np.where(wanted == NEW, NEW, found))
        return Batch(images, labels, np.concatenate(befores))

    def _corner(self, number: int, t: int, shape: np.ndarray, rng: np.random.Generator) -> np.ndarray:
        """Of a crop that mostly holds a random cell, and more often than by chance a hard one."""
        cells, draw = self.movies[number].cells, rng.random()
        ids = np.arange(*cells.bounds[t : t + 2])
        kind = np.searchsorted(np.cumsum(AT_HARD_CELLS), draw)
        if kind < len(AT_HARD_CELLS) and (hard := self.hard[number][kind, ids]).any():
            ids = ids[hard]
        at_a_cell = len(ids) and draw < 1 - ANYWHERE
        point = cells.centroid[rng.choice(ids)] if at_a_cell else rng.uniform(0, cells.grid.shape)
        corner = np.rint(point - rng.uniform(0.15, 0.85, len(shape)) * shape).astype(int)
        return np.clip(corner, 0, np.maximum(cells.grid.shape - shape, 0))


def _hard_cells(movie: Annotated) -> np.ndarray:
    """Mark the cells of each kind in `AT_HARD_CELLS`. They are rare, and hold most of a network's errors."""
    cells, ids = movie.cells, np.arange(len(movie.cells))
    newborn = (np.bincount(movie.before - UNKNOWN)[movie.before - UNKNOWN] > 1) & (movie.before >= 0)
    return np.stack([newborn, np.isin(ids, contacts(cells, ids)[0]), cells.area > np.quantile(cells.area, GIANT)])


def _warp(rng: np.random.Generator, ndim: int) -> np.ndarray | None:
    """A matrix that scales y and x, or turns them, or both; None if it does neither."""
    scaled, turned = rng.random(2) < (SCALED, TURNED)
    angle, matrix = rng.uniform(-np.pi / 4, np.pi / 4) * turned, np.eye(ndim)
    zoom = np.exp((rng.uniform(-ZOOM, ZOOM) + rng.uniform(-STRETCH, STRETCH, 2)) * scaled)
    matrix[-2:, -2:] = np.array([[np.cos(angle), -np.sin(angle)], [np.sin(angle), np.cos(angle)]]) * zoom
    return matrix if scaled or turned else None


def _cut(array: np.ndarray, corner: np.ndarray, shape: np.ndarray, fill: int, warp: np.ndarray | None) -> np.ndarray:
    if warp is not None:
        from scipy.ndimage import affine_transform

        offset, order = corner + shape / 2 - warp @ (shape / 2), int(array.dtype.kind == "f")
        return affine_transform(array, warp, offset, tuple(shape), order=order, cval=fill)
    low = np.clip(corner, 0, array.shape)
    high = np.clip(corner + shape, low, array.shape)
    crop = np.full(shape, fill, array.dtype)
    crop[tuple(map(slice, low - corner, high - corner))] = array[tuple(map(slice, low, high))]
    return crop


def _renumbered(labels: np.ndarray, count: int) -> tuple[np.ndarray, np.ndarray]:
    """The labels from ``count + 1`` on, and the index of the cell that each stood for."""
    inside, labels = labels > 0, labels.copy()
    values = labels[inside]
    lowest = values.min(initial=2**31 - 1)
    present = np.bincount(values - lowest) > 0
    labels[inside] = (count + np.cumsum(present))[values - lowest]
    return labels, np.flatnonzero(present) + lowest - 1
