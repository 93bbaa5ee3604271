"""Comparing a network's masks with the outlines in held-out crops."""

import numpy as np

from cellpipe.masks.annotated import UNSURE
from cellpipe.metrics.matching import cover
from cellpipe.model import Objects, Sequence
from cellpipe.nets.network import Network
from cellpipe.nets.sampling import Batch
from cellpipe.nets.tiling import Mapper

FEWEST_FOR_SHIFT = 20  # matched cells; the median step of fewer is chance


def mean_iou(network: Network, crops: Batch) -> float:
    """The mean Jaccard index of the cells with their predicted masks, where a mask on the background counts as 0."""
    truth = _objects(crops.labels[0].clip(0))
    unsure = _objects(crops.labels[0] == UNSURE)
    masks = _predicted(network, crops)
    match, common = cover(truth, masks)
    found = match >= 0
    union = truth.area[found] + masks.area[match[found]] - common[found]
    unmatched = ~np.isin(np.arange(len(masks)), match)
    on_background = unmatched & (cover(masks, unsure)[0] < 0)
    return float((common[found] / union).sum() / max(1, len(truth) + on_background.sum()))


def outline_shift(network: Network, crops: Batch) -> tuple[int, ...]:
    """`Spec.shift`: the median step from a predicted cell to its outline, given enough cells to tell."""
    truth = _objects(crops.labels[0].clip(0))
    masks = _predicted(network, crops)
    match, _ = cover(truth, masks)
    found = match >= 0
    if found.sum() < FEWEST_FOR_SHIFT:
        return network.spec.shift
    steps = (truth.centroid[found] - masks.centroid[match[found]])[:, -2:]
    return tuple((network.spec.shift + np.rint(np.median(steps, axis=0)).astype(int)).tolist())


def _predicted(network: Network, crops: Batch) -> Objects:
    labels = [network.segment(Mapper(network).maps(image), network.spec.scale) for image in crops.images[0]]
    return _objects(np.stack(labels))


def _objects(labels: np.ndarray) -> Objects:
    return Sequence.from_array(labels, check=False).objects
