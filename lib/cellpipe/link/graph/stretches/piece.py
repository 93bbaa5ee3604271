"""What is kept of a tracked stretch."""

from dataclasses import dataclass

import numpy as np

from cellpipe.link.graph.stretches.plan import Stretch
from cellpipe.masks.edit import REPAIR, repairs
from cellpipe.model import Grid, Objects, Runs, Sequence

Table = dict[str, np.ndarray]

MASKS = "masks"


@dataclass(frozen=True, eq=False)
class Piece:
    """The frames that a stretch settles, as tables of plain arrays, which can be sent and stored.

    Attributes
    ----------
    masks
        For `MASKS` and each kind of masks aside: the runs' "start", "length" and "owner", and the objects' columns.
    links
        For each object, its "parent" within these frames or -1, and the columns of its link.
    crossing
        The links into the margins: the object "inside", the flat index in the movie of a pixel of the one "outside",
        a number for the "mother" that is the same for sisters, whether the link "leaves", and the link's columns.
    timed_out
        Whether the solver reached its time limit.
    """

    masks: dict[str, Table]
    links: Table
    crossing: Table
    timed_out: bool = False

    @classmethod
    def of(cls, tracked: Sequence, stretch: Stretch, timed_out: bool) -> "Piece":
        """Cut the margins off a tracked stretch."""
        lineage = tracked.lineage
        assert lineage is not None
        begin = stretch.begin - stretch.first
        end = stretch.end - stretch.first
        low, high = tracked.objects.bounds[[begin, end]].tolist()
        core = tracked.stretch(begin, end)
        assert core.lineage is not None
        masks = {name: each.runs._asdict() | each.columns for name, each in core.aside.items()}
        masks[MASKS] = core.objects.runs._asdict() | {REPAIR: repairs(core.objects)}

        target = np.flatnonzero(lineage.parent >= 0)
        source = lineage.parent[target]
        leaves = (source >= low) & (source < high)
        crosses = leaves != ((target >= low) & (target < high))
        outside = np.where(leaves, target, source)[crosses]
        crossing = {
            "inside": np.where(leaves, source, target)[crosses] - low,
            "outside": _inner_pixels(tracked.objects, outside) + stretch.first * tracked.grid.voxels,
            "mother": source[crosses],
            "leaves": leaves[crosses],
        }
        crossing |= {name: column[target[crosses]] for name, column in lineage.columns.items()}
        return cls(masks, {"parent": core.lineage.parent} | core.lineage.columns, crossing, timed_out)

    def sequence(self, grid: Grid) -> Sequence:
        """The masks and those aside, on the `grid` of their frames."""
        objects = {}
        for kind, table in self.masks.items():
            columns = {name: column for name, column in table.items() if name not in Runs._fields}
            objects[kind] = Objects(grid, Runs(*(table[name] for name in Runs._fields)), columns)
        return Sequence(objects.pop(MASKS), aside=objects)

    def to_arrays(self) -> Table:
        """All tables as one, with names such as "links/parent"."""
        tables = self.masks | {"links": self.links, "crossing": self.crossing}
        return {f"{kind}/{name}": column for kind, table in tables.items() for name, column in table.items()}

    @classmethod
    def from_arrays(cls, arrays: Table) -> "Piece":
        tables: dict[str, Table] = {}
        for key, column in arrays.items():
            kind, _, name = key.partition("/")
            tables.setdefault(kind, {})[name] = column
        links = tables.pop("links")
        crossing = tables.pop("crossing")
        return cls(tables, links, crossing)


def _inner_pixels(objects: Objects, ids: np.ndarray) -> np.ndarray:
    """The flat index of a pixel near the middle of each of the objects `ids`."""
    is_wanted = np.bincount(ids, minlength=len(objects)) > 0
    if not is_wanted.any():
        return np.zeros(0, int)
    wanted = objects.select(is_wanted)
    grid = objects.grid
    index = np.ravel_multi_index((wanted.frame, *wanted.inner_pixel.T), (grid.frames, *grid.shape))
    return index[np.cumsum(is_wanted)[ids] - 1]
