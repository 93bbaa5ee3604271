"""Tracking a whole movie: plainly, under a person's corrections, or after edits to its masks."""

import os
from collections.abc import Iterable
from dataclasses import replace
from pathlib import Path

import numpy as np

from cellpipe.base.errors import InputError
from cellpipe.link.graph.constraints import Constraints
from cellpipe.link.graph.costs import CostModel
from cellpipe.link.graph.review.corrections import track_corrected
from cellpipe.link.graph.review.edits import track_edited
from cellpipe.link.graph.settings import Settings
from cellpipe.link.graph.state import Image
from cellpipe.link.graph.statistics import Statistics
from cellpipe.link.graph.stretches.linker import Spread, StretchLinker
from cellpipe.link.graph.tracker import Costs
from cellpipe.link.noise import refuse_noise
from cellpipe.link.reviewed import has_corrections
from cellpipe.model import Correction, Grid, Sequence
from cellpipe.model.objects import TOUCHED
from cellpipe.solve import Solver

Corrections = Iterable[Correction] | str | os.PathLike


def track_graph(
    sequence: Sequence,
    settings: Settings = Settings(),  # noqa: B008
    costs: Costs = "learned",
    image: Image | None = None,
    solver: Solver | None = None,
    workers: int = 1,
    constraints: Constraints | None = None,
    statistics: Statistics | None = None,
    corrections: Corrections = (),
    spread: Spread | None = None,
) -> Sequence:
    """Link a sequence's masks into a lineage, and repair them.

    Parameters
    ----------
    sequence
        Masks or points. Its labels and its own lineage are ignored, unless a person has corrected or edited it.
    costs
        "learned" for the shipped model, "paper" for the dissertation's costs, or a fitted model.
    image
        Gives the raw frame for each index.
    solver
        With its time limit; afterwards it tells whether that was reached.
    workers
        Cores that track the stretches of a long movie, or read and measure a short one's images.
    constraints
        Fixed and forbidden links, starts and ends, by the indices of ``sequence.objects``, in place of corrections.
    statistics
        Values to use for the movie as a whole; afterwards it holds those that were measured.
    corrections
        A person's decisions, or the path of their file. They follow those that the sequence has kept.
    spread
        Where the stretches of a long movie are tracked and kept.

    Returns
    -------
    Sequence
        Its objects have a "repair" column, and ``aside["replaced"]`` holds the masks that were changed. With learned
        costs its links have a "confidence" and, where they belong to a division, a "division_confidence".

    Examples
    --------
    >>> movie = np.zeros((3, 20, 20), int)
    >>> movie[:, 5:10, 5:10] = 1
    >>> track_graph(Sequence.from_array(movie)).lineage.parent
    array([-1,  0,  1])
    """
    is_edited = TOUCHED in sequence.objects.columns
    if settings.drop_debris and (sequence.is_points or costs == "paper"):
        raise InputError("--drop-debris needs masks and the learned costs; leave it out, or use filter-tracks")
    if settings.budding and (sequence.is_points or costs == "paper" or not settings.divisions):
        raise InputError("--budding needs masks, divisions and the learned costs; leave it out")
    if settings.drop_debris and is_edited:
        raise InputError("masks that were just edited all stay; leave out --drop-debris, and use it on that result")
    if sequence.is_points:
        settings = replace(settings, untangle=False, fill=False)
    refuse_noise(sequence)
    linker = StretchLinker(
        settings, costs, image, solver or Solver(), workers, statistics or Statistics(), spread or Spread()
    )
    if constraints:
        constraints.check(sequence.numbers, settings.divisions)
        return linker(sequence, constraints)
    rows = _rows_of(corrections, sequence.grid)
    if is_edited:
        sequence = track_edited(sequence, linker)
        if not rows:
            return sequence
    if rows or has_corrections(sequence):
        return track_corrected(sequence, rows, linker)
    return linker(sequence)


def _rows_of(corrections: Corrections, grid: Grid) -> tuple[Correction, ...]:
    """The rows, each checked against the movie's frames and pixels."""
    if isinstance(corrections, str | os.PathLike):
        from cellpipe.io.corrections import read_corrections

        return read_corrections(Path(corrections), grid)
    rows = tuple(corrections)
    for row in rows:
        if not row.lies_in(grid.numbers) or any(len(place) != grid.ndim for _, place in row.ends):
            raise InputError(f"{row} does not fit a {grid.ndim}D movie with {grid.span}; check that it is this movie's")
        pixels = np.rint([place for _, place in row.ends])
        if not grid.of_points and not ((pixels >= 0) & (pixels < grid.shape)).all():
            raise InputError(f"{row} lies outside frames of shape {grid.shape}; give pixels")
    return rows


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
