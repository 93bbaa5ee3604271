from dataclasses import dataclass

from .command import main_for, summary
from .networks import Predicts, open_prediction


@dataclass(frozen=True)
class Options(Predicts):
    """Segment cells with a model from distance-train.

    Example:
      distance-predict 02 --model dic.pt | track-graph -o 02_RES
    """


def run(options: Options) -> str:
    from cellpipe.io.spool import Spooled
    from cellpipe.model import Sequence
    from cellpipe.nets.distance import DistanceNet

    write = options.writer(options.model)
    prediction = open_prediction(options, DistanceNet)
    masks = Sequence(Spooled(prediction.grid, options.counted(prediction.objects(), prediction.grid.frames)))
    write(masks)
    return summary(masks)


main = main_for(Options, run)
