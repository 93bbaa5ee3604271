"""`segment-cells`: a trained network that needs no annotation, no settings and no torch."""

from cellpipe.segment.cells.model import CellModel, Network, shipped_model
from cellpipe.segment.cells.movie import CellSegmenter

__all__ = ["CellModel", "CellSegmenter", "Network", "shipped_model"]
