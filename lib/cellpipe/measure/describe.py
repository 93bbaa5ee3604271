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
    objects, grid, lineage = sequence.objects, sequence.grid, sequence.lineage
    counts, shares = np.diff(objects.bounds), _overlap_with_parent(sequence)
    return {
        "axes": "T" + "ZYX"[-grid.ndim :],
        "shape": list(grid.shape),
        "spacing": list(grid.spacing),
        "unit": grid.unit,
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
    if sequence.lineage is None:
        return np.zeros(0)
    objects, parent = sequence.objects, sequence.lineage.parent
    child, before, shared = overlaps(
        objects.runs._replace(start=objects.runs.start - objects.grid.voxels), objects.runs
    )
    share = np.bincount(child, shared * (parent[child] == before), len(objects))
    share = share / np.minimum(objects.area, objects.area[parent])
    return share[(parent >= 0) & (objects.frame == objects.frame[parent] + 1)]
