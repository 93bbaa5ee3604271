"""The graph tracker: links masks by choosing events, and repairs them. Start reading at tracker.py."""

from cellpipe.link.graph.constraints import Constraints
from cellpipe.link.graph.costs import CostModel
from cellpipe.link.graph.movie import load_costs, track_graph
from cellpipe.link.graph.settings import Settings
from cellpipe.link.graph.tracker import Costs

__all__ = ["Constraints", "CostModel", "Costs", "Settings", "load_costs", "track_graph"]
