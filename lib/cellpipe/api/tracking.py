"""The trackers as one function."""

import os
import warnings
from dataclasses import replace
from typing import Any

from cellpipe.api.filtering import markers_of
from cellpipe.api.inputs import Images, Masks, Spacing, masks_and_images, split_options
from cellpipe.io.parameters import stored_parameters
from cellpipe.link import trackers
from cellpipe.model import Sequence


def track(
    masks: Masks,
    images: Images | None = None,
    spacing: Spacing = (),
    method: str = "graph",
    *,
    preset: str | None = None,
    params: str | os.PathLike | None = None,
    **options: Any,
) -> Sequence:
    """Link masks or points into lineages, as `track-graph`, `track-viterbi` or `track-overlap` does.

    Parameters
    ----------
    masks
        A `Sequence`, a path or a (t, [z,] y, x) label array.
    images
        The raw images, as a path or an array. They help, but are not needed.
    spacing
        As for `read`.
    method
        "graph", "viterbi" or "overlap".
    preset, params
        The name of published settings, and the path of a parameter file.
    **options
        The command's options with "_" for "-", such as ``costs="mine.npz"`` and ``keep_masks=True``; single parameters
        of its parameter file; and the options of `read`.

    Examples
    --------
    >>> track([[[1, 1, 0]], [[0, 7, 7]]], keep_masks=True).to_array()
    array([[[1, 1, 0]],
    <BLANKLINE>
           [[0, 1, 1]]])
    """
    reading, given = split_options(options | {"spacing": spacing})
    kind = trackers.method(method).parameters
    stored = stored_parameters(kind, preset, params)[kind.section]
    values = stored | {name: value for name, value in given.items() if value is not None}
    tracker = trackers.Tracker.of(method, **values)  # a mistake shows before the movie is read
    sequence, paired = masks_and_images(masks, images, replace(reading, relinks=True))
    if "seeds" in values:
        values["seeds"] = markers_of(values["seeds"], sequence.grid, reading)
        tracker = trackers.Tracker.of(method, **values)
    return tracker(sequence, paired.frame if paired else None, reading.workers, warnings.warn)
