"""Everything that report-tracks makes, behind one function."""

from cellpipe.base.errors import InputError
from cellpipe.io import Source, calibrated, images_for
from cellpipe.metrics import Evaluation
from cellpipe.model import Sequence, Truth
from cellpipe.view.animation import animation
from cellpipe.view.origin import Origin
from cellpipe.view.page import page
from cellpipe.view.pictures import Channels
from cellpipe.view.plots import lineage_plot

FORMS = ("html", "png", "svg", "gif")
_MARKS = (b'"generator" content="cellpipe"', b"Software\0cellpipe", b"<dc:title>cellpipe<", b"\x08cellpipe\0")


def is_report(start: bytes) -> bool:
    """Whether a file that starts with these bytes is a page, a plot or an animation of ours."""
    return any(mark in start for mark in _MARKS)


def report(
    sequence: Sequence,
    form: str = "html",
    *,
    images: Source | None = None,
    every_channel: bool = True,
    truth: Truth | None = None,
    partial: bool = False,
    origin: Origin | None = None,
    workers: int = 1,
) -> bytes:
    """A file that shows a result.

    Parameters
    ----------
    sequence : masks or points, with or without a lineage.
    form : "html" for the page, "png" or "svg" for the lineage trees, "gif" for the movie.
    images : the raw images, from `open_images`. They give the units where the sequence has none.
    every_channel : whether the page holds all channels, or only the one that `images` was opened for.
    truth : adds the scores, the errors and the true outlines to the page.
    partial : the truth leaves cells out.
    origin : where the sequence is stored, for the page's title and the command that it shows.
    workers : threads to use.

    Examples
    --------
    >>> import numpy as np
    >>> report(Sequence.from_array(np.array([[[0, 1, 1, 0]]])))[:15]
    b'<!doctype html>'
    """
    if form not in FORMS:
        raise InputError(f"{form!r} is no form of report; choose from {', '.join(FORMS)}")
    sequence = calibrated(sequence, images)
    if form in ("png", "svg"):
        return lineage_plot(sequence, form)
    paired = images_for(images, sequence.grid) if images else None
    workers = sequence.grid.threads(workers)
    if form == "gif":
        return animation(sequence, paired.frame if paired else None, workers)
    channels = Channels.of(paired, every_channel) if paired else None
    evaluation = Evaluation(sequence, truth, partial=partial) if truth else None
    return page(sequence, origin or Origin(), channels, evaluation, workers).encode(errors="replace")
