"""How many cells each region holds, and which regions divide, by the tracks through the trellis."""

from typing import NamedTuple

import numpy as np

from cellpipe.base.errors import InputError
from cellpipe.link.viterbi import classifiers, phd
from cellpipe.link.viterbi.classifiers import COUNT_CLASSES, DIVIDE_CLASSES, Image
from cellpipe.link.viterbi.scores import Brownian, log, logit
from cellpipe.link.viterbi.trellis import SECOND_CELL, solve


class Counted(NamedTuple):
    """The `cells` and the `divisions` in each region, and the `source` and `target` of the links between regions."""

    cells: np.ndarray
    divisions: np.ndarray
    source: np.ndarray
    target: np.ndarray


def count_cells(model: Brownian, image: Image | None, single: bool, workers: int) -> Counted:
    """Add tracks for as long as they gain. If `single`, the Brownian model puts at most one cell in a region."""
    if model.settings.phd:
        return _directed(model)
    gains = model.gains(*_chances(model, image, workers))
    gains.count[(model.objects.area < 2) | single, SECOND_CELL] = -np.inf
    found = solve(gains)
    used = found.moves > 0
    return Counted(found.cells, found.divide, gains.source[used], gains.target[used])


def _chances(model: Brownian, image: Image | None, workers: int) -> tuple[np.ndarray, np.ndarray]:
    """For each region, the log chances of no cell, one and more; and the log-odds of a division."""
    settings = model.settings.at(0, 1)
    size = len(model.objects)
    counts = np.tile(log(np.array([settings.p0, settings.p1, settings.p2])), (size, 1))
    divide = np.full(size, logit(settings.p_divide))
    if not settings.count_classifier and not settings.divide_classifier:
        return counts, divide

    textured = classifiers.needs_images(settings.count_classifier, COUNT_CLASSES)
    textured |= classifiers.needs_images(settings.divide_classifier, DIVIDE_CLASSES)
    if textured and image is None:
        raise InputError("the classifiers in these parameters look at pixels; add --images")
    rows = classifiers.features(model.objects, image if textured else None, workers)
    if settings.count_classifier:
        counts = classifiers.log_chances(settings.count_classifier, COUNT_CLASSES, rows)
    if settings.divide_classifier:
        stays, divides = classifiers.log_chances(settings.divide_classifier, DIVIDE_CLASSES, rows).T
        divide = divides - stays
    return counts, divide


def _directed(model: Brownian) -> Counted:
    """Link the components of a GM-PHD filter, and sum over each region's."""
    settings = model.settings.at(0, 1)
    components = phd.filtered(model.objects, model.place, settings)
    gains = phd.gains(components, model.objects, settings, model.ends)
    found = solve(gains)
    region = components.region
    cells = np.bincount(region, found.cells, len(model.objects)).astype(int)
    divisions = np.bincount(region, found.divide, len(model.objects)).astype(int)
    used = found.moves > 0
    return Counted(cells, divisions, region[gains.source[used]], region[gains.target[used]])
