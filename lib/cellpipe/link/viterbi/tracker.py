"""From regions to a lineage: count the cells in each, mend the regions, and match the cells."""

from collections.abc import Callable
from dataclasses import replace

import numpy as np

from cellpipe.base.errors import InputError
from cellpipe.base.groups import distinct, find, pairs, rank
from cellpipe.base.neighbours import Finder
from cellpipe.link.graph.matching import Events, choose, parents
from cellpipe.link.stage import Stage
from cellpipe.link.viterbi import classifiers, fragments, phd
from cellpipe.link.viterbi.scores import Brownian, log, logit, typical_sigma
from cellpipe.link.viterbi.seeds import seeded
from cellpipe.link.viterbi.settings import Linking
from cellpipe.link.viterbi.trellis import solve
from cellpipe.masks.edit import merge, tracker_columns
from cellpipe.masks.fill import fill_gaps
from cellpipe.masks.shape import measuring_grid
from cellpipe.masks.split import links_between_pieces, split_clumps
from cellpipe.measure.filter import in_field
from cellpipe.model import Lineage, Objects, Sequence
from cellpipe.solve import Solver

Image = Callable[[int], np.ndarray]
FALSE_END = 0.5 * np.log(0.01)  # the gain of a false positive's appearance or disappearance
WORST_END = -20.0  # in the final matching, where every cell needs some way to begin and to end
FIXED = 60.0  # added to what the final matching must keep
SKIP = np.log(0.01)  # for each frame that a link skips


def _measured(objects: Objects, settings: Linking) -> Objects:
    depth, grid = settings.at(0, 1).voxel_depth, measuring_grid(objects)
    return Objects(grid.with_spacing((depth, 1, 1)) if depth and grid.ndim == 3 else grid, objects.runs)


def completed(settings: Linking, objects: Objects, stage: Stage | None = None) -> Linking:
    """The settings, with the motion estimated from the objects where it is not set."""
    if not len(objects) or (settings.sigma and (settings.phd_speed or not settings.phd)):
        return settings
    objects = objects if stage else _measured(objects, settings)
    if settings.phd and not settings.phd_speed:
        apart = Finder(objects.position, objects.frame).around(1)[1]
        settings = replace(
            settings, phd_speed=float(f"{np.median(np.minimum(apart, 10 * objects.radius[:, None])) / 2 + 0.1:.3g}")
        )
    return replace(settings, sigma=settings.sigma or typical_sigma(objects, (stage or Stage.of(objects)).offset))


def track_viterbi(
    sequence: Sequence,
    settings: Linking = Linking(),  # noqa: B008
    image: Image | None = None,
    keep_masks: bool = False,
    seeds: Objects | None = None,
    workers: int = 1,
) -> Sequence:
    """Link a sequence's masks into a lineage. Its labels and its own lineage are ignored.

    `image` gives the raw frames, which classifiers of texture need. With `keep_masks` no mask is changed, added or
    dropped, except that `seeds`, markers in the first frame, select lineages. Objects get a "repair" column.
    """
    given, keep_masks = sequence.objects, keep_masks or sequence.is_points
    objects, parent = _measured(given, settings), np.zeros(0, int)
    if len(objects):
        stage = Stage.of(objects)
        settings = completed(settings, objects, stage)
        if keep_masks:
            settings = replace(settings, merge_fragments=False, merge_overlapping=0, keep_false_positives=True, foi=0)
        model = Brownian(objects, stage.offset, settings)
        counted = _directed(model) if settings.phd else _counted(model, image, keep_masks, workers)
        objects, parent = _mended(model, *counted, keep_masks)
    objects = Objects(given.grid, objects.runs, tracker_columns(given, objects))
    result = Sequence(objects, Lineage.from_parents(parent, objects.frame), None, sequence.history)
    result = result if seeds is None else seeded(result, seeds, settings.extend_seeded)
    return in_field(result, settings.foi) if settings.foi else result


Counted = tuple[np.ndarray, np.ndarray, np.ndarray, np.ndarray]
"""The cells and the divisions in each region, and the source and the target of the links between regions."""


def _counted(model: Brownian, image: Image | None, single: bool, workers: int) -> Counted:
    settings, size = model.settings.at(0, 1), len(model.objects)
    counts, divide = (
        np.tile(log(np.array([settings.p0, settings.p1, settings.p2])), (size, 1)),
        np.full(size, logit(settings.p_divide)),
    )
    if settings.count_classifier or settings.divide_classifier:
        kinds = (settings.count_classifier, 3), (settings.divide_classifier, 2)
        textured = any([classifiers.needs_images(*kind) for kind in kinds])  # noqa: C419
        if textured and image is None:
            raise InputError("the classifiers in these parameters look at pixels; add --images")
        rows = classifiers.features(model.objects, image if textured else None, workers)
        counts = classifiers.log_chances(*kinds[0], rows) if kinds[0][0] else counts
        divide = np.diff(classifiers.log_chances(*kinds[1], rows))[:, 0] if kinds[1][0] else divide
    gains = model.gains(counts, divide)
    gains.count[(model.objects.area < 2) | single, 1] = -np.inf
    found = solve(gains)
    return found.cells, found.divide, gains.source[found.moves > 0], gains.target[found.moves > 0]


def _directed(model: Brownian) -> Counted:
    settings, size = model.settings.at(0, 1), len(model.objects)
    components = phd.filtered(model.objects, model.place, settings)
    gains, region = phd.gains(components, model.objects, settings, model.ends), components.region
    found = solve(gains)
    cells, divisions = (np.bincount(region, counts, size).astype(int) for counts in (found.cells, found.divide))
    return cells, divisions, region[gains.source[found.moves > 0]], region[gains.target[found.moves > 0]]


def _mended(
    model: Brownian, cells: np.ndarray, divisions: np.ndarray, source: np.ndarray, target: np.ndarray, keep_masks: bool
) -> tuple[Objects, np.ndarray]:
    """Merge the fragments, drop or keep the false positives, split the clusters, and match what is then there."""
    objects, settings, own = model.objects, model.settings, np.arange(len(cells))
    owner = np.where(cells > 0, own, -1)
    owner = (
        fragments.by_overlap(objects, owner, source, target, settings.merge_overlapping)
        if settings.merge_overlapping
        else owner
    )
    owner = fragments.by_touch(objects, owner) if settings.merge_fragments else owner
    objects, went = merge(objects, np.where(owner < 0, own, owner))
    cells, divisions = (np.bincount(went, counts).astype(int) for counts in (cells, divisions))
    kept = (cells > 0) | settings.keep_false_positives
    objects, cells, divisions, went = objects.select(kept), cells[kept], divisions[kept], (np.cumsum(kept) - 1)[went]
    if not len(objects):
        return objects, np.zeros(0, int)
    source, target = went[source], went[target]
    objects, whole = split_clumps(objects, np.clip(cells, 1, 1 if keep_masks else None), source, target)
    model = replace(model, objects=objects)
    parent = _matched(
        model,
        cells[whole] > 0,
        divisions[whole] > 0,
        np.bincount(whole)[whole] == 1,
        *links_between_pieces(whole, source, target),
    )
    return (objects, parent) if keep_masks else fill_gaps(objects, parent, model.stage)[:2]


def _matched(
    model: Brownian, real: np.ndarray, divides: np.ndarray, alone: np.ndarray, source: np.ndarray, target: np.ndarray
) -> np.ndarray:
    """Each cell's parent, by the uncapped gains. Who divides stays as it is, and so do the links of a GM-PHD filter."""
    size, frame = len(real), model.objects.frame
    known = distinct(source * size + target)
    key = distinct(np.append(known, np.ravel_multi_index(model.links(), (size, size))))
    source, target = key // size, key % size
    gain = model.migration(source, target)
    if model.settings.phd:
        gain = np.where(find(known, key) >= 0, FIXED + gain / 100, gain)
    appear, vanish = (np.where(real, np.maximum(end, WORST_END), np.maximum(end, FALSE_END)) for end in model.ends)
    rows = np.flatnonzero(divides[source])
    rows = rows[rank(source[rows], -gain[rows]) < 6]
    sisters = rows[np.stack(pairs(source[rows]), axis=1)]
    mother = source[sisters[:, :1]]
    bonus = np.where(alone[mother[:, 0]], -WORST_END, logit(max(model.settings.at(0, 1).p_divide, 1e-3)))
    events = [Events.moves(source, target, -gain), Events(mother, target[sisters], -gain[sisters].sum(axis=1) - bonus)]
    parent = parents(choose(events, -appear, -vanish, frame, Solver())[0], size)

    ends, starts, skips = ~np.isin(np.arange(size), parent), parent < 0, []
    for gap in range(2, model.settings.max_gap + 2):
        source, target = model.links(np.flatnonzero(ends | starts), gap)
        source, target = (end[ends[source] & starts[target]] for end in (source, target))
        skips.append(Events.moves(source, target, -model.migration(source, target) - SKIP * (gap - 1)))
    nothing = np.full(size, -FALSE_END)
    return np.maximum(parent, parents(choose(skips, nothing, nothing, frame, Solver())[0], size)) if skips else parent
