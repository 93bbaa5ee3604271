"""The costs of events: minus the log-odds that the networks give them."""

from dataclasses import dataclass

import numpy as np

from cellpipe.base.groups import largest, pairs, rank, rival
from cellpipe.base.neighbours import norm
from cellpipe.link.graph.learned.fragments import common_partner, union
from cellpipe.link.graph.learned.links import Links
from cellpipe.link.graph.learned.network import SURE, Asking, Block, Question, chance, picked, table
from cellpipe.link.graph.learned.scene import log
from cellpipe.link.graph.learned.survey import link_features
from cellpipe.link.graph.matching import Events

# Added to the log-odds when events are chosen. A gap left open loses whole cells, where a wrong one adds a few masks;
# and on unfamiliar movies the networks too readily let a daughter appear from nowhere.
SKIP_BONUS, DIVISION_BONUS = 2.0, 5.0
MOST_CELLS = 4  # in one clump


@dataclass(frozen=True, eq=False)
class Odds:
    """Log-odds of all events.

    Attributes
    ----------
    move : for each link, that a cell follows it without dividing; over a gap, that is a skip.
    sisters, divide : pairs of links from one object, and that a cell divides along them.
    appear, vanish : for each object, that a cell in it has no predecessor, or no successor.
    crowded : for each object, that it holds at least 2, 3, ... cells. Merges and splits are moves into and out of it.
    """

    links: Links
    move: np.ndarray
    sisters: np.ndarray
    divide: np.ndarray
    appear: np.ndarray
    vanish: np.ndarray
    crowded: np.ndarray

    def events(self) -> list[Events]:
        source, target = self.links.source, self.links.target
        return [
            Events.moves(source, target, -self.move - SKIP_BONUS * (self.links.gap > 1)),
            Events(source[self.sisters[:, :1]], target[self.sisters], -self.divide - DIVISION_BONUS),
        ]


def weigh(links: Links, divisions: bool, name: str) -> Asking[Odds]:
    scene, source, target, size = links.scene, links.source, links.target, len(links.scene)
    likeliest = np.flatnonzero(rank(source, -links.logit) < 4 * divisions)
    sisters = likeliest[np.stack(pairs(source[likeliest]), axis=1)]
    sisters = sisters[links.logit[sisters].sum(axis=1) > -8]
    swap = links.logit[sisters[:, 1]] > links.logit[sisters[:, 0]]
    sisters[swap] = sisters[swap, ::-1]
    trio = (source[sisters[:, 0]], *target[sisters.T])
    divide = (yield Question(f"{name}/divide", _division_features(links, sisters), trio, scene.objects))[:, 0]

    along = largest(sisters.ravel(), np.repeat(divide, 2), len(source), -SURE)
    mother, daughter = (largest(end, along, size, -SURE) for end in (source, target))
    rows, move = links.doubtful, links.logit.copy()
    ids = source[rows], target[rows]
    features = [*link_features(links, links, rows), along[rows] / 4, mother[ids[0]] / 4, daughter[ids[1]] / 4]
    move[rows] = (yield Question(f"{name}/move", features, ids, scene.objects))[:, 0]

    head, tail = links.ends
    blocks: list[Block] = [
        links.story,
        picked(links.climate, scene.frame),
        mother / 4,
        daughter / 4,
        mother[tail] / 4,
        daughter[head] / 4,
    ]
    for end in (target, source):
        cells = np.bincount(end, chance(move), size)
        blocks += [largest(end, move, size, -SURE) / 4, cells, cells[head if end is target else tail]]
    odds = yield Question(f"{name}/objects", blocks, (source, target), scene.objects)
    return Odds(links, move, sisters, divide, odds[:, 0], odds[:, 1], odds[:, 2:])


def _division_features(links: Links, sisters: np.ndarray) -> list[Block]:
    """The mother's past and age, the sisters' symmetry and future, and what else could explain them."""
    scene, frame, tail = links.scene, links.scene.frame, links.ends[1]
    mother, (one, other) = links.source[sisters[:, 0]], links.target[sisters.T]
    centre, _, hollow = union(scene, one, other)
    radius, stretch, place = scene.radius[mother], scene.shape[0], scene.place
    apart = place[one] - place[other]
    distance = norm(apart) + 0.1
    along = (apart[:, :, None] * apart[:, None, :]).reshape(len(one), place.shape[1] ** 2) / distance[:, None] ** 2
    away = [norm(place[daughter] - place[mother]) for daughter in (one, other)]
    both = np.log(scene.area[one] + scene.area[other])
    blocks: list[Block] = [
        links.logit[sisters] / 4,
        np.log(links.gap[sisters]),
        links.behind.rival[sisters] / 4,
        links.overlap[sisters] / scene.area[links.target[sisters]],
        log(np.maximum(links.ahead.mass[mother] - links.ahead.share[sisters].sum(axis=1), 0), 0.2),
        rival(mother, links.logit[sisters].sum(axis=1), len(scene), -2 * SURE) / 8,
        both - scene.size[mother],
        both - scene.size[links.behind.partner[links.behind.partner[mother]]],
        log(norm(centre - place[mother]) / radius, 0.1),
        log(norm(centre - place[mother]) / links.motion.step[mother], 0.3),
        np.abs(away[0] - away[1]) / (away[0] + away[1] + 0.1),
        log(distance / radius),
        log(distance / (scene.radius[one] + scene.radius[other])),
        hollow,
        *(np.einsum("ni,ni->n", along, stretch[ids]) for ids in (mother, one, other)),
        log(norm(stretch[one] - stretch[other]), 0.03),
        common_partner(links, links.source, links.target, tail[one], tail[other]) / 4,
        picked(links.climate, frame[mother]),
        picked(links.story, mother),
        lambda rows: (links.story[one[rows]] + links.story[other[rows]]) / 2,
        lambda rows: np.abs(links.story[one[rows]] - links.story[other[rows]]),
        picked(links.cycle[:, :2], mother),
        np.minimum(links.cycle[one, 2:], links.cycle[other, 2:]),
    ]
    # Divisions in one movie are alike, so also say how far this one is from the movie's clear ones.
    lasting, newborn = (
        np.minimum(links.strand[1][one], links.strand[1][other]),
        links.strand[0][one] * links.strand[0][other] == 0,
    )
    clear = chance(np.minimum(*links.logit[sisters].T) - 1) * (lasting > 2) * newborn
    past = links.behind.partner[links.behind.partner[mother]]
    habits = table(
        log(distance / scene.typical_radius[mother]),
        both - scene.size[mother],
        scene.size[mother] - scene.size[past],
        scene.looks[mother, :2],
        (scene.looks[one, :2] + scene.looks[other, :2]) / 2,
        np.einsum("ni,ni->n", along, stretch[mother]),
        scene.light[mother],
        scene.light[mother] - scene.light[past],
        (scene.light[one] + scene.light[other]) / 2 - scene.light[mother],
    )
    usual = clear @ habits / (clear.sum() + 1e-6)
    spread = np.sqrt((clear @ (habits - usual) ** 2 + 0.05) / (clear.sum() + 1))
    blocks += [np.log1p(np.minimum(lasting, 20)), newborn]
    blocks += [log(np.abs(habits - usual) / spread, 1), np.full(len(mother), np.log1p(min(clear.sum(), 20)))]
    pair = np.stack([one, other])
    for _ in range(3):
        blocks += [log(np.abs(np.subtract(*scene.size[pair])), 0.05), np.abs(np.subtract(*scene.light[pair]))]
        pair = links.ahead.partner[pair]
        blocks.append(log(norm(np.subtract(*place[pair])) / distance, 0.2))
    return blocks
