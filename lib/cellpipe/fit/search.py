"""The search for the parameters of the classical segmenter or of a tracker that score best on annotated movies."""

import time
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, field, replace
from functools import partial
from itertools import product
from typing import Any, NamedTuple

import numpy as np

from cellpipe.base.errors import InputError
from cellpipe.base.parallel import Workers, local_threads, ordered_map
from cellpipe.base.parameters import Document, Parameters
from cellpipe.fit.tuning import ascend, tunable
from cellpipe.io import Reading, calibrated, frames_for, open_images, read_truth
from cellpipe.io.dataset import images_beside, read_annotated
from cellpipe.link.trackers import Image, Tracker, method
from cellpipe.measure.filter import in_field
from cellpipe.metrics import Evaluation
from cellpipe.model import Sequence, Truth
from cellpipe.model.objects import joined

SEGMENTER = "segment-classic"
MEASURES = ("SEG", "SEG+DET", "LNK", "TRA")


class Annotated(NamedTuple):
    """The paths of a truth, of its images, and of the masks that a tracker links. None means: beside the truth."""

    truth: str
    images: str | None = None
    masks: str | None = None


class Tuned(NamedTuple):
    """The `parameters` for a file, and the `measure` before and after so many `sweeps`."""

    parameters: Document
    measure: str
    before: float
    after: float
    sweeps: int


class _Problem(NamedTuple):
    """The settings to start from, the parameters that matter, and what scores a list of trials."""

    start: Parameters
    names: list[str]
    score: Callable[[list[Any]], list[float]]


class _Case(NamedTuple):
    masks: Sequence
    truth: Truth
    image: Image | None


def parameters_of(tool: str) -> type[Parameters]:
    """The class of the parameters of a command that can be tuned."""
    if tool != SEGMENTER:
        return method(tool).parameters
    from cellpipe.segment.classic import Segmenting

    return Segmenting


@dataclass(frozen=True)
class Search:
    """What `tune-params` does, with its options by their names.

    Attributes
    ----------
    tool : "segment-classic" or a tracker's command.
    stored, changes : where to start: the values of a preset and a file, and single ones for the tool over those.
    measure : one of `MEASURES`; by default SEG+DET for the segmenter, and TRA for a tracker.
    costs : as for `track-graph`, which then also links a segmenter's masks, in place of `track-viterbi`.
    tune : the parameters to change; by default the numbers that are in use.
    foi : only objects with a pixel this many pixels from the sides are scored.
    sweeps : how often each parameter is tried.
    time_limit : seconds after which the best so far is the result.

    Examples
    --------
    >>> Search("track-graph", costs="mine.npz").run([Annotated("01_GT")]).parameters  # doctest: +SKIP
    {'track-graph': {'delta_t': 4, 'roi': 7.5, ...}}
    """

    tool: str = SEGMENTER
    stored: Document = field(default_factory=dict)
    changes: Mapping[str, Any] = field(default_factory=dict)
    measure: str | None = None
    costs: Any = None
    tune: Iterable[str] = ()
    foi: int = 0
    sweeps: int = 25
    time_limit: float | None = None

    def run(
        self,
        movies: list[Annotated],
        reading: Reading = Reading(),  # noqa: B008
        workers: Workers = 1,
        progress: Callable[[str], None] = lambda text: None,
    ) -> Tuned:
        """Read the movies, and search."""
        began = time.monotonic()
        section = parameters_of(self.tool).section
        measure = self._checked_measure(section)
        if not movies:
            raise InputError("there is nothing to tune on; name a truth such as 01_GT")
        progress("reading")
        if section == SEGMENTER:
            problem = self._for_segmenter(movies, measure, reading, workers)
        else:
            problem = self._for_tracker(movies, section, measure, reading, workers)

        steps = ascend(problem.start, list(self.tune) or problem.names, problem.score, self.sweeps)
        first = best = next(steps)
        while self.time_limit is None or time.monotonic() - began <= self.time_limit:
            progress(f"sweep {best.sweep} of {self.sweeps}, {measure} {best.score:.4f}")
            if (further := next(steps, None)) is None:
                break
            best = further
        return Tuned(self.stored | {section: best.settings.values}, measure, first.score, best.score, best.sweep)

    def _checked_measure(self, section: str) -> str:
        measure = self.measure or ("SEG+DET" if section == SEGMENTER else "TRA")
        if measure not in MEASURES:
            raise InputError(f"there is no measure {measure!r}; choose from {', '.join(MEASURES)}")
        if measure == "SEG+DET" and section != SEGMENTER:
            raise InputError("SEG+DET is for the segmenter; choose --measure TRA, LNK or SEG")
        links_by_costs = section == "track-graph" or (section == SEGMENTER and measure in ("TRA", "LNK"))
        if self.costs is not None and not links_by_costs:
            raise InputError("--costs is for --tool track-graph, or for the segmenter with --measure TRA or LNK")
        return measure

    def _tracker(self, section: str, changes: Mapping[str, Any]) -> Tracker:
        settings = parameters_of(section).of({**self.stored.get(section, {}), **changes})
        options = {} if self.costs is None else {"costs": self.costs}
        return Tracker.of(section, **options).with_settings(settings)

    def _for_tracker(
        self, movies: list[Annotated], section: str, measure: str, reading: Reading, workers: Workers
    ) -> _Problem:
        tracker = self._tracker(section, self.changes)
        cases = []
        for movie in movies:
            _, objects, _ = read_annotated(movie.truth, reading, movie.masks)
            images = open_images(movie.images, reading) if movie.images else None
            masks = calibrated(Sequence(objects), images)
            image = frames_for(images, masks.grid) if images else None
            cases.append(_Case(masks, read_truth(movie.truth, masks.grid, reading), image))

        def score(trials: list[Parameters]) -> list[float]:
            tasks = product(map(tracker.with_settings, trials), cases)
            each = list(ordered_map(partial(_tracked_score, measure, self.foi), tasks, workers))
            return np.reshape(each, (len(trials), len(cases))).mean(axis=1).tolist()

        start = tracker.starting_point(cases[0].masks)
        filtering = start.values.get("phd", False)  # the GM-PHD filter's numbers stand in for all the others
        return _Problem(start, [name for name in tunable(start) if name.startswith("phd_") == filtering], score)

    def _for_segmenter(self, movies: list[Annotated], measure: str, reading: Reading, workers: Workers) -> _Problem:
        from cellpipe.fit import trials
        from cellpipe.segment.classic import Segmenter, Segmenting, segment_classic
        from cellpipe.segment.classic.stages import STAGES

        tracker = self._tracker("track-viterbi" if self.costs is None else "track-graph", {})
        stored = self.stored.get(SEGMENTER, {})
        opened = []
        for movie in movies:
            place = movie.images or images_beside(movie.truth)
            if place is None:
                raise InputError(f"{movie.truth}: has no folder of images beside it; name them with --images")
            images = open_images(place, reading)
            grid = images.grid.with_spacing(reading.spacing, reading.unit) if reading.spacing else images.grid
            image = frames_for(images, grid)
            segmenter = Segmenter.of(image, grid, self.changes, local_threads(workers), stored)
            opened.append((image, segmenter, read_truth(movie.truth, grid, reading)))
            stored = segmenter.settings.values  # so that only the first movie is estimated on

        start = Segmenting.of(stored)
        names = tunable(start, ("background_texture", *(name for stage in STAGES for name in stage.reads(start))))
        if measure.startswith("SEG"):
            frames = [frame for each in opened for frame in trials.annotated_frames(*each)]
            with_det = measure == "SEG+DET"
            return _Problem(start, names, lambda tried: trials.scores(frames, tried, with_det, self.foi, workers))

        def mean_score(settings: Segmenting) -> float:
            scores = []
            for image, segmenter, truth in opened:
                masks = joined(segmenter.grid, segment_classic(image, replace(segmenter, settings=settings), workers))
                scores.append(_tracked_score(measure, self.foi, (tracker, _Case(Sequence(masks), truth, image))))
            return float(np.mean(scores))

        return _Problem(start, names, lambda tried: list(map(mean_score, tried)))


def _tracked_score(measure: str, margin: int, task: tuple[Tracker, _Case]) -> float:
    tracker, case = task
    result = in_field(tracker(case.masks, case.image), margin)
    score = Evaluation(result, case.truth).scores([measure])[measure]
    if score is None:
        raise InputError(f"the truth does not define {measure}; choose another --measure")
    return score
