"""Keeping part of a sequence, with a lineage that stays valid."""

from dataclasses import replace

import numpy as np

from cellpipe.base.errors import InputError
from cellpipe.base.groups import best, heads, roots, take
from cellpipe.model import Lineage, Objects, Sequence
from cellpipe.model.objects import MOTION
from cellpipe.model.runs import coordinates, overlaps


def keep_objects(sequence: Sequence, keep: np.ndarray, bridge: bool = False) -> Sequence:
    """The objects marked in `keep`. Links to the others are cut or, with `bridge`, go to the nearest kept ancestor.

    Tracks keep their labels; one that is cut gets a new label for each later part.
    """
    objects, lineage = sequence.objects.select(keep), sequence.lineage
    if lineage is None:
        return replace(sequence, objects=objects, given_labels=sequence.labels[keep])
    before = take(roots(np.where(keep, -1, lineage.parent)), lineage.parent) if bridge else lineage.parent
    parent = take(np.where(keep, np.cumsum(keep) - 1, -1), before)[keep]
    track = lineage.track[keep]
    part = roots(np.where(take(track, parent, 0) == track, parent, -1))
    starts = np.flatnonzero(part == np.arange(len(part)))
    starts = starts[np.argsort(track[starts], kind="stable")]
    later = np.sort(starts[~heads(track[starts])])
    track[later] = lineage.track.max(initial=0) + 1 + np.arange(len(later))
    same_link = (parent >= 0) & (before == lineage.parent)[keep]
    columns = {name: np.where(same_link, column[keep], np.nan) for name, column in lineage.columns.items()}
    return replace(sequence, objects=objects, lineage=Lineage(parent, track[part], columns))


def inside_field(objects: Objects, margin: int) -> np.ndarray:
    """Mark the objects with a pixel at least `margin` pixels from the frame's sides. z has no margin."""
    height, width = objects.grid.shape[-2:]
    if 2 * margin >= min(height, width):
        raise InputError(
            f"--foi {margin} leaves nothing of frames of shape {objects.grid.shape}; give a smaller margin"
        )
    *_, y, x = coordinates(objects.runs.start, objects.grid)
    inside = (y >= margin) & (y < height - margin) & (x + objects.runs.length > margin) & (x < width - margin)
    return np.bincount(objects.runs.owner[inside], minlength=len(objects)) > 0


def in_field(sequence: Sequence, margin: int) -> Sequence:
    """The challenge's field of interest. A cell that comes back into it starts a new track without a parent."""
    return keep_objects(sequence, inside_field(sequence.objects, margin))


def from_seeds(sequence: Sequence, markers: Objects) -> Sequence:
    """The lineages of the first frame's objects that overlap one of the `markers`, a one-frame movie, the most."""
    marker, marked, shared = overlaps(markers.runs, sequence.objects.runs)
    seeds = take(marked, best(marker, shared, len(markers)))
    return keep_objects(sequence, np.isin(roots(_lineage(sequence, "--seeds").parent), seeds))


def long_tracks(sequence: Sequence, length: int) -> Sequence:
    """The tracks that last at least `length` frames."""
    tracks = _lineage(sequence, "--min-length").tracks
    return keep_objects(sequence, tracks.length[tracks.index] >= length)


def some_frames(sequence: Sequence, first: int | None = None, last: int | None = None, stride: int = 1) -> Sequence:
    """Every `stride`-th frame of those numbered `first` to `last`. Frames keep their numbers."""
    grid = sequence.grid
    low = 0 if first is None else int(np.searchsorted(grid.numbers, first))
    high = grid.frames if last is None else int(np.searchsorted(grid.numbers, last, "right"))
    if low >= high:
        raise InputError(f"--frames selects nothing of {grid.span}; give a range within them")
    kept = keep_objects(sequence, np.isin(sequence.objects.frame, range(low, high, stride)), bridge=True)
    t, place = np.divmod(kept.objects.runs.start, grid.voxels)
    runs = kept.objects.runs._replace(start=(t - low) // stride * grid.voxels + place)
    grid = replace(grid, numbers=grid.numbers[low:high:stride], digits=grid.digits or max(3, len(str(high - 1))))
    columns = {name: column for name, column in kept.objects.columns.items() if name != MOTION or stride == 1}
    return replace(kept, objects=Objects(grid, runs, columns))


def renumbered(sequence: Sequence) -> Sequence:
    """The same frames, numbered from 0 as the challenge's programs need them."""
    frames = sequence.grid.frames
    grid = replace(sequence.grid, numbers=range(frames), digits=max(3, len(str(frames - 1))))
    return replace(sequence, objects=replace(sequence.objects, grid=grid))


def _lineage(sequence: Sequence, option: str) -> Lineage:
    if sequence.lineage is None:
        raise InputError(f"{option} needs a lineage, and the input has none; run track-graph first")
    return sequence.lineage
