"""`segment-cells` and `train-cells` as functions."""

import os
import shutil
from dataclasses import replace
from importlib.util import find_spec
from pathlib import Path
from typing import Any

from cellpipe.api.inputs import Images, reading_of, split_options
from cellpipe.base.errors import InputError
from cellpipe.base.parallel import connected
from cellpipe.io import open_source
from cellpipe.model import Sequence
from cellpipe.segment.cells import CellSegmenter, Network
from cellpipe.segment.cells.model import load_model

DIAMETERS = (3, 1000)  # pixels; a given one outside these is a mistake, such as a size in another unit


def segment_cells(
    images: Images,
    *,
    diameter: float | None = None,
    model: str | os.PathLike | None = None,
    device: str = "auto",
    scheduler: str | None = None,
    **options: Any,
) -> Sequence:
    """Segment cells with the shipped network, as `segment-cells` does.

    Parameters
    ----------
    images
        A path, or a (t, [z,] y, x) array. One with channels needs ``axes="TCYX", channel=0`` or the like.
    diameter
        Of a disc with the typical cell's area, in pixels. By default it is found from the images.
    model
        The path of a model from `train_cells`.
    device
        "cpu", "cuda" or "cuda:N". "auto" is a GPU if there is one and torch is installed.
    scheduler
        A Dask scheduler's address or file. Its workers use their CPUs.
    **options
        Those of `read`.

    Returns
    -------
    Sequence
        The likely cells, with the column "cell_chance". Doubtful ones are in ``aside["candidates"]``, for `track`.

    Examples
    --------
    >>> result = track(segment_cells("movie.tif"), "movie.tif")  # doctest: +SKIP
    """
    reading = reading_of(options)
    if diameter is not None and not DIAMETERS[0] <= diameter <= DIAMETERS[1]:
        raise InputError(f"diameter is {diameter!r}; it must be from {DIAMETERS[0]} to {DIAMETERS[1]} pixels")
    network = network_on(model, device, remote=scheduler is not None)
    source = open_source(images, replace(reading, masks=False))
    segmenter = CellSegmenter.of(network, source.frame, source.grid, diameter, reading.workers)
    with connected(scheduler, reading.workers) as workers:
        return Sequence.joined(source.grid, segmenter.frames(source.frame, workers))


def network_on(model: str | os.PathLike | None, device: str, remote: bool) -> Network:
    """The shipped network or a `model`, ready to run on a `device`, or on the CPUs of a `remote` cluster."""
    loaded = load_model(Path(model) if model else None)
    if remote and device not in ("auto", "cpu"):
        raise InputError("--scheduler runs the network on the workers' CPUs; leave out --device")
    # Importing torch takes seconds, so it is spared where there is no sign of a GPU.
    may_have_gpu = shutil.which("nvidia-smi") and find_spec("torch") and find_spec("onnx") and not remote
    if device == "cpu" or (device == "auto" and not may_have_gpu):
        return loaded
    from cellpipe.nets.cells.runner import TorchRunner
    from cellpipe.nets.device import choose_device

    place = choose_device(device, 1)
    return loaded if place.type == "cpu" else TorchRunner(loaded, place)


def train_cells(data: Any, output: str | os.PathLike, **options: Any) -> None:
    """Fine-tune the network of `segment_cells` on outlines, as `train-cells` does. This needs torch.

    Parameters
    ----------
    data
        The paths of label images, in which a frame without masks counts as not outlined; or of data-set folders.
    output
        The model's path.
    **options
        `images`, `model`, `outlines`, `frames`, `partial`, `steps`, `seed`, `resume`, `force` and `device`, as the
        command has them, and the options of `read`.

    Examples
    --------
    >>> train_cells("labels.tif", "mine.onnx", images="movie.tif")  # doctest: +SKIP
    """
    from cellpipe.fit.cells import fine_tune

    reading, others = split_options(options)
    fine_tune(data, output, reading=reading, workers=reading.workers, **others)
