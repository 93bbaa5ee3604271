"""Cutting masks into pieces."""

from dataclasses import dataclass

import numpy as np

from cellpipe.base.groups import batches, best, expand, join, rank, total
from cellpipe.base.neighbours import norm
from cellpipe.masks.edit import Repair, substitute
from cellpipe.model import Objects, Runs

BATCH_PAIRS = 1 << 18  # of a pixel and a piece that it may go to, held at a time
SETTLING_ROUNDS = 2  # in which the pieces of a clump move from where they were expected to where their pixels are
HALF_DISC_VARIANCE = 1 / 8  # along each axis of a disc with half a clump's area, in squared radii of the clump


def cut(
    objects: Objects, whole: np.ndarray, centre: np.ndarray, covariance: np.ndarray | None = None, rounds: int = 0
) -> tuple[Runs, np.ndarray]:
    """Share out the pixels of objects among pieces; piece i is part of object ``whole[i]``, which is sorted.

    A pixel goes to the nearest `centre`, measured in units of the piece's `covariance` if given.
    In each of `rounds`, the centres then move to the middle of their pixels. Returns the pieces' runs and centres.
    """
    ids, first_piece, pieces = np.unique(whole, return_index=True, return_counts=True)
    centre = centre.copy()
    whitening = None if covariance is None else np.linalg.cholesky(np.linalg.inv(covariance))
    tables = []
    for batch in batches(objects.area[ids] * pieces, BATCH_PAIRS):
        index, owner = objects.runs_of(ids[batch]).pixels()
        points = objects.points(index)
        piece, pixel = expand(first_piece[batch][owner], pieces[batch][owner])
        in_batch = np.flatnonzero(np.isin(whole, ids[batch]))
        metric = np.eye(objects.grid.ndim)[None] if whitening is None else whitening[piece]
        for _ in range(rounds + 1):
            offset = np.einsum("...i,...ij->...j", points[pixel] - centre[piece], metric)
            winner = piece[best(pixel, -norm(offset), len(index))]
            area = np.bincount(winner, minlength=len(whole))[in_batch, None]
            middle = total(winner, points, len(whole))[in_batch] / np.maximum(area, 1)
            centre[in_batch] = np.where(area, middle, centre[in_batch])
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
    plan = _Pieces.of(objects, np.minimum(cells, objects.area))
    tables = []
    while not plan.is_cut.all():
        waiting = ~plan.is_cut[source] | ~plan.is_cut[target]
        source = source[waiting]
        target = target[waiting]
        pieces = plan.place_like_neighbours(source, target)
        if not len(pieces):
            pieces = plan.place_along_axes(source, target)
        tables.append(plan.cut_out(pieces))
    clumps = np.flatnonzero(plan.cells > 1)
    new, was = substitute(objects, clumps, Runs.concatenate(tables), plan.whole, Repair.SPLIT)
    return new, np.append(np.arange(len(objects)), plan.whole)[was]


@dataclass(frozen=True, eq=False)
class _Pieces:
    """The cells that the objects hold, while clumps are being cut. A single cell is its object's only piece."""

    objects: Objects
    cells: np.ndarray  # in each object
    is_cut: np.ndarray  # for each object; a single cell counts as cut
    whole: np.ndarray  # each piece's object
    centre: np.ndarray
    covariance: np.ndarray
    area: np.ndarray

    @classmethod
    def of(cls, objects: Objects, cells: np.ndarray) -> "_Pieces":
        whole = np.repeat(np.arange(len(cells)), cells)
        shapes = objects.position[whole], objects.covariance[whole], objects.area[whole].astype(float)
        return cls(objects, cells, cells == 1, whole, *shapes)

    def place_like_neighbours(self, source: np.ndarray, target: np.ndarray) -> np.ndarray:
        """Arrange a clump's pieces as its cells lie before it, or else after it. Returns the pieces so placed."""
        pieces, models = self._models(clump=target, linked=source)
        later, later_models = self._models(clump=source, linked=target)
        only_later = ~np.isin(later, pieces)
        pieces = np.append(pieces, later[only_later])
        models = np.append(models, later_models[only_later])[np.argsort(pieces)]
        pieces = np.sort(pieces)

        self.covariance[pieces] = self.covariance[models]
        self.area[pieces] = self.area[models]
        clump = self.whole[pieces]
        middle = total(clump, self.centre[models] * self.area[pieces, None], len(self.cells))[clump]
        middle = middle / np.bincount(clump, self.area[pieces])[clump, None]
        self.centre[pieces] = self.centre[models] - middle + self.objects.position[clump]
        return pieces

    def place_along_axes(self, source: np.ndarray, target: np.ndarray) -> np.ndarray:
        """Line up the pieces of the earliest uncut clumps, which nothing guides. Returns those pieces."""
        objects = self.objects
        is_earliest = ~self.is_cut
        is_earliest[target[~self.is_cut[source]]] = False
        pieces = np.flatnonzero(is_earliest[self.whole])
        lines = [_along_the_axis(objects, clump, self.cells[clump]) for clump in np.flatnonzero(is_earliest).tolist()]
        self.centre[pieces] = np.concatenate(lines)
        variance = HALF_DISC_VARIANCE * objects.radius[self.whole[pieces]] ** 2
        self.covariance[pieces] = np.eye(objects.grid.ndim) * variance[:, None, None]
        return pieces

    def cut_out(self, pieces: np.ndarray) -> Runs:
        """The runs of pieces that have been placed."""
        clump = self.whole[pieces]
        runs, centre = cut(self.objects, clump, self.centre[pieces], self.covariance[pieces], SETTLING_ROUNDS)
        self.centre[pieces] = centre
        self.is_cut[clump] = True
        return runs._replace(owner=pieces[runs.owner])

    def _models(self, clump: np.ndarray, linked: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The pieces of uncut clumps whose `linked` objects are cut and hold enough cells, and a model for each."""
        cells = self.cells
        first_piece = np.cumsum(cells) - cells
        uncut_neighbours = np.bincount(clump, ~self.is_cut[linked], len(cells))
        linked_cells = np.bincount(clump, cells[linked], len(cells))
        is_ready = (~self.is_cut & (uncut_neighbours == 0) & (linked_cells >= cells))[clump]
        model, link = expand(first_piece[linked[is_ready]], cells[linked[is_ready]])
        clump = clump[is_ready][link]
        nearness = rank(clump, norm(self.centre[model] - self.objects.position[clump]))
        is_used = nearness < cells[clump]
        return first_piece[clump[is_used]] + nearness[is_used], model[is_used]


def _along_the_axis(objects: Objects, clump: int, count: int) -> np.ndarray:
    spread, axes = np.linalg.eigh(objects.covariance[clump])
    return objects.position[clump] + np.linspace(-1, 1, count)[:, None] * np.sqrt(spread[-1]) * axes[:, -1]


def links_between_pieces(whole: np.ndarray, source: np.ndarray, target: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Every pair of pieces whose objects were linked."""
    link, before = join(source, whole)
    pair, after = join(target[link], whole)
    return before[pair], after
