"""Cutting masks into pieces."""

import numpy as np

from cellpipe.base.groups import batches, best, expand, join, rank, total
from cellpipe.base.neighbours import norm
from cellpipe.masks.edit import Repair, substitute
from cellpipe.model import Objects, Runs


def cut(
    objects: Objects, whole: np.ndarray, centre: np.ndarray, covariance: np.ndarray | None = None, rounds: int = 0
) -> tuple[Runs, np.ndarray]:
    """Share out the pixels of objects among pieces; piece i is part of object ``whole[i]``, which is sorted.

    A pixel goes to the nearest `centre`, measured in units of the piece's `covariance` if given.
    In each of `rounds`, the centres then move to the middle of their pixels. Returns the pieces' runs and centres.
    """
    ids, first, count = np.unique(whole, return_index=True, return_counts=True)
    centre, tables = centre.copy(), []
    stretch = None if covariance is None else np.linalg.cholesky(np.linalg.inv(covariance))
    for part in batches(objects.area[ids] * count, 1 << 18):
        index, owner = objects.runs_of(ids[part]).pixels()
        points, lowest = objects.points(index), first[part][owner]
        piece, pixel = expand(lowest, count[part][owner])
        mine = np.flatnonzero(np.isin(whole, ids[part]))
        measure = np.eye(objects.grid.ndim)[None] if stretch is None else stretch[piece]
        for _ in range(rounds + 1):
            offset = np.einsum("...i,...ij->...j", points[pixel] - centre[piece], measure)
            winner = piece[best(pixel, -norm(offset), len(index))]
            size = np.bincount(winner, minlength=len(whole))[mine, None]
            centre[mine] = np.where(size, total(winner, points, len(whole))[mine] / np.maximum(size, 1), centre[mine])
        tables.append(Runs.of_pixels(index, winner, objects.grid.shape[-1]))
    return Runs.concatenate(tables), centre


def split_clumps(
    objects: Objects, cells: np.ndarray, source: np.ndarray, target: np.ndarray
) -> tuple[Objects, np.ndarray]:
    """Cut each object into as many pieces as it holds `cells`. Also returns the object that each result was part of.

    The links `source` -> `target` say where the cells come from and go to. A clump is cut like the cells
    before it or else after it, by their places and shapes, once those are single or have been cut themselves.
    So cuts spread frame by frame from both ends of a long-lived clump.
    """
    cells = np.minimum(cells, objects.area)
    _, whole = expand(np.zeros_like(cells), cells)
    first = np.cumsum(cells) - cells
    centre, covariance, weight = objects.position[whole], objects.covariance[whole], objects.area[whole].astype(float)
    done, tables = cells == 1, []
    while not done.all():
        waiting = ~done[source] | ~done[target]
        source, target = source[waiting], target[waiting]
        pieces, models = _guides(objects, cells, first, done, centre, target, source)
        later, later_models = _guides(objects, cells, first, done, centre, source, target)
        only_later = ~np.isin(later, pieces)
        pieces, models = np.append(pieces, later[only_later]), np.append(models, later_models[only_later])
        if len(pieces):
            models, pieces = models[np.argsort(pieces)], np.sort(pieces)
            covariance[pieces], weight[pieces], own = covariance[models], weight[models], whole[pieces]
            middle = total(own, centre[models] * weight[pieces, None], len(cells))[own]
            middle /= np.bincount(own, weight[pieces])[own, None]
            centre[pieces] = centre[models] - middle + objects.position[own]
        else:
            stuck = ~done
            stuck[target[~done[source]]] = False
            pieces = np.flatnonzero(stuck[whole])
            centre[pieces] = np.concatenate(
                [_along_the_axis(objects, i, cells[i]) for i in np.flatnonzero(stuck).tolist()]
            )
            covariance[pieces] = np.eye(objects.grid.ndim) * objects.radius[whole[pieces], None, None] ** 2 / 8
        runs, centre[pieces] = cut(objects, whole[pieces], centre[pieces], covariance[pieces], rounds=2)
        tables.append(runs._replace(owner=pieces[runs.owner]))
        done[whole[pieces]] = True
    new, was = substitute(objects, np.flatnonzero(cells > 1), Runs.concatenate(tables), whole, Repair.SPLIT)
    return new, np.append(np.arange(len(objects)), whole)[was]


def _guides(
    objects: Objects,
    cells: np.ndarray,
    first: np.ndarray,
    done: np.ndarray,
    centre: np.ndarray,
    clump: np.ndarray,
    linked: np.ndarray,
) -> tuple[np.ndarray, np.ndarray]:
    """The pieces of uncut clumps whose `linked` objects are cut and hold enough cells, and a model piece for each."""
    size = len(objects)
    ready = ~done & (np.bincount(clump, ~done[linked], size) == 0) & (np.bincount(clump, cells[linked], size) >= cells)
    clump, linked = clump[ready[clump]], linked[ready[clump]]
    model, link = expand(first[linked], cells[linked])
    clump = clump[link]
    place = rank(clump, norm(centre[model] - objects.position[clump]))
    near = place < cells[clump]
    return first[clump[near]] + place[near], model[near]


def _along_the_axis(objects: Objects, clump: int, count: int) -> np.ndarray:
    spread, axes = np.linalg.eigh(objects.covariance[clump])
    return objects.position[clump] + np.linspace(-1, 1, count)[:, None] * np.sqrt(spread[-1]) * axes[:, -1]


def links_between_pieces(whole: np.ndarray, source: np.ndarray, target: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Every pair of pieces whose objects were linked."""
    link, before = join(source, whole)
    pair, after = join(target[link], whole)
    return before[pair], after
