"""Dropping what is too brief to be a cell, without cutting true divisions."""

from dataclasses import replace

import numpy as np

from cellpipe.base.groups import roots, take
from cellpipe.measure.border import near_exit
from cellpipe.measure.filter import lineage_for
from cellpipe.model import Lineage, Sequence

DIVISION_CONFIDENCE = "division_confidence"  # a column of the lineage


def long_tracks(sequence: Sequence, length: int, margin: int = 0) -> Sequence:
    """Drop the brief lineages, and the brief dead-end twigs of the others.

    A cell is brief if it and its descendants are seen in fewer than `length` frames along every line of descent. A
    brief daughter stays if the movie ends too soon to tell, or if she or a descendant leaves the view. A mother left
    with one daughter did not divide, so the two become one track.

    Parameters
    ----------
    sequence
        Tracked masks or points.
    length
        In frames of this sequence.
    margin
        The pixels along the sides that count as out of view.
    """
    lineage_for("--min-length", sequence)
    # Dropping its twigs can leave a branch brief in turn.
    while (brief := _brief(sequence, length, margin)).any():
        sequence = _without(sequence, brief)
    return sequence


def _brief(sequence: Sequence, length: int, margin: int) -> np.ndarray:
    """Mark the first object of each brief lineage or twig, and all that descend from it."""
    lineage = lineage_for("--min-length", sequence)
    objects = sequence.objects
    parent = lineage.parent
    frames_ahead = np.ones(len(objects), int)  # along the longest line of descent, this object's frame included
    at_the_end = objects.frame == objects.grid.frames - 1
    lost_to_view = at_the_end | (near_exit(sequence, margin) & (lineage.children == 0))  # it or a descendant
    for t in reversed(range(objects.grid.frames)):
        own = np.arange(objects.bounds[t], objects.bounds[t + 1])
        own = own[parent[own] >= 0]
        np.maximum.at(frames_ahead, parent[own], frames_ahead[own] + 1)
        lost_to_view[parent[own[lost_to_view[own]]]] = True

    is_daughter = take(lineage.children, parent, 0) > 1
    had_time = objects.frame + length <= objects.grid.frames
    dead_end = is_daughter & had_time & ~lost_to_view
    starts = (frames_ahead < length) & ((parent < 0) | dead_end)
    return starts[roots(np.where(starts, -1, parent))]


def _without(sequence: Sequence, dropped: np.ndarray) -> Sequence:
    """Drop whole branches. A daughter who loses all her sisters goes on under her mother's label."""
    before = lineage_for("--min-length", sequence)
    kept = sequence.select(~dropped)
    after = lineage_for("--min-length", kept)
    had_sisters = take(before.children, before.parent, 0)[~dropped] > 1
    only_child = had_sisters & (take(after.children, after.parent, 0) == 1)

    frame = kept.objects.frame
    same_track = take(after.track, after.parent, 0) == after.track
    goes_on = same_track | (only_child & (frame == frame[after.parent] + 1))  # a label cannot span a gap
    track = after.track[roots(np.where(goes_on, after.parent, -1))]
    columns = dict(after.columns)
    if DIVISION_CONFIDENCE in columns:
        columns[DIVISION_CONFIDENCE] = np.where(only_child, np.nan, columns[DIVISION_CONFIDENCE])
    return replace(kept, lineage=Lineage(after.parent, track, columns))
