"""All measures by name. Each part of the work is done once, and only if a wanted measure needs it."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass, replace
from functools import cached_property, partial

import numpy as np

from cellpipe.base.errors import InputError
from cellpipe.base.groups import take
from cellpipe.measure.filter import inside_field
from cellpipe.metrics.aogm import LINK_EDITS, OBJECT_EDITS, Weights, link_errors, normalised, object_errors
from cellpipe.metrics.biology import Biology
from cellpipe.metrics.identity import Identity
from cellpipe.metrics.matching import Matching, jaccard
from cellpipe.metrics.points import PointMatching
from cellpipe.model import Outlines, Sequence, Truth

TOLERANCES = range(4)  # frames by which a division may be off
USUAL_TOLERANCE = 1
MARKER_SHARE = 0.5  # true objects that typically have less than this share of their matches' size are mere markers
MEASURES = (
    *("SEG", "DET", "TRA", "LNK", "AOGM", "AOGM_0"),
    *(f"AOGM_{kind}" for kind in Weights._fields),
    *("OP_CSB", "OP_CTB", "CT", "TF"),
    *(f"BC({i})" for i in TOLERANCES),
    *("CCA", "BIO", "OP_CLB"),
    *(f"{name}({i})" for name in ("BIO", "OP_CLB") for i in TOLERANCES),
    *("MOTA", "IDF1", "HOTA", "CHOTA"),
)
_FAMILIES = {"BC": "BC(", "AOGM": "AOGM"}  # names that stand for all measures that begin so

Score = float | None
Formulas = dict[str, Callable[[], Score]]


def measures_named(text: str | None) -> list[str]:
    """The measures in a user's list; all of them if it is empty.

    >>> measures_named("tra, BC")
    ['TRA', 'BC(0)', 'BC(1)', 'BC(2)', 'BC(3)']
    """
    names: list[str] = []
    for name in (text or "").upper().replace(",", " ").split():
        if name in _FAMILIES:
            names += [known for known in MEASURES if known.startswith(_FAMILIES[name])]
        else:
            names.append(_known(name))
    return list(dict.fromkeys(names or MEASURES))


def _known(name: str) -> str:
    if name not in MEASURES:
        raise InputError(f"there is no measure {name}; choose from {', '.join(MEASURES)}")
    return name


@dataclass(frozen=True, eq=False)
class Evaluation:
    """A result and its truth: masks on the same grid, or points in the same frames.

    Attributes
    ----------
    weights : of AOGM's edits.
    partial : the truth annotates only some cells, and result objects and tracks beyond it are not penalised.
    distance : below which points match, in the unit of x; by default half the typical distance between true points.

    Examples
    --------
    >>> masks = Sequence.from_array(np.array([[[1, 1, 0, 2]]]))
    >>> Evaluation(Sequence.from_array(np.array([[[5, 5, 0, 0]]])), Truth.complete(masks)).scores(["SEG", "TRA"])
    {'SEG': 0.5, 'TRA': None}
    """

    result: Sequence
    truth: Truth
    weights: Weights = Weights()
    partial: bool = False
    distance: float | None = None

    def __post_init__(self) -> None:
        reference = self.truth.markers
        if reference is None and self.truth.outlines is not None:
            reference = self.truth.outlines.masks
        if reference is None:
            return
        true = reference.grid
        found = self.result.grid
        if self.of_points:
            if true.ndim != found.ndim:
                raise InputError(f"the truth's points are {true.ndim}D and the result's {found.ndim}D; check the axes")
            if true.numbers != found.numbers:
                raise InputError(
                    f"the result has {found.span} and the truth {true.span}; "
                    "number them alike, or cut the longer one with filter-tracks --frames"
                )
        elif (true.frames, true.shape) != (found.frames, found.shape):
            raise InputError(
                f"the result has {found.frames} frames of shape {found.shape}, "
                f"and the truth {true.frames} of shape {true.shape}; give the truth of this movie"
            )

    @property
    def of_points(self) -> bool:
        """Whether both sides are points, which match by distance."""
        return self.result.is_points and self.truth.markers is not None and self.truth.markers.is_points

    @property
    def tracked(self) -> bool:
        """Whether both sides have a lineage."""
        return bool(self.truth.markers and self.truth.markers.lineage and self.result.lineage)

    def in_field(self, margin: int) -> "Evaluation":
        """Both sides without the objects that lie wholly within `margin` pixels of a side.

        A marker says nothing of how far its cell reaches, so it stays if the mask that covers it does.
        """
        if self.of_points:
            raise InputError("--foi needs the sides of a frame, and points have none; remove the outer rows instead")
        result_inside = inside_field(self.result.objects, margin)
        markers = self.truth.markers
        outlines = self.truth.outlines
        if markers is not None and self.matching is not None:
            inside = inside_field(markers.objects, margin)
            if _are_markers(self.matching):
                inside |= take(result_inside, self.matching.match, False)
            markers = markers.select(inside)
        if outlines is not None:
            inside = inside_field(outlines.masks.objects, margin)
            outlines = Outlines(outlines.masks.select(inside), outlines.plane[inside])
        return replace(self, result=self.result.select(result_inside), truth=Truth(markers, outlines))

    def scores(self, names: Iterable[str] = MEASURES) -> dict[str, Score]:
        """The named measures; None for one that is undefined, or that the result or the truth cannot support."""
        return {name: self._score(_known(name)) for name in names}

    @cached_property
    def matching(self) -> Matching | None:
        """Of the truth's markers, if it has any."""
        markers = self.truth.markers
        if markers is None:
            return None
        if self.of_points:
            return PointMatching(markers, self.result, self.partial, self.distance)
        return Matching(markers, self.result, self.partial)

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
    def _computed(self) -> dict[str, Score]:
        return {}

    def _score(self, name: str) -> Score:
        if name not in self._computed:
            formula = self._formulas().get(name)
            self._computed[name] = formula() if formula else None
        return self._computed[name]

    def _cost(self, edits: Iterable[str]) -> float:
        return float(sum(getattr(self.weights, edit) * self._count(edit) for edit in edits))

    def _count(self, edit: str) -> int:
        return len(self.errors[edit])

    def _mean(self, *names: str, of_defined: bool = False) -> Score:
        """The mean of some measures, if all are defined; or with `of_defined`, of those that are."""
        values = [value for value in map(self._score, names) if value is not None]
        if not values or (len(values) < len(names) and not of_defined):
            return None
        return sum(values) / len(values)

    def _formulas(self) -> Formulas:
        """The measures that this result and truth support."""
        markers = self.truth.markers
        outlines = self.truth.outlines
        formulas: Formulas = {
            "OP_CSB": partial(self._mean, "DET", "SEG"),
            "OP_CTB": partial(self._mean, "SEG", "TRA"),
        }
        if outlines is not None and len(outlines.plane) and not self.of_points:
            formulas["SEG"] = lambda: float(jaccard(outlines, self.result.objects).mean())
        if markers is not None:
            formulas["DET"] = lambda: normalised(self._cost(OBJECT_EDITS), self._all_objects)
            formulas |= {f"AOGM_{edit}": partial(self._count, edit) for edit in OBJECT_EDITS}
        if markers is not None and self.tracked:
            formulas |= self._graph_formulas() | self._biological_formulas()
            if len(markers.objects):
                formulas |= self._identity_formulas()
        return formulas

    @cached_property
    def _all_objects(self) -> float:
        """The cost of adding all true objects."""
        assert self.truth.markers is not None
        return float(self.weights.FN * len(self.truth.markers.objects))

    @cached_property
    def _all_links(self) -> float:
        """The cost of adding all true links."""
        assert self.matching is not None
        true_lineage, _ = self.matching.lineages
        return self.weights.EA * int(np.count_nonzero(true_lineage.parent >= 0))

    def _graph_formulas(self) -> Formulas:
        return {
            "TRA": lambda: normalised(self._cost(Weights._fields), self._all_objects + self._all_links),
            "LNK": lambda: normalised(self._cost(LINK_EDITS), self._all_links),
            "AOGM": lambda: self._cost(Weights._fields),
            "AOGM_0": lambda: self._all_objects + self._all_links,
            **{f"AOGM_{edit}": partial(self._count, edit) for edit in LINK_EDITS},
        }

    def _biological_formulas(self) -> Formulas:
        def branching_correctness(tolerance: int) -> Score:
            return self.biology.branching_correctness(tolerance)

        formulas: Formulas = {
            "CT": lambda: self.biology.complete_tracks(),
            "TF": lambda: self.biology.track_fractions(),
            "CCA": lambda: self.biology.cycle_accuracy(),
            "BIO": partial(self._score, f"BIO({USUAL_TOLERANCE})"),
            "OP_CLB": partial(self._score, f"OP_CLB({USUAL_TOLERANCE})"),
        }
        for i in TOLERANCES:
            formulas[f"BC({i})"] = partial(branching_correctness, i)
            formulas[f"BIO({i})"] = partial(self._mean, "CT", "TF", f"BC({i})", "CCA", of_defined=True)
            formulas[f"OP_CLB({i})"] = partial(self._mean, "LNK", f"BIO({i})")
        return formulas

    def _identity_formulas(self) -> Formulas:
        return {
            "MOTA": lambda: self.identity.mota(),
            "IDF1": lambda: self.identity.idf1(),
            "HOTA": lambda: self.identity.hota(),
            "CHOTA": lambda: self.identity.chota(),
        }


def _are_markers(matching: Matching) -> bool:
    """Whether the true objects only mark their cells, and do not outline them."""
    true = np.flatnonzero(matching.sole >= 0)
    share = matching.truth.objects.area[true] / matching.result.objects.area[matching.sole[true]]
    return len(true) > 0 and bool(np.median(share) < MARKER_SHARE)
