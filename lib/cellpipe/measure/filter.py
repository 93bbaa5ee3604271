"""Keeping part of a sequence, with a lineage that stays valid."""

from dataclasses import replace

import numpy as np

from cellpipe.base.errors import InputError
from cellpipe.base.groups import best, roots, take
from cellpipe.model import Lineage, Objects, Sequence
from cellpipe.model.runs import overlaps


def inside_field(objects: Objects, margin: int) -> np.ndarray:
    """Mark the objects with a pixel at least `margin` pixels from the frame's sides. z has no margin."""
    height, width = objects.grid.shape[-2:]
    if 2 * margin >= min(height, width):
        raise InputError(
            f"--foi {margin} leaves nothing of frames of shape {objects.grid.shape}; give a smaller margin"
        )
    marks = []
    for masks in objects.parts():
        start, length, owner = masks.runs
        y = start // width % height
        x = start % width
        inside = (y >= margin) & (y < height - margin) & (x + length > margin) & (x < width - margin)
        marks.append(np.bincount(owner[inside], minlength=len(masks)) > 0)
    return np.concatenate(marks)


def in_field(sequence: Sequence, margin: int) -> Sequence:
    """The challenge's field of interest. A cell that comes back into it starts a new track without a parent."""
    kept = sequence.select(inside_field(sequence.objects, margin))
    aside = {name: masks.select(inside_field(masks, margin)) for name, masks in kept.aside.items()}
    return replace(kept, aside=aside)


def from_seeds(sequence: Sequence, markers: Objects) -> Sequence:
    """The lineages of the first frame's objects that overlap one of the `markers`, a one-frame movie, the most."""
    lineage = lineage_for("--seeds", sequence)
    marker, marked, shared = overlaps(markers.runs, sequence.objects.in_frame(0).runs)
    if len(sequence.objects) and not len(marker):
        raise InputError(f"--seeds: no marker lies on a mask of frame {sequence.grid.numbers[0]}; mark that frame")
    seeds = take(marked, best(marker, shared, len(markers)))
    return sequence.select(np.isin(roots(lineage.parent), seeds))


def some_frames(sequence: Sequence, first: int | None = None, last: int | None = None, stride: int = 1) -> Sequence:
    """Every `stride`-th frame of those numbered `first` to `last`. Frames keep their numbers and their times."""
    grid = sequence.grid
    start = 0 if first is None else int(np.searchsorted(grid.numbers, first))
    stop = grid.frames if last is None else int(np.searchsorted(grid.numbers, last, "right"))
    if start >= stop:
        raise InputError(f"--frames selects nothing of {grid.span}; give a range within them")
    return sequence.stretch(start, stop, stride)


def renumbered(sequence: Sequence) -> Sequence:
    """The same frames, numbered from 0 as the challenge's programs need them.

    The new numbers are no longer those of any file, so only images with just as many frames are paired with them.
    """
    grid = sequence.grid
    if grid.numbers == range(grid.frames):
        return sequence
    return sequence.with_grid(replace(grid, numbers=range(grid.frames), digits=0, whole=None))


def lineage_for(purpose: str, sequence: Sequence) -> Lineage:
    """The lineage, without which the option called `purpose` cannot work."""
    if sequence.lineage is None:
        raise InputError(f"{purpose} needs a lineage, and the input has none; run track-graph first")
    return sequence.lineage
