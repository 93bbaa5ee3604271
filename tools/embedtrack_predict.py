from dataclasses import dataclass

from .command import main_for, summary
from .networks import Predicts, open_prediction


@dataclass(frozen=True)
class Options(Predicts):
    """Segment and link cells with a model from embedtrack-train.

    The predicted motion travels down the pipe, so that track-graph can link with it, and repair the masks.

    Example:
      embedtrack-predict 02 --model hela.pt | track-graph -o 02_RES
    """


def run(options: Options) -> str:
    from cellpipe.io.spool import Spooled
    from cellpipe.model import Sequence
    from cellpipe.nets.embedtrack import EmbedTrack, lineage_of, predict

    write = options.writer(options.model)
    prediction = open_prediction(options, EmbedTrack)
    objects = Spooled(prediction.grid, options.counted(predict(prediction), prediction.grid.frames))
    tracked = Sequence(objects, lineage_of(objects.columns.pop("claim"), objects))
    write(tracked)
    return summary(tracked)


main = main_for(Options, run)
