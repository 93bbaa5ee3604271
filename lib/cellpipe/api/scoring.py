"""`evaluate` as a function."""

from collections.abc import Iterable
from dataclasses import replace
from typing import Any

import numpy as np

from cellpipe.api.inputs import Masks, is_path, reading_of, sequence_of
from cellpipe.base.groups import heads
from cellpipe.io import Reading
from cellpipe.metrics import MEASURES, measures_named
from cellpipe.metrics.inputs import evaluation_of
from cellpipe.metrics.listing import list_errors
from cellpipe.model import Lineage, Sequence


def evaluate(
    result: Masks,
    truth: Masks,
    metrics: Iterable[str] | str = MEASURES,
    *,
    weights: Iterable[float] = (),
    partial: bool = False,
    foi: int = 0,
    distance: float | None = None,
    errors: bool = False,
    **options: Any,
) -> dict[str, Any]:
    """Score a result against the truth, as the command `evaluate` does.

    Parameters
    ----------
    result, truth
        Each a `Sequence`, a path or a label array; the truth also a folder NN_GT. In a bare array, each label is taken
        for one cell's track, so it has no divisions.
    metrics
        The measures' names, as a list or as in "TRA,BC".
    weights
        AOGM's, for NS, FN, FP, ED, EA and EC.
    partial
        The truth leaves cells out, so extra ones are not penalised.
    foi
        Ignore the objects that lie wholly within this many pixels of a side.
    distance
        Below which points match, in the unit of x.
    errors
        Whether to list every error too, as rows under the name "errors".
    **options
        Those of `read`.

    Returns
    -------
    dict
        The measures by name; None where one is not defined.

    Examples
    --------
    >>> evaluate([[[5, 5, 0, 0]]], [[[1, 1, 0, 2]]], ["DET"])
    {'DET': 0.5}
    """
    reading = reading_of(options)
    names = measures_named(metrics) if isinstance(metrics, str) else list(metrics)
    evaluation = evaluation_of(
        with_tracks(result, reading),
        with_tracks(truth, reading.secondary),
        reading,
        weights=weights,
        partial=partial,
        foi=foi,
        distance=distance,
    )
    scores: dict[str, Any] = dict(evaluation.scores(names))
    if errors:
        scores["errors"] = list(list_errors(evaluation))
    return scores


def with_tracks(masks: Masks, reading: Reading) -> Masks:
    """A path or a `Sequence` as it is, and a bare array as a `Sequence` with a track for each label."""
    if is_path(masks) or isinstance(masks, Sequence):
        return masks
    sequence = sequence_of(masks, reading)
    order = np.argsort(sequence.labels, kind="stable")
    starts_track = heads(sequence.labels[order])
    parent = np.empty(len(order), int)
    parent[order] = np.where(starts_track, -1, np.roll(order, 1))
    return replace(sequence, lineage=Lineage.from_parents(parent, sequence.objects.frame), given_labels=None)
