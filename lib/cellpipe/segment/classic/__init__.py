"""The segmentation methods of Klas Magnusson's Baxter Algorithms."""

from cellpipe.segment.classic.movie import Segmenter, segment_classic
from cellpipe.segment.classic.settings import Segmenting

__all__ = ["Segmenter", "Segmenting", "segment_classic"]
