"""The dissertation's events and their costs (equations 3.21 to 3.27), in voxel widths."""

from collections.abc import Iterator
from itertools import combinations

import numpy as np

from cellpipe.base.groups import pairs, rank
from cellpipe.base.neighbours import Finder, norm
from cellpipe.link.graph.matching import Events
from cellpipe.link.graph.paper.tracklets import Candidates, in_box
from cellpipe.masks.shape import depth, each_mask
from cellpipe.model import Objects

MOST_PARTS = 6  # in one split or merge
MITOSIS_PAIRS = 10


def border_costs(objects: Objects, alpha: float) -> np.ndarray:
    """Appearing or vanishing: the distance to the frame's side, at most alpha (3.26, 3.27).

    It is at least alpha / 2, so that a cell at the side is still linked to itself.
    """
    extent = (np.array(objects.grid.shape) - 1) * objects.grid.scale
    to_side = np.minimum(objects.position, extent - objects.position)[:, -2:].min(axis=1)
    return np.clip(to_side, alpha / 2, alpha)


def events(objects: Objects, links: Candidates, stage: np.ndarray, divisions: bool) -> list[Events]:
    """Moves and skips, then divisions, splits and merges."""
    source, target, position = links.source, links.target, objects.position
    found = [Events.moves(source, target, links.detour + norm(links.expected - position[target]))]
    origin = position[source] + stage[objects.frame[target]] - stage[objects.frame[source]]
    start = source * objects.grid.frames + objects.frame[target]
    if divisions:
        found.append(_mitoses(objects, links, origin, start))
    inside = np.flatnonzero(in_box(objects, source, position[target] - origin + position[source]))
    inside = inside[_shared(start[inside])]
    cost = _to_mask_points(objects, source[inside], (position[target] - origin + position[source])[inside])
    for members in _subsets(start[inside], cost):
        link = inside[members]
        found.append(Events(source[link[:, :1]], target[link], cost[members].sum(axis=1) + links.detour[link[:, 0]]))
    inside = np.flatnonzero(in_box(objects, target, links.expected) | in_box(objects, target, origin))
    inside = inside[_shared(target[inside])]
    cost = np.minimum(*(_to_mask_points(objects, target[inside], at[inside]) for at in (links.expected, origin)))
    cost += links.detour[inside]
    for members in _subsets(target[inside], cost):
        found.append(Events(source[inside[members]], target[inside[members[:, :1]]], cost[members].sum(axis=1)))
    return found


def _mitoses(objects: Objects, links: Candidates, origin: np.ndarray, start: np.ndarray) -> Events:
    """c1 + c2, counted once, if the daughters lie within 1.5 diagonals of the mother's box (3.23)."""
    one, other = pairs(start)
    mother, daughters = links.source[one], np.stack([links.target[one], links.target[other]], axis=1)
    away = objects.position[daughters] - origin[one, None]
    cost = norm(away.mean(axis=1)) + np.abs(norm(away[:, 0]) - norm(away[:, 1])) + links.detour[one]
    diagonal = norm((objects.box[1] - objects.box[0]) * objects.grid.scale)
    close = np.flatnonzero(norm(away[:, 0] - away[:, 1]) <= 1.5 * diagonal[mother])
    return Events(mother[:, None], daughters, cost).rows(close[rank(mother[close], cost[close]) < MITOSIS_PAIRS])


def _shared(group: np.ndarray) -> np.ndarray:
    _, index, counts = np.unique(group, return_inverse=True, return_counts=True)
    return counts[index] > 1


def _to_mask_points(objects: Objects, ids: np.ndarray, point: np.ndarray) -> np.ndarray:
    """The distance from each point to the nearest mask point of its object: a pixel at least 0.7 of the deepest."""
    wanted, place = np.unique(ids, return_inverse=True)
    cores = [mask[(inside := depth(objects, mask)) >= 0.7 * inside.max()] for mask in each_mask(objects, wanted)]
    owner = np.repeat(np.arange(len(wanted)), [len(core) for core in cores])
    return Finder(objects.points(np.concatenate([np.zeros(0, int), *cores])), owner).nearest(point, place, 1)[1][:, 0]


def _subsets(group: np.ndarray, cost: np.ndarray) -> Iterator[np.ndarray]:
    """For each size from 2, the sets of that many rows from among a group's cheapest."""
    groups, index = np.unique(group, return_inverse=True)
    place, table = rank(index, cost), np.full((len(groups), MOST_PARTS), -1)
    cheap = np.flatnonzero(place < MOST_PARTS)
    table[index[cheap], place[cheap]] = cheap
    for size in range(2, MOST_PARTS + 1):
        sets = table[table[:, size - 1] >= 0][:, list(combinations(range(MOST_PARTS), size))].reshape(-1, size)
        yield sets[sets[:, -1] >= 0]
