"""`report-tracks` as a function."""

import os
from pathlib import Path
from typing import Any

from cellpipe.api.inputs import (
    Images,
    Masks,
    beside,
    is_path,
    name_of,
    paths_among,
    reading_for_masks,
    reading_of,
    sequence_of,
)
from cellpipe.api.scoring import with_tracks
from cellpipe.base.errors import InputError
from cellpipe.io import Reading, open_images, read_truth
from cellpipe.io.atomic import STANDARD_OUTPUT, bytes_writer
from cellpipe.io.readers import with_masks
from cellpipe.model import Grid, Truth
from cellpipe.view.origin import Origin
from cellpipe.view.report import FORMS, is_report, report


def report_tracks(
    result: Masks,
    output: str | os.PathLike,
    images: Images | None = None,
    truth: Masks | None = None,
    *,
    partial: bool = False,
    force: bool = False,
    **options: Any,
) -> None:
    """Write a page on which to review a result, a lineage plot or an animation, as `report-tracks` does.

    Parameters
    ----------
    result
        A `Sequence`, a path or a label array.
    output
        Its end selects the form: .html for the page, .png or .svg for the plot, .gif for the animation.
    images
        A path or an array. The page holds every channel, or only `channel`.
    truth
        As for `evaluate`. It adds the scores and every error to the page.
    partial
        The truth leaves cells out.
    force
        Whether to replace an earlier report.
    **options
        Those of `read`.

    Examples
    --------
    >>> report_tracks("result.zarr", "report.html", images="movie.tif")  # doctest: +SKIP
    """
    reading = reading_of(options)
    output = os.fspath(output)
    form = "html" if output in STANDARD_OUTPUT else Path(output).suffix.lower().removeprefix(".")
    if form not in FORMS:
        raise InputError(f"{output}: names no form of report; end it in .html, .png, .svg or .gif")
    write = bytes_writer(output, is_report, force, paths_among(result, images, truth, reading.labels))

    sequence = sequence_of(result, reading if images is None else reading_for_masks(reading))
    if images is not None or truth is not None:
        with_masks(sequence, name_of(result))
    reading = beside(result, reading)
    source = None if images is None else open_images(images, reading, every_channel=form != "gif")
    data = report(
        sequence,
        form,
        images=source,
        every_channel=reading.channel is None,
        truth=_truth(truth, sequence.grid, reading_for_masks(reading)) if truth is not None else None,
        partial=partial,
        origin=Origin(os.fspath(result) if is_path(result) else None),
        workers=reading.workers,
    )
    write(data)


def _truth(truth: Masks, grid: Grid, reading: Reading) -> Truth:
    if is_path(truth):
        return read_truth(truth, grid, reading)
    masks = with_masks(with_tracks(truth, reading.secondary), "the truth")
    masks.grid.must_equal("the truth", grid, "the result")
    return Truth.complete(masks)
