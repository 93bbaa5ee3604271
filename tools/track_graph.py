from dataclasses import dataclass

from .command import Transforms, main_for, number, option, repair_summary
from .parameters import params_option, settings_from


@dataclass(frozen=True)
class Options(Transforms):
    """Link masks into lineages, and repair missing, merged and fragmented masks.

    Example:
      track-graph masks --images 01 -o 01_RES
      track-graph result.zarr --corrections result.corrections.csv -o reviewed.zarr
    """

    images: str | None = option(None, "the raw images; they help, but are not needed", "PATH")
    corrections: str | None = option(None, "a person's decisions to obey, as the report's page saves them", "FILE")
    costs: str = option("learned", "learned, paper (the dissertation's), or a file from fit-costs", "COSTS")
    delta_t: int | None = option(
        None, "the most frames a link may span (default: 6; 3 with paper costs)", "N", type=number(int, 1, 50)
    )
    roi: float | None = option(
        None,
        "the search region's side, in cell sizes (default: from the motion; 2 with paper costs)",
        "SIZES",
        type=number(float, 0, above=True),
    )
    params: str | None = params_option()
    keep_masks: bool = option(False, "only link: change no mask")
    drop_debris: bool = option(False, "drop masks that are no cells, by their track, size and look")
    budding: bool = option(False, "a small new cell is the daughter of the cell that it grows from, as in yeast")
    no_untangle: bool = option(False, "neither split clumps nor merge fragments")
    no_fill: bool = option(False, "draw no masks into gaps")
    no_divisions: bool = option(False, "cells do not divide")
    solver: str = option("highs", "highs, or one that PuLP can run, such as cbc or gurobi", "NAME")
    time_limit: float = option(
        600, "for the solver in each stretch; it then gives its best valid result", "SECONDS", type=number(float, 0)
    )
    checkpoints: str | None = option(
        None, "where a long movie's finished stretches wait (default: beside the output, or in $TMPDIR)", "FOLDER"
    )


def run(options: Options) -> str:
    from cellpipe.io import calibrated, frames_for, open_images
    from cellpipe.link.graph import Settings
    from cellpipe.link.graph.stretches.checkpoints import Checkpoints
    from cellpipe.link.images import ImageFile
    from cellpipe.link.trackers import Tracker, method

    switches = {"drop_debris": options.drop_debris or None, "budding": options.budding or None}
    settings = settings_from(options.params, Settings, delta_t=options.delta_t, roi=options.roi, **switches)
    write = options.writer(options.images, options.costs, options.params, options.corrections)
    checkpoints = Checkpoints(options.checkpoints) if options.checkpoints else Checkpoints.for_output(options.output)
    chosen = {name: getattr(options, name) for name in method("track-graph").options} | {"checkpoints": checkpoints}
    tracker = Tracker.of("track-graph", **settings.values, **chosen)
    images = open_images(options.images, options.reading) if options.images else None
    masks = calibrated(options.read(points=not images, relinks=True), images)
    image = None
    if options.images and images:
        image = ImageFile(options.images, options.reading, masks.grid, frames_for(images, masks.grid))
    options.progress("linking")
    tracked = tracker(masks, image, options.cores, options.warn, options.progress)
    write(tracked)
    checkpoints.clear()
    resumed = f"; {checkpoints.resumed} stretches were done before" if checkpoints.resumed else ""
    return repair_summary(tracked, masks) + resumed


main = main_for(Options, run)
