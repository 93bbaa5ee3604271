"""Trying methods out on a truth, as functions."""

import os
import tempfile
import warnings
from collections.abc import Iterable
from pathlib import Path
from typing import Any

import tifffile

from cellpipe.api.inputs import (
    Images,
    Masks,
    is_path,
    listed,
    one_for_each,
    paths_among,
    reading_for_masks,
    sequence_of,
    split_options,
    with_images,
)
from cellpipe.api.scoring import with_tracks
from cellpipe.base.parallel import connected
from cellpipe.base.parameters import as_toml, is_parameter_file
from cellpipe.fit.search import SEGMENTER, Annotated, Search, Tuned, parameters_of
from cellpipe.io import Reading, write_sequence
from cellpipe.io.atomic import bytes_writer
from cellpipe.io.dataset import truth_parts
from cellpipe.io.parameters import stored_parameters


def tune_params(
    truths: Masks | list[Masks],
    output: str | os.PathLike | None = None,
    *,
    tool: str = SEGMENTER,
    images: Images | list[Images] | None = None,
    masks: Masks | list[Masks] | None = None,
    preset: str | None = None,
    params: str | os.PathLike | None = None,
    measure: str | None = None,
    costs: Any = None,
    tune: Iterable[str] | str = (),
    foi: int = 0,
    sweeps: int = 25,
    time_limit: float | None = None,
    force: bool = False,
    scheduler: str | None = None,
    **options: Any,
) -> Tuned:
    """Search for the parameters that score best on annotated movies, as `tune-params` does.

    Parameters
    ----------
    truths
        A folder NN_GT, any sequence or a label array; or a list of them.
    output
        A parameter file to write, for `params`.
    tool
        "segment-classic" or a tracker's command.
    images, masks
        One for each truth; by default those beside a folder NN_GT.
    preset, params
        Where the search starts.
    measure
        "SEG", "SEG+DET", "LNK" or "TRA".
    costs
        As for `track`.
    tune
        The names of the parameters to change; by default the numbers that are in use.
    foi
        Only objects with a pixel this many pixels from the sides are scored.
    sweeps, time_limit
        How often each parameter is tried, and for how many seconds at most.
    force
        Whether to replace an earlier parameter file.
    scheduler
        A Dask scheduler's address or file.
    **options
        Single parameters to start from, and the options of `read`.

    Returns
    -------
    Tuned
        ``parameters[tool]`` are the values, and `before` and `after` the scores.

    Examples
    --------
    >>> masks = find_cells("02", **tune_params("01_GT").parameters["segment-classic"])  # doctest: +SKIP
    """
    reading, changes = split_options(options)
    truths = listed(truths)
    images = one_for_each(truths, images, "images")
    masks = one_for_each(truths, masks, "masks")
    inputs = paths_among(*truths, *images, *masks, params, costs)
    write = None if output is None else bytes_writer(os.fspath(output), is_parameter_file, force, inputs)
    stored = stored_parameters(parameters_of(tool), preset, params, required=False)
    names = tune.replace(",", " ").split() if isinstance(tune, str) else tune
    search = Search(tool, stored, changes, measure, costs, names, foi, sweeps, time_limit)

    with tempfile.TemporaryDirectory() as scratch, connected(scheduler, reading.workers) as workers:
        movies = [
            _in_files(*movie, Path(scratch, str(number)), reading)
            for number, movie in enumerate(zip(truths, images, masks))
        ]
        tuned = search.run(movies, reading if paths_among(*images) else reading_for_masks(reading), workers)
    if write is not None:
        write(as_toml(tuned.parameters).encode())
    return tuned


def sweep_errors(
    truths: Masks | list[Masks],
    output: str | os.PathLike,
    *,
    tracker: str | Iterable[str] = (),
    force: bool = False,
    scheduler: str | None = None,
    **options: Any,
) -> list[dict[str, Any]]:
    """Run trackers on ever more damaged masks, as `sweep-errors` does.

    Parameters
    ----------
    truths
        A folder NN_GT, any tracked sequence or a label array; or a list of them.
    output
        The folder for the tables and the plot. Runs that it holds are not done again, unless by `force`.
    tracker
        A tracker's command, or "NAME=COMMAND" for another program; or a list of them. By default ours.
    scheduler
        A Dask scheduler's address or file.
    **options
        The command's `costs`, `errors`, `fractions`, `repeats`, `seed` and `time_limit`, and the options of `read`.

    Returns
    -------
    list of dict
        The rows of results.csv.

    Examples
    --------
    >>> rows = sweep_errors("01_GT", "sweep", fractions=[0.1], repeats=1)  # doctest: +SKIP
    """
    from cellpipe.fit.sweep import Sweep

    reading, others = split_options(options)
    sweep = Sweep(listed(tracker), **others)
    with tempfile.TemporaryDirectory() as scratch, connected(scheduler, reading.workers) as workers:
        paths = [
            _in_files(truth, None, None, Path(scratch, str(number)), reading).truth
            for number, truth in enumerate(listed(truths))
        ]
        rows, _ = sweep.run(paths, Path(output), force, reading, workers)
    if failed := [row for row in rows if "failure" in row]:
        warnings.warn(f"{len(failed)} runs failed; the first: {failed[0]['failure']}", stacklevel=2)
    return rows


def _in_files(truth: Masks, images: Images | None, masks: Masks | None, folder: Path, reading: Reading) -> Annotated:
    """The search and the sweep work on files, so what is no path is written into `folder`."""
    for_masks = reading_for_masks(reading)
    if not is_path(truth):
        write_sequence(sequence_of(with_tracks(truth, for_masks), for_masks), folder / "truth.zarr")
        truth = folder / "truth.zarr"
    if masks is not None and not is_path(masks):
        write_sequence(sequence_of(masks, for_masks), folder / "masks.zarr")
        masks = folder / "masks.zarr"
    if images is not None and not is_path(images):
        markers, outlines = truth_parts(truth)
        _, paired = with_images(sequence_of(markers or outlines, for_masks), images, reading)
        images = folder / "images"
        images.mkdir(parents=True)
        for t, number in enumerate(paired.grid.numbers):
            tifffile.imwrite(images / f"t{number:06}.tif", paired.frame(t), photometric="minisblack")
    return Annotated(os.fspath(truth), images and os.fspath(images), masks and os.fspath(masks))
