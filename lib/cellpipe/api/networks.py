"""Training and using networks of your own, as functions. These need PyTorch."""

import os
import warnings
from dataclasses import replace
from typing import Any

from cellpipe.api.inputs import Images, split_options
from cellpipe.base.parallel import connected
from cellpipe.io import open_source
from cellpipe.model import Sequence


def train_network(method: str, data: Any, output: str | os.PathLike, **options: Any) -> Any:
    """Train a network and write its model, as `distance-train` and `embedtrack-train` do.

    Parameters
    ----------
    method
        "distance" or "embedtrack".
    data
        The outlines as a path or an array, or the path of a data set; or a list of them.
    output
        The model's file. The log and the checkpoints lie beside it.
    **options
        The command's, such as `images`, `steps`, `fine_tune` and `device`, and those of `read`.

    Returns
    -------
    Trained
        As text, it is the command's summary.

    Examples
    --------
    >>> train_network("distance", "labels.tif", "cells.pt", images="movie.tif", steps=500)  # doctest: +SKIP
    """
    from cellpipe.fit import networks

    reading, others = split_options(options)
    return networks.train_network(
        method, data, output, reading=reading, workers=reading.workers, warn=warnings.warn, **others
    )


def predict(images: Images, model: str | os.PathLike, *, scheduler: str | None = None, **options: Any) -> Sequence:
    """Segment with a trained network, as `distance-predict` and `embedtrack-predict` do. The latter also links.

    Parameters
    ----------
    images
        A path or an array.
    model
        The path of a model, which tells its method.
    scheduler
        A Dask scheduler's address or file.
    **options
        The command's `views`, `tile`, `foi`, `device` and `compile`, and those of `read`.

    Examples
    --------
    >>> masks = predict("movie.tif", "cells.pt", channel=0)  # doctest: +SKIP
    """
    from cellpipe.nets.prediction import predict_masks

    reading, others = split_options(options)
    source = open_source(images, replace(reading, masks=False))
    with connected(scheduler, reading.workers) as workers:
        return predict_masks(source, model, workers=workers, warn=warnings.warn, **others)
