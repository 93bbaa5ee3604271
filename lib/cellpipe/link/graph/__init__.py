"""The graph tracker: links masks by choosing events, and repairs them."""

from cellpipe.link.graph.learned.network import CostModel
from cellpipe.link.graph.settings import Settings
from cellpipe.link.graph.tracker import Costs, load_costs, track_graph

__all__ = ["CostModel", "Costs", "Settings", "load_costs", "track_graph"]
