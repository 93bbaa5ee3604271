"""Training a network on annotated movies, as distance-train and embedtrack-train do."""

from collections.abc import Callable
from os import PathLike
from typing import Any

from cellpipe.fit.annotation import Paths, known_voxel_shapes, on_one_spacing, path_list, read_movies
from cellpipe.io import Reading
from cellpipe.nets.checkpoints import TrainingFiles
from cellpipe.nets.device import choose_device
from cellpipe.nets.job import Request, Trained, train_to_files
from cellpipe.nets.storage import network_class


def train_network(
    method: str,
    data: Paths,
    output: str | PathLike,
    *,
    images: Paths = None,
    outlines: str = "GT+ST",
    frames: tuple[int | None, ...] = (None, None),
    partial: bool = False,
    reading: Reading = Reading(),  # noqa: B008
    resume: bool = False,
    force: bool = False,
    device: str = "auto",
    workers: int = 1,
    progress: Callable[[str], None] = lambda stage: None,
    warn: Callable[[str], None] = lambda message: None,
    **request: Any,
) -> Trained:
    """Train a network, and write its model, its log and its checkpoints.

    Parameters
    ----------
    method
        "distance" or "embedtrack".
    data, images, outlines, frames, partial, reading
        What to learn from, as for `annotation.read_movies`.
    output
        The model's file. OUTPUT.csv gets the log, and OUTPUT.resume the checkpoint.
    resume
        Whether to go on from the checkpoint, if there is one.
    force
        Whether to replace an existing model or checkpoint.
    device
        "cpu", "cuda" or "cuda:N"; "auto" is a GPU if there is one.
    workers
        The threads to use.
    progress, warn
        Are told how far the training is, and that a signal stopped it.
    **request
        The fields of `nets.job.Request`: steps, batch, crop, shrink, width, learning_rate, patience, seed, fine_tune
        and compile.

    Examples
    --------
    >>> trained = train_network("distance", "labels.tif", "cells.pt", images="movie.tif", steps=500)  # doctest: +SKIP
    """
    kind = network_class(method)
    wanted = Request(**request)
    inputs = [*path_list(data), *path_list(images), *path_list(wanted.fine_tune)]
    files = TrainingFiles(output, force=force, resume=resume, inputs=inputs)
    place = choose_device(device, workers)

    progress("reading")
    movies = read_movies(
        data, images, outlines=outlines, frames=frames, partial=partial, flat=kind.flat, reading=reading
    )
    return train_to_files(
        kind,
        on_one_spacing(movies),
        wanted,
        files,
        place,
        voxel_shapes=known_voxel_shapes(movies),
        selection={"--frames": tuple(frames), "--outlines": outlines, "--partial": partial},
        workers=workers,
        progress=progress,
        warn=warn,
    )
