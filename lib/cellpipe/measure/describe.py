"""What a sequence is, in numbers."""

from typing import Any

import numpy as np

from cellpipe.model import Sequence
from cellpipe.model.runs import overlaps

PERCENTILES = (10, 25, 50)


def describe(sequence: Sequence) -> dict[str, Any]:
    """Axes, spacing and counts; None for what needs a lineage if there is none.

    The overlap percentiles are the dissertation's (section 5.2): the pixels that an object shares with its
    predecessor in the frame before, over the smaller one's area. Low values mean fast cells.
    """
    objects = sequence.objects
    grid = sequence.grid
    lineage = sequence.lineage
    counts = np.diff(objects.bounds)
    shares = _overlap_with_parent(sequence)
    return {
        "this_series": grid.series,
        "axes": "T" + grid.axes.upper(),
        "shape": list(grid.shape),
        "spacing": list(grid.spacing),
        "unit": grid.unit,
        "interval_s": grid.interval,
        "frames": grid.frames,
        "first_frame": grid.numbers[0],
        "last_frame": grid.numbers[-1],
        "empty_frames": int(np.count_nonzero(counts == 0)),
        "objects": len(objects),
        "objects_in_first_frame": int(counts[0]),
        "objects_in_last_frame": int(counts[-1]),
        "tracks": len(lineage.tracks) if lineage else None,
        "divisions": lineage.divisions if lineage else None,
        **{f"overlap_{p}": round(float(np.percentile(shares, p)), 3) if len(shares) else None for p in PERCENTILES},
    }


def challenge_notes(sequence: Sequence) -> list[str]:
    """What cellpipe accepts but the challenge's own programs may not."""
    grid = sequence.grid
    notes = [f"frame {grid.numbers[t]} is empty" for t in np.flatnonzero(np.diff(sequence.objects.bounds) == 0)]
    if grid.numbers != range(grid.frames):
        notes.append("frames are not numbered 0, 1, 2, ...; filter-tracks --renumber does that")
    if sequence.labels.max(initial=0) >= 2**16:
        notes.append("labels pass 65,535")
    return notes


def _overlap_with_parent(sequence: Sequence) -> np.ndarray:
    """For each link between successive frames: the share of the smaller object that the two have in common."""
    if sequence.lineage is None:
        return np.zeros(0)
    objects = sequence.objects
    parent = sequence.lineage.parent
    shared = np.zeros(len(objects))
    for first, stop in objects.spans():
        runs = objects.runs_in(first, stop)
        a_frame_earlier = runs._replace(start=runs.start - objects.grid.voxels)
        child, before, pixels = overlaps(a_frame_earlier, objects.runs_in(max(first - 1, 0), stop))
        is_link = parent[child] == before
        shared[child[is_link]] = pixels[is_link]
    follows_directly = (parent >= 0) & (objects.frame == objects.frame[parent] + 1)
    return (shared / np.minimum(objects.area, objects.area[parent]))[follows_directly]
