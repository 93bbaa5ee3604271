import sys
from dataclasses import dataclass
from pathlib import Path

from cellpipe.base.errors import InputError

from .command import Transforms, main_for, option, output_option, summary


@dataclass(frozen=True)
class Options(Transforms):
    """Make one offline web page on which to review and correct a result, a lineage plot, or an animation.

    Examples:
      report-tracks result.zarr --images movie.tif -o report.html
      report-tracks 01_RES --images 01 --truth 01_GT -o report.html
      track-graph masks | report-tracks -o trees.svg
    """

    output: str = output_option("*.html: the page; *.png or *.svg: the lineage plot; *.gif: the animation")
    images: str | None = option(None, "the raw images; the page holds every channel, or only --channel", "PATH")
    truth: str | None = option(None, "NN_GT or any sequence: adds the scores and every error to the page", "PATH")
    partial: bool = option(False, "the truth leaves cells out: do not count extra ones")


def run(options: Options) -> str:
    from cellpipe.io import open_images, read_truth
    from cellpipe.io.atomic import STANDARD_OUTPUT, bytes_writer
    from cellpipe.view.origin import Origin
    from cellpipe.view.report import FORMS, is_report, report

    piped = options.output in STANDARD_OUTPUT
    form = "html" if piped else Path(options.output).suffix.lower()[1:]
    if form not in FORMS or (piped and sys.stdout.isatty()):
        raise InputError("name the output with -o, ending in .html, .png, .svg or .gif")
    inputs = tuple(filter(None, [options.input, options.images, options.truth, options.labels]))
    write = bytes_writer(options.output, is_report, options.force, inputs)
    images = open_images(options.images, options.reading, every_channel=form != "gif") if options.images else None
    sequence = options.read(points=not (images or options.truth))
    truth = read_truth(options.truth, sequence.grid, options.reading) if options.truth and form == "html" else None
    options.progress("drawing")
    data = report(
        sequence,
        form,
        images=images,
        every_channel=options.channel is None,
        truth=truth,
        partial=options.partial,
        origin=Origin(None if options.input == "-" else options.input, tuple(sys.argv[1:])),
        workers=options.cores,
    )
    write(data)
    return f"{summary(sequence)}; {len(data) / 1e6:.1f} MB"


main = main_for(Options, run)
