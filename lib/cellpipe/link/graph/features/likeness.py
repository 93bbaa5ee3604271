"""Features of a division's likeness to the movie's clear ones. The divisions of one cell type resemble each other.

Each `TRAIT` reaches the networks as "unusual.TRAIT": its distance from the usual value in this movie.
"""

import numpy as np

from cellpipe.link.graph.features import divisions as plain
from cellpipe.link.graph.features.divisions import DIVISION, Divisions
from cellpipe.link.graph.features.objects import OBJECT
from cellpipe.link.graph.features.scales import soft_log
from cellpipe.link.graph.features.table import Feature, Features, shared
from cellpipe.link.graph.network import chance

TRAIT = Features("trait of a division")

DIVISION_LIKENESS = Features("division", base=DIVISION)
"""All features of a division: the plain ones, and its likeness."""

FORM = {"size": "relative_size", "elongation": "elongation"}
LIGHT = {"brightness": "brightness", "contrast": "contrast"}

CLEAR_ODDS = 1.0  # a division whose weaker link has these log-odds counts half as a clear one
CLEAR_LIFETIME = 2  # frames that the daughters of a clear division outlast
PRIOR_VARIANCE = 0.05  # of a trait; it counts as one more division, so that a spread is never 0
PLENTY = 20  # clear divisions; more say no more about the usual


def _of(divisions: Divisions, name: str) -> np.ndarray:
    return OBJECT[name].values(divisions.scene)


def _daughters_mean(divisions: Divisions, name: str) -> np.ndarray:
    first, second = divisions.daughters()
    values = _of(divisions, name)
    return (values[first] + values[second]) / 2


TRAIT.add(plain.growth)
TRAIT.add(plain.mother_alignment)


@TRAIT.add
def distance(divisions: Divisions) -> np.ndarray:
    """The logarithm of the distance between the daughters, in typical radii."""
    return soft_log(divisions.distance / divisions.scene.typical_radius[divisions.mother])


@TRAIT.add
def mother_growth(divisions: Divisions) -> np.ndarray:
    """The mother's log area less hers two partners earlier."""
    log_area = divisions.scene.log_area
    return log_area[divisions.mother] - log_area[divisions.earlier_mother]


@TRAIT.add_for(FORM | LIGHT)
def of_mother(divisions: Divisions, name: str) -> np.ndarray:
    """The mother's."""
    return _of(divisions, name)[divisions.mother]


@TRAIT.add_for(FORM)
def of_daughters(divisions: Divisions, name: str) -> np.ndarray:
    """The mean of both daughters."""
    return _daughters_mean(divisions, name)


@TRAIT.add_for(LIGHT)
def change_before(divisions: Divisions, name: str) -> np.ndarray:
    """The mother's, less hers two partners earlier."""
    values = _of(divisions, name)
    return values[divisions.mother] - values[divisions.earlier_mother]


@TRAIT.add_for(LIGHT)
def change_at_birth(divisions: Divisions, name: str) -> np.ndarray:
    """The mean of both daughters, less the mother's."""
    return _daughters_mean(divisions, name) - of_mother(divisions, name)


@shared
def _clearness(divisions: Divisions) -> np.ndarray:
    """From 0 to 1: both links are likely, the daughters last, and one of them is new."""
    weaker = np.minimum(*divisions.links.log_odds[divisions.sisters].T)
    return chance(weaker - CLEAR_ODDS) * (divisions.lifetime > CLEAR_LIFETIME) * plain.starts_a_strand(divisions)


@DIVISION_LIKENESS.add_all(TRAIT)
def unusual(divisions: Divisions, trait: Feature) -> np.ndarray:
    """The logarithm of 1 plus its distance from the movie's clear divisions, in their standard deviations:"""
    statistics = divisions.scene.statistics
    values = trait.values(divisions)
    weight = _clearness(divisions)
    count = weight.sum()
    usual = statistics.settle(f"division_mean.{trait.name}", weight @ values / (count + 1e-6))
    variance = (weight @ (values - usual) ** 2 + PRIOR_VARIANCE) / (count + 1)
    spread = statistics.settle(f"division_spread.{trait.name}", np.sqrt(variance))
    return soft_log(np.abs(values - usual) / spread, floor=1)


@DIVISION_LIKENESS.add
def clear_divisions(divisions: Divisions) -> np.ndarray:
    """The logarithm of 1 plus the number of the movie's clear divisions."""
    count = divisions.scene.statistics.settle("clear_divisions", _clearness(divisions).sum())
    return np.full(len(divisions), np.log1p(min(count, PLENTY)))
