"""The commands' main jobs as functions on numpy arrays. The package offers them as `cellpipe.track` and so on."""

from collections.abc import Iterable
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from cellpipe.base.errors import InputError
from cellpipe.base.groups import heads
from cellpipe.base.parallel import allotted_cores
from cellpipe.io import read_sequence, read_truth, write_sequence
from cellpipe.io.graph import Graph
from cellpipe.io.readers import with_masks
from cellpipe.metrics import MEASURES, Evaluation
from cellpipe.model import Grid, Lineage, Sequence, Truth
from cellpipe.model.objects import joined

Masks = Sequence | np.ndarray | str | Path
"""A sequence, a (t, [z,] y, x) label array, or a path in any format."""


def read(masks: Masks, spacing: tuple[float, ...] = ()) -> Sequence:
    """Any masks as a sequence."""
    if not isinstance(masks, Sequence):
        masks = read_sequence(masks) if isinstance(masks, str | Path) else Sequence.from_array(np.asarray(masks))
    return (
        replace(masks, objects=replace(masks.objects, grid=masks.grid.with_spacing(spacing))) if len(spacing) else masks
    )


def write(masks: Masks, path: str | Path, force: bool = False) -> None:
    """Write the format that the path's name selects."""
    write_sequence(read(masks), path, force=force, workers=allotted_cores())


def points(table: np.ndarray, spacing: tuple[float, ...] = ()) -> Sequence:
    """Rows (frame, [z,] y, x) as a sequence to `track`. The result's table gives each point's "row", from 1."""
    table = np.asarray(table, float)
    if table.ndim != 2 or table.shape[1] not in (3, 4) or not np.isfinite(table).all():
        raise InputError("points are rows of three or four finite numbers: frame, [z,] y, x")
    return Graph(np.arange(len(table)), table[:, 0], table[:, 1:], None).as_points(spacing)


def find_cells(images: np.ndarray, spacing: tuple[float, ...] = (), preset: str = "", **parameters: Any) -> Sequence:
    """Segment a (t, [z,] y, x) array as `segment-classic` does."""
    from cellpipe.base.parameters import preset as values_of
    from cellpipe.segment.classic import Segmenter, Segmenting, segment_classic

    grid, values = Grid(images.shape[1:], range(len(images)), spacing), values_of(preset) if preset else {}
    segmenter = Segmenter.of(images.__getitem__, grid, values.get(Segmenting.section, {}) | parameters)
    return Sequence(joined(grid, segment_classic(images.__getitem__, segmenter, allotted_cores())))


def track(
    masks: Masks,
    images: np.ndarray | None = None,
    spacing: tuple[float, ...] = (),
    method: str = "graph",
    **parameters: Any,
) -> Sequence:
    """Link masks as `track-graph`, `track-viterbi` or `track-overlap` does, with the parameters of its --params file.

    >>> track(np.array([[[1, 1, 0]], [[0, 7, 7]]])).to_array()
    array([[[1, 1, 0]],
    <BLANKLINE>
           [[0, 1, 1]]])
    """
    from cellpipe.link import trackers

    sequence = read(masks, spacing)
    if f"track-{method}" not in trackers.KINDS:
        raise InputError(f"there is no method {method!r}; choose graph, viterbi or overlap")
    if images is not None and np.shape(images) != (shape := (sequence.grid.frames, *sequence.grid.shape)):
        raise InputError(f"the images have the shape {np.shape(images)}, and the masks {shape}")
    image = None if images is None else lambda t: np.asarray(images[t])
    return trackers.track(sequence, trackers.KINDS[f"track-{method}"].of(parameters), image)


def evaluate(result: Masks, truth: Masks, metrics: Iterable[str] = MEASURES) -> dict[str, float | None]:
    """The measures by name; None where undefined. In a bare array, each label is taken for one cell's track."""
    found = with_masks(_labels_as_tracks(result), "the result")
    if isinstance(truth, str | Path):
        reference = read_truth(truth, found.grid)
    else:
        reference = Truth.complete(masks := with_masks(_labels_as_tracks(truth), "the truth"))
        masks.grid.must_equal("the truth", found.grid, "the result")
    if unknown := set(metrics := list(metrics)) - set(MEASURES):
        raise InputError(f"there is no measure {min(unknown)}; choose from {', '.join(MEASURES)}")
    return Evaluation(found, reference).scores(metrics)


def _labels_as_tracks(masks: Masks) -> Sequence:
    sequence = read(masks)
    if isinstance(masks, Sequence | str | Path):
        return sequence
    order, parent = np.argsort(sequence.labels, kind="stable"), np.empty(len(sequence.labels), int)
    parent[order] = np.where(heads(sequence.labels[order]), -1, np.roll(order, 1))
    return Sequence(sequence.objects, Lineage.from_parents(parent, sequence.objects.frame))
