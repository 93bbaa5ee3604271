"""One row of figures for a whole result, by which an empty or failed position stands out from a plate."""

import math
from enum import StrEnum
from typing import Any

import numpy as np

from cellpipe.measure.fates import Fate, Fates
from cellpipe.measure.object_table import Table
from cellpipe.model import Lineage, Sequence

SHORTEST_CYCLE = 4  # frames: no tracker can follow cells that divide faster
SHORT_CYCLE = 0.25  # of the doubling time that the divisions imply; real cycles spread far less
# A result past any of these limits is doubtful.
MOST_ONE_FRAME_CELLS = 0.5  # a share of the cells
MOST_REPAIRED = 0.2  # a share of the masks
MOST_SHORT_CYCLES = 0.5  # a share of the cycles, if there are `FEWEST_CYCLES`
FEWEST_CYCLES = 5
LEAST_CONFIDENCE = 0.8  # the links' mean
MOST_EMPTY_FRAMES = 0.5  # a share of the frames
SPARSE = 0.1  # of the objects a frame in the plate's median result


class Status(StrEnum):
    """The verdict on one result."""

    OK = "ok"
    DOUBTFUL = "doubtful"
    EMPTY = "empty"
    MISSING = "missing"  # its job left no result
    UNREADABLE = "unreadable"


def quality(sequence: Sequence, fates: Fates | None, objects: Table) -> dict[str, Any]:
    """The figures of docs/measuring.md, after a `status` and a `note` that gives its reason."""
    counts = np.diff(sequence.objects.bounds)
    figures: dict[str, Any] = {
        "frames": len(counts),
        "empty_frames": int(np.count_nonzero(counts == 0)),
        "objects": int(counts.sum()),
        "objects_first": int(counts[0]),
        "objects_last": int(counts[-1]),
    }
    if fates is not None and sequence.lineage is not None:
        figures |= _lineage_figures(sequence, sequence.lineage, fates)
    figures["repaired_share"] = _mean(objects["repair"] > 0) if "repair" in objects else math.nan
    figures["mean_confidence"] = _mean(objects["confidence"]) if "confidence" in objects else math.nan
    for name in objects:
        if name.startswith("saturated_"):
            figures[name.replace("saturated", "saturated_share")] = _mean(objects[name] > 0)

    if not figures["objects"]:
        return {"status": Status.EMPTY.value, "note": ""} | figures
    doubts = _doubts(figures)
    return {"status": (Status.DOUBTFUL if doubts else Status.OK).value, "note": "; ".join(doubts)} | figures


def compared(rows: list[dict[str, Any]]) -> list[dict[str, Any]]:
    """The rows of a plate, with the nearly empty wells called doubtful, since dust tracks as well as cells do."""
    density = [row["objects"] / row["frames"] if row.get("objects") else math.nan for row in rows]
    if np.isnan(density).all():
        return rows
    limit = SPARSE * np.nanmedian(density)
    marked = []
    for row, own in zip(rows, density):
        if own < limit:
            reasons = filter(None, [row["note"], "far fewer objects than in most results"])
            row = row | {"status": Status.DOUBTFUL.value, "note": "; ".join(reasons)}
        marked.append(row)
    return marked


def _lineage_figures(sequence: Sequence, lineage: Lineage, fates: Fates) -> dict[str, Any]:
    grid = sequence.grid
    _, frames_seen = np.unique(lineage.cell, return_counts=True)
    cycles = fates.cycle[~np.isnan(fates.cycle)] / grid.numbers.step  # in frames of this movie
    # In a movie shorter than a cycle, every whole cycle is false, so their own median would be no yardstick.
    doubling_time = math.log(2) * len(sequence.objects) / max(lineage.divisions, 1)
    median_cycle = float(np.median(cycles)) if len(cycles) else math.nan
    return {
        "tracks": len(lineage.tracks),
        "divisions": lineage.divisions,
        "one_frame_share": _mean(frames_seen == 1) if grid.frames > 1 else math.nan,
        "vanished_share": _mean(fates.fate[fates.fate != Fate.GAP] == Fate.VANISHES),
        "cycles": len(cycles),
        "median_cycle_min": median_cycle * (grid.interval or math.nan) / 60,
        "median_cycle_frames": median_cycle * grid.numbers.step,
        "short_cycle_share": _mean(cycles < max(SHORTEST_CYCLE, SHORT_CYCLE * doubling_time)),
    }


def _doubts(figures: dict[str, Any]) -> list[str]:
    """A figure that is not defined raises no doubt."""
    many_cycles = figures.get("cycles", 0) >= FEWEST_CYCLES
    doubts = {
        "most frames are empty": figures["empty_frames"] > MOST_EMPTY_FRAMES * figures["frames"],
        "most tracks last one frame": figures.get("one_frame_share", 0) > MOST_ONE_FRAME_CELLS,
        "many masks were repaired": figures["repaired_share"] > MOST_REPAIRED,
        "most cycles are too short": many_cycles and figures["short_cycle_share"] > MOST_SHORT_CYCLES,
        "the links are unsure": figures["mean_confidence"] < LEAST_CONFIDENCE,
    }
    return [reason for reason, holds in doubts.items() if holds]


def _mean(values: np.ndarray) -> float:
    """Of the defined values."""
    defined = values[~np.isnan(values)]
    return float(defined.mean()) if len(defined) else math.nan
