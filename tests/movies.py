"""Tiny drawn situations, and random lineages."""

from pathlib import Path

import numpy as np
import tifffile

from cellpipe.model import Lineage, Sequence


def disc(y, x, radius=4, shape=(64, 64)):
    rows, columns = np.indices(shape)
    return (rows - y) ** 2 + (columns - x) ** 2 <= radius**2


def draw(*frames):
    """A movie from a list of masks for each frame, labelled in their order."""
    movie = np.zeros((len(frames), 64, 64), np.uint16)
    for image, masks in zip(movie, frames):
        for label, mask in enumerate(masks, 1):
            image[mask] = label
    return movie


def base(frames=6):
    """Two discs that move a pixel a frame."""
    return draw(*([disc(16, 12 + t), disc(44, 40 + t)] for t in range(frames)))


def with_gap():
    movie = base()
    movie[3][movie[3] == 1] = 0
    return movie


def with_fragments():
    movie = base()
    movie[3, 17:][movie[3, 17:] == 1] = 3
    return movie


def with_division(at=3, frames=6):
    def cells(t):
        away = 4 + min(t - at, 3)
        return [disc(16, 24)] if t < at else [disc(16, 24 - away, 2.9), disc(16, 24 + away, 2.9)]

    return draw(*([disc(44, 40 + t % 2), *cells(t)] for t in range(frames)))


def touching(frames=6):
    return draw(*([disc(30, 20 + t), disc(38, 21 + t)] for t in range(frames)))


def with_clump(frames=6, joined=slice(3, 4)):
    movie = touching(frames)
    movie[joined] = movie[joined] > 0
    return movie


def with_stage_jump():
    return draw(*([disc(16, 12 + t + 15 * (t >= 3)), disc(44, 34 + t + 15 * (t >= 3))] for t in range(6)))


def save(folder, movie, tracks=None, name="mask{:03}.tif", numbers=None, track_file="res_track.txt"):
    Path(folder).mkdir(parents=True)
    for number, frame in zip(numbers or range(len(movie)), movie):
        tifffile.imwrite(Path(folder, name.format(number)), frame, photometric="minisblack")
    if tracks is not None:
        Path(folder, track_file).write_bytes(tracks if isinstance(tracks, bytes) else tracks.encode())
    return folder


def save_truth(folder, movie, tracks):
    save(f"{folder}/TRA", movie, tracks, "man_track{:03}.tif", track_file="man_track.txt")
    save(f"{folder}/SEG", movie, name="man_seg{:03}.tif")
    return folder


BASE_TRACKS = "1 0 5 0\n2 0 5 0\n"


def table(sequence):
    """Each track as (first frame, last frame, whether it has a parent), sorted."""
    return sorted((first, last, bool(parent)) for _, first, last, parent in sequence.lineage.table(sequence.numbers))


def random_parents(frame, rng):
    parent = np.full(len(frame), -1)
    for index, t in enumerate(frame):
        earlier = np.flatnonzero((frame < t) & (frame >= t - rng.choice([1, 1, 1, 3])))
        childless = np.setdiff1d(earlier, parent)
        choices = childless if rng.random() < 0.75 else earlier
        parent[index] = rng.choice(choices) if len(choices) and rng.random() < 0.9 else -1
    return parent


def relabelled(lineage, rng):
    """Start new tracks, as single children, at a few places within tracks."""
    track = lineage.track.copy()
    for index in np.flatnonzero(rng.random(len(track)) < 0.05):
        track[(track == track[index]) & (np.arange(len(track)) >= index)] = track.max() + 1
    _, first, index = np.unique(track, return_index=True, return_inverse=True)
    return Lineage(lineage.parent, np.argsort(np.argsort(first))[index] + 1)


def random_sequence(seed, ndim=2, frames=8, fill=0.7):
    """Blocks on a lattice, with any valid lineage: gaps, single children, three children."""
    rng = np.random.default_rng(seed)
    lattice = (frames, *(2, 3, 3)[-ndim:])
    labels = np.arange(1, np.prod(lattice) + 1).reshape(lattice) * (rng.random(lattice) < fill)
    movie = np.kron(labels, np.ones((1, *(3, 4, 5)[-ndim:]), int))
    movie[..., -1] = 0  # py-ctcmetrics misreads a frame without background
    objects = Sequence.from_array(movie).objects
    return Sequence(objects, relabelled(Lineage.from_parents(random_parents(objects.frame, rng), objects.frame), rng))


def assert_same(one, other):
    np.testing.assert_array_equal(one.to_array(), other.to_array())
    assert (one.lineage is None) == (other.lineage is None)
    if one.lineage is not None:
        np.testing.assert_array_equal(one.lineage.parent, other.lineage.parent)
