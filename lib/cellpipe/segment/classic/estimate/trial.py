"""Segmenting the sample frames with one recipe."""

from dataclasses import dataclass, replace
from typing import Any

from cellpipe.model import Grid, Objects
from cellpipe.segment.classic.estimate.evidence import Evidence
from cellpipe.segment.classic.estimate.recipes import Recipe, parameters
from cellpipe.segment.classic.estimate.view import View
from cellpipe.segment.classic.settings import Segmenting
from cellpipe.segment.classic.stages import Work, labels_of


@dataclass(frozen=True, eq=False)
class Trial:
    """A recipe's parameter `values` for a view, the `evidence` for the regions that they give, and its sum.

    Only the `score` of trials on the same frames can be compared.
    """

    view: View
    values: dict[str, Any]
    evidence: Evidence
    score: float

    @classmethod
    def of(cls, view: View, recipe: Recipe) -> "Trial":
        """Run the recipe. The view has one frame, or else pairs of successive frames."""
        values = parameters(recipe, view)
        settings = Segmenting.of(values)
        settings = replace(settings, min_area=settings.min_area / float(view.bins.prod()))
        grid = Grid(view.images[0].shape, range(1), tuple(view.scale))
        labels = (labels_of(Work(image, view.scale, floor=0), settings) for image in view.images)
        regions = [Objects.of_frame(each, grid) for each in labels]

        following: list[Objects | None] = [*regions[1::2]] or [None]
        parts = [
            Evidence.of(view, settings, 2 * pair, regions[2 * pair], after) for pair, after in enumerate(following)
        ]
        evidence = Evidence.joined(parts)
        return cls(view, values, evidence, recipe.favour * float(evidence.weight.sum()))
