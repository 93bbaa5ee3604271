"""The ways in which segmenters err, put into masks to learn from."""

import numpy as np

from cellpipe.base.groups import expand, rank, take
from cellpipe.base.neighbours import norm
from cellpipe.masks.edit import Repair, substitute
from cellpipe.metrics.matching import cover
from cellpipe.model import Lineage, Objects, Runs, Sequence
from cellpipe.model.runs import shifted
from cellpipe.synthetic.degrade import degrade


def damaged(masks: Objects, truth: Sequence, fraction: float, persistence: float, rng: np.random.Generator) -> Objects:
    """Mixed errors, which stay with their cell into the next frame with the chance `persistence`."""
    assert truth.lineage is not None
    match, _ = cover(truth.objects, masks)
    parent = np.full(len(masks), -1)
    parent[match[match >= 0]] = take(match, truth.lineage.parent)[match >= 0]
    tracked = Sequence(masks, Lineage.from_parents(parent, masks.frame))
    return degrade(tracked, "mixed", fraction, int(rng.integers(2**31)), persistence)[0].objects


def without_weak(masks: Objects, rng: np.random.Generator) -> Objects:
    """Segmenters mostly miss small cells and those at the sides."""
    margin = np.minimum(masks.centroid, masks.grid.shape - masks.centroid)[:, -2:].min(axis=1)
    weak = (masks.area < 0.5 * np.median(masks.area)) | (margin < margin.min() + 1.5 * masks.radius)
    return masks.select(~weak | (rng.random(len(masks)) > rng.uniform(0.05, 0.4)))


def with_debris(masks: Objects, rng: np.random.Generator) -> Objects:
    """Add specks, from a few to more than there are cells, most for one frame and some for several."""
    grid, count = masks.grid, 1 + int(0.004 * 250 ** (rng.random() ** 1.6) * len(masks))
    model, direction = rng.integers(len(masks), size=count), rng.normal(size=(count, grid.ndim))
    away = direction * ((1.2 + rng.exponential(4, count)) * masks.radius[model] / norm(direction))[:, None]
    later, speck = expand(np.zeros(count, int), rng.geometric(rng.uniform(0.5, 0.95), count))
    reach = (rng.uniform(0.15, rng.uniform(0.4, 1), count) * masks.radius[model])[speck] * rng.lognormal(
        0, 0.15, len(speck)
    )
    index, owner = masks.runs_of(model[speck]).pixels()
    core = norm(masks.points(index) - masks.position[model[speck[owner]]]) <= reach[owner]
    moved = away[speck] / grid.scale + rng.normal(size=(len(speck), grid.ndim))
    offset = np.column_stack([later, np.rint(moved).astype(int)])
    index, _, owner = shifted(Runs(index[core], np.ones(core.sum(), np.int32), owner[core]), offset, grid)
    free = (masks.at(index) < 0) & (rank(index) == 0)
    debris = Runs.of_pixels(index[free], owner[free], grid.shape[-1])
    return substitute(masks, np.zeros(0, int), debris, model[speck], Repair.ADDED)[0]
