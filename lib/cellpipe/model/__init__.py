"""What every tool works on: a `Sequence` of `Objects` on a `Grid`, and their `Lineage`."""

from cellpipe.model.corrections import Correction
from cellpipe.model.grid import Grid
from cellpipe.model.lineage import Lineage
from cellpipe.model.objects import Objects
from cellpipe.model.runs import Runs
from cellpipe.model.sequence import Sequence
from cellpipe.model.truth import Outlines, Truth

__all__ = ["Correction", "Grid", "Lineage", "Objects", "Outlines", "Runs", "Sequence", "Truth"]
