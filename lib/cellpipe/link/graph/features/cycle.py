"""Features of each object's place in the cell cycle. A division is taken to be where a lasting strand branches off."""

from typing import NamedTuple

import numpy as np

from cellpipe.link.graph.features.scales import soft_log
from cellpipe.link.graph.features.table import Features, shared
from cellpipe.link.graph.links import AHEAD, BEHIND, Links

AGE = Features("age")
FATE = Features("fate")

LASTING_DAUGHTER = 3  # frames
ENOUGH_CYCLES = 10  # seen from birth to division, to measure their length
CYCLE_QUANTILE = 0.7  # above the median, since false divisions and the movie's ends cut cycles short
CYCLE_FLOOR = 0.05  # typical cycles


class Cycles(NamedTuple):
    """For each object, its cell's past and future in typical cycles, and whether each ends in a division."""

    age: np.ndarray
    birth_seen: np.ndarray
    time_left: np.ndarray
    division_seen: np.ndarray


@shared
def _cycles(links: Links) -> Cycles:
    frame = links.scene.frame
    branches_off = (links.strand_frames(BEHIND) == 0) & (links.behind.best_odds > 0)
    newborn = branches_off & (links.strand_frames(AHEAD) >= LASTING_DAUGHTER)
    mother = np.zeros(len(frame), bool)
    mother[links.behind.partner[newborn]] = True
    newborn[links.target[links.mutual & mother[links.source]]] = True  # the sister that carries the strand on

    within_a_cell = links.mutual & ~mother[links.source]
    first = links.chain_end(within_a_cell, BEHIND)
    last = links.chain_end(within_a_cell, AHEAD)
    age = frame - frame[first] + 1
    time_left = frame[last] - frame + 1

    whole_cycles = age[mother & newborn[first]]
    if len(whole_cycles) >= ENOUGH_CYCLES:
        typical = np.quantile(whole_cycles, CYCLE_QUANTILE)
    else:
        typical = min(len(frame) / (mother.sum() + 1), frame[-1] + 1)
    typical = links.scene.statistics.settle("cycle_length", typical)
    return Cycles(age / typical, newborn[first], time_left / typical, mother[last])


@AGE.add
def age(links: Links) -> np.ndarray:
    """The logarithm of the time since the cell was born or first seen, in typical cycles."""
    return soft_log(_cycles(links).age, CYCLE_FLOOR)


@AGE.add
def birth_seen(links: Links) -> np.ndarray:
    """1 if the cell began in a division."""
    return _cycles(links).birth_seen


@FATE.add
def time_left(links: Links) -> np.ndarray:
    """The logarithm of the time until the cell divides or is last seen, in typical cycles."""
    return soft_log(_cycles(links).time_left, CYCLE_FLOOR)


@FATE.add
def division_seen(links: Links) -> np.ndarray:
    """1 if the cell ends in a division."""
    return _cycles(links).division_seen
