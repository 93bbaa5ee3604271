"""What an object's neighbours do. In a tissue, a chain or a colony, cells keep their arrangement as they move."""

from typing import NamedTuple

import numpy as np

from cellpipe.base.groups import distinct, find, take
from cellpipe.base.neighbours import norm
from cellpipe.link.graph.features.table import shared
from cellpipe.link.graph.links import Links
from cellpipe.link.graph.network import chance
from cellpipe.model.runs import overlaps, shifted

LEAST_WEIGHT = 0.05  # added to the summed weights of the neighbours, so that none gives 0
NOTABLE_FLOW = 0.15  # radii; a slower flow hardly changes what an object overlaps


class Arrangement(NamedTuple):
    """For each link, how its near end's neighbours and their partners lie, against its two ends.

    Attributes
    ----------
    known
        From 0 to 1, how sure the neighbours' own links are.
    kept
        The share of the neighbours whose partner is a neighbour of the far end.
    same_side
        The mean cosine between the directions to a neighbour and, from the far end, to its partner.
    mean_miss, least_miss
        How far the link's step is from the neighbours' mean step, and from the most similar one, in voxel widths.
    spread
        How far the neighbours' steps are from their mean, in voxel widths.
    """

    known: np.ndarray
    kept: np.ndarray
    same_side: np.ndarray
    mean_miss: np.ndarray
    least_miss: np.ndarray
    spread: np.ndarray


def arrangement(links: Links, end: np.ndarray, far_end: np.ndarray, way: int) -> Arrangement:
    """Compare the steps from the objects `end` to `far_end` with those that the `links` give their neighbours."""
    scene = links.scene
    side = links.side(way)
    neighbour = scene.neighbours.index[end]
    partner = side.partner[neighbour]
    # A neighbour that wants the far end for itself is a rival, and no witness.
    is_witness = (neighbour >= 0) & (scene.frame[partner] - scene.frame[neighbour] == way)
    is_witness &= partner != far_end[:, None]
    sureness = chance(side.best_odds[neighbour]) * is_witness
    before = scene.way(end[:, None], neighbour)
    after = scene.way(far_end[:, None], partner)
    distance = norm(before) + 1
    weight = sureness * (distance[:, :1] / distance) ** 2
    weight /= weight.sum(axis=1, keepdims=True) + LEAST_WEIGHT

    frames = np.abs(scene.frame[far_end] - scene.frame[end]).astype(np.float32)
    own_step = scene.way(end, far_end) / frames[:, None]
    steps = scene.way(neighbour, partner)
    mean_step = np.einsum("nk,nki->ni", weight, steps)
    misses = np.where(is_witness, norm(steps - own_step[:, None]), norm(own_step)[:, None])
    stays_near = np.zeros(partner.shape, bool)
    for column in scene.neighbours.index[far_end].T:
        stays_near |= partner == column[:, None]
    cosine = np.einsum("nki,nki->nk", before, after) / (distance * (norm(after) + 1))
    return Arrangement(
        known=sureness.mean(axis=1),
        kept=np.einsum("nk,nk->n", weight, stays_near),
        same_side=np.einsum("nk,nk->n", weight, cosine),
        mean_miss=norm(own_step - mean_step),
        least_miss=np.minimum.reduce(list(misses.T)),
        spread=np.einsum("nk,nk->n", weight, norm(steps - mean_step[:, None])),
    )


def carried_overlap(links: Links, source: np.ndarray, target: np.ndarray, overlap: np.ndarray) -> np.ndarray:
    """The pixels that pairs of objects share once the flow has carried the source; else their plain `overlap`."""
    scene = links.scene
    carried, key, pixels = _carried(links)
    counted = (find(carried, source) >= 0) & (scene.frame[target] == scene.frame[source] + 1)
    return np.where(counted, take(pixels, find(key, source * len(scene) + target), 0), overlap).astype(np.float32)


@shared
def _carried(links: Links) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """The doubtful objects in a notable flow, the keys of the pairs that then overlap, and by how many pixels."""
    scene = links.scene
    objects = scene.objects
    ids = distinct(links.source[links.doubtful])
    ids = ids[norm(links.motion.flow[ids]) > NOTABLE_FLOW * scene.radius[ids]]
    jump = np.diff(scene.view_offset, axis=0, append=scene.view_offset[-1:])[scene.frame[ids]]
    step = np.rint((links.motion.flow[ids] + jump) / objects.grid.scale).astype(int)
    offset = np.column_stack([np.ones(len(ids), int), step])
    row, met, pixels = overlaps(shifted(objects.runs_of(ids), offset, objects.grid), objects.runs)
    return ids, ids[row] * len(scene) + met, pixels
