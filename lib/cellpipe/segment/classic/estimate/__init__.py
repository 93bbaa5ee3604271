"""Band-pass settings for bright cells, from the images themselves.

1. One forgiving recipe is tried for each of a ladder of radii. The regions of the best trial give the cells' radius.
2. Several recipes are tried for that radius, and the best is kept.
3. Its regions tell whether the field holds cells, nothing, or something that the method does not suit.

`Evidence` judges each trial, without a truth.
"""

from cellpipe.segment.classic.estimate.search import estimate

__all__ = ["estimate"]
