"""What the tracker learns about a movie as a whole."""

from collections.abc import Mapping
from dataclasses import dataclass, field

import numpy as np

from cellpipe.link.graph.network import chance

USUAL_ERRORS = 0.04  # segmentation errors of one kind for each object, in the movies that networks learn from
PRIOR_ERRORS = 0.5  # added to a movie's count, so that the rate is never 0
RATE_ROUNDS = 10  # of the fixed-point iteration


@dataclass(frozen=True, eq=False)
class Statistics:
    """Named numbers that hold for a whole movie, such as the length of its cell cycle.

    Every such number passes through `settle`. So a part of a movie can be tracked with the numbers of the whole:
    give it what another run has `measured`.

    Examples
    --------
    >>> whole = Statistics()
    >>> whole.settle("cycle_length", 40)
    40.0
    >>> Statistics(given=whole.measured).settle("cycle_length", 12)
    40.0
    """

    given: Mapping[str, float] = field(default_factory=dict)
    measured: dict[str, float] = field(default_factory=dict)

    def settle(self, name: str, value: float) -> float:
        """Note the value that these objects suggest, and return the one to use. A later stage's note wins."""
        self.measured[name] = float(value)
        return self.given.get(name, float(value))


def rarity(log_odds: np.ndarray, objects: int) -> float:
    """What to add to the log-odds of a kind of segmentation error, given how rare it seems among so many objects.

    The networks learned from movies with `USUAL_ERRORS`. This finds the lower rate that agrees with its own
    posteriors (Saerens et al., Neural Computation 2002), so that good masks get the benefit of the doubt.
    """
    shift = 0.0
    for _ in range(RATE_ROUNDS):
        errors = chance(log_odds + shift).sum() + PRIOR_ERRORS
        shift = min(0.0, float(np.log(errors / (USUAL_ERRORS * objects))))
    return shift
