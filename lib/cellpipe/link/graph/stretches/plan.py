"""Where a movie is cut. That depends on the movie and its constraints alone, never on the workers."""

from itertools import pairwise
from typing import NamedTuple

import numpy as np

from cellpipe.link.graph.constraints import Constraints
from cellpipe.link.graph.settings import DELTA_T, Settings
from cellpipe.model import Objects

STRETCH_OBJECTS = 120_000  # that a stretch settles; tracking them takes about 400 MB
RUNS_AN_OBJECT = 30  # so many runs take as much memory as an object with its links
LEAST_MARGINS = 4  # a stretch settles at least so many margins of frames, so that few frames are tracked twice
CONTEXT = 2  # frames of margin beyond the longest link


class Stretch(NamedTuple):
    """Frame indices. Those from `first` up to `stop` are tracked, and those from `begin` up to `end` are kept."""

    first: int
    begin: int
    end: int
    stop: int


def stretches_of(objects: Objects, settings: Settings, constraints: Constraints) -> list[Stretch]:
    """Stretches that take about the same memory. A movie that fits into one is one.

    Examples
    --------
    >>> from cellpipe.model import Sequence
    >>> stretches_of(Sequence.from_array(np.ones((3, 1, 1), int)).objects, Settings(), Constraints())
    [Stretch(first=0, begin=0, end=3, stop=3)]
    """
    frames = objects.grid.frames
    margin = max(settings.delta_t or 0, DELTA_T) + CONTEXT
    shortest = LEAST_MARGINS * margin
    load = np.diff(objects.bounds) + np.diff(objects.run_bounds) / RUNS_AN_OBJECT
    share_before = np.append(0, np.cumsum(np.minimum(load / STRETCH_OBJECTS, 1 / shortest)))
    count = max(1, round(share_before[-1]))
    wanted = np.searchsorted(share_before, np.arange(1, count) * share_before[-1] / count)

    # Both sides of a seam must agree on a constrained link, and might draw other masks into its gap.
    possible = _clear_of_links(objects, constraints, longest=1 if settings.fill else margin)
    seams = np.unique([0, *possible[np.searchsorted(possible, wanted)], frames]).tolist()
    return [Stretch(max(begin - margin, 0), begin, end, min(end + margin, frames)) for begin, end in pairwise(seams)]


def _clear_of_links(objects: Objects, constraints: Constraints, longest: int) -> np.ndarray:
    """The frames, and the movie's end, before which passes no constrained link of more than `longest` frames."""
    size = objects.grid.frames + 1
    links = np.vstack([constraints.fixed, constraints.forbidden])
    source, target = np.searchsorted(objects.bounds, links.T, "right") - 1
    is_long = target - source > longest
    opened = np.bincount(source[is_long] + 1, minlength=size)
    closed = np.bincount(target[is_long] + 1, minlength=size)
    return np.flatnonzero(np.cumsum(opened - closed) == 0)
