"""True masks to masks with segmentation errors (Löffler's dissertation, section 2.1)."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Literal

import numpy as np

from cellpipe.base.groups import best, components, distinct, rank
from cellpipe.base.neighbours import Finder, norm
from cellpipe.masks.edit import Repair, merge, substitute
from cellpipe.masks.morphology import closed, eroded
from cellpipe.masks.split import cut
from cellpipe.model import Objects, Runs, Sequence

Error = Literal["missing", "merge", "split", "mixed"]
SMALLEST_SPLIT = 5  # pixels
WIDEST_GAP = 4  # radii; a closing bridges no more without swallowing its surroundings


@dataclass(frozen=True)
class Damage:
    """How many true masks were meant to change, and how many did in each way."""

    wanted: int
    merged: int
    split: int
    removed: int

    @property
    def changed(self) -> int:
        return self.merged + self.split + self.removed


def degrade(
    sequence: Sequence, error: Error, fraction: float, seed: int = 0, persistence: float = 0
) -> tuple[Sequence, Damage]:
    """Change a `fraction` of all masks of the movie, each at most once, and shuffle the labels in every frame.

    "mixed" merges, splits and removes a third each; what one kind cannot reach passes to the next.
    With `persistence`, an error stays with its cell into the next frame with that probability; that needs a lineage.
    """
    objects, rng = Objects(sequence.grid, sequence.objects.runs), np.random.default_rng(seed)
    wanted, size = round(fraction * len(objects)), len(objects)
    following = np.full(size, -1)
    if persistence and sequence.lineage is not None:
        child = np.flatnonzero(sequence.lineage.parent >= 0)
        child = child[objects.frame[child] == objects.frame[sequence.lineage.parent[child]] + 1]
        following[sequence.lineage.parent[child]] = child
    draw = _Draw(rng, following, persistence, np.zeros(size, bool))
    pairs, gap = _close_pairs(objects, rng)
    joined = draw.take(pairs, {"merge": wanted, "mixed": round(wanted / 3)}.get(error, 0), share=True)
    merged = int(draw.used.sum())
    large = rng.permutation(np.flatnonzero(objects.area >= SMALLEST_SPLIT))[:, None]
    divided = draw.take(large, {"split": wanted, "mixed": (wanted - merged) // 2}.get(error, 0))
    quota = wanted - merged - len(divided) if error in ("missing", "mixed") else 0
    removed = draw.take(rng.permutation(size)[:, None], quota)

    pieces, whole = _pieces(objects, divided, rng)
    group = components(joined[:, 1], joined[:, 2], size)
    bridges, piers = _bridges(objects, group, joined[:, 1], gap[joined[:, 0]])
    added = Runs.concatenate([pieces, bridges._replace(owner=bridges.owner + len(whole))])
    gone = np.append(divided[:, 1], removed[:, 1])
    objects, was = substitute(objects, gone, added, np.append(whole, piers), Repair.SPLIT)
    objects, _ = merge(objects, np.concatenate([group, size + np.arange(len(whole)), piers])[was])
    labels = rank(objects.frame, rng.random(len(objects))) + 1
    degraded = Sequence(Objects(objects.grid, objects.runs), given_labels=labels, history=sequence.history)
    return degraded, Damage(wanted, merged, len(divided), len(removed))


@dataclass
class _Draw:
    """Picks the masks that errors strike, and remembers them in `used`."""

    rng: np.random.Generator
    following: np.ndarray
    persistence: float
    used: np.ndarray

    def take(self, candidates: np.ndarray, quota: int, share: bool = False) -> np.ndarray:
        """Rows (candidate's number, *masks) that use up to `quota` more masks. With `share`, masks may recur."""
        rows = []
        for number, masks in self._episodes(candidates):
            if quota <= 0:
                break
            fresh = sum(not self.used[mask] for mask in masks)
            if (0 if share else len(masks) - 1) < fresh <= quota:
                rows.append((number, *masks))
                self.used[masks] = True
                quota -= fresh
        return np.array(rows, int).reshape(-1, 1 + candidates.shape[1])

    def _episodes(self, candidates: np.ndarray) -> Iterator[tuple[int, np.ndarray]]:
        for number, masks in enumerate(candidates):
            yield number, masks
            while (
                self.persistence
                and self.rng.random() < self.persistence
                and (masks := self.following[masks]).min() >= 0
            ):
                yield number, masks


def _close_pairs(objects: Objects, rng: np.random.Generator) -> tuple[np.ndarray, np.ndarray]:
    """Pairs of neighbours with their gaps, drawn with weight 1 / (gap + 1); the closer half comes first."""
    size = len(objects)
    neighbour, _ = Finder(objects.position, objects.frame).around(2)
    own = np.broadcast_to(np.arange(size)[:, None], neighbour.shape)
    key = distinct((np.minimum(own, neighbour) * size + np.maximum(own, neighbour))[neighbour >= 0])
    pairs = np.stack([key // max(size, 1), key % max(size, 1)], axis=1)
    radii = objects.radius[pairs]
    gap = np.maximum(np.linalg.norm(np.diff(objects.position[pairs], axis=1)[:, 0], axis=1) - radii.sum(axis=1), 0)
    pairs, gap = pairs[near := gap <= WIDEST_GAP * radii.min(axis=1)], gap[near]
    far = np.argsort(np.argsort(gap, kind="stable")) >= max(100, len(gap) // 2)
    order = np.lexsort((rng.exponential(size=len(gap)) * (gap + 1), far))
    return pairs[order], gap[order]


def _bridges(objects: Objects, group: np.ndarray, member: np.ndarray, gap: np.ndarray) -> tuple[Runs, np.ndarray]:
    """The background that a closing adds to each group of masks, and the group that each bridge belongs to."""
    piers = distinct(group[member])
    members = np.flatnonzero(np.isin(group, piers))
    radius, runs = np.zeros(len(piers)), objects.runs_of(members)
    np.maximum.at(radius, np.searchsorted(piers, group[member]), np.ceil(gap) + 2)
    runs = runs._replace(owner=np.searchsorted(piers, group[members])[runs.owner])
    index, owner = closed(runs, radius, objects.grid).pixels()
    index, first = np.unique(index[free := objects.at(index) < 0], return_index=True)
    return Runs.of_pixels(index, owner[free][first], objects.grid.shape[-1]), piers


def _pieces(objects: Objects, divided: np.ndarray, rng: np.random.Generator) -> tuple[Runs, np.ndarray]:
    """Cut masks in two to four around seeds that lie deep inside and far apart. An episode keeps its cut."""
    episode, ids = divided[np.argsort(divided[:, 1])].T
    episodes = int(episode.max(initial=0)) + 1
    counts, directions = rng.integers(2, 5, episodes)[episode], rng.normal(size=(episodes, objects.grid.ndim))[episode]
    counts, runs = np.minimum(counts, objects.area[ids]), objects.runs_of(ids)
    core = eroded(runs, np.sqrt(np.linalg.eigvalsh(objects.covariance[ids])[:, 0]), objects.grid)  # by half its width
    thin = np.bincount(core.owner, core.length, len(ids)) < counts
    index, owner = Runs.concatenate([core.rows(~thin[core.owner]), runs.rows(thin[runs.owner])]).pixels()
    # The first seed lies farthest along the direction, and each next one farthest from those before, in sum.
    points, summed, seeds = objects.points(index), np.zeros(len(index)), []
    for turn in range(4):
        chosen = best(owner, summed if turn else (points * directions[owner]).sum(axis=1), len(ids))
        summed += norm(points - points[chosen][owner])
        summed[chosen] = -np.inf
        seeds.append(points[chosen])
    whole = np.repeat(ids, counts)
    return cut(objects, whole, np.stack(seeds, axis=1)[np.arange(4) < counts[:, None]])[0], whole
