"""Fitting the Viterbi tracker's classifiers by logistic regression."""

from collections.abc import Iterable

import numpy as np

from cellpipe.link.viterbi.classifiers import COUNT_CLASSES, DIVIDE_CLASSES, Image, features, log_chances
from cellpipe.metrics.matching import cover
from cellpipe.model import Objects, Sequence

RIDGE = 3.0  # the penalty on squared weights of standardised features
SMOOTHING = 1e-3  # the chance that every class keeps in each answer
LEAST_SPREAD = 1e-3  # of a feature


def fit(examples: Iterable[tuple[Sequence, Objects, Image | None]], workers: int = 1) -> dict[str, list[float]]:
    """Both classifiers, from tracked truths with the regions to track and their images.

    Texture is used if every example has images. A kind of region that never occurs keeps a small prior chance.
    """
    tables = []
    counts = []
    divides = []
    for truth, regions, image in examples:
        assert truth.lineage is not None
        match = cover(truth.objects, regions)[0]
        tables.append(features(regions, image, workers))
        cells = np.bincount(match[match >= 0], minlength=len(regions))
        counts.append(np.minimum(cells, COUNT_CLASSES - 1))
        divides.append(np.isin(np.arange(len(regions)), match[truth.lineage.children > 1]).astype(int))
    shared_columns = min(table.shape[1] for table in tables)
    rows = np.concatenate([table[:, :shared_columns] for table in tables])
    return {
        "count_classifier": _regression(rows, np.concatenate(counts), COUNT_CLASSES),
        "divide_classifier": _regression(rows, np.concatenate(divides), DIVIDE_CLASSES),
    }


def _regression(rows: np.ndarray, answers: np.ndarray, classes: int) -> list[float]:
    from scipy.optimize import minimize

    mean = rows.mean(axis=0)
    spread = rows.std(axis=0) + LEAST_SPREAD
    x = np.column_stack([(rows - mean) / spread, np.ones(len(rows))])
    wanted = np.eye(classes)[answers] * (1 - classes * SMOOTHING) + SMOOTHING

    def cost(flat: np.ndarray) -> tuple[float, np.ndarray]:
        chances = log_chances(tuple(flat), classes, x)
        slopes = flat.reshape(-1, classes).copy()
        slopes[-1] = 0  # the offsets carry no penalty
        gradient = x.T @ (np.exp(chances) - wanted) + 2 * RIDGE * slopes
        return RIDGE * (slopes**2).sum() - (wanted * chances).sum(), gradient.ravel()

    matrix = minimize(cost, np.zeros(x.shape[1] * classes), jac=True, method="L-BFGS-B").x.reshape(-1, classes)
    raw = matrix[:-1] / spread[:, None]
    return [float(f"{value:.6g}") for value in np.vstack([raw, matrix[-1] - mean @ raw]).ravel()]
