"""Movies to fit on: annotated ones and simulated ones, thinned in time and damaged in several ways."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from itertools import chain

import numpy as np

from cellpipe.base.groups import roots, take
from cellpipe.base.parallel import ordered_map
from cellpipe.fit.costs import flaws
from cellpipe.link.graph.stages.brightness import with_intensity
from cellpipe.link.graph.state import Image
from cellpipe.masks.shape import measuring_grid
from cellpipe.measure.filter import in_field, some_frames
from cellpipe.metrics.matching import Matching
from cellpipe.model import Lineage, Objects, Runs, Sequence
from cellpipe.simulate import Simulation, simulate
from cellpipe.simulate.settings import LOOKS, Kind, Look

KINDS: tuple[Kind, ...] = ("nuclei", "nuclei", "tissue", "nuclei", "rods", "nuclei", "nuclei")
MOST_OBJECTS = 8_000  # in one example

Annotated = tuple[Sequence, Objects, Image | None]
"""A movie's tracked markers, its masks and its images."""

Variant = tuple[int, float, float]
"""The stride, the share of masks damaged, and the chance that an error lasts another frame."""

CLEAN: tuple[Variant, ...] = ((1, 0, 0), (2, 0, 0), (1, 0, 0), (3, 0, 0), (1, 0, 0), (5, 0, 0), (4, 0, 0))
DAMAGED: tuple[Variant, ...] = (
    *((1, 0.03, 0.5), (1, 0.07, 0), (1, 0.12, 0), (1, 0.2, 0)),
    *((1, 0.1, 0.7), (1, 0.2, 0.8), (2, 0.08, 0), (3, 0.05, 0.3)),
)


@dataclass(frozen=True, eq=False)
class Example:
    """Masks to track, and the true cells with their lineage."""

    masks: Objects
    truth: Sequence


def examples_from(annotated: Iterable[Annotated], simulated: int, seed: int, workers: int) -> list[Example]:
    """Variants of each annotated movie, given as its tracked markers, masks and images, and of `simulated` ones."""
    examples: list[Example] = []
    for markers, masks, image in annotated:
        rng, masks = np.random.default_rng(seed), Objects(measuring_grid(masks), masks.runs)
        examples += _variants(masks, _outlined(markers, masks), image, CLEAN + DAMAGED, rng)
    return [*examples, *chain(*ordered_map(lambda number: _simulated(number, seed), range(simulated), workers))]


def _outlined(markers: Sequence, masks: Objects) -> Sequence:
    """Give each true cell its mask as its outline where it has one to itself, and keep its marker elsewhere."""
    assert markers.lineage is not None
    match = Matching(markers, Sequence(masks)).sole
    alone, bare = np.flatnonzero(match >= 0), np.flatnonzero(match < 0)
    outlines, (index, owner) = masks.runs_of(match[alone]), markers.objects.runs_of(bare).pixels()
    free = ~np.isin(masks.at(index), match[alone])
    kept = Runs.of_pixels(index[free], bare[owner[free]], masks.grid.shape[-1])
    cells, was = Objects.from_runs(masks.grid, Runs.concatenate([outlines._replace(owner=alone[outlines.owner]), kept]))
    now = np.full(len(match), -1)
    now[was] = np.arange(len(was))
    ancestor = take(roots(np.where(now < 0, markers.lineage.parent, -1)), markers.lineage.parent)
    return Sequence(cells, Lineage.from_parents(take(now, ancestor[was]), cells.frame))


def _variants(
    masks: Objects, truth: Sequence, image: Image | None, variants: Iterable[Variant], rng: np.random.Generator
) -> Iterator[Example]:
    """A stretch of the movie for each variant. Half of them go without the images."""
    numbers, counts = truth.grid.numbers, np.diff(masks.bounds)
    for stride, fraction, persistence in variants:
        if len(numbers) <= 2 * stride or not len(masks):
            continue
        nearby = np.argsort(np.abs(np.arange(len(numbers)) - rng.choice(masks.frame)), kind="stable")
        nearby = nearby[: max(8 * stride, np.searchsorted(np.cumsum(counts[nearby]), MOST_OBJECTS * stride) + 1)]
        frames = range(nearby.min() + rng.integers(stride), nearby.max() + 1, stride)
        span = numbers[frames[0]], numbers[frames[-1]], stride
        part, cells = some_frames(Sequence(masks), *span).objects, some_frames(truth, *span)
        if fraction:
            part = flaws.damaged(part, cells, fraction, persistence, rng)
        if len(part) and rng.random() < 0.3 and (fraction or stride == 1):
            part = flaws.without_weak(part, rng)
        if image and rng.random() < 0.5:
            part = with_intensity(part, lambda t, frames=frames: image(frames[t]), 1)  # type: ignore[misc]
        # Debris keeps the brightness of the cell it copies, or dim cells would be taken for debris.
        if len(part) and rng.random() < (0.5 if fraction else 0.1):
            part = flaws.with_debris(part, rng)
        if len(part):
            yield Example(part, cells)


def _simulated(number: int, seed: int) -> list[Example]:
    """A clean and a damaged variant of a simulated movie: nuclei, tissue or rods, in 2D or 3D, slow or fast."""
    rng = np.random.default_rng([seed, number])
    kind = KINDS[number % len(KINDS)]
    depth = float(rng.choice([2, 5])) if number % 4 == 3 else 0
    radius, cells = rng.uniform(5, 8) if depth else rng.uniform(4, 10), int(rng.integers(15, 70))
    cover = {"nuclei": rng.uniform(0.03, 0.35), "tissue": 0.75, "rods": rng.uniform(0.08, 0.35)}[kind]
    side = int(radius * np.sqrt(np.pi * cells / cover * (0.3 if depth else 1)))
    look = _any_look(kind, rng)
    settings = Simulation(
        shape=(int(5 * radius / depth) + 1, side, side) if depth else (side, side),
        frames=40,
        cells=cells,
        seed=int(rng.integers(2**31)),
        kind=kind,
        radius=radius / (look.swelling if kind == "nuclei" else 1),
        speed=float(np.exp(rng.uniform(np.log(0.06), np.log(0.9 if kind == "nuclei" else 0.4)))),
        cycle=15 * 8 ** rng.random(),
        spacing=(depth, 1, 1) if depth else (),
        own_look=look,
    )
    movie, variants = simulate(settings), (CLEAN[rng.integers(4)], DAMAGED[rng.integers(len(DAMAGED))])
    truth = in_field(movie.truth, int(2 * radius)) if number % 5 == 1 else movie.truth
    return list(_variants(truth.objects, truth, movie.image, variants, rng))


def _any_look(kind: Kind, rng: np.random.Generator) -> Look:
    """A look from a wide range, so that no one way to move or to divide is learned as the only one."""
    look = LOOKS[kind]._replace(
        variety=rng.uniform(0.05, 0.22),
        flicker=0.005 * 14 ** rng.random(),
        lurch=rng.uniform(0.1, 0.7),
        asymmetry=rng.uniform(0.01, 0.1),
        contest=0.6 * rng.random() ** 2,
    )
    if kind != "nuclei":
        return look
    if rng.random() < 0.12:  # discs of one size, as drawn around points
        plain = {"variety": 0, "flicker": 0, "asymmetry": 0, "wobble": 0, "shrinking": 0, "newborn": 1, "plate": 1}
        return look._replace(elongation=(1, 1), parting=rng.uniform(0.6, 2), **plain)  # type: ignore[arg-type]
    if rng.random() < 0.45:  # whole cells that cling together, with borders that a segmenter can only guess
        look = look._replace(swelling=rng.uniform(1.1, 1.7), adhesion=0.1 * rng.random(), contest=rng.uniform(0.1, 0.8))
    plate = rng.uniform(1.4, 2.8) if rng.random() < 0.5 else rng.uniform(1, 1.39)
    return look._replace(
        elongation=(1.05, 1.3 * 3 ** rng.random()),
        wobble=rng.uniform(0.02, 0.18),
        defocus=0.1 * rng.random() * (rng.random() < 0.35),
        mitosis=(rng.uniform(0.5, 4), rng.uniform(0.5, 4)),
        shrinking=rng.uniform(0, 0.6),
        plate=plate,
        newborn=rng.uniform(0.45, 0.8),
        parting=look.swelling**0.5 * (rng.uniform(0.9, 1.9) if plate >= 1.4 else rng.uniform(0.5, 1.1)),
    )
