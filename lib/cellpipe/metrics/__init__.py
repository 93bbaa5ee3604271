"""Scores of a result against a truth: one matching, many measures. docs/measures.md defines them."""

from cellpipe.metrics.aogm import Weights
from cellpipe.metrics.scores import MEASURES, Evaluation, measures_named

__all__ = ["MEASURES", "Evaluation", "Weights", "measures_named"]
