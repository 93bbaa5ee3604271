"""True masks to masks with segmentation errors (Löffler's dissertation, section 2.1)."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import get_args

import numpy as np

from cellpipe.base.errors import InputError
from cellpipe.base.groups import batches, best, components, distinct, largest, rank
from cellpipe.base.neighbours import norm
from cellpipe.masks.edit import Repair, merge, substitute
from cellpipe.masks.morphology import closed, eroded
from cellpipe.masks.split import cut
from cellpipe.model import Objects, Runs, Sequence
from cellpipe.model.spool import spooled
from cellpipe.synthetic.damage_plan import MOST_PIECES, Error, Merges, Plan, Splits, plan_damage

__all__ = ["Damage", "Error", "degrade"]

CLOSING_MARGIN = 2  # voxel widths by which the radius of a closing exceeds the gap that it bridges
RUNS_AT_ONCE = 1 << 18  # in the frames that are edited together; cutting masks takes about 1 kB for each


@dataclass(frozen=True)
class Damage:
    """How many true masks were meant to change, and how many did in each way."""

    wanted: int
    merged: int
    split: int
    removed: int

    @property
    def changed(self) -> int:
        return self.merged + self.split + self.removed


def degrade(
    sequence: Sequence, error: Error, fraction: float, seed: int = 0, persistence: float = 0
) -> tuple[Sequence, Damage]:
    """Put errors into masks, and shuffle the labels in every frame.

    Parameters
    ----------
    sequence : true masks.
    error : "missing", "merge" or "split"; or "mixed" for a third each, where what one cannot reach passes to the next.
    fraction : the share of all masks of the movie to change, each at most once.
    seed : of the random choices.
    persistence : the probability that an error stays with its cell into the next frame. It needs a lineage.

    Returns
    -------
    degraded : masks without a lineage, or any column that could give the answer away.
    damage : what was done. A sparse movie may allow fewer merges than were wanted.

    Examples
    --------
    >>> masks = Sequence.from_array(np.array([[[1, 0, 2, 0, 3, 0, 4]]]))
    >>> degraded, damage = degrade(masks, "missing", 0.5)
    >>> len(degraded.objects), damage.removed
    (2, 2)
    """
    if error not in get_args(Error):
        raise InputError(f"there is no error {error!r}; choose from {', '.join(get_args(Error))}")
    if not 0 <= fraction <= 1:
        raise InputError(f"the fraction is {fraction:g}; give a share from 0 to 1")
    if sequence.is_points:
        raise InputError("points have no masks to degrade; name a graph's label image with --labels")
    if persistence and sequence.lineage is None:
        raise InputError("errors can persist only along a lineage, and these masks have none")
    rng = np.random.default_rng(seed)
    wanted = round(fraction * len(sequence.objects))
    plan = plan_damage(sequence, error, wanted, persistence, rng)
    labels = []

    def stretches() -> Iterator[Objects]:
        for stretch in _damaged_stretches(sequence.objects, plan):
            labels.append(rank(stretch.frame, rng.random(len(stretch))) + 1)
            yield stretch

    objects = spooled(sequence.grid, stretches())
    merged = len(distinct(np.append(plan.merges.first, plan.merges.second)))
    damage = Damage(wanted, merged, len(plan.splits.mask), len(plan.removed))
    return Sequence(objects, given_labels=np.concatenate(labels), history=sequence.history), damage


def _damaged_stretches(objects: Objects, plan: Plan) -> Iterator[Objects]:
    for frames in batches(np.diff(objects.run_bounds), RUNS_AT_ONCE):
        stretch = objects.stretch(frames.start, frames.stop)
        own_plan = plan.between(objects.bounds[frames.start], objects.bounds[frames.stop])
        damaged = _damaged(Objects(stretch.grid, stretch.runs), own_plan)
        yield Objects(damaged.grid, damaged.runs)


def _damaged(objects: Objects, plan: Plan) -> Objects:
    """Put the pieces and the bridges in as objects of their own, and then unite each bridge with its group."""
    count = len(objects)
    pieces, whole = _pieces(objects, plan.splits)
    group = components(plan.merges.first, plan.merges.second, count)
    bridges, bridged = _bridges(objects, group, plan.merges)
    added = Runs.concatenate([pieces, bridges._replace(owner=bridges.owner + len(whole))])
    gone = np.append(plan.splits.mask, plan.removed)
    objects, was = substitute(objects, gone, added, np.append(whole, bridged), Repair.SPLIT)
    own_groups = count + np.arange(len(whole))
    return merge(objects, np.concatenate([group, own_groups, bridged])[was])[0]


def _bridges(objects: Objects, group: np.ndarray, merges: Merges) -> tuple[Runs, np.ndarray]:
    """The background that a closing adds to each group of masks, and the group that each bridge belongs to."""
    bridged = distinct(group[merges.first])
    widest_gap = largest(bridged.searchsorted(group[merges.first]), merges.gap, len(bridged), 0)
    members = np.flatnonzero(np.isin(group, bridged))
    runs = objects.runs_of(members)
    runs = runs._replace(owner=bridged.searchsorted(group[members])[runs.owner])
    index, owner = closed(runs, np.ceil(widest_gap) + CLOSING_MARGIN, objects.grid).pixels()
    free = objects.at(index) < 0
    index, first_claim = np.unique(index[free], return_index=True)
    return Runs.of_pixels(index, owner[free][first_claim], objects.grid.shape[-1]), bridged


def _pieces(objects: Objects, splits: Splits) -> tuple[Runs, np.ndarray]:
    """Cut masks around seeds that lie deep inside and far apart. Also returns the mask that each piece is part of."""
    masks = splits.mask
    count = np.minimum(splits.pieces, objects.area[masks])
    index, owner = _cores(objects, masks, count).pixels()
    points = objects.points(index)
    # The first seed lies farthest along the direction, and each next one farthest from those before, in sum.
    merit = (points * splits.direction[owner]).sum(axis=1)
    distance_sum = np.zeros(len(index))
    seeds = []
    for _ in range(MOST_PIECES):
        chosen = best(owner, merit, len(masks))
        seeds.append(points[chosen])
        distance_sum += norm(points - points[chosen][owner])
        distance_sum[chosen] = -np.inf
        merit = distance_sum
    is_used = np.arange(MOST_PIECES) < count[:, None]
    whole = np.repeat(masks, count)
    return cut(objects, whole, np.stack(seeds, axis=1)[is_used])[0], whole


def _cores(objects: Objects, masks: np.ndarray, fewest: np.ndarray) -> Runs:
    """Masks eroded by half of their half width; or whole, where that leaves less than their `fewest` pixels."""
    runs = objects.runs_of(masks)
    narrowest_spread = np.sqrt(np.linalg.eigvalsh(objects.covariance[masks])[:, 0])
    core = eroded(runs, narrowest_spread, objects.grid)
    too_thin = np.bincount(core.owner, core.length, len(masks)) < fewest
    return Runs.concatenate([core.rows(~too_thin[core.owner]), runs.rows(too_thin[runs.owner])])
