from dataclasses import dataclass
from pathlib import Path
from typing import Literal

from .command import Common, main_for, number, option, output_option, several, summary, writer


@dataclass(frozen=True)
class Options(Common):
    """Simulate a 2D or 3D movie of fluorescent cells with its full truth.

    Nuclei, tissue (cells that touch), rods and spindles (long cells that crawl) move on their own.
    An epithelium fills the frame, and its cells divide and leave it; an embryo cleaves within its shell.
    Bacteria grow in channels or as a colony. Yeast buds, which is written as a division.

    Examples:
      simulate-cells -o sim --shape 512,512 --frames 50 --cells 80
      simulate-cells -o sim3d --shape 20,256,256 --spacing 5,1,1 --cells 60
      simulate-cells -o skin --kind epithelium --cells 200 --cycle 10
    """

    output: str = output_option("a folder for 01 and 01_GT; or *.zarr, *.tif, *.tar or - for the truth alone")
    shape: tuple[int, ...] = option(
        (256, 256), "of a frame (default: 256,256)", "[Z,]Y,X", type=several(number(int, 1), 2, 3)
    )
    frames: int = option(30, "the movie's length", "N", type=number(int, 1))
    cells: int = option(25, "in the first frame", "N", type=number(int, 0))
    seed: int = option(0, "of the random choices", "N", type=number(int, 0))
    kind: Literal["nuclei", "tissue", "rods", "spindles", "epithelium", "embryo", "channels", "colony", "yeast"] = (
        option("nuclei", "of cells; see above")
    )
    radius: float | None = option(
        None, "of a cell in pixels (default: what fits, up to 10)", "R", type=number(float, 1)
    )
    speed: float = option(0.25, "a typical step, in radii a frame", "S", type=number(float, 0, 100))
    cycle: float = option(40, "frames from birth to division", "N", type=number(float, 2))


def run(options: Options) -> str:
    from cellpipe.io.dataset import dataset_writer
    from cellpipe.io.writers import names_a_folder
    from cellpipe.simulate import Simulation, simulate

    names = ("shape", "frames", "cells", "seed", "kind", "radius", "speed", "cycle", "unit", "interval")
    settings = Simulation(**{name: getattr(options, name) for name in names}, spacing=tuple(options.spacing or ()))
    options.progress("simulating")
    if names_a_folder(options.output):
        write_all = dataset_writer(Path(options.output), force=options.force, workers=options.cores)
        movie = simulate(settings)
        options.progress("writing")
        write_all(movie.truth, movie.image)
    else:
        write_truth = writer(options, options.output)
        movie = simulate(settings, images=False)
        write_truth(movie.truth)
    return summary(movie.truth)


main = main_for(Options, run)
