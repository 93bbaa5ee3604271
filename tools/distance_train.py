from dataclasses import dataclass

from .command import main_for, number, option
from .networks import Trains, train


@dataclass(frozen=True)
class Options(Trains):
    """Train the distance-map U-Net to segment cells.

    It takes every sequence NN of a data-set folder, with the outlines in NN_GT/SEG and NN_ST/SEG, also those of
    single slices. It needs no lineage. On SIGTERM or Ctrl-C it saves a checkpoint for --resume.

    Example:
      distance-train DIC-C2DH-HeLa -o dic.pt
    """

    width: int | None = option(
        None, "channels of the first layer (default: 16; the original has 64)", "N", type=number(int, 1, 256)
    )


def run(options: Options) -> str:
    return train(options, "distance", options.width)


main = main_for(Options, run)
