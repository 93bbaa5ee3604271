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
MITOSIS_PAIRS = 10  # of daughters that one mother may have; the cheapest are kept
SISTER_REACH = 1.5  # diagonals of the mother's box, within which her daughters lie of each other (3.23)
CORE_DEPTH = 0.7  # of a mask's deepest pixel; those at least so deep are its mask points


def border_costs(objects: Objects, alpha: float) -> np.ndarray:
    """Appearing or vanishing: the distance to the frame's side, at most alpha (3.26, 3.27).

    It is at least alpha / 2, so that a cell at the side is still linked to itself.
    """
    extent = (np.array(objects.grid.shape) - 1) * objects.grid.scale
    to_side = np.minimum(objects.position, extent - objects.position)[:, -2:].min(axis=1)
    return np.clip(to_side, alpha / 2, alpha)


def events(objects: Objects, links: Candidates, stage: np.ndarray, divisions: bool) -> list[Events]:
    """Moves and skips, then divisions, splits and merges."""
    target = links.target
    frame = objects.frame
    # Where each source would be in its target's frame, had it only moved with the stage.
    origin = objects.position[links.source] + stage[frame[target]] - stage[frame[links.source]]
    departure = links.source * objects.grid.frames + frame[target]  # equal for one object's links into one frame
    moves = Events.moves(links.source, target, links.detour + norm(links.expected - objects.position[target]))
    mitoses = [_mitoses(objects, links, origin, departure)] if divisions else []
    return [moves, *mitoses, *_splits(objects, links, origin, departure), *_merges(objects, links, origin)]


def _mitoses(objects: Objects, links: Candidates, origin: np.ndarray, departure: np.ndarray) -> Events:
    """The cost is c1 + c2, counted once (3.23)."""
    one, other = pairs(departure)
    mother = links.source[one]
    daughters = np.stack([links.target[one], links.target[other]], axis=1)
    away = objects.position[daughters] - origin[one, None]
    off_centre = norm(away.mean(axis=1))  # c1
    asymmetry = np.abs(norm(away[:, 0]) - norm(away[:, 1]))  # c2
    cost = off_centre + asymmetry + links.detour[one]
    diagonal = norm((objects.box[1] - objects.box[0]) * objects.grid.scale)
    close = np.flatnonzero(norm(away[:, 0] - away[:, 1]) <= SISTER_REACH * diagonal[mother])
    cheapest = close[rank(mother[close], cost[close]) < MITOSIS_PAIRS]
    return Events(mother[:, None], daughters, cost).rows(cheapest)


def _splits(objects: Objects, links: Candidates, origin: np.ndarray, departure: np.ndarray) -> Iterator[Events]:
    """One object goes to several that lie in its box."""
    moved_back = objects.position[links.target] - origin + objects.position[links.source]
    inside = np.flatnonzero(in_box(objects, links.source, moved_back))
    inside = inside[_shared(departure[inside])]
    cost = _to_mask_points(objects, links.source[inside], moved_back[inside])
    for members in _subsets(departure[inside], cost):
        link = inside[members]
        total = cost[members].sum(axis=1) + links.detour[link[:, 0]]
        yield Events(links.source[link[:, :1]], links.target[link], total)


def _merges(objects: Objects, links: Candidates, origin: np.ndarray) -> Iterator[Events]:
    """Several objects go to one, in whose box they were or are expected."""
    inside = np.flatnonzero(in_box(objects, links.target, links.expected) | in_box(objects, links.target, origin))
    inside = inside[_shared(links.target[inside])]
    target = links.target[inside]
    from_expected = _to_mask_points(objects, target, links.expected[inside])
    from_origin = _to_mask_points(objects, target, origin[inside])
    cost = np.minimum(from_expected, from_origin) + links.detour[inside]
    for members in _subsets(target, cost):
        yield Events(links.source[inside[members]], target[members[:, :1]], cost[members].sum(axis=1))


def _shared(group: np.ndarray) -> np.ndarray:
    _, index, counts = np.unique(group, return_inverse=True, return_counts=True)
    return counts[index] > 1


def _to_mask_points(objects: Objects, ids: np.ndarray, point: np.ndarray) -> np.ndarray:
    """The distance from each point to the nearest mask point of its object."""
    wanted, which = np.unique(ids, return_inverse=True)
    cores = [_core(objects, mask) for mask in each_mask(objects, wanted)]
    owner = np.repeat(np.arange(len(wanted)), [len(core) for core in cores])
    mask_points = objects.points(np.concatenate([np.zeros(0, int), *cores]))
    _, distance = Finder(mask_points, owner).nearest(point, which, 1)
    return distance[:, 0]


def _core(objects: Objects, mask: np.ndarray) -> np.ndarray:
    inside = depth(objects, mask)
    return mask[inside >= CORE_DEPTH * inside.max()]


def _subsets(group: np.ndarray, cost: np.ndarray) -> Iterator[np.ndarray]:
    """For each size from 2, the sets of that many rows from among a group's cheapest."""
    groups, index = np.unique(group, return_inverse=True)
    place = rank(index, cost)
    table = np.full((len(groups), MOST_PARTS), -1)  # a row for each group, the cheapest first
    cheap = np.flatnonzero(place < MOST_PARTS)
    table[index[cheap], place[cheap]] = cheap
    for size in range(2, MOST_PARTS + 1):
        large_enough = table[table[:, size - 1] >= 0]
        sets = large_enough[:, list(combinations(range(MOST_PARTS), size))].reshape(-1, size)
        yield sets[sets[:, -1] >= 0]
