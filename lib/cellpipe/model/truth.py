"""Reference annotations."""

from dataclasses import dataclass

import numpy as np

from cellpipe.model.sequence import Sequence


@dataclass(frozen=True, eq=False)
class Outlines:
    """Exact masks of some cells. `plane` is the z of a mask drawn in one slice only, and -1 for a whole one."""

    masks: Sequence
    plane: np.ndarray

    @classmethod
    def whole(cls, masks: Sequence) -> "Outlines":
        return cls(masks, np.full(len(masks.objects), -1))


@dataclass(frozen=True, eq=False)
class Truth:
    """Markers of all cells, with their lineage if known (TRA), and outlines (SEG). Either may be absent."""

    markers: Sequence | None
    outlines: Outlines | None

    @classmethod
    def complete(cls, masks: Sequence) -> "Truth":
        """A truth whose masks are both the markers and the outlines."""
        return cls(masks, Outlines.whole(masks))
