"""Masks and points into a `Sequence`, and out into a file."""

import os
from typing import Any

import numpy as np

from cellpipe.api.inputs import Masks, Spacing, paths_among, reading_of, sequence_of
from cellpipe.base.errors import InputError
from cellpipe.io import sequence_writer
from cellpipe.io.graph import Graph
from cellpipe.model import Sequence


def read(masks: Masks, spacing: Spacing = (), **options: Any) -> Sequence:
    """Read masks or points, with their lineage if they have one. Every other function takes these options too.

    Parameters
    ----------
    masks
        A path in any format, a label array of numpy, dask or Zarr, or a `Sequence`. Arrays are read a frame at a time.
    spacing
        A voxel's sides, ([z,] y, x), or with a unit as in "0.65um,0.65um". By default the file's.
    interval : str, timedelta or float
        From one frame to the next, as in "30min"; a bare number is in seconds. By default the file's.
    axes : str
        As in "TCYX", where the input does not say. An array's are (t, [z,] y, x) by default.
    channel, series : int or str
        The channel, and the position or well, by its number from 0 or by its name.
    pattern : str
        Which files of a folder are the movie, as in "*_w1_*.tif".
    columns : dict or str
        The headers of a table of points, as in ``{"frame": "T", "y": "Row", "x": "Col"}``.
    labels : path
        The label image of a GEFF or TrackMate file that does not name it.
    workers : int
        The threads to use; by default the job's cores.

    Examples
    --------
    >>> read(np.ones((3, 8, 8), int), "0.5um,0.5um", interval="10min").grid.minutes
    array([ 0., 10., 20.])
    """
    return sequence_of(masks, reading_of(options | {"spacing": spacing}))


def write(masks: Masks, path: str | os.PathLike, force: bool = False, **options: Any) -> None:
    """Write masks and their lineage in any format, as `convert-tracks` does.

    Parameters
    ----------
    masks
        A `Sequence`, a path or a label array.
    path
        Its end selects the format: .zarr, .geff, .tif, .csv, .xml, .tar, or none for a CTC folder.
    force
        Whether to replace an earlier output of that kind.
    **options
        Those of `read`.
    """
    reading = reading_of(options)
    inputs = paths_among(masks, reading.labels)
    save = sequence_writer(os.fspath(path), force=force, inputs=inputs, workers=reading.workers)
    save(sequence_of(masks, reading))


def points(table: np.ndarray, spacing: Spacing = (), **options: Any) -> Sequence:
    """Make a sequence of points, to `track`.

    Parameters
    ----------
    table
        Rows of (frame, [z,] y, x). The result's table gives each point's "row", from 1.
    spacing, **options
        As for `read`.

    Examples
    --------
    >>> points([[0, 5, 5], [1, 5, 6]]).place
    array([[5., 5.],
           [5., 6.]])
    """
    reading = reading_of(options | {"spacing": spacing})
    table = np.asarray(table, float)
    if table.ndim != 2 or table.shape[1] not in (3, 4) or not np.isfinite(table).all():
        raise InputError("points are rows of three or four finite numbers: frame, [z,] y, x")
    graph = Graph(ids=np.arange(len(table)), time=table[:, 0], position=table[:, 1:], edges=None)
    return sequence_of(graph.as_points(reading.spacing or ()), reading)
