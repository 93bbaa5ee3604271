"""What can be asked of the graph tracker."""

from dataclasses import dataclass

from cellpipe.base.parameters import Parameters, parameter

DELTA_T = 6  # frames that a link may span with learned costs; segmenters seldom lose a cell for longer


@dataclass(frozen=True)
class Settings(Parameters):
    """The dissertation's two parameters, and switches."""

    section = "track-graph"

    delta_t: int | None = parameter(
        None, "the most frames that a link may span; if not set, 6, or 3 with the dissertation's costs", 1, 50, kind=int
    )
    roi: float | None = parameter(
        None,
        "the search region's side in cell sizes; if not set, by the motion, or 2 with the dissertation's costs",
        1e-3,
    )
    untangle: bool = parameter(True, "split clumps and merge fragments")
    fill: bool = parameter(True, "draw masks into gaps")
    divisions: bool = parameter(True, "cells can divide")
    drop_debris: bool = parameter(False, "drop masks that are no cells")
    budding: bool = parameter(False, "a small new cell is the daughter of the cell that it grows from")
