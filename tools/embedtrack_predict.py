from dataclasses import dataclass

from .command import main_for
from .networks import Predicts, predict


@dataclass(frozen=True)
class Options(Predicts):
    """Segment and link cells with a model from embedtrack-train.

    The predicted motion travels down the pipe, so that track-graph can link with it, and repair the masks.

    Example:
      embedtrack-predict 02 --model hela.pt | track-graph -o 02_RES
    """


def run(options: Options) -> str:
    return predict(options, "embedtrack")


main = main_for(Options, run)
