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
from cellpipe.segment.classic.background import finite
from cellpipe.segment.classic.movie import Segmenter
from cellpipe.segment.classic.settings import Segmenting
from cellpipe.segment.classic.stages import STAGES, Work

MOST_FRAMES = 32  # of a movie
MEMORY = 2 << 30  # bytes of finished stages that each process keeps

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
    masks, plane, frames = truth.outlines.masks, truth.outlines.plane, []
    outlined = np.unique(masks.objects.frame)
    for t in outlined[spread(0, len(outlined), MOST_FRAMES)].tolist():
        number = masks.grid.numbers[t]
        outlines = Outlines(some_frames(masks, number, number), plane[masks.objects.frame == t])
        markers = truth.markers and replace(some_frames(truth.markers, number, number), lineage=None)
        frames.append(Frame(uuid.uuid4(), finite(image(t)), t, segmenter, Truth(markers, outlines)))
    return frames


def scores(frames: list[Frame], trials: list[Segmenting], with_det: bool, margin: int, workers: Workers) -> list[float]:
    """Each trial's SEG; or, `with_det`, 0.9 of its relaxed SEG and 0.1 of its DET within the field of interest."""
    sums = sum(ordered_map(partial(_sums, trials, with_det, margin), frames, workers), np.zeros((len(trials), 4)))
    seg, det = sums[:, 0] / sums[:, 1], np.maximum(1 - sums[:, 2] / np.maximum(sums[:, 3], 1), 0)
    return (0.9 * seg + 0.1 * det if with_det else seg).tolist()


def _sums(trials: list[Segmenting], with_det: bool, margin: int, frame: Frame) -> np.ndarray:
    sums, outlines = np.zeros((len(trials), 4)), frame.truth.outlines
    assert outlines is not None
    for row, settings in zip(sums, trials):
        cells = Objects.of_frame(_labels(frame, settings), outlines.masks.grid)
        row[:2] = jaccard(outlines, cells, relaxed=with_det).sum(), len(outlines.plane)
        if with_det and frame.truth.markers:
            judged = Evaluation(in_field(Sequence(cells), margin), frame.truth)
            cost = sum(getattr(judged.weights, kind) * len(found) for kind, found in judged.errors.items())
            row[2:] = cost, judged.weights.FN * len(frame.truth.markers.objects)
    return sums


def _labels(frame: Frame, trial: Segmenting) -> np.ndarray:
    settings = trial.at(frame.t, frame.segmenter.grid.frames)
    keys: list[tuple] = [(frame.key, settings.background_texture)]
    for stage in STAGES:
        keys.append((keys[-1], *(getattr(settings, name) for name in stage.reads(settings))))
    with _lock:
        known = [depth for depth, key in enumerate(keys) if key in _finished]
        for depth in known:
            _finished.move_to_end(keys[depth])
        done, work = (known[-1], _finished[keys[known[-1]]]) if known else (0, None)
    segmenter = replace(frame.segmenter, settings=trial)
    work = work or segmenter.work(segmenter.frame(frame.raw, frame.t))
    for stage, key in zip(STAGES[done:], keys[done + 1 :]):
        work = stage.run(work, settings)
        with _lock:
            if stage is not STAGES[-1]:
                _finished[key] = work
            while len(_finished) * 1.5 * work.image.nbytes > MEMORY:
                _finished.popitem(last=False)
    return work.labels
