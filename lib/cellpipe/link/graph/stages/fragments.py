"""Merge the touching objects that are parts of one cell."""

import numpy as np

from cellpipe.base.groups import components, find
from cellpipe.link.graph.features.fragments import Touching
from cellpipe.link.graph.links import AHEAD, BEHIND, Links
from cellpipe.link.graph.state import State
from cellpipe.link.graph.statistics import rarity
from cellpipe.masks.edit import merge
from cellpipe.masks.shape import contacts

BRIEF = 8  # frames; two objects that stay two for longer are taken for cells


def merge_fragments(state: State) -> State:
    """Merge each pair that is likelier one cell than two, given how often this movie's masks seem to fall apart."""
    if not state.settings.untangle:
        return state
    size = len(state.objects)
    pairs = touching_pairs(state.links)
    log_odds = state.costs.log_odds("fragments/pair", pairs)[:, 0]
    shift = rarity(log_odds, size) + state.costs.rules.wariness(log_odds, state.links)
    log_odds = log_odds + state.statistics.settle("fragment_rarity", shift)
    protected = state.constraints.protected(size)
    one_cell = (log_odds > 0) & ~protected[pairs.larger] & ~protected[pairs.smaller]
    if not one_cell.any():
        return state
    objects, went = merge(state.objects, components(pairs.larger[one_cell], pairs.smaller[one_cell], size))
    unchanged = np.bincount(went)[went] == 1
    return state.edited(objects, np.where(unchanged, went, -1))


def touching_pairs(links: Links) -> Touching:
    """The pairs of objects that lie at most a pixel apart, and are two for only a few frames."""
    scene = links.scene
    size = len(scene)
    neighbour = scene.neighbours.index
    close = scene.neighbours.distance < scene.reach[:, None] + scene.reach[neighbour]
    briefly_close = close & _briefly_two(links, np.arange(size)[:, None], neighbour)
    suspects = np.flatnonzero((links.strand_frames(BEHIND) < BRIEF) & briefly_close.any(axis=1))

    own, other, faces, pixels_between = contacts(scene.objects, suspects)
    seen_once = (own < other) | (find(suspects, other) < 0)  # two suspects see each other
    counted = _briefly_two(links, own, other) & seen_once
    key = np.minimum(own, other) * size + np.maximum(own, other)
    key, pair = np.unique(key[counted], return_inverse=True)
    contact = np.bincount(2 * pair + pixels_between[counted], faces[counted], 2 * len(key)).reshape(-1, 2)

    first, second = np.divmod(key, size)
    swap = scene.area[second] > scene.area[first]
    return Touching(links, np.where(swap, second, first), np.where(swap, first, second), contact)


def _briefly_two(links: Links, one: np.ndarray, other: np.ndarray) -> np.ndarray:
    past = links.strand_frames(BEHIND)
    future = links.strand_frames(AHEAD)
    return np.minimum(past[one], past[other]) + np.minimum(future[one], future[other]) < BRIEF
