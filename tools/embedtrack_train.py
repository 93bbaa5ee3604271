from dataclasses import dataclass

from .command import main_for
from .networks import Trains, train


@dataclass(frozen=True)
class Options(Trains):
    """Train EmbedTrack to segment and link cells.

    It takes every sequence NN of a data-set folder, with the outlines in NN_GT/SEG and NN_ST/SEG and the
    lineage in NN_GT/TRA. On SIGTERM or Ctrl-C it saves a checkpoint for --resume.

    Example:
      embedtrack-train Fluo-N2DL-HeLa -o hela.pt
    """


def run(options: Options) -> str:
    return train(options, "embedtrack")


main = main_for(Options, run)
