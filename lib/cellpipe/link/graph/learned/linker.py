"""Three rounds: merge the fragments, split the clumps, and link what is then one cell to a mask."""

import numpy as np

from cellpipe.base.groups import best, find, largest
from cellpipe.link.graph.learned.events import Odds, weigh
from cellpipe.link.graph.learned.fragments import fragment_groups
from cellpipe.link.graph.learned.links import Links
from cellpipe.link.graph.learned.network import SURE, Asking, Question, chance, rarity, table
from cellpipe.link.graph.learned.survey import resurvey, survey
from cellpipe.link.graph.matching import Events, choose, links_of, parents
from cellpipe.link.graph.settings import Settings
from cellpipe.link.stage import Stage
from cellpipe.masks.edit import merge
from cellpipe.masks.split import split_clumps
from cellpipe.model import Objects
from cellpipe.solve import Solver

CAUTION = 2.0  # added to the cost of every further cell in a mask
IMPLAUSIBLE = -6.0  # the log-odds below which an object is never taken for a clump

Columns = dict[str, np.ndarray]


def link(
    objects: Objects, stage: Stage, settings: Settings, solver: Solver
) -> Asking[tuple[Objects, np.ndarray, Columns]]:
    """The objects after untangling, their parents, and how far each link and division can be trusted."""
    links = yield from survey(objects, stage, settings)
    if settings.untangle:
        links = _merged(links, (yield from fragment_groups(links)))
        links = yield from resurvey(links, settings, "split")
        links = _without_clumps((yield from weigh(links, settings.divisions, "split")), solver)
    links = yield from resurvey(links, settings, "final")
    objects = links.scene.objects
    odds = yield from weigh(links, settings.divisions, "final")
    chosen, _ = choose(odds.events(), -odds.appear, -odds.vanish, objects.frame, solver)
    return objects, parents(chosen, len(objects)), (yield from _confidence(odds, chosen))


def _merged(links: Links, group: np.ndarray) -> Links:
    objects, went = merge(links.scene.objects, group)
    return links.carried(objects, np.where(np.bincount(went)[went] == 1, went, -1))


def _without_clumps(odds: Odds, solver: Solver) -> Links:
    """Match and untangle in one program: an object may hold several cells, and cells are conserved."""
    objects, (moves, divisions) = odds.links.scene.objects, odds.events()
    crowded, level = np.nonzero(odds.crowded > IMPLAUSIBLE)
    options = [moves, divisions]
    for more in odds.crowded.T > IMPLAUSIBLE:
        together = moves.rows(more[moves.sources[:, 0]] & more[moves.targets[:, 0]])
        options.append(Events(together.sources, together.targets, np.maximum(together.cost, 0) + 0.01))
    extra_cells = crowded, CAUTION - rarity(odds.crowded[:, 0], len(objects)) - odds.crowded[crowded, level]
    chosen, cells = choose(options, -odds.appear, -odds.vanish, objects.frame, solver, extra_cells)
    key = np.unique(np.ravel_multi_index(links_of(chosen), (len(objects),) * 2))
    pieces, whole = split_clumps(objects, cells, key // len(objects), key % len(objects))
    return odds.links.carried(pieces, np.where(np.bincount(whole) == 1, best(whole, whole, len(objects)), -1))


def _confidence(odds: Odds, chosen: list[Events]) -> Asking[Columns]:
    """The chance that each chosen link is right, and each division, now that their rivals have lost."""
    links, scene, size = odds.links, odds.links.scene, len(odds.links.scene)
    source, target = links_of(chosen)
    row = find(links.source * size + links.target, source * size + target)
    event = np.concatenate([np.repeat(-kind.cost, kind.targets.shape[1]) for kind in chosen])
    divides = np.arange(len(source)) >= len(chosen[0].cost)
    doubt_out, doubt_in = (largest(end, -links.logit[row], size, -SURE) for end in (source, target))
    logits = [event, links.logit[row], links.ahead.rival[row], links.behind.rival[row], odds.move[row]]
    logits += [odds.vanish[source], odds.appear[target], doubt_out[target], doubt_in[source]]
    features = table(
        table(*logits) / 4,
        *(values[end] for end in (source, target) for values in (odds.crowded[:, 0] / 4, scene.looks[:, 0])),
        np.log(links.gap[row]),
        divides,
        links.climate[scene.frame[source]],
    )
    right = chance((yield Question("confidence", [features], (source, target), scene.objects))[:, 0])
    both = features[divides].reshape(-1, 2, features.shape[1])
    trio = source[divides][::2], *target[divides].reshape(-1, 2).T
    real = yield Question("confidence/divide", [both.min(axis=1), both.max(axis=1)], trio, scene.objects)
    confidence, division_confidence = np.full((2, size), np.nan, np.float32)
    # A division is right if both its links are. Alone, its own network is too doubtful of unfamiliar cells.
    agreed = (chance(real[:, 0]) + right[divides].reshape(-1, 2).prod(axis=1)) / 2
    confidence[target], division_confidence[target[divides]] = right, np.repeat(agreed, 2)
    return {"confidence": confidence, "division_confidence": division_confidence}
