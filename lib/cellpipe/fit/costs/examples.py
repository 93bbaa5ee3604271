"""Movies to fit on: annotated ones and simulated ones, as masks or points, thinned in time and flawed in many ways."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from itertools import chain

import numpy as np

from cellpipe.base.errors import InputError
from cellpipe.base.groups import best, roots, take
from cellpipe.base.neighbours import norm
from cellpipe.base.parallel import ordered_map
from cellpipe.fit.costs import flaws
from cellpipe.link.graph.scene import INTENSITY
from cellpipe.link.graph.stages.brightness import with_intensity
from cellpipe.link.graph.state import Image
from cellpipe.masks.shape import measuring_grid
from cellpipe.measure.filter import in_field
from cellpipe.metrics.matching import Matching
from cellpipe.model import Lineage, Objects, Runs, Sequence
from cellpipe.model.objects import joined
from cellpipe.model.points import as_balls
from cellpipe.segment.classic import Segmenter, segment_classic
from cellpipe.simulate import Movie, random_simulation, simulate
from cellpipe.simulate.dice import Dice

MOST_OBJECTS = 8_000  # in one example from an annotated movie,
MOST_SIMULATED = 1_600  # and from a simulated one: many small movies teach more than a few large ones
FEWEST_FRAMES = 8  # of an example, if its movie has them
LENGTHS = (12, 24, 24, 40, 40, 56)  # frames of a simulation

# The strides of an annotated movie's examples. A simulation gets one of each list.
CLEAN_STRIDES = (1, 1, 1, 1, 2, 2, 3, 5)
FLAWED_STRIDES = (1, 1, 1, 1, 1, 1, 2, 3)
FAR_APART = ("epithelium", "channels", "colony")  # kinds whose frames often are so already

POINT_SHARE = 0.25  # of the simulations, which give points in place of their true masks
SEGMENTED_SHARE = 0.12  # of those with free cells in 2D, whose flawed masks a segmenter makes from their images
SMALL_SHARE = 0.6  # of them, which also give an example of a few cells
SMALL_ERROR_RATES = (0.05, 0.2)  # at which such an example gets an error or two of a kind

Annotated = tuple[Sequence, Objects, Image | None]
"""A movie's tracked markers or points, its masks or points, and its images."""


@dataclass(frozen=True, eq=False)
class Example:
    """Masks to track, and the true cells with their lineage.

    For cells that bud, the `truth` has each bud appear from nothing, and `budded` links it to its mother.
    """

    masks: Objects
    truth: Sequence
    budded: Sequence | None = None


def examples_from(annotated: Iterable[Annotated], simulated: int, seed: int, workers: int) -> list[Example]:
    """Variants of each annotated movie, and of so many `simulated` ones."""
    examples: list[Example] = []
    for markers, masks, image in annotated:
        dice = Dice(seed)
        masks = Objects(measuring_grid(masks), masks.runs)
        truth = markers if markers.is_points else _outlined(markers, masks)
        for strides, flawed in ((CLEAN_STRIDES, False), (FLAWED_STRIDES, True)):
            for stride in strides:
                frames = _some_frames(masks, stride, MOST_OBJECTS, dice)
                examples += _example(masks, truth, image, frames, flawed, dice)
    seeds = np.random.default_rng(seed).integers(2**31, size=simulated).tolist()
    return [*examples, *chain(*ordered_map(_simulated, seeds, workers))]


def _outlined(markers: Sequence, masks: Objects) -> Sequence:
    """Give each true cell its mask as its outline where it has one to itself, and keep its marker elsewhere."""
    assert markers.lineage is not None
    match = Matching(markers, Sequence(masks)).sole
    alone = np.flatnonzero(match >= 0)
    outlines = masks.runs_of(match[alone])
    outlines = outlines._replace(owner=alone[outlines.owner])
    bare = np.flatnonzero(match < 0)
    index, owner = markers.objects.runs_of(bare).pixels()
    free = ~np.isin(masks.at(index), match[alone])
    kept = Runs.of_pixels(index[free], bare[owner[free]], masks.grid.shape[-1])
    cells, was = Objects.from_runs(masks.grid, Runs.concatenate([outlines, kept]))
    return _with_lineage(cells, was, markers.lineage.parent)


def _with_lineage(cells: Objects, was: np.ndarray, parent: np.ndarray) -> Sequence:
    """The `cells`, each of which `was` an object with a `parent`. Links pass over the objects that are gone."""
    now = np.full(len(parent), -1)
    now[was] = np.arange(len(was))
    ancestor = take(roots(np.where(now < 0, parent, -1)), parent)
    return Sequence(cells, Lineage.from_parents(take(now, ancestor[was]), cells.frame))


def _some_frames(masks: Objects, stride: int, most_objects: int, dice: Dice) -> range:
    """Every `stride`-th frame of a random stretch that then holds about so many objects."""
    frames = masks.grid.frames
    if frames <= 2 * stride or not len(masks):
        return range(0)
    nearest_first = np.argsort(np.abs(np.arange(frames) - dice.rng.choice(masks.frame)), kind="stable")
    objects_so_far = np.cumsum(np.diff(masks.bounds)[nearest_first])
    length = max(FEWEST_FRAMES * stride, np.searchsorted(objects_so_far, most_objects * stride) + 1)
    stretch = nearest_first[:length]
    return range(stretch.min() + dice.rng.integers(stride), stretch.max() + 1, stride)


def _example(
    masks: Objects, truth: Sequence, image: Image | None, frames: range, flawed: bool, dice: Dice
) -> Iterator[Example]:
    """Some frames of a movie, unless they are empty. Most examples go without the images."""
    if not frames:
        return
    masks = masks.stretch(frames.start, frames.stop, frames.step)
    truth = truth.stretch(frames.start, frames.stop, frames.step)
    has_outlines = not masks.grid.of_points
    if flawed and len(masks):
        if has_outlines:
            masks = flaws.flawed(masks, truth, dice)
        else:
            masks = masks.select(dice.rng.random(len(masks)) > dice.scale(*flaws.ERROR_RATES))
    if not len(masks):
        return
    if image and dice.chance(0.35):
        masks = flaws.unsteadily_lit(with_intensity(masks, lambda t: image(frames[t])), dice)
    if has_outlines and dice.chance(0.4 if flawed else 0.05):
        masks = flaws.with_debris(masks, dice)
    evidence = {name: column for name, column in masks.columns.items() if name == INTENSITY}
    yield Example(Objects(masks.grid, masks.runs, evidence), truth)


def _simulated(seed: int) -> list[Example]:
    """Examples from a random simulation: its true masks or its points, and flawed masks."""
    dice = Dice(seed + 1)
    settings = random_simulation(seed, frames=dice.one_of(*LENGTHS))
    movie = simulate(settings)
    truth = movie.truth
    margin = int(2 * settings.cell_radius)
    if dice.chance(0.15) and 4 * margin < min(settings.shape[-2:]):
        truth = in_field(truth, margin)
    if not len(truth.objects):
        return []

    def some_frames(strides: tuple[int, ...]) -> range:
        stride = dice.one_of(*strides)
        if settings.kind in FAR_APART:
            stride = min(stride, dice.one_of(*CLEAN_STRIDES))
        is_costly = stride > (1 if settings.kind in FAR_APART else 2)  # its objects have many candidate links
        return _some_frames(truth.objects, stride, MOST_SIMULATED // (2 if is_costly else 1), dice)

    examples: list[Example] = []
    if dice.chance(POINT_SHARE) and settings.kind != "yeast":
        points, true_points = _as_points(truth, dice)
        examples += _example(points, true_points, None, some_frames(CLEAN_STRIDES), dice.chance(0.35), dice)
    else:
        examples += _example(truth.objects, truth, movie.image, some_frames(CLEAN_STRIDES), False, dice)
    can_be_segmented = len(settings.shape) == 2 and settings.kind in ("nuclei", "spindles")
    if can_be_segmented and dice.chance(SEGMENTED_SHARE):
        examples += _segmented(movie, some_frames((1,)), dice)
    else:
        examples += _example(truth.objects, truth, movie.image, some_frames(FLAWED_STRIDES), True, dice)
    if dice.chance(SMALL_SHARE):
        examples += _small(truth, dice)
    return list(map(_without_buds, examples)) if settings.kind == "yeast" else examples


def _small(truth: Sequence, dice: Dice) -> Iterator[Example]:
    """A few neighbouring cells for a few frames, so that a movie needs no great size to be tracked and repaired."""
    first = int(dice.rng.choice(truth.objects.frame))
    truth = truth.stretch(first, first + round(dice.scale(1, 2 * FEWEST_FRAMES)))
    assert truth.lineage is not None
    cells = truth.objects
    founders = np.arange(cells.bounds[1])
    distance = norm(cells.position[founders] - cells.position[dice.rng.choice(founders)])
    truth = truth.select(np.isin(roots(truth.lineage.parent), np.argsort(distance)[: round(dice.scale(1, 8))]))
    masks = flaws.flawed(truth.objects, truth, dice, SMALL_ERROR_RATES) if dice.chance(0.6) else truth.objects
    if len(masks):
        yield Example(Objects(masks.grid, masks.runs), truth)


def _as_points(truth: Sequence, dice: Dice) -> tuple[Objects, Sequence]:
    """The cells' centres as a detector or a person marks them, with any false points; and the true ones of those."""
    assert truth.lineage is not None
    cells = truth.objects
    rng = dice.rng
    radius = np.median(cells.radius) / cells.grid.scale
    place = cells.centroid + dice.sometimes(0.7, 0.02, 0.25) * radius * rng.standard_t(4, cells.centroid.shape)
    parent = truth.lineage.parent
    goes_on = np.flatnonzero((parent >= 0) & (truth.lineage.children[parent] == 1))
    for _ in range(dice.one_of(0, 0, 0, 1, 3)):  # people mark some frames only, and a program fills in the rest
        place[goes_on] = (place[goes_on] + place[parent[goes_on]]) / 2
    model = rng.integers(len(cells), size=int(dice.sometimes(0.25, 0.005, 0.1) * len(cells)))
    false_place = place[model] + 3 * radius * rng.normal(size=place[model].shape)
    points, was = as_balls(np.append(cells.frame, cells.frame[model]), np.vstack([place, false_place]), cells.grid)
    is_true = was < len(cells)
    return points, _with_lineage(points.select(is_true), was[is_true], truth.lineage.parent)


def _segmented(movie: Movie, frames: range, dice: Dice) -> Iterator[Example]:
    """The masks that segment-classic makes of some frames, with more noise in them than the simulator's own."""
    truth = movie.truth.stretch(frames.start, frames.stop)
    images = np.stack([movie.image(t) for t in frames]).astype(np.float32)
    images += dice.scale(10, 150) * dice.rng.standard_normal(images.shape, np.float32)
    try:
        segmenter = Segmenter.of(images.__getitem__, truth.grid, {})
    except InputError:  # it sees no cells
        return
    masks = joined(truth.grid, segment_classic(images.__getitem__, segmenter))
    yield from _example(Objects(masks.grid, masks.runs), truth, images.__getitem__, range(len(frames)), False, dice)


def _without_buds(example: Example) -> Example:
    """Of the children of a cell that buds, only the largest is that cell."""
    budded = example.truth
    assert budded.lineage is not None
    cells = budded.objects
    parent = budded.lineage.parent
    is_largest = best(parent + 1, cells.area, len(cells) + 1)[parent + 1] == np.arange(len(cells))
    truth = Sequence(cells, Lineage.from_parents(np.where(is_largest, parent, -1), cells.frame))
    return replace(example, truth=truth, budded=budded)
