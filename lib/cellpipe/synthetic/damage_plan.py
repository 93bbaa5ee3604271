"""Choosing the masks that errors strike. This looks at the table of objects, and at no more than a few frames' runs."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Literal, NamedTuple

import numpy as np

from cellpipe.base.groups import distinct
from cellpipe.base.neighbours import Finder
from cellpipe.model import Objects, Sequence

Error = Literal["missing", "merge", "split", "mixed"]

SMALLEST_SPLIT = 5  # pixels
MOST_PIECES = 4  # of a split mask
NEIGHBOURS = 2  # the nearest ones, which a mask may merge with
WIDEST_GAP = 4  # radii; a closing bridges no more without swallowing its surroundings
FEWEST_CLOSE_PAIRS = 100  # that are drawn first, however few the closer half is
ROWS_AT_ONCE = 1 << 14  # of candidates, as Python lists


class Merges(NamedTuple):
    """One row for each pair of masks to join. A mask may be in several."""

    first: np.ndarray
    second: np.ndarray
    gap: np.ndarray  # between their outlines, in voxel widths


class Splits(NamedTuple):
    """One row for each mask to cut, in the masks' order."""

    mask: np.ndarray
    pieces: np.ndarray
    direction: np.ndarray  # in which the first piece lies


@dataclass(frozen=True, eq=False)
class Plan:
    """What to do to which masks."""

    merges: Merges
    splits: Splits
    removed: np.ndarray

    def between(self, first: int, stop: int) -> "Plan":
        """The plan for whole frames, which hold the objects from `first` up to `stop`, renumbered from 0."""

        def inside(masks: np.ndarray) -> np.ndarray:
            return (masks >= first) & (masks < stop)

        merges = Merges(*(column[inside(self.merges.first)] for column in self.merges))
        splits = Splits(*(column[inside(self.splits.mask)] for column in self.splits))
        return Plan(
            merges._replace(first=merges.first - first, second=merges.second - first),
            splits._replace(mask=splits.mask - first),
            self.removed[inside(self.removed)] - first,
        )


def plan_damage(sequence: Sequence, error: Error, wanted: int, persistence: float, rng: np.random.Generator) -> Plan:
    """Choose up to `wanted` masks, each for one kind of error. What one kind cannot reach passes to the next."""
    objects = sequence.objects
    chooser = _Chooser(sequence, persistence, rng)

    pairs, gap = _close_pairs(objects, rng)
    episode, merged = chooser.take(pairs, {"merge": wanted, "mixed": round(wanted / 3)}.get(error, 0))
    merges = Merges(merged[:, 0], merged[:, 1], gap[episode])
    del pairs, gap

    large = rng.permutation(np.flatnonzero(objects.area >= SMALLEST_SPLIT))
    quota = {"split": wanted, "mixed": (wanted - chooser.count) // 2}.get(error, 0)
    episode, split = chooser.take(large[:, None], quota)

    quota = wanted - chooser.count if error in ("missing", "mixed") else 0
    _, removed = chooser.take(rng.permutation(len(objects))[:, None], quota)

    # All masks of an episode are cut alike.
    episodes = int(episode.max(initial=0)) + 1
    pieces = rng.integers(2, MOST_PIECES + 1, episodes)
    direction = rng.normal(size=(episodes, objects.grid.ndim))
    order = np.argsort(split[:, 0])
    return Plan(merges, Splits(split[order, 0], pieces[episode[order]], direction[episode[order]]), removed[:, 0])


class _Chooser:
    """Takes masks from lists of candidates, and remembers them. An episode is one error that stays with its cells."""

    def __init__(self, sequence: Sequence, persistence: float, rng: np.random.Generator) -> None:
        self.persistence = persistence
        self.rng = rng
        self.following = _following(sequence) if persistence else np.zeros(0, int)
        self.used = bytearray(len(sequence.objects))
        self.count = 0

    def take(self, candidates: np.ndarray, quota: int) -> tuple[np.ndarray, np.ndarray]:
        """Rows of masks that use up to `quota` more of them, and the candidate that each row's episode began with.

        A row needs one mask that is not used yet.
        """
        limit = self.count + quota
        episodes = []
        chosen: list[int] = []
        for episode, masks in self._rows(candidates):
            if self.count >= limit:
                break
            fresh = sum(not self.used[mask] for mask in masks)
            if 0 < fresh <= limit - self.count:
                episodes.append(episode)
                chosen += masks
                self.count += fresh
                for mask in masks:
                    self.used[mask] = True
        return np.array(episodes, int), np.array(chosen, int).reshape(-1, candidates.shape[1])

    def _rows(self, candidates: np.ndarray) -> Iterator[tuple[int, list[int]]]:
        """Each candidate, followed by the same cells in the next frames for as long as its episode lasts."""
        for first in range(0, len(candidates), ROWS_AT_ONCE):
            for episode, masks in enumerate(candidates[first : first + ROWS_AT_ONCE].tolist(), first):
                yield episode, masks
                while self.persistence and self.rng.random() < self.persistence:
                    masks = self.following[masks].tolist()
                    if min(masks) < 0:
                        break
                    yield episode, masks


def _following(sequence: Sequence) -> np.ndarray:
    """One child of each object in the very next frame, or -1."""
    assert sequence.lineage is not None
    frame = sequence.objects.frame
    parent = sequence.lineage.parent
    child = np.flatnonzero((parent >= 0) & (frame == frame[parent] + 1))
    following = np.full(len(parent), -1)
    following[parent[child]] = child
    return following


def _close_pairs(objects: Objects, rng: np.random.Generator) -> tuple[np.ndarray, np.ndarray]:
    """Pairs of neighbours with their gaps, drawn with weight 1 / (gap + 1); the closer half comes first."""
    found = (_neighbours(objects.stretch(first, stop), objects.bounds[first]) for first, stop in objects.spans())
    pairs, gap = map(np.concatenate, zip(*found))
    is_far = np.ones(len(gap), bool)
    is_far[np.argsort(gap, kind="stable")[: max(FEWEST_CLOSE_PAIRS, len(gap) // 2)]] = False
    waiting_time = rng.exponential(size=len(gap)) * (gap + 1)
    order = np.lexsort((waiting_time, is_far))
    return pairs[order], gap[order]


def _neighbours(objects: Objects, first_number: int) -> tuple[np.ndarray, np.ndarray]:
    """The pairs that are close enough to merge, with the objects numbered from `first_number`, and their gaps."""
    count = max(len(objects), 1)
    neighbour, _ = Finder(objects.position, objects.frame).around(NEIGHBOURS)
    own = np.arange(len(objects))[:, None]
    key = np.minimum(own, neighbour) * count + np.maximum(own, neighbour)
    pairs = np.stack(np.divmod(distinct(key[neighbour >= 0]), count), axis=1)
    radii = objects.radius[pairs]
    distance = np.linalg.norm(objects.position[pairs[:, 1]] - objects.position[pairs[:, 0]], axis=1)
    gap = np.maximum(distance - radii.sum(axis=1), 0)
    near = gap <= WIDEST_GAP * radii.min(axis=1)
    return (pairs[near] + first_number).astype(np.int32), gap[near]
