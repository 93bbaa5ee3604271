import sys
from dataclasses import dataclass
from pathlib import Path

from cellpipe.base.errors import InputError

from .command import Transforms, main_for, option, output_option, summary


@dataclass(frozen=True)
class Options(Transforms):
    """Make one offline web page to judge a result by eye, a lineage plot, or an animation.

    Examples:
      report-tracks 01_RES --images 01 --truth 01_GT -o report.html
      track-graph masks | report-tracks -o trees.svg
    """

    output: str = output_option("*.html: the page; *.png or *.svg: the lineage plot; *.gif: the animation")
    images: str | None = option(None, "the raw images, to show under the outlines", "PATH")
    truth: str | None = option(None, "NN_GT or any sequence: adds the scores and every error to the page", "PATH")
    partial: bool = option(False, "the truth leaves cells out: do not count extra ones")


def _is_report(start: bytes) -> bool:
    marks = b'"generator" content="cellpipe"', b"Software\0cellpipe", b"<dc:title>cellpipe<", b"\x08cellpipe\0"
    return any(mark in start for mark in marks)


def run(options: Options) -> str:
    from cellpipe.io import frames_for, open_images, read_truth
    from cellpipe.io.atomic import STANDARD_OUTPUT, bytes_writer
    from cellpipe.metrics import Evaluation
    from cellpipe.view import animation, page, plots

    piped = options.output in STANDARD_OUTPUT
    form = "html" if piped else Path(options.output).suffix.lower()[1:]
    if form not in ("html", "png", "svg", "gif") or (piped and sys.stdout.isatty()):
        raise InputError("name the output with -o, ending in .html, .png, .svg or .gif")
    inputs = tuple(filter(None, [options.input, options.images, options.truth, options.labels]))
    write = bytes_writer(options.output, _is_report, options.force, inputs)
    images = open_images(options.images, options.reading) if options.images else None
    sequence = options.read(points=not (images or options.truth))
    image, workers = frames_for(images, sequence.grid) if images else None, sequence.grid.threads(options.cores)
    options.progress("drawing")
    if form == "html":
        truth = read_truth(options.truth, sequence.grid, options.reading) if options.truth else None
        title = options.input if options.input != "-" else options.images or "cellpipe report"
        evaluation = Evaluation(sequence, truth, partial=options.partial) if truth else None
        data = page.page(sequence, title, image, evaluation, workers).encode(errors="replace")
    else:
        data = animation.animation(sequence, image, workers) if form == "gif" else plots.lineage_plot(sequence, form)
    write(data)
    return f"{summary(sequence)}; {len(data) / 1e6:.1f} MB"


main = main_for(Options, run)
