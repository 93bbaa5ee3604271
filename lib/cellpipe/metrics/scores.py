"""All measures by name. Each part of the work is done once, and only if a wanted measure needs it."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass, replace
from functools import cached_property, partial

import numpy as np

from cellpipe.measure.filter import in_field, inside_field, keep_objects
from cellpipe.metrics.aogm import Weights, link_errors, normalised, object_errors
from cellpipe.metrics.biology import Biology
from cellpipe.metrics.identity import Identity
from cellpipe.metrics.matching import Matching, jaccard
from cellpipe.model import Outlines, Sequence, Truth

TOLERANCES = range(4)
USUAL_TOLERANCE = 1
MEASURES = (
    *("SEG", "DET", "TRA", "LNK", "AOGM", "AOGM_0"),
    *(f"AOGM_{kind}" for kind in Weights._fields),
    *("OP_CSB", "OP_CTB", "CT", "TF"),
    *(f"BC({i})" for i in TOLERANCES),
    *("CCA", "BIO", "OP_CLB"),
    *(f"{name}({i})" for name in ("BIO", "OP_CLB") for i in TOLERANCES),
    *("MOTA", "IDF1", "HOTA", "CHOTA"),
)

Score = float | None


@dataclass(frozen=True, eq=False)
class Evaluation:
    """A result and its truth, on the same grid.

    With `partial`, the truth annotates only some cells, and result objects and tracks beyond it are not penalised.

    >>> masks = Sequence.from_array(np.array([[[1, 1, 0, 2]]]))
    >>> Evaluation(Sequence.from_array(np.array([[[5, 5, 0, 0]]])), Truth.complete(masks)).scores(["SEG", "TRA"])
    {'SEG': 0.5, 'TRA': None}
    """

    result: Sequence
    truth: Truth
    weights: Weights = Weights()
    partial: bool = False

    def in_field(self, margin: int) -> "Evaluation":
        """Both sides cut down to the field of interest."""
        markers, outlines = self.truth.markers, self.truth.outlines
        if outlines is not None:
            inside = inside_field(outlines.masks.objects, margin)
            outlines = Outlines(keep_objects(outlines.masks, inside), outlines.plane[inside])
        truth = Truth(markers and in_field(markers, margin), outlines)
        return replace(self, result=in_field(self.result, margin), truth=truth)

    def scores(self, names: Iterable[str] = MEASURES) -> dict[str, Score]:
        """The named measures; None for one that is undefined, or that the result or the truth cannot support."""
        return {name: self._score(name) for name in names}

    @cached_property
    def matching(self) -> Matching | None:
        return Matching(self.truth.markers, self.result, self.partial) if self.truth.markers else None

    @property
    def tracked(self) -> bool:
        return bool(self.truth.markers and self.truth.markers.lineage and self.result.lineage)

    @cached_property
    def errors(self) -> dict[str, np.ndarray]:
        """The objects at which each kind of AOGM error lies."""
        if self.matching is None:
            return {}
        return object_errors(self.matching) | (link_errors(self.matching) if self.tracked else {})

    @cached_property
    def biology(self) -> Biology:
        assert self.matching is not None
        return Biology(self.matching)

    @cached_property
    def identity(self) -> Identity:
        assert self.matching is not None
        return Identity(self.matching)

    @cached_property
    def _known(self) -> dict[str, Score]:
        return {}

    def _score(self, name: str) -> Score:
        if name not in self._known:
            self._known[name] = self._formulas.get(name, lambda: None)()
        return self._known[name]

    def _cost(self, *kinds: str) -> float:
        return float(sum(getattr(self.weights, kind) * len(self.errors[kind]) for kind in kinds))

    def _count(self, kind: str) -> int:
        return len(self.errors[kind])

    def _mean(self, *names: str, of_defined: bool = False) -> Score:
        values = [value for value in map(self._score, names) if value is not None]
        return sum(values) / len(values) if values and (of_defined or len(values) == len(names)) else None

    @cached_property
    def _formulas(self) -> dict[str, Callable[[], Score]]:
        """The measures that this result and truth support."""
        markers, outlines = self.truth.markers, self.truth.outlines
        formulas: dict[str, Callable[[], Score]] = {
            "OP_CSB": partial(self._mean, "DET", "SEG"),
            "OP_CTB": partial(self._mean, "SEG", "TRA"),
        }
        if outlines is not None and len(outlines.plane):
            formulas["SEG"] = lambda: float(jaccard(outlines, self.result.objects).mean())
        if markers is None:
            return formulas
        objects = float(self.weights.FN * len(markers.objects))
        formulas["DET"] = lambda: normalised(self._cost("NS", "FN", "FP"), objects)
        formulas |= {f"AOGM_{kind}": partial(self._count, kind) for kind in Weights._fields[: 6 if self.tracked else 3]}
        if markers.lineage is None or not self.tracked:
            return formulas
        links = self.weights.EA * int(np.count_nonzero(markers.lineage.parent >= 0))
        formulas |= {
            "TRA": lambda: normalised(self._cost(*Weights._fields), objects + links),
            "LNK": lambda: normalised(self._cost("ED", "EA", "EC"), links),
            "AOGM": partial(self._cost, *Weights._fields),
            "AOGM_0": lambda: objects + links,
            "CT": lambda: self.biology.complete_tracks(),
            "TF": lambda: self.biology.track_fractions(),
            "CCA": lambda: self.biology.cycle_accuracy(),
            "BIO": partial(self._score, f"BIO({USUAL_TOLERANCE})"),
            "OP_CLB": partial(self._score, f"OP_CLB({USUAL_TOLERANCE})"),
        }
        for i in TOLERANCES:
            formulas[f"BC({i})"] = partial(lambda i: self.biology.branching_correctness(i), i)
            formulas[f"BIO({i})"] = partial(self._mean, "CT", "TF", f"BC({i})", "CCA", of_defined=True)
            formulas[f"OP_CLB({i})"] = partial(self._mean, "LNK", f"BIO({i})")
        if len(markers.objects):
            formulas["MOTA"], formulas["IDF1"] = lambda: self.identity.mota(), lambda: self.identity.idf1()
            formulas["HOTA"], formulas["CHOTA"] = lambda: self.identity.hota(), lambda: self.identity.chota()
        return formulas
