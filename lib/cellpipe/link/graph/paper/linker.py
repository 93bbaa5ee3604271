"""Tracklets, matching and untangling, one after the other."""

from collections.abc import Callable

import numpy as np

from cellpipe.base.groups import distinct, heads, pairs
from cellpipe.base.neighbours import norm
from cellpipe.link.graph.matching import Events, choose, links_of, parents
from cellpipe.link.graph.paper.costs import border_costs, events
from cellpipe.link.graph.paper.tracklets import default_region, follow
from cellpipe.link.graph.paper.untangle import untangle
from cellpipe.link.graph.settings import Settings
from cellpipe.masks.edit import merge
from cellpipe.masks.split import links_between_pieces, split_clumps
from cellpipe.model import Objects
from cellpipe.solve import Solver


def link(
    objects: Objects,
    stage: np.ndarray,
    settings: Settings,
    solver: Solver,
    image: Callable[[int], np.ndarray] | None,
    workers: int,
) -> tuple[Objects, np.ndarray]:
    """The objects after untangling, and their parents. `stage` is the view's offset in each frame."""
    region = default_region(objects, settings.roi or 2)
    candidates = follow(objects, region, np.diff(stage, axis=0), settings.delta_t or 3, image, workers)
    ends = border_costs(objects, region.max() / 2)
    options = events(objects, candidates, stage, settings.divisions)
    source, target = links_of(choose(options, ends, ends, objects.frame, solver)[0])
    if settings.untangle:
        track, cells, stays = untangle(objects.frame, source, target, solver, 1 + settings.divisions)
        objects, cells, source, target = _merged(objects, track, cells, source[stays], target[stays])
        objects, whole = split_clumps(objects, cells, source, target)
        source, target = links_between_pieces(whole, source, target)
    return objects, _nearest_parents(objects, source, target, stage, settings.divisions, solver)


def _merged(
    objects: Objects, track: np.ndarray, cells: np.ndarray, source: np.ndarray, target: np.ndarray
) -> tuple[Objects, np.ndarray, np.ndarray, np.ndarray]:
    """Unite each track's objects frame by frame. Returns those, their cells, and the links between them."""
    _, group = np.unique(track * objects.grid.frames + objects.frame, return_inverse=True)
    merged, went = merge(objects, group)
    own, count, size = np.zeros(len(merged), int), np.zeros(len(merged), int), len(merged)
    own[went], count[went] = track, cells
    order = np.argsort(own, kind="stable")
    head = heads(own[order])
    first, last = (np.zeros(track.max() + 1, int) for _ in range(2))
    first[own[order[head]]], last[own[order]] = order[head], order
    between = track[source] != track[target]
    edges = distinct(last[track[source[between]]] * size + first[track[target[between]]])
    source, target = np.append(np.roll(order, 1)[~head], edges // size), np.append(order[~head], edges % size)
    forward = merged.frame[source] < merged.frame[target]
    return merged, count, source[forward], target[forward]


def _nearest_parents(
    objects: Objects, source: np.ndarray, target: np.ndarray, stage: np.ndarray, divisions: bool, solver: Solver
) -> np.ndarray:
    """Keep as many of the links as a lineage can hold, and of those the shortest."""
    still = objects.position - stage[objects.frame]
    length = norm(still[source] - still[target])
    options = [Events.moves(source, target, length)]
    if divisions:
        one, other = pairs(source)
        options.append(Events(source[one, None], target[np.stack([one, other], axis=1)], length[one] + length[other]))
    loss = np.full(len(objects), 4 * length.max(initial=0) + 1)
    return parents(choose(options, loss, loss, objects.frame, solver)[0], len(objects))
