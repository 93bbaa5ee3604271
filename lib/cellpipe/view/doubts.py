"""The doubtful decisions of a result, in the order in which a person should look at them."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from cellpipe.base.groups import best, largest, roots, take
from cellpipe.masks.edit import Repair, repairs
from cellpipe.model import Sequence
from cellpipe.view.places import Step, steps_of
from cellpipe.view.rivals import Geometry

QUEUE_LENGTH = 2000  # more than anyone answers at one sitting
LEAST_CHANCE = 0.005  # of being wrong, below which a decision is not worth a look
SUREST = 1e-4  # confidences are kept this far from 0 and 1, so that their log-odds are finite
CLEAR_LEAD = 3.0  # in misfit; a rival that is further behind, or absent, makes a link no surer
PERFECT_FIT = 4.0  # the log-odds of a link without misfit, where the tracker gave no confidence
SHORT_CYCLE = 0.3  # of the movie's median cycle; one of the two divisions around a shorter one is probably false
FEWEST_CYCLES = 10  # from which the median is trusted
HASTY_EVIDENCE = 3.0  # log-odds that such a cycle adds to the doubt in each
RIVAL_FRAMES = 3  # how many frames away a loose end's rival may be
USUAL_LOOSE_ENDS = 0.004  # for each object. Where there are more, as in a tissue that sheds cells, each says less
BORDER_REACHES = 3.0  # a cell this many reaches from the field's side can no longer have crossed it
FILLING_OBJECTS = 1000  # so many show how far the field reaches
BORDER_EXCUSE = 3.0  # log-odds by which a loose end right at the side is less doubtful
FAIR_MISFIT = 2.2  # a loose end whose rival fits better than this is more doubtful
RIVAL_EVIDENCE = (-0.5, 1.5)  # the least and the most log-odds that its rival adds
REPEAT_SHARE = 0.3  # of its priority is left to a decision that an earlier answer will probably settle


@dataclass(frozen=True)
class Doubt:
    """One question for a person. Objects are indices into the sequence's, and -1 is none.

    Attributes
    ----------
    kind : "link", "division", "start" (`after` has no predecessor) or "end" (`before` has no successor).
    before, after : the ends of the link. Masks that were drawn into a gap are passed over.
    sister : in a division, the other daughter; `after` is the less sure one.
    rival : the link (before, after) that could have been made instead, if there is one.
    chance : a rough chance that the decision is wrong.
    stake : the number of objects whose ancestry hangs on it.
    """

    kind: str
    before: int
    after: int
    sister: int
    rival: tuple[int, int] | None
    chance: float
    stake: int

    def answers(self) -> dict[str, list[Step]]:
        """What each possible answer does: "right", and those of the following that apply.

        "wrong" cuts the link, and "wrong sister" a division's other one. "instead" takes the rival in its place.
        "both" takes a rival successor as well, which makes a division.

        >>> Doubt("link", 4, 9, -1, (5, 9), 0.5, 12).answers()["instead"]
        [Step(action='cut', first=4, second=9), Step(action='link', first=5, second=9)]
        """
        if self.kind == "start":
            answers = {"right": [Step("start", self.after)]}
        elif self.kind == "end":
            answers = {"right": [Step("end", self.before)]}
        else:
            answers = {
                "right": [Step("link", self.before, self.after)],
                "wrong": [Step("cut", self.before, self.after)],
            }
        if self.kind == "division":
            answers["right"].append(Step("link", self.before, self.sister))
            answers["wrong sister"] = [Step("cut", self.before, self.sister)]
        if self.rival:
            answers["instead"] = [*answers.get("wrong", []), Step("link", *self.rival)]
            if self.kind == "link" and self.rival[0] == self.before:
                answers["both"] = [*answers["right"], Step("link", *self.rival)]
        return answers


class _Decisions(NamedTuple):
    """Decisions as columns. `doubt` is the log-odds of being wrong."""

    before: np.ndarray
    after: np.ndarray
    sister: np.ndarray
    rival_before: np.ndarray
    rival_after: np.ndarray
    doubt: np.ndarray

    def rows(self, index: np.ndarray) -> "_Decisions":
        return _Decisions(*(column[index] for column in self))


def doubts(sequence: Sequence, limit: int = QUEUE_LENGTH) -> list[Doubt]:
    """The links, divisions, starts and ends of a result that deserve a look, those that would change most first.

    A decision's priority is its chance of being wrong times the logarithm of its stake. What the result's own
    corrections settle is left out.

    Parameters
    ----------
    sequence : a tracked movie. Its links' "confidence" is used where it has one.
    limit : the most doubts to return.

    Examples
    --------
    >>> from dataclasses import replace
    >>> from cellpipe.model import Lineage
    >>> masks = Sequence.from_array(np.array([[[0, 1, 1, 0]], [[0, 1, 1, 0]]]))
    >>> broken = replace(masks, lineage=Lineage.from_parents(np.array([-1, -1]), masks.objects.frame))
    >>> [(doubt.kind, doubt.rival) for doubt in doubts(broken)]
    [('start', (0, 1))]
    """
    if sequence.lineage is None or not len(sequence.objects):
        return []
    measured = (repairs(sequence.objects) & Repair.ADDED.value) == 0
    parent = _over_drawn_masks(sequence.lineage.parent, measured)
    earlier = steps_of(sequence)
    cut = [step.first * len(parent) + step.second for step in earlier if step.action == "cut"]
    geometry = Geometry.of(sequence.objects, parent, measured, np.sort(np.array(cut, int)))

    links = _links(sequence, geometry)
    starts = _starts(geometry, settled=[step.first for step in earlier if step.action == "start"])
    ends = _ends(geometry, settled=[step.first for step in earlier if step.action == "end"])
    found = _Decisions(*map(np.concatenate, zip(links, starts, ends)))
    found = found.rows(_chance(found.doubt) >= LEAST_CHANCE)
    found = found.rows(~_asked_twice(found))

    descendants = _descendants(sequence)
    stake = np.maximum(take(descendants, found.after, 1), take(descendants, found.rival_after, 1))
    priority = _chance(found.doubt) * np.log(np.e**2 + stake)
    priority[_follows_from_another(found, priority, len(parent))] *= REPEAT_SHARE
    order = np.argsort(-priority, kind="stable")[:limit]
    rows = zip(*(column.tolist() for column in found.rows(order)), stake[order].tolist())
    return [_doubt(*row) for row in rows]


def _doubt(before: int, after: int, sister: int, rival_before: int, rival_after: int, odds: float, stake: int) -> Doubt:
    if before < 0:
        kind = "start"
    elif after < 0:
        kind = "end"
    else:
        kind = "link" if sister < 0 else "division"
    rival = (rival_before, rival_after) if min(rival_before, rival_after) >= 0 else None
    return Doubt(kind, before, after, sister, rival, float(_chance(np.array(odds))), stake)


def _chance(log_odds: np.ndarray) -> np.ndarray:
    return (1 + np.tanh(log_odds / 2)) / 2


def _over_drawn_masks(parent: np.ndarray, measured: np.ndarray) -> np.ndarray:
    """Each measured object's nearest measured ancestor; -1 for the drawn ones."""
    ancestor = take(roots(np.where(measured, -1, parent)), parent)
    return np.where(measured & take(measured, ancestor, False), ancestor, -1)


def _links(sequence: Sequence, geometry: Geometry) -> _Decisions:
    """A decision for each cell that goes on or divides. The tracker's log-odds are moved by the lead over the rival."""
    assert sequence.lineage is not None
    columns = sequence.lineage.columns
    size = len(geometry.parent)
    after = np.flatnonzero(geometry.parent >= 0)
    before = geometry.parent[after]
    frames_apart = (sequence.objects.frame[after] - sequence.objects.frame[before])[:, None]
    predecessor = geometry.predecessors(after, frames_apart)
    successor = geometry.successors(before, frames_apart)
    misfit = geometry.misfit(before, after)

    confidence = np.clip(columns.get("confidence", np.full(size, np.nan))[after].astype(float), SUREST, 1 - SUREST)
    trust = np.where(np.isnan(confidence), PERFECT_FIT - 2 * misfit, np.log(confidence / (1 - confidence)))
    lead = np.minimum(np.minimum(predecessor.misfit, successor.misfit) - misfit, CLEAR_LEAD)
    corrected = columns.get("corrected", np.zeros(size))[after] > 0
    divides = np.bincount(before, minlength=size)[before] > 1
    hasty = HASTY_EVIDENCE * (_bounds_a_short_cycle(sequence)[after] & divides)
    doubt = np.where(corrected, -np.inf, hasty - trust - lead)

    # Of a mother's links, the least sure one stands for the division.
    weakest = best(before, doubt, size)[before] == np.arange(len(after))
    sister = take(after[~weakest], best(before[~weakest], doubt[~weakest], size))[before]
    from_elsewhere = predecessor.misfit <= successor.misfit
    rival_before = np.where(from_elsewhere, predecessor.other, before)
    rival_after = np.where(from_elsewhere, after, successor.other)
    return _Decisions(before, after, sister, rival_before, rival_after, doubt).rows(weakest)


def _bounds_a_short_cycle(sequence: Sequence) -> np.ndarray:
    """Mark the daughters, in all their frames, of the divisions that begin or end an implausibly short cycle."""
    lineage = sequence.lineage
    assert lineage is not None
    frame = sequence.objects.frame
    born_of = lineage.parent[lineage.cell]
    mother = np.flatnonzero((lineage.children > 1) & (born_of >= 0))
    cycle = frame[mother] - frame[born_of[mother]]
    if len(cycle) < FEWEST_CYCLES:
        return np.zeros(len(frame), bool)
    hasty = mother[cycle < SHORT_CYCLE * np.median(cycle)]
    return np.isin(born_of, np.append(hasty, born_of[hasty]))


def _starts(geometry: Geometry, settled: list[int]) -> _Decisions:
    after = np.flatnonzero(geometry.usable & (geometry.parent < 0) & (geometry.objects.frame > 0))
    after = np.setdiff1d(after, settled).astype(int)
    rival = geometry.predecessors(after, _next_frames(len(after)))
    none = np.full(len(after), -1)
    return _Decisions(none, after, none, rival.other, after, _loose_end_doubt(geometry, after, rival.misfit))


def _ends(geometry: Geometry, settled: list[int]) -> _Decisions:
    objects = geometry.objects
    before = np.flatnonzero(geometry.usable & (objects.frame < objects.grid.frames - 1))
    before = np.setdiff1d(before, np.append(geometry.parent, settled)).astype(int)
    rival = geometry.successors(before, _next_frames(len(before)))
    none = np.full(len(before), -1)
    return _Decisions(before, none, none, before, rival.other, _loose_end_doubt(geometry, before, rival.misfit))


def _next_frames(count: int) -> np.ndarray:
    return np.tile(np.arange(1, RIVAL_FRAMES + 1), (count, 1))


def _loose_end_doubt(geometry: Geometry, ids: np.ndarray, rival_misfit: np.ndarray) -> np.ndarray:
    """The log-odds that tracks should not start, or end, at these objects."""
    objects = geometry.objects
    rarity = np.log(USUAL_LOOSE_ENDS * len(objects) / max(len(ids), 1))
    place = objects.centroid[:, -2:]
    low = np.zeros(2)
    high = np.array(objects.grid.shape[-2:]) - 1
    if len(objects) >= FILLING_OBJECTS:  # a margin in which no cell is ever seen is outside the field too
        low = place.min(axis=0)
        high = place.max(axis=0)
    reaches = np.minimum(place[ids] - low, high - place[ids]).min(axis=1) / geometry.reach[ids]
    excuse = BORDER_EXCUSE * np.maximum(1 - reaches / BORDER_REACHES, 0)
    # However many tracks break, and however few, no loose end is sure to be right or wrong for that alone.
    return np.clip(rarity, -2, 1) - excuse + np.clip(FAIR_MISFIT - rival_misfit, *RIVAL_EVIDENCE)


def _asked_twice(found: _Decisions) -> np.ndarray:
    """Mark the ends whose rival is also that of a start: both ask whether to mend one break."""
    span = 2 + max(found.rival_after.max(initial=0), 0)
    rival = found.rival_before * span + found.rival_after
    return (found.after < 0) & np.isin(rival, rival[found.before < 0]) & (found.rival_after >= 0)


def _follows_from_another(found: _Decisions, priority: np.ndarray, size: int) -> np.ndarray:
    """Mark the decisions that the rival of a more urgent one would undo, as the second half of a swap."""
    follows = np.zeros(len(priority), bool)
    has_rival = np.minimum(found.rival_before, found.rival_after) >= 0
    for own, rival in ((found.before, found.rival_before), (found.after, found.rival_after)):
        claimed = largest(rival[has_rival], priority[has_rival], size, 0)
        follows |= take(claimed, own, 0) > priority
    return follows


def _descendants(sequence: Sequence) -> np.ndarray:
    """The number of objects that descend from each, itself included."""
    assert sequence.lineage is not None
    bounds = sequence.objects.bounds
    count = np.ones(len(sequence.objects) + 1, int)  # the last entry collects what has no parent
    for t in reversed(range(sequence.grid.frames)):
        own = slice(bounds[t], bounds[t + 1])
        np.add.at(count, sequence.lineage.parent[own], count[own].copy())
    return count[:-1]
