"""The challenge's biological measures (Ulman et al., Nature Methods 2017), as py-ctcmetrics computes them."""

from collections import defaultdict

import numpy as np

from cellpipe.base.groups import heads, largest, take
from cellpipe.metrics.matching import Matching
from cellpipe.model import Lineage


class Biology:
    """A matching seen track by track."""

    def __init__(self, matching: Matching) -> None:
        self.matching = matching
        self.truth, self.result = (lineage.tracks for lineage in matching.lineages)
        self.true_frame, self.result_frame = matching.truth.objects.frame, matching.result.objects.frame
        order = np.argsort(self.truth.index, kind="stable")
        self.true_track = self.truth.index[order]
        # The result track that alone covers each true object, with the true objects ordered by track and then frame.
        self.follower = take(self.result.index, matching.sole[order])
        self.counted = (np.bincount(self.result.index, matching.hits, len(self.result)) > 0) | (not matching.partial)

    def _stretches(self) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """The true track, the result track and the length of each stretch that one result track follows."""
        first = np.flatnonzero(heads(self.true_track) | heads(self.follower))
        length, found = np.diff(first, append=len(self.follower)), self.follower[first] >= 0
        return self.true_track[first][found], self.follower[first][found], length[found]

    def complete_tracks(self) -> float | None:
        """CT."""
        true, found, length = self._stretches()
        whole = np.count_nonzero((length == self.truth.length[true]) & (length == self.result.length[found]))
        return 2 * int(whole) / (len(self.truth) + int(self.counted.sum())) if len(self.truth) else None

    def track_fractions(self) -> float | None:
        """TF. A result track that follows one true track whole earns nothing on true tracks with higher labels."""
        true, found, length = self._stretches()
        whole = length == self.truth.length[true]
        earns = true <= -largest(found[whole], -true[whole], len(self.result), -len(self.truth))[found]
        fraction = largest(true[earns], (length / self.truth.length[true])[earns], len(self.truth), 0)
        return float(fraction.sum() / max(np.count_nonzero(fraction), 1)) if len(self.truth) else None

    def _mothers(self) -> tuple[np.ndarray, np.ndarray]:
        truth, result = self.matching.lineages
        return truth.children[self.truth.last] > 1, (result.children[self.result.last] > 1) & self.counted

    def divisions(self, tolerance: int) -> tuple[int, np.ndarray, np.ndarray]:
        """The number of matched divisions, then the missed true mothers and the false ones, as last objects."""
        true_mothers, mothers = self._mothers()
        true_daughters, daughters = (_daughters(lineage) for lineage in self.matching.lineages)
        true_begin, begin = self.true_frame[self.truth.first], self.result_frame[self.result.first]
        true_end, end = true_begin + self.truth.length - 1, begin + self.result.length - 1
        row = np.cumsum(self.truth.length) - self.truth.length - true_begin

        def follows(track: int, true: int, t: int) -> bool:
            return bool(true_begin[true] <= t <= true_end[true] and self.follower[row[true] + t] == track)

        def same_daughter(track: int, true: int) -> bool:
            near = abs(begin[track] - true_begin[true]) <= tolerance
            return near and follows(track, true, max(begin[track], true_begin[true]))

        matches = []
        for true in np.flatnonzero(true_mothers).tolist():
            late = self.follower[row[true] + max(true_begin[true], true_end[true] - tolerance) :][: tolerance + 1]
            for track in set(late.tolist()) - {-1}:
                if (
                    mothers[track]
                    and len(daughters[track]) == len(true_daughters[true])
                    and abs(end[track] - true_end[true]) <= tolerance
                    and follows(track, true, min(end[track], true_end[true]))
                ):
                    paired = {
                        next((child for child in daughters[track] if same_daughter(child, wanted)), -1)
                        for wanted in true_daughters[true]
                    }
                    matches += [(true, track)] * (len(paired - {-1}) == len(true_daughters[true]))
        true_mothers[[true for true, _ in matches]] = False
        mothers[[track for _, track in matches]] = False
        return len(matches), self.truth.last[true_mothers], self.result.last[mothers]

    def branching_correctness(self, tolerance: int) -> float | None:
        """BC(tolerance)."""
        true, found = (int(mothers.sum()) for mothers in self._mothers())
        return 2 * self.divisions(tolerance)[0] / (true + found) if true else None

    def cycle_accuracy(self) -> float | None:
        """CCA."""
        true, found = (
            np.sort(tracks.length[mothers & take(lineage.children[tracks.last] > 1, tracks.parent, False)])
            for lineage, tracks, mothers in zip(self.matching.lineages, (self.truth, self.result), self._mothers())
        )
        if not (len(true) and len(found)):
            return 0.0 if len(true) else None
        lengths = np.append(true, found)
        gap = true.searchsorted(lengths, "right") / len(true) - found.searchsorted(lengths, "right") / len(found)
        return float(1 - np.abs(gap).max())


def _daughters(lineage: Lineage) -> dict[int, list[int]]:
    daughters = defaultdict(list)
    for track, parent in enumerate(lineage.tracks.parent.tolist()):
        daughters[parent].append(track)
    return daughters
