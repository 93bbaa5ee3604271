"""The one state that passes through the tracker's stages."""

from collections.abc import Callable
from dataclasses import dataclass, field, replace

import numpy as np

from cellpipe.base.groups import take
from cellpipe.link.graph.constraints import Constraints
from cellpipe.link.graph.costs import Judge
from cellpipe.link.graph.features.confidence import ChosenLinks
from cellpipe.link.graph.links import Links
from cellpipe.link.graph.scene import Scene
from cellpipe.link.graph.settings import Settings
from cellpipe.link.graph.statistics import Statistics
from cellpipe.masks.edit import Repair, repairs
from cellpipe.model import Objects
from cellpipe.solve import Solver

Image = Callable[[int], np.ndarray]
"""Gives the raw frame for a frame's index."""

ORIGIN = "origin"  # an object column, which repairs hand on: the index of the input's mask that it came from


@dataclass(frozen=True, eq=False)
class State:
    """A movie on its way through the tracker. A stage returns a changed copy; it changes masks only by `edited`.

    Attributes
    ----------
    objects
        The masks as repaired so far, on the grid to measure on. `origin` and `repairs` tell their history.
    view_offset
        How far the view has jumped by each frame, in voxel widths.
    parent, link_columns
        The lineage so far: each object's predecessor or -1, and values about its link to that.
    constraints
        Fixed and forbidden links, fixed starts and ends, in terms of the present `objects`.
    statistics
        What is known about the movie as a whole.
    image
        The way to the pixels, if there are any.
    doubtful
        A segmenter's doubtful masks, which `admit_doubtful` puts among the objects.
    candidates, chosen
        The likely links between the present objects, and those of them in the lineage, once a stage has found them.
    """

    objects: Objects
    view_offset: np.ndarray
    parent: np.ndarray
    settings: Settings
    costs: Judge
    solver: Solver = field(default_factory=Solver)
    image: Image | None = None
    workers: int = 1
    constraints: Constraints = field(default_factory=Constraints)
    statistics: Statistics = field(default_factory=Statistics)
    link_columns: dict[str, np.ndarray] = field(default_factory=dict)
    doubtful: Objects | None = None
    candidates: Links | None = None
    chosen: ChosenLinks | None = None

    @classmethod
    def of(cls, objects: Objects, settings: Settings, costs: Judge) -> "State":
        """The state before the first stage."""
        objects = objects.with_columns(**{ORIGIN: np.arange(len(objects))})
        view_offset = np.zeros((objects.grid.frames, objects.grid.ndim))
        return cls(objects, view_offset, np.full(len(objects), -1), settings, costs)

    @property
    def repairs(self) -> np.ndarray:
        """Each object's `Repair` bits from this run."""
        return repairs(self.objects)

    @property
    def origin(self) -> np.ndarray:
        """The input's mask that each object is, was cut from or was mostly merged from; -1 for an added one."""
        return np.where(self.repairs & Repair.ADDED.value, -1, self.objects.columns[ORIGIN])

    @property
    def links(self) -> Links:
        """The `candidates`, for a stage that comes after they were proposed."""
        assert self.candidates is not None, "this stage must follow propose_links"
        return self.candidates

    def edited(self, objects: Objects, now: np.ndarray) -> "State":
        """The state with other masks. All that is known about the unchanged ones is carried over.

        Parameters
        ----------
        objects
            From `masks.edit` or `Objects.select`, which hand the columns on.
        now
            Each present object's index among them, or -1 if it was changed or dropped.
        """
        unchanged = np.flatnonzero(now >= 0)
        if len(unchanged) == len(now) == len(objects):
            return self
        was = np.full(len(objects), -1)
        was[now[unchanged]] = unchanged
        parent = take(now, take(self.parent, was))
        link = np.where(parent >= 0, was, -1)
        columns = {name: take(column, link, no_link(column)) for name, column in self.link_columns.items()}
        candidates = None
        if self.candidates is not None:
            candidates = self.candidates.carried(Scene(objects, self.view_offset, self.statistics), now)
        return replace(
            self,
            objects=objects,
            parent=parent,
            link_columns=columns,
            constraints=self.constraints.carried(now),
            candidates=candidates,
            chosen=None,
        )


def no_link(column: np.ndarray) -> float:
    """What a column about links holds for an object without a parent."""
    return np.nan if column.dtype.kind == "f" else 0
