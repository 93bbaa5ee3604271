"""From masks to a lineage with repaired masks, in stages."""

from collections.abc import Callable
from dataclasses import replace
from pathlib import Path
from typing import Literal

from cellpipe.base.errors import InputError
from cellpipe.link.graph.constraints import Constraints
from cellpipe.link.graph.costs import CostModel
from cellpipe.link.graph.paper.linker import link_by_position
from cellpipe.link.graph.scene import INTENSITY
from cellpipe.link.graph.settings import Settings
from cellpipe.link.graph.stages.brightness import measure_brightness
from cellpipe.link.graph.stages.candidates import propose_links
from cellpipe.link.graph.stages.clumps import split_clumps
from cellpipe.link.graph.stages.confidence import rate_links
from cellpipe.link.graph.stages.fragments import merge_fragments
from cellpipe.link.graph.stages.gaps import fill_gaps
from cellpipe.link.graph.stages.lineage import choose_lineage
from cellpipe.link.graph.state import Image, State
from cellpipe.link.graph.statistics import Statistics
from cellpipe.masks.edit import repaired_sequence
from cellpipe.masks.shape import measuring_grid
from cellpipe.model import Lineage, Objects, Sequence
from cellpipe.model.objects import CELL_CHANCE, MOTION
from cellpipe.solve import Solver

Costs = Literal["learned", "paper"] | CostModel
Stage = Callable[[State], State]

STAGES: tuple[Stage, ...] = (
    measure_brightness,
    propose_links,
    merge_fragments,
    split_clumps,
    choose_lineage,
    rate_links,
    fill_gaps,
)
PAPER_STAGES: tuple[Stage, ...] = (
    link_by_position,
    fill_gaps,
)

EVIDENCE = (INTENSITY, MOTION, CELL_CHANCE)  # the input's object columns that stages get to see


def track_graph(
    sequence: Sequence,
    settings: Settings = Settings(),  # noqa: B008
    costs: Costs = "learned",
    image: Image | None = None,
    solver: Solver | None = None,
    workers: int = 1,
    constraints: Constraints | None = None,
    statistics: Statistics | None = None,
) -> Sequence:
    """Link a sequence's masks into a lineage, and repair them.

    Parameters
    ----------
    sequence
        Masks or points. Its labels and its own lineage are ignored.
    costs
        "learned" for the shipped model, "paper" for the dissertation's costs, or a fitted model.
    image
        Gives the raw frame for each index.
    solver
        With its time limit; afterwards it tells whether that was reached.
    workers
        Threads that read and measure images.
    constraints
        Fixed and forbidden links, starts and ends, by the indices of ``sequence.objects``.
    statistics
        Values to use for the movie as a whole; afterwards it holds those that were measured.

    Returns
    -------
    Sequence
        Its objects have a "repair" column, and ``aside["replaced"]`` holds the masks that were changed. With learned
        costs its links have a "confidence" and, where they belong to a division, a "division_confidence".

    Examples
    --------
    >>> import numpy as np
    >>> movie = np.zeros((3, 20, 20), int)
    >>> movie[:, 5:10, 5:10] = 1
    >>> track_graph(Sequence.from_array(movie)).lineage.parent
    array([-1,  0,  1])
    """
    if sequence.is_points:
        settings = replace(settings, untangle=False, fill=False)
    if constraints:
        if costs == "paper":
            raise InputError("the dissertation's costs cannot obey fixed links; leave out --costs paper")
        constraints.check(sequence.numbers, settings.divisions)
    given = sequence.objects
    evidence = {name: column for name, column in given.columns.items() if name in EVIDENCE}
    model = costs if isinstance(costs, CostModel) else CostModel({})  # which asks the shipped model, if at all
    state = replace(
        State.of(Objects(measuring_grid(given), given.runs, evidence), settings, model),
        solver=solver or Solver(),
        image=image,
        workers=workers,
        constraints=constraints or Constraints(),
        statistics=statistics or Statistics(),
    )
    for stage in PAPER_STAGES if costs == "paper" else STAGES:
        if len(state.objects):
            state = stage(state)
    lineage = Lineage.from_parents(state.parent, state.objects.frame, **state.link_columns)
    return repaired_sequence(sequence, state.objects, lineage)


def load_costs(costs: Costs | str | Path) -> Costs:
    """The costs that --costs names: "learned", "paper", or the path of a file from fit-costs."""
    from cellpipe.io.source import blame

    if isinstance(costs, CostModel):
        return costs
    if costs == "learned":
        return "learned"
    if costs == "paper":
        return "paper"
    with blame(f"--costs {costs}"):
        return CostModel.from_bytes(Path(costs).read_bytes())
