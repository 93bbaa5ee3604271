from dataclasses import dataclass

from .command import Transforms, main_for, summary


@dataclass(frozen=True)
class Options(Transforms):
    """Convert masks and their lineage from any format to any other.

    Example:
      convert-tracks 01_RES --spacing 0.645,0.645 -o result.zarr
    """


def run(options: Options) -> str:
    write = options.writer()
    sequence = options.read()
    write(sequence)
    return summary(sequence)


main = main_for(Options, run)
