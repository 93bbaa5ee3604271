from dataclasses import dataclass

from .command import main_for
from .networks import Predicts, predict


@dataclass(frozen=True)
class Options(Predicts):
    """Segment cells with a model from distance-train.

    Example:
      distance-predict 02 --model dic.pt | track-graph -o 02_RES
    """


def run(options: Options) -> str:
    return predict(options, "distance")


main = main_for(Options, run)
