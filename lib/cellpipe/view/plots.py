"""The plots that are drawn with matplotlib: lineage trees, and the robustness benchmark."""

import io
import os
from typing import Any

import numpy as np

from cellpipe.base.errors import InputError
from cellpipe.base.scratch import cache_folder
from cellpipe.model import Sequence
from cellpipe.view import trees

CREATOR = "cellpipe"
DOTS_AN_INCH = 110

TREES_WIDTH = 10  # inches
TREES_HEIGHTS = (3, 60)  # the least and the most, in inches
ROW_HEIGHT = 0.09  # inches
THICKEST_LINE = 1.5  # points
ALL_LINES = 2000  # points that the rows' lines may take together, so that they stay apart in the tallest figure
LABELLED_ROWS = 650  # with more rows than this, labels would overlap
LABELLED_TREES = 300
STUB = 0.2  # frames by which a track's line passes its last frame, so that a track of one frame shows
DARKER = 0.8  # than on the page, since the paper is white

TRACKERS_APART = 0.12  # of the way between two fractions, over which the trackers' dots are spread


def _figure(width: float, height: float) -> Any:
    if not os.access(os.path.expanduser("~"), os.W_OK):
        os.environ.setdefault("MPLCONFIGDIR", cache_folder())
    from matplotlib.figure import Figure

    return Figure((width, height), layout="constrained")


def _saved(figure: Any, form: str) -> bytes:
    about = {"Software": CREATOR} if form == "png" else {"Creator": CREATOR, "Date": None}
    file = io.BytesIO()
    figure.savefig(file, format=form, dpi=DOTS_AN_INCH, metadata=about)
    return file.getvalue()


def lineage_plot(sequence: Sequence, form: str) -> bytes:
    """The trees over time, as a "png" or "svg" file. With a frame interval, a second axis gives minutes."""
    if sequence.lineage is None:
        raise InputError("a lineage plot needs a lineage, and the input has none; run track-graph first")
    grid = sequence.grid
    tracks = sequence.lineage.tracks
    row = trees.rows(sequence.lineage)
    rows = row.max(initial=0) + 1
    is_founder = tracks.parent < 0
    mother = np.where(is_founder, np.arange(len(tracks)), tracks.parent)
    born = sequence.numbers[np.where(is_founder, tracks.first, tracks.last[mother])]
    ended = sequence.numbers[tracks.last] + STUB
    corners = np.array([[born, row[mother]], [born, row], [ended, row]]).transpose(2, 0, 1)
    colours = DARKER * trees.colours(trees.hues(sequence)[tracks.first], 0)

    figure = _figure(TREES_WIDTH, float(np.clip(1 + ROW_HEIGHT * rows, *TREES_HEIGHTS)))
    from matplotlib.collections import LineCollection

    axes = figure.subplots()
    axes.add_collection(LineCollection(list(corners), colors=colours, lw=min(THICKEST_LINE, ALL_LINES / rows)))
    if rows < LABELLED_ROWS:
        for track in np.flatnonzero(is_founder)[:LABELLED_TREES]:
            axes.text(born[track], row[track], f"{tracks.label[track]} ", size=6, ha="right", va="center")
    room_for_labels = 1 + 0.03 * grid.frames * grid.numbers.step
    axes.set_xlim(grid.numbers[0] - room_for_labels, grid.numbers[-1] + 1)
    axes.set(ylim=(rows, -1), yticks=[], xlabel="frame")
    if grid.interval:
        minutes = grid.interval / grid.numbers.step / 60
        there_and_back = (lambda number: number * minutes, lambda time: time / minutes)
        axes.secondary_xaxis("top", functions=there_and_back).set_xlabel("time (min)")
    return _saved(figure, form)


def robustness_plot(rows: list[dict[str, Any]], form: str) -> bytes:
    """The dissertation's Figure 3.12: a dot for each run and a line through the medians, for each kind of error.

    Each row is a run, with its "error", "fraction" and "tracker", and its "SEG" and "TRA" if it did not fail.
    """
    errors = list(dict.fromkeys(row["error"] for row in rows if row["error"] != "none")) or ["none"]
    trackers = list(dict.fromkeys(row["tracker"] for row in rows))
    fractions = sorted({row["fraction"] for row in rows})
    figure = _figure(1.5 + 3 * len(errors), 6)
    upper, lower = figure.subplots(2, len(errors), sharex=True, sharey="row", squeeze=False)
    for measure, panels in (("SEG", upper), ("TRA", lower)):
        panels[0].set_ylabel(measure)
        for error, axes in zip(errors, panels):
            runs = [row for row in rows if row["error"] in (error, "none") and row.get(measure) is not None]
            _draw_scores(axes, runs, measure, trackers, fractions)
    for error, above, below in zip(errors, upper, lower):
        above.set_title(error)
        below.set_xlabel("% of the masks")
    figure.legend(*upper[0].get_legend_handles_labels(), loc="outside lower center", ncols=6, frameon=False)
    return _saved(figure, form)


def _draw_scores(
    axes: Any, runs: list[dict[str, Any]], measure: str, trackers: list[str], fractions: list[float]
) -> None:
    for number, tracker in enumerate(trackers):
        own = [run for run in runs if run["tracker"] == tracker]
        scores = [[run[measure] for run in own if run["fraction"] == fraction] for fraction in fractions]
        medians = [np.median(some) if some else np.nan for some in scores]
        x = np.arange(len(fractions)) + TRACKERS_APART * (number / len(trackers) - 0.5)
        axes.plot(x, medians, "+-", color=f"C{number}", lw=1.2, label=tracker)
        axes.plot(
            np.repeat(x, [len(some) for some in scores]), np.concatenate(scores), ".", color=f"C{number}", alpha=0.3
        )
    axes.set_xticks(range(len(fractions)), [f"{100 * fraction:g}" for fraction in fractions])
    axes.grid(alpha=0.3)
