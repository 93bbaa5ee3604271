from dataclasses import dataclass

from .command import Transforms, main_for, summary


@dataclass(frozen=True)
class Options(Transforms):
    """Convert masks and their lineage from any format to any other.

    Example:
      convert-tracks 01_RES --spacing 0.645um,0.645um --interval 30min -o result.zarr
      convert-tracks result.zarr -o result.xml
    """


def run(options: Options) -> str:
    write = options.writer()
    sequence = options.read()
    write(sequence)
    return summary(sequence)


main = main_for(Options, run)
