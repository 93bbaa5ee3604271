import time
from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial
from itertools import product
from typing import TYPE_CHECKING, Any, Literal

from cellpipe.base.errors import InputError

from .command import Reads, main_for, number, one_for_each, option
from .parameters import TakesParameters

if TYPE_CHECKING:
    from cellpipe.base.parallel import Workers
    from cellpipe.base.parameters import Document, Parameters
    from cellpipe.model import Sequence

Search = tuple["Parameters", list[str], Callable[[list[Any]], list[float]]]
"""The settings to start from, the parameters that matter, and what scores a list of trials."""


@dataclass(frozen=True)
class Options(TakesParameters, Reads):
    """Search for the parameters that score best on annotated sequences.

    Beside a folder NN_GT, it takes the images in NN and, for a tracker, the masks in NN_ST/SEG or NN_ERR_SEG.
    It starts from --preset, --params and --set, or else from the tool's own estimates.

    Examples:
      tune-params MyCells/01_GT MyCells/02_GT -o mine.toml
      tune-params MyCells/01_GT --tool track-viterbi --masks masks --params mine.toml -o both.toml
    """

    inputs: list[str] = option((), "NN_GT or NN_ST folders, or tracked sequences", "TRUTH", args=["inputs"], nargs="*")
    output: str = option("-", "the file for --params", "FILE", args=["-o", "--output"])
    tool: Literal["segment-classic", "track-viterbi", "track-graph", "track-overlap"] = option(
        "segment-classic", "to tune"
    )
    measure: str | None = option(
        None,
        "SEG+DET is 0.9 relaxed SEG + 0.1 DET (default: that for the segmenter, TRA for a tracker)",
        "SEG|SEG+DET|LNK|TRA",
        choices=("SEG", "SEG+DET", "LNK", "TRA"),
    )
    images: list[str] = option(
        (), "the images, if not beside the truth; once for each", "PATH", nargs="repeat", type=str
    )
    masks: list[str] = option((), "the masks to track, likewise", "PATH", nargs="repeat", type=str)
    tune: str | None = option(None, "the parameters, with commas (default: the numbers in use)", "NAMES")
    foi: int = option(0, "score only objects with a pixel this far from the sides", "PIXELS", type=number(int, 0))
    sweeps: int = option(25, "how often each parameter is tried", "N", type=number(int, 0))
    time_limit: float | None = option(
        None, "stop after this long, with the best so far", "SECONDS", type=number(float, 0)
    )


def _judged(measure: str, margin: int, task: tuple["Parameters", tuple["Sequence", Any, Any]]) -> float:
    from cellpipe.link.trackers import track
    from cellpipe.measure.filter import in_field
    from cellpipe.metrics import Evaluation

    settings, (masks, truth, image) = task
    score = Evaluation(in_field(track(masks, settings, image), margin), truth).scores([measure])[measure]
    if score is None:
        raise InputError(f"the truth does not define {measure}; choose another --measure")
    return score


def _segmenter(options: Options, document: "Document", measure: str, workers: "Workers") -> Search:
    import numpy as np

    from cellpipe.fit import trials
    from cellpipe.fit.tuning import tunable
    from cellpipe.io import frames_for, open_images, read_truth
    from cellpipe.io.dataset import images_beside
    from cellpipe.link.viterbi import Linking
    from cellpipe.model import Sequence
    from cellpipe.model.objects import joined
    from cellpipe.segment.classic import Segmenter, Segmenting, segment_classic
    from cellpipe.segment.classic.stages import STAGES

    values, movies = document[Segmenting.section], []
    for path, given in zip(options.inputs, one_for_each(options.inputs, options.images, "--images")):
        if (place := given or images_beside(path)) is None:
            raise InputError(f"{path}: has no folder of images beside it; name them with --images")
        images = open_images(place, options.reading)
        grid = images.grid.with_spacing(options.spacing) if options.spacing else images.grid
        segmenter = Segmenter.of(image := frames_for(images, grid), grid, values, options.cores)
        movies.append((image, segmenter, read_truth(path, grid, options.reading)))
        values = segmenter.settings.values
    start = Segmenting.of(values)
    names = tunable(start, ("background_texture", *(name for stage in STAGES for name in stage.reads(start))))
    if measure.startswith("SEG"):
        frames = [frame for movie in movies for frame in trials.annotated_frames(*movie)]
        return start, names, lambda tried: trials.scores(frames, tried, measure != "SEG", options.foi, workers)
    linking = Linking.of(document.get(Linking.section, {}))

    def tracked(settings: Segmenting) -> float:
        scores = []
        for image, segmenter, truth in movies:
            masks = joined(segmenter.grid, segment_classic(image, replace(segmenter, settings=settings), workers))
            scores.append(_judged(measure, options.foi, (linking, (Sequence(masks), truth, image))))
        return float(np.mean(scores))

    return start, names, lambda tried: list(map(tracked, tried))


def _tracker(options: Options, settings: "Parameters", measure: str, workers: "Workers") -> Search:
    import numpy as np

    from cellpipe.base.parallel import ordered_map
    from cellpipe.fit.tuning import tunable
    from cellpipe.io import frames_for, open_images, read_truth
    from cellpipe.io.dataset import read_annotated
    from cellpipe.link.trackers import starting_point
    from cellpipe.model import Sequence

    if measure == "SEG+DET":
        raise InputError("SEG+DET is for the segmenter; choose --measure TRA, LNK or SEG")
    movies = []
    for path, given, images in zip(
        options.inputs,
        one_for_each(options.inputs, options.masks, "--masks"),
        one_for_each(options.inputs, options.images, "--images"),
    ):
        masks = Sequence(read_annotated(path, options.reading, given)[1])
        image = frames_for(open_images(images, options.reading), masks.grid) if images else None
        movies.append((masks, read_truth(path, masks.grid, options.reading), image))
    start = starting_point(settings, movies[0][0])
    names = [name for name in tunable(start) if name.startswith("phd_") == start.values.get("phd", False)]

    def scores(tried: list["Parameters"]) -> list[float]:
        each = list(ordered_map(partial(_judged, measure, options.foi), product(tried, movies), workers))
        return np.reshape(each, (len(tried), len(movies))).mean(axis=1).tolist()

    return start, names, scores


def run(options: Options) -> str:
    from cellpipe.base.parameters import as_toml
    from cellpipe.fit.tuning import ascend
    from cellpipe.io.atomic import text_writer
    from cellpipe.link.trackers import KINDS
    from cellpipe.segment.classic import Segmenting

    if not options.inputs:
        raise InputError("there is nothing to tune on; name a truth such as 01_GT")
    began, kind = time.monotonic(), KINDS.get(options.tool, Segmenting)
    write = text_writer(options.output, options.force, [*options.inputs, *filter(None, [options.params])])
    document, measure = (
        options.document(kind, required=False),
        options.measure or ("SEG+DET" if kind is Segmenting else "TRA"),
    )
    options.progress("reading")
    with options.cluster() as workers:
        if kind is Segmenting:
            start, names, score = _segmenter(options, document, measure, workers)
        else:
            start, names, score = _tracker(options, kind.of(document[kind.section]), measure, workers)
        history = []
        for sweep, best, top in ascend(
            start, options.tune.split(",") if options.tune else names, score, options.sweeps
        ):
            history.append((best, top))
            options.progress(f"sweep {sweep} of {options.sweeps}, {measure} {top:.4f}")
            if options.time_limit is not None and time.monotonic() - began > options.time_limit:
                break
    write(as_toml(document | {kind.section: history[-1][0].values}))
    return f"{measure} went from {history[0][1]:.4f} to {history[-1][1]:.4f} in {sweep} sweeps"


main = main_for(Options, run)
