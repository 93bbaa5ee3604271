"""`check-tracks` as a function."""

import os
from typing import Any

from cellpipe.api.inputs import Masks, is_path, reading_of, sequence_of
from cellpipe.io.survey import describe_images, open_if_masks
from cellpipe.measure.describe import challenge_notes, describe
from cellpipe.model import Sequence


def check_tracks(masks: Masks, **options: Any) -> dict[str, Any]:
    """Say what an input holds, and list every violation of the challenge's rules, as `check-tracks --json` does.

    Parameters
    ----------
    masks
        A `Sequence`, a label array, or the path of masks or of images.
    **options
        Those of `read`.

    Returns
    -------
    dict
        Of images: the series, the channels, the spacing and the interval. Of masks and points also the counts, the
        "violations", and whether the lineage is "valid".

    Examples
    --------
    >>> facts = check_tracks([[[1, 1, 0, 2]], [[0, 0, 0, 0]]])
    >>> facts["objects"], facts["notes"]
    (2, ['frame 1 is empty'])
    """
    reading = reading_of(options)
    if not is_path(masks):
        return _facts(sequence_of(masks, reading), series=("",), channels=("",), violations=[])
    source = open_if_masks(os.fspath(masks), reading)
    if source is None:
        return {"holds": "images", **describe_images(os.fspath(masks), reading)}
    sequence = source.masks(reading.workers)
    violations = list(source.violations(sequence))
    return _facts(sequence if violations else source.tracked(sequence), source.series, source.channels, violations)


def _facts(
    sequence: Sequence, series: tuple[str, ...], channels: tuple[str, ...], violations: list[str]
) -> dict[str, Any]:
    return {
        "holds": "points" if sequence.is_points else "masks",
        "series": list(series),
        "channels": list(channels),
        **describe(sequence),
        "history": list(sequence.history),
        "notes": challenge_notes(sequence),
        "violations": violations,
        "valid": not violations,
    }
