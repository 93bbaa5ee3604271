"""Masks and points into a `Sequence`, and out into a file."""

import os
from collections.abc import Mapping
from typing import Any

import numpy as np

from cellpipe.api.inputs import Masks, Spacing, paths_among, reading_of, sequence_of
from cellpipe.base.errors import InputError
from cellpipe.io import sequence_writer
from cellpipe.io.graph import Graph
from cellpipe.model import Sequence

TIME_NAMES = ("frame", "t", "time", "timepoint")  # of a column of points, the most telling first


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
    foreground : int, list of int, or "labels"
        The cells' values in a binary mask or a class map; or "labels" if each value is one cell.
    background : int
        The value of the masks' background, where they do not show it.
    first_image : int
        The frame of the images that the first mask belongs to, where their numbers do not say.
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


def points(table: Any, spacing: Spacing = (), **options: Any) -> Sequence:
    """Make a sequence of points, to `track`.

    Parameters
    ----------
    table
        Rows of (frame, [z,] y, x); or a DataFrame or a dict with columns of these names, or those that `columns` gives.
        The result's table gives each point's "row", from 1.
    spacing, **options
        As for `read`.

    Examples
    --------
    >>> points([[0, 5, 5], [1, 5, 6]]).place
    array([[5., 5.],
           [5., 6.]])
    """
    reading = reading_of(options | {"spacing": spacing})
    table = _rows(table, reading.columns)
    if table.ndim != 2 or table.shape[1] not in (3, 4) or not np.isfinite(table).all():
        raise InputError("points are rows of three or four finite numbers: frame, [z,] y, x")
    graph = Graph(ids=np.arange(len(table)), time=table[:, 0], position=table[:, 1:], edges=None)
    return sequence_of(graph.as_points(reading.spacing or ()), reading)


def _rows(table: Any, headers: Mapping[str, str]) -> np.ndarray:
    """Named columns are taken by their names, since tables of other programs often have x first."""
    own_name = {str(name).lower(): name for name in table.keys()} if hasattr(table, "keys") else {}  # noqa: SIM118
    if not (headers or {"x", "y"} <= own_name.keys() or isinstance(table, Mapping)):
        return np.asarray(table, float)
    wanted = {"frame": next((name for name in TIME_NAMES if name in own_name), "frame"), "z": "z", "y": "y", "x": "x"}
    wanted |= {meaning: header.lower() for meaning, header in headers.items()}
    if "z" not in own_name and "z" not in headers:
        del wanted["z"]
    for meaning, header in wanted.items():
        if header not in own_name:
            raise InputError(f"the points have no column {header!r}; name theirs with columns={{{meaning!r}: NAME}}")
    return np.column_stack([np.asarray(table[own_name[header]], float) for header in wanted.values()])
