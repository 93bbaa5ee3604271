"""From counted regions to one cell in each mask, and each cell's parent (description, section 4)."""

from dataclasses import replace

import numpy as np

from cellpipe.base.groups import distinct, find, pairs, rank
from cellpipe.link.graph.matching import Events, choose, parents
from cellpipe.link.viterbi import fragments
from cellpipe.link.viterbi.counting import Counted
from cellpipe.link.viterbi.scores import Brownian, logit
from cellpipe.masks.edit import merge
from cellpipe.masks.split import links_between_pieces, split_clumps
from cellpipe.model import Objects
from cellpipe.solve import Solver

# Gains, as log-odds.
FALSE_END = 0.5 * np.log(0.01)  # of a false positive's appearance or disappearance
WORST_END = -20.0  # in the final matching, where every cell needs some way to begin and to end
FIXED = 60.0  # of a link that the final matching must keep
TIE_BREAK = 0.01  # the share of its own gain that such a link keeps
SKIP = np.log(0.01)  # for each frame that a link skips
LEAST_P_DIVIDE = 1e-3  # for the pieces of a cluster that is known to hold a division
DAUGHTER_CANDIDATES = 6


def mended(model: Brownian, counted: Counted, split: bool) -> tuple[Objects, np.ndarray]:
    """Merge the fragments, drop or keep the false positives, `split` the clusters, and match what is then there.

    Returns the objects and their parents, which may lie some frames back.
    """
    objects, counted = _without_fragments(model, counted)
    if not len(objects):
        return objects, np.zeros(0, int)
    pieces = np.maximum(counted.cells, 1) if split else np.ones(len(objects), int)
    objects, whole = split_clumps(objects, pieces, counted.source, counted.target)
    links = links_between_pieces(whole, counted.source, counted.target)

    model = replace(model, objects=objects)
    of_pieces = Counted(counted.cells[whole], counted.divisions[whole], *links)
    parent = _matched(model, of_pieces, was_alone=np.bincount(whole)[whole] == 1)
    return objects, _bridged(model, parent)


def _without_fragments(model: Brownian, counted: Counted) -> tuple[Objects, Counted]:
    settings = model.settings
    own = np.arange(len(model.objects))
    owner = np.where(counted.cells > 0, own, -1)
    if settings.merge_overlapping:
        owner = fragments.by_overlap(model.objects, owner, counted.source, counted.target, settings.merge_overlapping)
    if settings.merge_fragments:
        owner = fragments.by_touch(model.objects, owner)
    objects, went = merge(model.objects, np.where(owner < 0, own, owner))

    cells = np.bincount(went, counted.cells).astype(int)
    divisions = np.bincount(went, counted.divisions).astype(int)
    kept = (cells > 0) | settings.keep_false_positives
    went = (np.cumsum(kept) - 1)[went]
    return objects.select(kept), Counted(cells[kept], divisions[kept], went[counted.source], went[counted.target])


def _matched(model: Brownian, counted: Counted, was_alone: np.ndarray) -> np.ndarray:
    """Each cell's parent, by the uncapped gains. Who divides stays as it is, and so do the links of a GM-PHD filter."""
    size = len(model.objects)
    known = distinct(counted.source * size + counted.target)
    key = distinct(np.append(known, np.ravel_multi_index(model.links(), (size, size))))
    source, target = np.divmod(key, size)
    gain = model.migration(source, target)
    if model.settings.phd:
        gain = np.where(find(known, key) >= 0, FIXED + TIE_BREAK * gain, gain)
    moves = Events.moves(source, target, -gain)

    from_mothers = np.flatnonzero(counted.divisions[source] > 0)
    from_mothers = from_mothers[rank(source[from_mothers], -gain[from_mothers]) < DAUGHTER_CANDIDATES]
    sisters = from_mothers[np.stack(pairs(source[from_mothers]), axis=1)]
    mother = source[sisters[:, :1]]
    doubtful = logit(max(model.settings.at(0, 1).p_divide, LEAST_P_DIVIDE))
    bonus = np.where(was_alone[mother[:, 0]], -WORST_END, doubtful)
    divisions = Events(mother, target[sisters], -gain[sisters].sum(axis=1) - bonus)

    worst = np.where(counted.cells > 0, WORST_END, FALSE_END)
    appear, vanish = (np.maximum(end, worst) for end in model.ends)
    chosen, _ = choose([moves, divisions], -appear, -vanish, model.objects.frame, Solver())
    return parents(chosen, size)


def _bridged(model: Brownian, parent: np.ndarray) -> np.ndarray:
    """The parents, with tracks that end joined to tracks that start a few frames later."""
    if not model.settings.max_gap:
        return parent
    size = len(parent)
    ends = ~np.isin(np.arange(size), parent)
    starts = parent < 0
    skips = []
    for missed in range(1, model.settings.max_gap + 1):
        source, target = model.links(np.flatnonzero(ends | starts), missed + 1)
        loose = ends[source] & starts[target]
        gain = model.migration(source[loose], target[loose]) + SKIP * missed
        skips.append(Events.moves(source[loose], target[loose], -gain))
    unjoined = np.full(size, -FALSE_END)
    chosen, _ = choose(skips, unjoined, unjoined, model.objects.frame, Solver())
    return np.maximum(parent, parents(chosen, size))
