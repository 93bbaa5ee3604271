"""Between objects and the places by which a corrections file names them."""

from collections.abc import Iterable
from typing import NamedTuple

import numpy as np

from cellpipe.base.neighbours import Finder
from cellpipe.model import Sequence
from cellpipe.model.corrections import Correction


class Step(NamedTuple):
    """A correction's action on one object or two, by their indices."""

    action: str
    first: int
    second: int = -1


def handles(sequence: Sequence) -> np.ndarray:
    """A place ([z,] y, x) on each object, in pixels: a mask's own pixel nearest to its centroid, or a point as given.

    >>> handles(Sequence.from_array(np.array([[[1, 1, 1, 0, 0, 0, 1]]])))
    array([[0, 2]])
    """
    return sequence.place if sequence.is_points else sequence.objects.inner_pixel


def objects_at(sequence: Sequence, frame: np.ndarray, place: np.ndarray) -> np.ndarray:
    """The mask under each place in pixels, or -1; or the nearest point. Frames are indices."""
    if not sequence.is_points:
        return sequence.objects.under(frame, place)
    nearest, _ = Finder(sequence.place.astype(float), sequence.objects.frame).nearest(place, frame, 1)
    return nearest[:, 0]


def named_objects(sequence: Sequence) -> np.ndarray:
    """The objects at the first and the second place of each of a sequence's own corrections; -1 where there is none."""
    numbers = sequence.grid.numbers
    named = np.full((len(sequence.corrections), 2), -1)
    ends = [
        (row, side, numbers.index(number), place)
        for row, correction in enumerate(sequence.corrections)
        for side, (number, place) in enumerate(correction.ends)
        if number in numbers
    ]
    if ends:
        row, side, frame, place = map(np.array, zip(*ends))
        named[row, side] = objects_at(sequence, frame, place.astype(float))
    return named


def steps_of(sequence: Sequence) -> list[Step]:
    """Those of a sequence's own corrections whose places still lie on objects."""
    return [
        Step(correction.action, *ids)
        for correction, ids in zip(sequence.corrections, named_objects(sequence).tolist())
        if min(ids[: len(correction.ends)]) >= 0
    ]


def corrections_for(sequence: Sequence, steps: Iterable[Step]) -> list[Correction]:
    """The corrections that the page would save for these steps."""
    place = handles(sequence)
    number = sequence.numbers

    def end(index: int) -> tuple[int, tuple[float, ...]]:
        return int(number[index]), tuple(place[index].tolist())

    return [
        Correction(action, *end(first)) if second < 0 else Correction(action, *end(first), *end(second))
        for action, first, second in steps
    ]
