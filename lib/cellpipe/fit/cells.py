"""Fine-tuning the network of `segment-cells` on a user's outlines, as `train-cells` does."""

import zlib
from collections.abc import Callable, Iterator
from os import PathLike
from pathlib import Path

import numpy as np

from cellpipe.fit.annotation import Paths, path_list, read_movies
from cellpipe.io import Reading
from cellpipe.masks.annotated import Annotated
from cellpipe.nets.cells.examples import Outlined, Source, outlined, simulated
from cellpipe.nets.cells.job import train_to_files
from cellpipe.nets.cells.onnx_file import network_of
from cellpipe.nets.cells.training import Plan, Training
from cellpipe.nets.checkpoints import TrainingFiles
from cellpipe.nets.device import choose_device
from cellpipe.segment.cells.depth import slice_depth
from cellpipe.segment.cells.frames import SLICE_REACH, Scale, unpadded
from cellpipe.segment.cells.model import is_model, load_model
from cellpipe.synthetic.images import Picture

STEPS = 300  # by default: five minutes on a core without bfloat16
SIDE = 128  # pixels of a crop
RATE = 5e-4  # lower than for a new network, so that it keeps what it knows
SIMULATED_SHARE = 0.15  # of the crops, which keeps rare things in mind that two frames lack, such as mitosis
HARSHNESS = 0.2  # the user's images have their own noise already
MOST_PIXELS = 1 << 28  # that are held, at 8 bytes or more each; of more frames, evenly spaced ones are used


def fine_tune(
    data: Paths,
    output: str | PathLike,
    *,
    images: Paths = None,
    model: str | PathLike | None = None,
    outlines: str = "GT+ST",
    frames: tuple[int | None, ...] = (None, None),
    partial: bool = False,
    steps: int | None = None,
    seed: int = 0,
    reading: Reading = Reading(),  # noqa: B008
    resume: bool = False,
    force: bool = False,
    device: str = "auto",
    workers: int = 1,
    progress: Callable[[str], None] = lambda stage: None,
    warn: Callable[[str], None] = lambda message: None,
) -> str:
    """Train the shipped network, or `model`, further, and write it to `output`. Returns a line that says what was done.

    `data`, `images`, `outlines`, `frames`, `partial` and `reading` are as for `annotation.read_movies`, and the rest
    as for `networks.train_network`.
    """
    inputs = [*path_list(data), *path_list(images), *path_list(model)]
    files = TrainingFiles(output, force=force, resume=resume, inputs=inputs, is_model=is_model)
    start = load_model(Path(model) if model else None)
    place = choose_device(device, workers)

    progress("reading")
    movies = read_movies(data, images, outlines=outlines, frames=frames, partial=partial, reading=reading)
    pictures = [picture for movie in movies for picture in pictures_of(movie, MOST_PIXELS // len(movies))]
    sources: dict[Source, float] = {Outlined(pictures, HARSHNESS): 1 - SIMULATED_SHARE, simulated: SIMULATED_SHARE}
    training = Training(
        network_of(start), sources, Plan(steps or STEPS, side=SIDE, rate=RATE, seed=seed), place, workers
    )
    asked = {"--model": zlib.crc32(start.data), "outlines": [zlib.crc32(each.labels.tobytes()) for each in pictures]}
    train_to_files(training, files, asked, progress, warn)
    cells = sum(len(movie.cells) for movie in movies)
    return f"{training.step} steps on {place}, from {cells} outlines in {len(pictures)} images"


def pictures_of(movie: Annotated, most_pixels: int) -> Iterator[Picture]:
    """The planes of a movie that have outlines. In 3D each comes with planes above and below it."""
    outlined_planes = np.unique(movie.cells.frame)
    step = -(-len(outlined_planes) * movie.cells.grid.voxels // most_pixels)
    whole_section = np.quantile(movie.cells.area, 0.8)  # about the area of a cell that is cut through its middle
    scale = Scale(2 * movie.radius)
    for plane in outlined_planes[::step].tolist():
        t, z = divmod(plane, movie.depth)
        labels = movie.labels(plane)
        if movie.depth == 1:
            yield outlined(unpadded(movie.image(t).reshape(labels.shape))[None], labels)
            continue
        volume = movie.image(t)
        reach = max(round(SLICE_REACH * scale.diameter / slice_depth(volume, scale)), 1)
        planes = [unpadded(volume[other]) for other in np.clip([z, z - reach, z + reach], 0, movie.depth - 1)]
        centrality = np.sqrt(np.append(0, movie.cells.area) / whole_section).clip(max=1)
        yield outlined(np.stack(planes), labels, centrality.astype(np.float32))
