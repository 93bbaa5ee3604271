"""Between objects and the places by which a corrections file names them."""

from collections.abc import Iterable
from typing import NamedTuple

import numpy as np

from cellpipe.base.groups import best
from cellpipe.base.neighbours import Finder
from cellpipe.model import Sequence
from cellpipe.model.corrections import Correction
from cellpipe.model.runs import coordinates


class Step(NamedTuple):
    """A correction's action on one object or two, by their indices."""

    action: str
    first: int
    second: int = -1


def handles(sequence: Sequence) -> np.ndarray:
    """A place ([z,] y, x) on each object, in pixels.

    It is the pixel at the centroid or, where a ring or a crescent leaves that empty, the middle of the longest row.
    A point's place is the point as it was given.

    >>> handles(Sequence.from_array(np.array([[[1, 1, 1, 0, 0, 0, 1, 1]]])))
    array([[0, 1]])
    """
    if sequence.is_points:
        return sequence.place
    objects = sequence.objects
    centre = np.rint(objects.centroid).astype(int)
    longest = objects.runs.rows(best(objects.runs.owner, objects.runs.length, len(objects)))
    middle = np.stack(coordinates(longest.start + longest.length // 2, objects.grid)[1:], axis=1)
    centre_is_on_it = objects_at(sequence, objects.frame, centre) == np.arange(len(objects))
    return np.where(centre_is_on_it[:, None], centre, middle)


def objects_at(sequence: Sequence, frame: np.ndarray, place: np.ndarray) -> np.ndarray:
    """The mask under each place in pixels, or -1; or the nearest point. Frames are indices."""
    grid = sequence.grid
    if sequence.is_points:
        return Finder(sequence.place.astype(float), sequence.objects.frame).nearest(place, frame, 1)[0][:, 0]
    pixel = np.rint(place).astype(int)
    inside = ((pixel >= 0) & (pixel < grid.shape)).all(axis=1)
    index = np.ravel_multi_index((frame, *pixel.T), (grid.frames, *grid.shape), mode="clip")
    return np.where(inside, sequence.objects.at(index), -1)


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
