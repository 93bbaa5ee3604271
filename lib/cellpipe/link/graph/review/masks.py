"""What corrections do to the masks, and which mask each of their places names."""

from collections.abc import Iterator
from dataclasses import dataclass, replace

import numpy as np

from cellpipe.base.errors import InputError
from cellpipe.base.groups import take
from cellpipe.base.neighbours import Finder, norm
from cellpipe.link.graph.review.frame import WAS, EditedFrame
from cellpipe.masks.edit import REPAIR, repairs
from cellpipe.model import Correction, Objects, Sequence

TO_A_MASK = ("remove", "merge", "split", "add")  # the actions that change masks
NEED_NO_MASK = ("remove", "cut")  # every other action brings back a mask that was removed before it


class NoMask(InputError):
    """A place of a `row` lies on no mask."""

    def __init__(self, row: Correction, number: int, place: tuple[float, ...]) -> None:
        where = ", ".join(f"{axis}={value:g}" for axis, value in zip("zyx"[-len(place) :], place))
        super().__init__(f"{row} names no mask: frame {number} has none at {where}; correct the place, or add a cell")
        self.row = row


@dataclass(frozen=True, eq=False)
class CorrectedMasks:
    """Masks after all corrections.

    Attributes
    ----------
    sequence
        Without a lineage.
    named
        For each row, the objects at its first and second place; -1 if that mask is gone, or there is no such place.
    earlier_parent
        The links from before the corrections, between the masks that are still there.
    """

    sequence: Sequence
    named: np.ndarray
    earlier_parent: np.ndarray


def corrected_masks(sequence: Sequence, rows: tuple[Correction, ...], kept: frozenset[Correction]) -> CorrectedMasks:
    """Remove, merge, split and add masks, row by row.

    Parameters
    ----------
    kept
        The rows that this sequence obeys already. Any other row must name masks.
    """
    size = len(sequence.objects)
    objects = sequence.objects.with_columns(**{WAS: np.arange(size), REPAIR: repairs(sequence.objects)})
    numbered = Sequence(objects, aside=sequence.aside)
    edited, named = _of_points(numbered, rows, kept) if sequence.is_points else _of_masks(numbered, rows, kept)

    columns = dict(edited.objects.columns)
    was = columns.pop(WAS)
    now = np.full(size, -1)
    now[was[was >= 0]] = np.flatnonzero(was >= 0)
    parent = sequence.lineage.parent if sequence.lineage else np.full(size, -1)
    objects = replace(edited.objects, columns=columns)
    masks = Sequence(objects, history=sequence.history, aside=edited.aside)
    return CorrectedMasks(masks, named, take(now, take(parent, was)))


def under_places(sequence: Sequence, rows: tuple[Correction, ...]) -> np.ndarray:
    """For each row, the masks under its first and its second place, or -1."""
    named = np.full((len(rows), 2), -1)
    if rows:
        row, side, frame, place = _places(sequence, rows)
        named[row, side] = sequence.objects.under(frame, place)
    return named


def _places(sequence: Sequence, rows: tuple[Correction, ...]) -> tuple[np.ndarray, ...]:
    """Columns with a line for each place: its row, whether it is the second, its frame's index, and the place."""
    numbers = sequence.grid.numbers
    lines = [
        (index, side, numbers.index(number), place)
        for index, row in enumerate(rows)
        for side, (number, place) in enumerate(row.ends)
    ]
    return tuple(map(np.array, zip(*lines)))


def _of_masks(
    sequence: Sequence, rows: tuple[Correction, ...], kept: frozenset[Correction]
) -> tuple[Sequence, np.ndarray]:
    """Only the frames in which something changes are taken apart."""
    numbers = sequence.grid.numbers
    named = under_places(sequence, rows)
    frames: dict[int, EditedFrame] = {}
    for row, found in zip(rows, named):
        for (number, place), mask in zip(row.ends, found):
            t = numbers.index(number)
            if t not in frames and (mask < 0 or row.action in TO_A_MASK):
                frames[t] = EditedFrame(sequence.stretch(t, t + 1))
            if t not in frames or frames[t].at(place) >= 0:
                continue
            is_known = frames[t].had_mask_at(place) if row.action in NEED_NO_MASK else frames[t].bring_back(place)
            if row.action == "add" and not is_known:
                frames[t].draw_like(_nearest_mask(sequence.objects, t, row), place)
            elif not is_known and row not in kept:
                raise NoMask(row, number, place)
        if row.action in TO_A_MASK:
            frames[numbers.index(row.frame)].apply(row)
    if not any(frame.is_changed for frame in frames.values()):
        return sequence, named
    edited = Sequence.joined(sequence.grid, _parts(sequence, frames))
    return edited, under_places(edited, rows)


def _parts(sequence: Sequence, frames: dict[int, EditedFrame]) -> Iterator[Sequence]:
    """The movie in consecutive pieces, with the edited frames in their places."""
    cuts = {first for first, _ in sequence.objects.spans()} | set(frames) | {t + 1 for t in frames}
    firsts = sorted(cuts - {sequence.grid.frames})
    for first, stop in zip(firsts, [*firsts[1:], sequence.grid.frames]):
        yield frames[first].result() if first in frames else sequence.stretch(first, stop)


def _nearest_mask(objects: Objects, t: int, row: Correction) -> Objects:
    """A model for a cell that a row adds in frame `t`: the nearest mask of the nearest other frames that have any."""
    filled = np.flatnonzero(np.diff(objects.bounds))
    if not len(filled):
        raise InputError(f"{row} has no mask in the whole movie to take its shape from; paint it in a viewer")
    away = np.where(filled == t, np.inf, np.abs(filled - t))
    choices = []
    for other in filled[away == away.min()].tolist():
        masks = objects.in_frame(other)
        distance = norm(masks.position - np.multiply(row.place, objects.grid.scale))
        choices.append((distance.min(), masks.select(np.arange(len(masks)) == distance.argmin())))
    return min(choices, key=lambda choice: choice[0])[1]


def _of_points(
    sequence: Sequence, rows: tuple[Correction, ...], kept: frozenset[Correction]
) -> tuple[Sequence, np.ndarray]:
    """A place names the nearest point. Points that are gone still count, so that their rows fall to no neighbour."""
    for row in rows:
        if row.action in TO_A_MASK and row.action != "remove":
            raise InputError(f"{row} needs masks, and the input has points; change the table of points instead")
    size = len(sequence.objects)
    gone = [row for row in kept if row.action == "remove"]
    place = np.concatenate([sequence.place, np.reshape([row.place for row in gone], (-1, sequence.grid.ndim))])
    frame = np.append(sequence.objects.frame, [sequence.grid.numbers.index(row.frame) for row in gone])
    finder = Finder(place * sequence.grid.aspect, frame)
    apart = finder.around(1)[1]
    reach = np.median(apart) if np.isfinite(apart).any() else np.inf

    row_index, side, t, asked = _places(sequence, rows)
    nearest, distance = finder.nearest(asked * sequence.grid.aspect, t, 1)
    named = np.full((len(rows), 2), -1)
    named[row_index, side] = np.where(distance[:, 0] <= reach, nearest[:, 0], -1)

    last_word: dict[int, Correction] = {}
    for row, points in zip(rows, named.tolist()):
        for (number, where), point in zip(row.ends, points):
            if point < 0 and row not in kept:
                raise InputError(f"{row} names no point: frame {number} has none near {where}; correct the place")
            if row.action != "cut":
                last_word[point] = row
    keep = np.ones(size, bool)
    for point, last in last_word.items():
        is_removed = last.action == "remove"
        if point >= size and not is_removed:
            raise InputError(f"{last} names a point that was removed; give the table of points in place of the result")
        if 0 <= point < size:
            keep[point] = not is_removed
    now = np.append(np.where(keep, np.cumsum(keep) - 1, -1), np.full(len(gone), -1))
    return replace(sequence, objects=sequence.objects.select(keep)), take(now, named)
