"""The challenge's biological measures (Ulman et al., Nature Methods 2017), as py-ctcmetrics computes them."""

from functools import cached_property
from typing import NamedTuple

import numpy as np

from cellpipe.base.groups import heads, largest, take
from cellpipe.metrics.matching import Matching
from cellpipe.model import Lineage


class Side:
    """The truth's or the result's tracks, with the frames that they last and their daughters."""

    def __init__(self, lineage: Lineage, frame: np.ndarray) -> None:
        self.tracks = tracks = lineage.tracks
        self.begin = frame[tracks.first]
        self.end = self.begin + tracks.length - 1
        self.divides = lineage.children[tracks.last] > 1

    @cached_property
    def _daughters(self) -> dict[int, list[int]]:
        daughters: dict[int, list[int]] = {}
        linked = np.flatnonzero(self.tracks.parent >= 0)
        for track, parent in zip(linked.tolist(), self.tracks.parent[linked].tolist()):
            daughters.setdefault(parent, []).append(track)
        return daughters

    def daughters(self, track: int) -> list[int]:
        return self._daughters.get(track, [])

    def cycles(self, mothers: np.ndarray) -> np.ndarray:
        """The sorted lengths of those marked `mothers` that also begin with a division."""
        born = take(self.divides, self.tracks.parent, False)
        return np.sort(self.tracks.length[mothers & born])


class Stretches(NamedTuple):
    """The unbroken parts of true tracks that one result track follows."""

    true_track: np.ndarray
    result_track: np.ndarray
    length: np.ndarray


class Divisions(NamedTuple):
    """The number of matched divisions, and the last objects of the mothers that are left over on each side."""

    matched: int
    missed: np.ndarray
    false: np.ndarray


class Biology:
    """A matching seen track by track."""

    def __init__(self, matching: Matching) -> None:
        true_lineage, result_lineage = matching.lineages
        self.truth = Side(true_lineage, matching.truth.objects.frame)
        self.result = Side(result_lineage, matching.result.objects.frame)
        # The result track that alone covers each true object, with the true objects ordered by track and then frame.
        order = np.argsort(self.truth.tracks.index, kind="stable")
        self.follower = take(self.result.tracks.index, matching.sole[order])
        self.first_row = np.cumsum(self.truth.tracks.length) - self.truth.tracks.length
        self.counted = np.full(len(self.result.tracks), not matching.partial)
        self.counted[self.result.tracks.index[matching.hits > 0]] = True
        self.result_mothers = self.result.divides & self.counted

    @cached_property
    def _stretches(self) -> Stretches:
        starts = heads(self.follower)
        starts[self.first_row] = True
        first = np.flatnonzero(starts)
        length = np.diff(first, append=len(self.follower))
        followed = self.follower[first] >= 0
        first = first[followed]
        return Stretches(self.first_row.searchsorted(first, "right") - 1, self.follower[first], length[followed])

    def complete_tracks(self) -> float | None:
        """CT: the F1 of the tracks that are reproduced whole."""
        if not len(self.truth.tracks):
            return None
        true, found, length = self._stretches
        whole = (length == self.truth.tracks.length[true]) & (length == self.result.tracks.length[found])
        return 2 * int(whole.sum()) / (len(self.truth.tracks) + int(self.counted.sum()))

    def track_fractions(self) -> float | None:
        """TF. A result track that follows one true track whole earns nothing on true tracks with higher labels."""
        true_tracks = len(self.truth.tracks)
        if not true_tracks:
            return None
        true, found, length = self._stretches
        share = length / self.truth.tracks.length[true]
        whole = share == 1
        first_whole = np.full(len(self.result.tracks), true_tracks)
        np.minimum.at(first_whole, found[whole], true[whole])
        earns = true <= first_whole[found]
        fraction = largest(true[earns], share[earns], true_tracks, 0)
        return float(fraction.sum() / max(np.count_nonzero(fraction), 1))

    def divisions(self, tolerance: int) -> Divisions:
        """Match the divisions whose mothers and daughters agree, up to `tolerance` frames in time."""
        missed = self.truth.divides.copy()
        false = self.result_mothers.copy()
        matched = 0
        for true in np.flatnonzero(self.truth.divides).tolist():
            end = int(self.truth.end[true])
            last_followers = {self._follower(true, t) for t in range(end - tolerance, end + 1)}
            for found in last_followers - {-1}:
                if self._same_mother(true, found, tolerance) and self._same_daughters(true, found, tolerance):
                    matched += 1
                    missed[true] = False
                    false[found] = False
        return Divisions(matched, self.truth.tracks.last[missed], self.result.tracks.last[false])

    def _follower(self, true: int, t: int) -> int:
        """The result track on a true track in frame `t`, or -1."""
        begin = self.truth.begin[true]
        return int(self.follower[self.first_row[true] + t - begin]) if begin <= t <= self.truth.end[true] else -1

    def _same_mother(self, true: int, found: int, tolerance: int) -> bool:
        ends = self.truth.end[true], self.result.end[found]
        if not self.result_mothers[found] or abs(ends[0] - ends[1]) > tolerance:
            return False
        return self._follower(true, min(ends)) == found

    def _same_daughter(self, true: int, found: int, tolerance: int) -> bool:
        begins = self.truth.begin[true], self.result.begin[found]
        return abs(begins[0] - begins[1]) <= tolerance and self._follower(true, max(begins)) == found

    def _same_daughters(self, true: int, found: int, tolerance: int) -> bool:
        """Whether each daughter of the true mother has her own among those of the result's."""
        wanted = self.truth.daughters(true)
        offered = self.result.daughters(found)
        if len(wanted) != len(offered):
            return False
        paired = {
            next((other for other in offered if self._same_daughter(daughter, other, tolerance)), -1)
            for daughter in wanted
        }
        return len(paired - {-1}) == len(wanted)

    def branching_correctness(self, tolerance: int) -> float | None:
        """BC(tolerance): the F1 of the divisions."""
        true = int(self.truth.divides.sum())
        if not true:
            return None
        return 2 * self.divisions(tolerance).matched / (true + int(self.result_mothers.sum()))

    def cycle_accuracy(self) -> float | None:
        """CCA: 1 less the largest gap between the cumulative distributions of cycle length."""
        true = self.truth.cycles(self.truth.divides)
        found = self.result.cycles(self.result_mothers)
        if not len(true):
            return None
        if not len(found):
            return 0.0
        lengths = np.append(true, found)
        gap = true.searchsorted(lengths, "right") / len(true) - found.searchsorted(lengths, "right") / len(found)
        return float(1 - np.abs(gap).max())
