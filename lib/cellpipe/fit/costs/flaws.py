"""The ways in which segmenters err, put into masks to learn from.

Each movie gets its own few kinds of error, each at its own rate. So the networks learn to look for a kind's evidence.
"""

import numpy as np

from cellpipe.base.groups import expand, rank, take
from cellpipe.base.neighbours import norm
from cellpipe.link.graph.scene import INTENSITY
from cellpipe.masks.edit import Repair, substitute
from cellpipe.metrics.matching import cover
from cellpipe.model import Lineage, Objects, Runs, Sequence
from cellpipe.model.runs import shifted
from cellpipe.simulate.dice import Dice
from cellpipe.synthetic.degrade import Error, degrade

ERRORS: dict[Error, float] = {"merge": 0.6, "split": 0.5, "missing": 0.55}  # the share of flawed movies with each
ERROR_RATES = (0.003, 0.1)  # the range of the share of masks that one kind strikes
LONGEST_LOSS = 12  # frames
WEAK_SIZE = 0.6  # of the median area
WEAK_MARGIN = 1.5  # radii from the outermost objects


def flawed(masks: Objects, truth: Sequence, dice: Dice, rates: tuple[float, float] = ERROR_RATES) -> Objects:
    """The masks with a random choice of errors, debris apart."""
    if dice.chance(0.45):
        masks = without_weak(_tracked(masks, truth), dice)
    if dice.chance(0.35):
        masks = trimmed(masks, dice.rng.random(len(masks)) < dice.scale(0.005, 0.15), dice)
    if masks.grid.frames > 2 and dice.chance(0.08):  # a frame out of focus
        masks = masks.select(masks.frame != dice.rng.integers(1, masks.grid.frames - 1))
    common_rate = dice.scale(*rates) if dice.chance(0.4) else 0
    for error, share in ERRORS.items():
        if len(masks) and (common_rate or dice.chance(share)):
            rate = common_rate or dice.scale(*rates)
            persistence = dice.one_of(0, dice.between(0, 0.85))
            masks = degrade(_tracked(masks, truth), error, rate, int(dice.rng.integers(2**31)), persistence)[0].objects
    return masks


def _tracked(masks: Objects, truth: Sequence) -> Sequence:
    """The masks with the lineage of the cells that they cover."""
    assert truth.lineage is not None
    match, _ = cover(truth.objects, masks)
    parent = np.full(len(masks), -1)
    parent[match[match >= 0]] = take(match, truth.lineage.parent)[match >= 0]
    return Sequence(masks, Lineage.from_parents(parent, masks.frame))


def without_weak(tracked: Sequence, dice: Dice) -> Objects:
    """Segmenters mostly miss small cells, those at the sides and those that divide; often for long, and bit by bit."""
    assert tracked.lineage is not None
    masks = tracked.objects
    parent = tracked.lineage.parent
    margin = np.minimum(masks.centroid, masks.grid.shape - masks.centroid)[:, -2:].min(axis=1)
    is_mother = np.bincount(parent + 1, minlength=len(masks) + 1)[1:] > 1
    risk = dice.sometimes(0.6, 0.0005, 0.01) + dice.sometimes(0.5, 0.02, 0.2) * (
        is_mother | take(is_mother, parent, False)
    )
    risk += dice.sometimes(0.7, 0.02, 0.3) * (masks.area < WEAK_SIZE * np.median(masks.area))
    risk += dice.sometimes(0.6, 0.02, 0.3) * (margin < margin.min() + WEAK_MARGIN * masks.radius)
    lost = dice.rng.random(len(masks)) < risk
    stays_lost = dice.rng.random(len(masks)) < dice.between(0, 0.8)
    for _ in range(LONGEST_LOSS):
        lost |= take(lost, parent, False) & stays_lost

    next_to_loss = take(lost, parent, False)
    next_to_loss[parent[lost & (parent >= 0)]] = True
    fading = next_to_loss & (dice.rng.random(len(masks)) < dice.between(0, 0.6))
    return trimmed(masks.select(~lost), fading[~lost], dice)


def trimmed(masks: Objects, marked: np.ndarray, dice: Dice) -> Objects:
    """The marked masks lose what lies outside a ball near their centre: a rim, or one side."""
    ids = np.flatnonzero(marked)
    radius = masks.radius[ids]
    centre = masks.position[ids] + 0.4 * radius[:, None] * dice.rng.normal(size=(len(ids), masks.grid.ndim))
    reach = radius * dice.rng.uniform(0.6, 1.3, len(ids))
    index, owner = masks.runs_of(ids).pixels()
    kept = norm(masks.points(index) - centre[owner]) <= reach[owner]
    return substitute(masks, ids, Runs.of_pixels(index[kept], owner[kept], masks.grid.shape[-1]), ids, Repair.SPLIT)[0]


def with_debris(masks: Objects, dice: Dice) -> Objects:
    """Add specks, from a few to as many as there are cells. In most movies they last a frame or two, in some long."""
    rng = dice.rng
    grid = masks.grid
    mean_frames = dice.scale(3, 15) if dice.chance(0.3) else dice.between(1.05, 2)
    share = 0.004 * 200 ** (rng.random() ** 1.6)
    count = 1 + int(share * len(masks) / mean_frames**0.7)

    # Each speck is the core of a mask, its model, put down some way off.
    model = rng.integers(len(masks), size=count)
    direction = rng.normal(size=(count, grid.ndim))
    away = direction * ((1.2 + rng.exponential(4, count)) * masks.radius[model] / norm(direction))[:, None]
    size = rng.uniform(0.15, dice.between(0.35, 1 if mean_frames < 3 else 0.6), count) * masks.radius[model]
    later, speck = expand(np.zeros(count, int), rng.geometric(1 / mean_frames, count))
    reach = size[speck] * rng.lognormal(0, dice.scale(0.05, 0.25), len(speck))
    index, owner = masks.runs_of(model[speck]).pixels()
    core = norm(masks.points(index) - masks.position[model[speck[owner]]]) <= reach[owner]
    moved = away[speck] / grid.scale + rng.normal(0, dice.scale(0.3, 1.2), (len(speck), grid.ndim))
    offset = np.column_stack([later, np.rint(moved).astype(int)])
    index, _, owner = shifted(Runs(index[core], np.ones(core.sum(), np.int32), owner[core]), offset, grid)
    free = (masks.at(index) < 0) & (rank(index) == 0)
    debris = Runs.of_pixels(index[free], owner[free], grid.shape[-1])
    littered, was = substitute(masks, np.zeros(0, int), debris, model[speck], Repair.ADDED)

    # In half of the movies debris is as bright as its model, or dim cells would be taken for debris.
    if INTENSITY in littered.columns and dice.chance(0.5):
        intensity = littered.columns[INTENSITY]
        dimmest = intensity.min(axis=0)
        is_debris = was >= len(masks)
        intensity[is_debris] = dimmest + dice.between(-0.1, 0.5) * (intensity[is_debris] - dimmest)
        intensity[:, 1] = np.abs(intensity[:, 1])
    return littered


def unsteadily_lit(masks: Objects, dice: Dice) -> Objects:
    """Real cells change in brightness and texture far more than simulated ones, as they move through the focus."""
    mean, spread = masks.columns[INTENSITY].T
    mean = mean + dice.scale(0.02, 0.6) * np.median(spread) * dice.rng.standard_t(4, len(masks))
    spread = spread * dice.rng.lognormal(0, dice.scale(0.02, 0.25), len(masks))
    return masks.with_columns(**{INTENSITY: np.column_stack([mean, spread]).astype(np.float32)})
