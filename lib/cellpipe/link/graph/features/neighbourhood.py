"""What an object's neighbours do. In a tissue, a chain or a colony, cells keep their arrangement as they move."""

from typing import NamedTuple

import numpy as np

from cellpipe.base.groups import distinct, find, take
from cellpipe.base.neighbours import dot, norm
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
    # The tables below have a row for each neighbour's rank and a column for each link; sums over rows are the fastest.
    neighbour = scene.neighbours.index.take(end, axis=0).T.astype(np.intp, order="C")
    partner = side.partner.take(neighbour)
    # A neighbour that wants the far end for itself is a rival, and no witness.
    is_witness = (neighbour >= 0) & (scene.frame.take(partner) - scene.frame.take(neighbour) == way)
    is_witness &= partner != far_end
    sureness = chance(side.best_odds.take(neighbour)) * is_witness

    neighbour_place = scene.place.take(neighbour, axis=0)
    partner_place = scene.place.take(partner, axis=0)
    before = neighbour_place - scene.place.take(end, axis=0)
    after = partner_place - scene.place.take(far_end, axis=0)
    steps = partner_place - neighbour_place
    distance = norm(before) + 1
    weight = sureness * (distance[0] / distance) ** 2
    weight /= weight.sum(axis=0) + LEAST_WEIGHT

    def mean(values: np.ndarray) -> np.ndarray:
        return (weight * values).sum(axis=0)

    frames = np.abs(scene.frame[far_end] - scene.frame[end]).astype(np.float32)
    own_step = scene.way(end, far_end) / frames[:, None]
    mean_step = np.column_stack([mean(along_axis) for along_axis in np.moveaxis(steps, -1, 0)])
    stays_near = np.zeros(partner.shape, bool)
    for far_neighbour in scene.neighbours.index.take(far_end, axis=0).T.astype(np.intp, order="C"):
        stays_near |= partner == far_neighbour
    return Arrangement(
        known=sureness.mean(axis=0),
        kept=mean(stays_near),
        same_side=mean(dot(before, after) / (distance * (norm(after) + 1))),
        mean_miss=norm(own_step - mean_step),
        least_miss=np.where(is_witness, norm(steps - own_step), norm(own_step)).min(axis=0),
        spread=mean(norm(steps - mean_step)),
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
