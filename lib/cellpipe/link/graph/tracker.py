"""From masks to a lineage with repaired masks, in stages."""

from collections.abc import Callable
from dataclasses import dataclass, field, replace
from typing import Literal

from cellpipe.link.graph.constraints import Constraints
from cellpipe.link.graph.costs import CostModel
from cellpipe.link.graph.paper.linker import link_by_position
from cellpipe.link.graph.scene import INTENSITY
from cellpipe.link.graph.settings import Settings
from cellpipe.link.graph.stages.brightness import measure_brightness
from cellpipe.link.graph.stages.budding import link_buds
from cellpipe.link.graph.stages.candidates import propose_links
from cellpipe.link.graph.stages.clumps import split_clumps
from cellpipe.link.graph.stages.confidence import rate_links
from cellpipe.link.graph.stages.debris import drop_debris, link_again
from cellpipe.link.graph.stages.doubtful import admit_doubtful
from cellpipe.link.graph.stages.fragments import merge_fragments
from cellpipe.link.graph.stages.gaps import fill_gaps
from cellpipe.link.graph.stages.lineage import choose_lineage
from cellpipe.link.graph.stages.missed import find_missed_cells
from cellpipe.link.graph.state import Image, State
from cellpipe.link.graph.statistics import Statistics
from cellpipe.masks.edit import repaired_sequence
from cellpipe.masks.shape import measuring_grid
from cellpipe.model import Lineage, Objects, Sequence
from cellpipe.model.objects import CELL_CHANCE, MOTION
from cellpipe.model.sequence import CANDIDATES
from cellpipe.solve import Solver

Costs = Literal["learned", "paper"] | CostModel
Stage = Callable[[State], State]

STAGES: tuple[Stage, ...] = (
    admit_doubtful,
    measure_brightness,
    propose_links,
    merge_fragments,
    split_clumps,
    choose_lineage,
    find_missed_cells,
    drop_debris,
    link_again,
    rate_links,
    link_buds,
    fill_gaps,
)
PAPER_STAGES: tuple[Stage, ...] = (
    link_by_position,
    fill_gaps,
)

EVIDENCE = (INTENSITY, MOTION, CELL_CHANCE)  # the input's object columns that stages get to see


@dataclass(frozen=True, eq=False)
class Linker:
    """The stages with all that they need besides the masks. `track_graph` explains the attributes."""

    settings: Settings = field(default_factory=Settings)
    costs: Costs = "learned"
    image: Image | None = None
    solver: Solver = field(default_factory=Solver)
    workers: int = 1
    statistics: Statistics = field(default_factory=Statistics)

    def __call__(self, sequence: Sequence, constraints: Constraints | None = None) -> Sequence:
        """Run all stages on a sequence."""
        state = self.first_state(sequence, constraints)
        for stage in PAPER_STAGES if self.costs == "paper" else STAGES:
            if len(state.objects):
                state = stage(state)
        lineage = Lineage.from_parents(state.parent, state.objects.frame, **state.link_columns)
        return repaired_sequence(sequence, state.objects, lineage)

    def first_state(self, sequence: Sequence, constraints: Constraints | None = None) -> State:
        """What the first stage gets."""
        given = sequence.objects
        evidence = {name: column for name, column in given.columns.items() if name in EVIDENCE}
        return replace(
            State.of(Objects(measuring_grid(given), given.runs, evidence), self.settings, self.model),
            solver=self.solver,
            image=self.image,
            workers=self.workers,
            constraints=constraints or Constraints(),
            statistics=self.statistics,
            doubtful=sequence.aside.get(CANDIDATES),
        )

    @property
    def model(self) -> CostModel:
        """The networks. An empty model asks the shipped one, if it is asked at all."""
        return self.costs if isinstance(self.costs, CostModel) else CostModel({})

    def only_linking(self) -> "Linker":
        """The same, but one that changes no mask."""
        return replace(self, settings=replace(self.settings, untangle=False, fill=False, drop_debris=False))
