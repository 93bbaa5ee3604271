"""`fit-costs` as a function."""

import os
from collections.abc import Callable
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np

from cellpipe.api.inputs import (
    Images,
    Masks,
    at_least,
    is_path,
    listed,
    one_for_each,
    paths_among,
    reading_for_masks,
    reading_of,
    sequence_of,
    with_images,
)
from cellpipe.api.scoring import with_tracks
from cellpipe.base.errors import InputError
from cellpipe.io import Reading
from cellpipe.io.atomic import Output
from cellpipe.io.dataset import read_annotated
from cellpipe.model import Objects, Sequence

if TYPE_CHECKING:
    from cellpipe.link.graph import CostModel

Annotated = tuple[Sequence, Objects, Callable[[int], np.ndarray] | None]
"""A tracked truth, the masks to track, and the images if there are any."""


def fit_costs(
    truths: Masks | list[Masks] = (),
    output: str | os.PathLike | None = None,
    *,
    masks: Masks | list[Masks] | None = None,
    images: Images | list[Images] | None = None,
    viterbi: bool = False,
    simulated: int = 100,
    seed: int = 0,
    force: bool = False,
    **options: Any,
) -> "CostModel | dict[str, Any]":
    """Fit a cost model for `track`, as `fit-costs` does.

    Parameters
    ----------
    truths
        A folder NN_GT or any tracked sequence, or a list of them.
    output
        A file to keep the model in.
    masks, images
        One for each truth. By default those beside a folder NN_GT; any other truth is its own masks.
    viterbi
        Fit the classifiers of ``method="viterbi"`` in place of a cost model.
    simulated
        The number of simulated movies to add.
    seed
        Of the random choices.
    force
        Whether to replace an earlier model.
    **options
        Those of `read`.

    Returns
    -------
    CostModel or dict
        For ``track(masks, costs=model)``; with `viterbi`, for ``track(masks, method="viterbi", **parameters)``.

    Examples
    --------
    >>> result = track("03_masks", costs=fit_costs(["MyCells/01_GT", "MyCells/02_GT"]))  # doctest: +SKIP
    """
    reading = reading_of(options)
    truths = listed(truths)
    movies = zip(truths, one_for_each(truths, masks, "masks"), one_for_each(truths, images, "images"))
    examples = (_annotated(*movie, reading) for movie in movies)
    if not truths and (viterbi or not at_least(0, "simulated", simulated)):
        raise InputError("there is nothing to fit on; give a truth")
    if viterbi:
        from cellpipe.fit import classifiers

        if output is not None:
            raise InputError("the classifiers are returned as parameters; fit-costs --viterbi writes them to a file")
        return classifiers.fit(list(examples), reading.workers)

    from cellpipe.fit.costs import fit
    from cellpipe.link.graph.costs import is_cost_model

    file = None if output is None else Output(Path(output), is_cost_model, force, tuple(paths_among(*truths)))
    names = ["/".join(Path(truth).parts[-2:]) if is_path(truth) else "a sequence" for truth in truths]
    model = fit.fit_costs(examples, simulated, seed, reading.workers, names)
    if file is not None:
        file.write(model.to_bytes())
    return model


def _annotated(truth: Masks, masks: Masks | None, images: Images | None, reading: Reading) -> Annotated:
    for_masks = reading_for_masks(reading)
    if is_path(truth):
        truth, found, image = read_annotated(truth, reading if images is None else for_masks)
    else:
        truth = sequence_of(with_tracks(truth, for_masks), for_masks)
        found = truth.objects
        image = None
    if truth.lineage is None:
        raise InputError("a truth has no lineage; give a tracked sequence")
    if images is not None:
        truth, paired = with_images(truth, images, reading)
        image = paired.frame
    if masks is not None:
        sequence = sequence_of(masks, for_masks)
        truth.grid.must_equal("the truth", sequence.grid, "the masks")
        found = sequence.objects
    return truth, replace(found, grid=truth.grid), image
