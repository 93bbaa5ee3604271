"""From masks to a lineage with repaired masks."""

from collections.abc import Callable
from dataclasses import replace
from importlib.resources import files
from pathlib import Path
from typing import Literal

import numpy as np

from cellpipe.base.groups import take
from cellpipe.base.parallel import ordered_map
from cellpipe.link.graph.learned import linker as learned
from cellpipe.link.graph.learned.network import CostModel
from cellpipe.link.graph.paper import linker as paper
from cellpipe.link.graph.settings import Settings
from cellpipe.link.stage import Stage
from cellpipe.masks.edit import tracker_columns
from cellpipe.masks.fill import fill_gaps
from cellpipe.masks.shape import measuring_grid
from cellpipe.model import Lineage, Objects, Sequence
from cellpipe.model.objects import MOTION
from cellpipe.solve import Solver

Image = Callable[[int], np.ndarray]
Costs = Literal["learned", "paper"] | CostModel


def shipped_model() -> CostModel:
    return CostModel.from_bytes(files("cellpipe.link.graph.learned").joinpath("costs.npz").read_bytes())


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


def with_intensity(objects: Objects, image: Image, workers: int) -> Objects:
    """The objects with their "intensity" column measured."""
    rows = ordered_map(
        lambda t: objects.intensity(t, image(t)), range(objects.grid.frames), objects.grid.threads(workers)
    )
    return objects.with_columns(intensity=np.concatenate(list(rows)).astype(np.float32))


def track_graph(
    sequence: Sequence,
    settings: Settings = Settings(),  # noqa: B008
    costs: Costs = "learned",
    image: Image | None = None,
    solver: Solver | None = None,
    workers: int = 1,
) -> Sequence:
    """Link a sequence's masks into a lineage, and repair them. Its labels and its own lineage are ignored.

    `image` gives the raw frame for each index. The result's objects have a "repair" column (`Repair`). With learned
    costs its links have a "confidence" and, where they belong to a division, a "division_confidence".
    """
    given, solver = sequence.objects, solver or Solver()
    settings = replace(settings, untangle=False, fill=False) if sequence.is_points else settings
    hints = {name: column for name, column in given.columns.items() if name in ("intensity", MOTION)}
    objects, parent = Objects(measuring_grid(given), given.runs, hints), np.zeros(0, int)
    columns: dict[str, np.ndarray] = {}
    if len(objects):
        stage = Stage.of(objects)
        if costs == "paper":
            objects, parent = paper.link(objects, stage.offset, settings, solver, image, workers)
        else:
            model = costs if isinstance(costs, CostModel) else shipped_model()
            objects = with_intensity(objects, image, workers) if image else objects
            objects, parent, columns = model.answer(learned.link(objects, stage, settings, solver))
        if settings.fill:
            objects, parent, link = fill_gaps(objects, parent, stage.offset)
            columns = {name: column[link] for name, column in columns.items()}
    lineage = Lineage.from_parents(parent, objects.frame, **columns)
    if "division_confidence" in columns:
        columns["division_confidence"][take(lineage.children, parent, 0) < 2] = np.nan
    return Sequence(Objects(given.grid, objects.runs, tracker_columns(given, objects)), lineage, None, sequence.history)
