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


def _figure(width: float, height: float) -> Any:
    if not os.access(os.path.expanduser("~"), os.W_OK):
        os.environ.setdefault("MPLCONFIGDIR", cache_folder())
    from matplotlib.figure import Figure

    return Figure((width, height), layout="constrained")


def _saved(figure: Any, form: str) -> bytes:
    about = {"Software": CREATOR} if form == "png" else {"Creator": CREATOR, "Date": None}
    figure.savefig(file := io.BytesIO(), format=form, dpi=110, metadata=about)
    return file.getvalue()


def lineage_plot(sequence: Sequence, form: str) -> bytes:
    """The trees over time, as "png" or "svg"."""
    if sequence.lineage is None:
        raise InputError("a lineage plot needs a lineage, and the input has none; run track-graph first")
    tracks, row, numbers = sequence.lineage.tracks, trees.rows(sequence.lineage), sequence.grid.numbers
    mother = np.where(tracks.parent < 0, np.arange(len(tracks)), tracks.parent)
    born = sequence.numbers[np.where(tracks.parent < 0, tracks.first, tracks.last[mother])]
    corners = np.array([[born, row[mother]], [born, row], [sequence.numbers[tracks.last] + 0.2, row]])
    count = row.max(initial=0) + 1
    figure = _figure(10, float(np.clip(1 + 0.09 * count, 3, 60)))
    from matplotlib.collections import LineCollection

    axes, colours = figure.subplots(), 0.8 * trees.colours(trees.hues(sequence)[tracks.first], 0)
    axes.add_collection(LineCollection(list(corners.transpose(2, 0, 1)), colors=colours, lw=min(1.5, 2000 / count)))
    for track in np.flatnonzero(tracks.parent < 0)[: 300 * (count < 650)]:
        axes.text(born[track], row[track], f"{tracks.label[track]} ", size=6, ha="right", va="center")
    axes.set(xlim=(numbers[0] - 1 - 0.03 * len(numbers), numbers[-1] + 1), ylim=(count, -1), yticks=[], xlabel="frame")
    return _saved(figure, form)


def robustness_plot(rows: list[dict[str, Any]], form: str) -> bytes:
    """The dissertation's Figure 3.12: a dot for each run and a line through the medians, for each kind of error."""
    errors, fractions, trackers = (
        list(dict.fromkeys(row[key] for row in rows)) for key in ("error", "fraction", "tracker")
    )
    errors, fractions = [error for error in errors if error != "none"] or errors, sorted(fractions)
    figure = _figure(1.5 + 3 * len(errors), 6)
    panels = figure.subplots(2, len(errors), sharex=True, sharey="row", squeeze=False)
    for measure, line in zip(("SEG", "TRA"), panels):
        for error, axes in zip(errors, line):
            for number, tracker in enumerate(trackers):
                own = [r for r in rows if r["tracker"] == tracker and r["error"] in (error, "none")]
                runs = [
                    [r[measure] for r in own if r["fraction"] == f and r.get(measure) is not None] for f in fractions
                ]
                x = np.arange(len(fractions)) + 0.12 * (number / len(trackers) - 0.5)
                medians = [np.median(scores) if scores else np.nan for scores in runs]
                axes.plot(x, medians, "+-", color=f"C{number}", lw=1.2, label=tracker)
                axes.plot(np.repeat(x, list(map(len, runs))), np.concatenate(runs), ".", color=f"C{number}", alpha=0.3)
            axes.set_xticks(range(len(fractions)), [f"{100 * fraction:g}" for fraction in fractions])
            axes.set(**{"title": error} if measure == "SEG" else {"xlabel": "% of the masks"})
            axes.grid(alpha=0.3)
        line[0].set_ylabel(measure)
    figure.legend(*panels[0, 0].get_legend_handles_labels(), loc="outside lower center", ncols=6, frameon=False)
    return _saved(figure, form)
