"""Which touching objects are parts of one cell."""

import numpy as np

from cellpipe.base.groups import components, find, join, largest, take
from cellpipe.base.neighbours import norm
from cellpipe.link.graph.learned.links import Links
from cellpipe.link.graph.learned.network import SURE, Asking, Block, Question, picked, rarity
from cellpipe.link.graph.learned.scene import Scene, log, outline
from cellpipe.masks.shape import contacts

BRIEF = 8  # frames; fragments that last longer are taken for cells


def fragment_groups(links: Links) -> Asking[np.ndarray]:
    """A number for each object that the fragments of one cell share."""
    one, other, contact = _touching(links)
    logit = yield Question("fragments", _features(links, one, other, contact), (one, other), links.scene.objects)
    same = logit[:, 0] + rarity(logit, len(links.scene)) > 0
    return components(one[same], other[same], len(links.scene))


def _touching(links: Links) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Pairs at most a pixel apart, the larger first, that are two for only a few frames; and their contact."""
    scene, (past, future) = links.scene, links.strand
    objects, size, (neighbour, distance) = scene.objects, len(scene), scene.neighbours

    def brief(one: np.ndarray, other: np.ndarray) -> np.ndarray:
        return np.minimum(past[one], past[other]) + np.minimum(future[one], future[other]) < BRIEF

    close = distance < scene.reach[:, None] + scene.reach[neighbour]
    suspects = np.flatnonzero((past < BRIEF) & (close & brief(np.arange(size)[:, None], neighbour)).any(axis=1))
    own, other, faces, between = contacts(objects, suspects)
    # Two suspects see each other; count the contact once.
    counts = brief(own, other) & ((own < other) | (find(suspects, other) < 0))
    key, pair = np.unique((np.minimum(own, other) * size + np.maximum(own, other))[counts], return_inverse=True)
    contact = np.bincount(2 * pair + between[counts], faces[counts], 2 * len(key)).reshape(-1, 2)
    one, other = key // size, key % size
    swap = scene.area[other] > scene.area[one]
    return np.where(swap, other, one), np.where(swap, one, other), contact


def union(scene: Scene, one: np.ndarray, other: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """The centre, the stretch and the hollowness of two objects taken together."""
    objects, ndim = scene.objects, scene.objects.grid.ndim
    share = (scene.area[one] / (scene.area[one] + scene.area[other]))[:, None]
    apart, weight = scene.place[one] - scene.place[other], share[..., None]
    covariance = weight * objects.covariance[one] + (1 - weight) * objects.covariance[other]
    covariance += weight * (1 - weight) * apart[:, :, None] * apart[:, None, :]
    radius = (objects.radius[one] ** ndim + objects.radius[other] ** ndim) ** (1 / ndim)
    return scene.place[other] + share * apart, *outline(covariance, radius)


def _features(links: Links, one: np.ndarray, other: np.ndarray, contact: np.ndarray) -> list[Block]:
    scene = links.scene
    centre, stretch, hollow = union(scene, one, other)
    both, apart = np.log(scene.area[one] + scene.area[other]), norm(scene.place[one] - scene.place[other])
    blocks: list[Block] = [
        log(contact / (2 * scene.radius[other, None]) ** (scene.objects.grid.ndim - 1), 0.1),
        log(apart / (scene.radius[one] + scene.radius[other])),
        both - scene.size[one],
        norm(stretch),
        hollow,
        np.abs(scene.light[one] - scene.light[other]),
        picked(links.climate, scene.frame[one]),
        picked(links.story, one),
        picked(links.story, other),
        *(np.log1p(np.minimum(np.minimum(frames[one], frames[other]), 10)) for frames in links.strand),
    ]
    for side, far, end in zip((links.behind, links.ahead), (links.ahead, links.behind), links.ends):
        blocks += [
            common_partner(links, side.own, side.other, *ids) / 4 for ids in ((one, other), (end[one], end[other]))
        ]
        partner, next_partner = side.partner[one], side.partner[other]
        blocks += [
            scene.size[partner] - both,
            scene.size[side.partner[partner]] - both,
            log(far.mass[partner], 0.2),
            log(norm(scene.place[partner] - centre) / links.motion.step[one], 0.3),
            log(norm(scene.shape[0][partner] - stretch), 0.03),
            scene.shape[1][partner] - hollow,
            log(norm(scene.place[partner] - scene.place[next_partner]) / (apart + 0.1), 0.2),
            log(
                norm(scene.place[side.partner[partner]] - scene.place[side.partner[next_partner]]) / (apart + 0.1), 0.2
            ),
        ]
    return blocks


def common_partner(links: Links, own: np.ndarray, far: np.ndarray, one: np.ndarray, other: np.ndarray) -> np.ndarray:
    """The log-odds of the weaker link in the best pair of links from `one` and `other` to one object."""
    size = len(links.scene)
    pair, link = join(one, own)
    order = np.argsort(key := own * size + far)
    twin = take(links.logit[order], find(key[order], other[pair] * size + far[link]), -SURE)
    return largest(pair, np.minimum(links.logit[link], twin), len(one), -SURE)
