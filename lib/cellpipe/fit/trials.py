"""Scoring many settings of the segmenter on the annotated frames, without repeating the stages that they share."""

import threading
import uuid
from collections import OrderedDict
from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial

import numpy as np

from cellpipe.base.errors import InputError
from cellpipe.base.groups import spread
from cellpipe.base.parallel import Workers, ordered_map
from cellpipe.measure.filter import in_field, some_frames
from cellpipe.metrics import Evaluation
from cellpipe.metrics.matching import jaccard
from cellpipe.model import Objects, Outlines, Sequence, Truth
from cellpipe.segment.classic.movie import Segmenter
from cellpipe.segment.classic.settings import Segmenting
from cellpipe.segment.classic.stages import STAGES, Work

MOST_FRAMES = 32  # of a movie
MEMORY = 2 << 30  # bytes of finished stages that each process keeps
STAGE_IMAGES = 1.5  # the frames' worth of memory that a finished stage holds, on average
DET_SHARE = 0.1  # of the measure SEG+DET

_finished: OrderedDict[tuple, Work] = OrderedDict()
_lock = threading.Lock()


@dataclass(frozen=True, eq=False)
class Frame:
    """An annotated frame; `truth` is that of a movie of this frame alone."""

    key: uuid.UUID
    raw: np.ndarray
    t: int
    segmenter: Segmenter
    truth: Truth


def annotated_frames(image: Callable[[int], np.ndarray], segmenter: Segmenter, truth: Truth) -> list[Frame]:
    """Evenly spaced frames among those with outlines."""
    if truth.outlines is None or not len(truth.outlines.plane):
        raise InputError("the truth has no outlines to score a segmenter by; give one with a SEG folder")
    masks = truth.outlines.masks
    plane = truth.outlines.plane
    frames = []
    outlined = np.unique(masks.objects.frame)
    for t in outlined[spread(0, len(outlined), MOST_FRAMES)].tolist():
        number = masks.grid.numbers[t]
        outlines = Outlines(some_frames(masks, number, number), plane[masks.objects.frame == t])
        markers = truth.markers and replace(some_frames(truth.markers, number, number), lineage=None)
        frames.append(Frame(uuid.uuid4(), image(t), t, segmenter, Truth(markers, outlines)))
    return frames


def scores(frames: list[Frame], trials: list[Segmenting], with_det: bool, margin: int, workers: Workers) -> list[float]:
    """Each trial's SEG; or, `with_det`, 0.9 of its relaxed SEG and 0.1 of its DET within the field of interest."""
    by_frame = ordered_map(partial(_sums, trials, with_det, margin), frames, workers)
    jaccard_sum, outlined, cost, worst_cost = np.sum(list(by_frame), axis=0)
    seg = jaccard_sum / outlined
    det = np.maximum(1 - cost / np.maximum(worst_cost, 1), 0)
    return ((1 - DET_SHARE) * seg + DET_SHARE * det if with_det else seg).tolist()


def _sums(trials: list[Segmenting], with_det: bool, margin: int, frame: Frame) -> np.ndarray:
    """Four rows with a column for each trial: what SEG and DET divide, and what they divide by."""
    outlines = frame.truth.outlines
    assert outlines is not None
    jaccard_sum, outlined, cost, worst_cost = sums = np.zeros((4, len(trials)))
    outlined[:] = len(outlines.plane)
    for number, settings in enumerate(trials):
        cells = Objects.of_frame(_labels(frame, settings), outlines.masks.grid)
        jaccard_sum[number] = jaccard(outlines, cells, relaxed=with_det).sum()
        if with_det and frame.truth.markers:
            judged = Evaluation(in_field(Sequence(cells), margin), frame.truth)
            cost[number] = sum(getattr(judged.weights, kind) * len(found) for kind, found in judged.errors.items())
            worst_cost[number] = judged.weights.FN * len(frame.truth.markers.objects)
    return sums


def _labels(frame: Frame, trial: Segmenting) -> np.ndarray:
    """Run the stages from the last one whose result is known. A stage's key holds all the values that led to it."""
    segmenter = replace(frame.segmenter, settings=trial)
    settings = trial.at(frame.t, segmenter.grid.frames)
    keys: list[tuple] = [(frame.key, settings.background_texture, settings.flatten, settings.voxel_depth)]
    for stage in STAGES:
        keys.append((keys[-1], *(getattr(settings, name) for name in stage.reads(settings))))

    done, work = _recalled(keys)
    if work is None:
        work = segmenter.work(segmenter.frame(frame.raw, frame.t))
        _remember(keys[0], work)
    for stage, key in zip(STAGES[done:], keys[done + 1 :]):
        work = stage.run(work, settings)
        if stage is not STAGES[-1]:
            _remember(key, work)
    return work.labels


def _recalled(keys: list[tuple]) -> tuple[int, Work | None]:
    """How many stages are done, and their result."""
    with _lock:
        known = [depth for depth, key in enumerate(keys) if key in _finished]
        for depth in known:
            _finished.move_to_end(keys[depth])
        return (known[-1], _finished[keys[known[-1]]]) if known else (0, None)


def _remember(key: tuple, work: Work) -> None:
    with _lock:
        _finished[key] = work
        while len(_finished) * STAGE_IMAGES * work.image.nbytes > MEMORY:
            _finished.popitem(last=False)
