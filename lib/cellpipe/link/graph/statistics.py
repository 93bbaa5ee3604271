"""What the tracker learns about a movie as a whole."""

from collections.abc import Mapping
from dataclasses import dataclass, field

import numpy as np

from cellpipe.link.graph.network import chance

USUAL_ERRORS = 0.04  # segmentation errors of one kind for each object, in the movies that networks learn from
PRIOR_ERRORS = 0.5  # added to a movie's count, so that the rate is never 0
RATE_ROUNDS = 10  # of the fixed-point iteration

CLEAR_ODDS = 2.0  # a case of an error with these log-odds counts half as a clear one
MISTAKEN_SHARE = 0.8  # the most clear cases of an error that true masks show, for each unsure link
WARINESS = 12  # log-odds, for each factor of e by which the clear cases fall short of that,
LEAST_DISTRUST = 1.0  # but no more than this in a movie whose links are all sure,
DISTRUST = 500  # and 5 more for each hundredth of its links that are unsure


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


def wariness(log_odds: np.ndarray, unsure_links: float, objects: int) -> float:
    """What to add to the log-odds of a kind of segmentation error, given how far this movie's links can be trusted.

    A wrong link between true masks looks like a gap, a clump or a fragment. So where many links are in doubt, as in a
    tissue whose frames lie far apart, the clear cases must be more than that doubt explains.

    Parameters
    ----------
    log_odds
        Of each possible case of the error.
    unsure_links
        How many links are expected to be judged wrongly.

    Examples
    --------
    >>> clear_cases = np.full(30, 8.0)
    >>> wariness(clear_cases, 20, 2000), wariness(clear_cases, 200, 2000) < -9
    (0.0, True)
    """
    clear = chance(log_odds - CLEAR_ODDS).sum() + PRIOR_ERRORS
    shortfall = max(float(np.log(MISTAKEN_SHARE * unsure_links / clear + 1e-9)), 0)
    return 0.0 - min(WARINESS * shortfall, LEAST_DISTRUST + DISTRUST * unsure_links / objects)
