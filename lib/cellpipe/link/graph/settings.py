"""What can be asked of the graph tracker."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Settings:
    """The dissertation's two parameters, and switches.

    Attributes
    ----------
    delta_t : the most frames that a link may span; 1 allows no gaps. None is 3 with the dissertation's
        costs and 6 with learned ones.
    roi : the side of the region searched for a cell's successor, in typical cell sizes.
        None is 2 with the dissertation's costs, and follows the movie's own motion with learned ones.
    untangle : whether to split clumps and merge fragments.
    fill : whether to draw masks into gaps.
    divisions : whether cells can divide.
    """

    delta_t: int | None = None
    roi: float | None = None
    untangle: bool = True
    fill: bool = True
    divisions: bool = True
