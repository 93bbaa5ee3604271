from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING

from .command import Transforms, main_for, number, option, repair_summary
from .parameters import params_option, settings_from

if TYPE_CHECKING:
    from cellpipe.link.graph import Costs


@dataclass(frozen=True)
class Options(Transforms):
    """Link masks into lineages, and repair missing, merged and fragmented masks.

    Example:
      track-graph masks --images 01 -o 01_RES
    """

    images: str | None = option(None, "the raw images; they help, but are not needed", "PATH")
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
    no_untangle: bool = option(False, "neither split clumps nor merge fragments")
    no_fill: bool = option(False, "draw no masks into gaps")
    no_divisions: bool = option(False, "cells do not divide")
    solver: str = option("highs", "highs, or one that PuLP can run, such as cbc or gurobi", "NAME")
    time_limit: float = option(
        600, "for the solver in all; it then gives its best valid result", "SECONDS", type=number(float, 0)
    )


def _costs(name: str) -> "Costs":
    from cellpipe.io.source import blame
    from cellpipe.link.graph import CostModel

    if name == "learned" or name == "paper":
        return "learned" if name == "learned" else "paper"
    with blame(f"--costs {name}"):
        return CostModel.from_bytes(Path(name).read_bytes())


def run(options: Options) -> str:
    from cellpipe.io import frames_for, open_images
    from cellpipe.link.graph import Settings, track_graph
    from cellpipe.solve import Solver

    off = {"untangle": options.no_untangle, "fill": options.no_fill}
    off = {name: value or options.keep_masks for name, value in off.items()} | {"divisions": options.no_divisions}
    switches = {name: False for name in off if off[name]}
    settings = settings_from(options.params, Settings, delta_t=options.delta_t, roi=options.roi, **switches)
    write = options.writer(options.images, options.costs, options.params)
    costs, solver = _costs(options.costs), Solver(options.solver, options.time_limit)
    images = open_images(options.images, options.reading) if options.images else None
    masks = options.read(points=not images)
    options.progress("linking")
    tracked = track_graph(
        masks, settings, costs, frames_for(images, masks.grid) if images else None, solver, options.cores
    )
    write(tracked)
    if solver.timed_out:
        options.warn(f"the solver reached its time limit of {options.time_limit:g} s; the result is its best valid one")
    return repair_summary(tracked, masks)


main = main_for(Options, run)
