"""Joining the pieces of a movie into one lineage.

Each frame's masks come from one stretch alone. A link across a seam has been chosen twice, by the stretches on both
sides, which nearly always agree. One small program takes the events of either that have the most confidence together.
"""

from collections.abc import Iterable, Iterator
from dataclasses import replace

import numpy as np

from cellpipe.base.groups import distinct, find, rank
from cellpipe.link.graph.matching import Events, choose, links_of
from cellpipe.link.graph.stages.confidence import CONFIDENCE, DIVISION_CONFIDENCE
from cellpipe.link.graph.state import no_link
from cellpipe.link.graph.stretches.piece import Piece, Table
from cellpipe.link.graph.stretches.plan import Stretch
from cellpipe.model import Lineage, Objects, Sequence
from cellpipe.solve import Solver

MOST_IN_32_BITS = 2**28  # objects; this leaves room for all masks that repairs can add
VOTE = 0.5  # what a stretch's choice of a link counts, on top of its confidence


def joined(given: Sequence, pieces: Iterable[tuple[Stretch, Piece]]) -> Sequence:
    """The result for the `given` movie. The pieces' masks go to scratch space as they come."""
    links: list[Table] = []
    crossing: list[Table] = []
    unchanged: list[bool] = []
    index_type = np.int32 if len(given.objects) < MOST_IN_32_BITS else np.int64

    def masks() -> Iterator[Sequence]:
        objects = 0
        for number, (stretch, piece) in enumerate(pieces):
            part = piece.sequence(given.grid.stretch(stretch.begin, stretch.end))
            parent = piece.links["parent"]
            links.append(piece.links | {"parent": np.where(parent >= 0, parent + objects, -1).astype(index_type)})
            inside = piece.crossing["inside"] + objects
            crossing.append(piece.crossing | {"inside": inside, "piece": np.full(len(inside), number)})
            unchanged.append(all(unchanged) and _are_the_same(part.objects, given.objects, stretch))
            objects += len(parent)
            yield part

    result = Sequence.joined(given.grid, masks())
    objects = result.objects
    if all(unchanged):
        objects = replace(objects, columns=given.objects.columns | objects.columns)
    columns = _stacked(links)
    parent = columns.pop("parent").astype(np.int64)
    _link_seams(objects, parent, columns, _stacked(crossing))
    lineage = Lineage.from_parents(parent, objects.frame, **columns)
    return Sequence(objects, lineage, history=given.history, aside=result.aside)


def _are_the_same(part: Objects, given: Objects, stretch: Stretch) -> bool:
    start = given.runs_in(stretch.begin, stretch.end).start - stretch.begin * given.grid.voxels
    bounds = given.bounds[stretch.begin : stretch.end + 1]
    return np.array_equal(part.area, given.area[bounds[0] : bounds[-1]]) and np.array_equal(part.runs.start, start)


def _stacked(tables: list[Table]) -> Table:
    """One table below the other, which empties them. A column of links that a table lacks has no links there."""
    lengths = [len(next(iter(table.values()))) for table in tables]
    blanks = {name: np.array(no_link(column), column.dtype) for table in tables for name, column in table.items()}
    return {
        name: np.concatenate([table.pop(name, np.broadcast_to(blank, rows)) for table, rows in zip(tables, lengths)])
        for name, blank in blanks.items()
    }


def _link_seams(objects: Objects, parent: np.ndarray, columns: Table, crossing: Table) -> None:
    """Add the links across the seams to `parent` and to its `columns`, in place."""
    outside = objects.at(crossing["outside"])
    leaves = crossing["leaves"]
    source = np.where(leaves, crossing["inside"], outside)
    target = np.where(leaves, outside, crossing["inside"])
    # What a stretch has linked within its own frames stands. Only that stretch can add a sister to such a link.
    has_child = np.zeros(len(parent) + 1, bool)
    has_child[parent] = True
    usable = np.flatnonzero((outside >= 0) & (parent[target] < 0) & (leaves | ~has_child[source]))
    if not len(usable):
        return
    crossing = {name: column[usable] for name, column in crossing.items()}
    source = source[usable]
    target = target[usable]

    family = crossing["piece"] * (crossing["mother"].max() + 1) + crossing["mother"]
    vote = VOTE + np.nan_to_num(crossing.get(CONFIDENCE, np.zeros(len(source))))
    rows = _best_supported(source, target, family, vote, objects.frame)
    parent[target[rows]] = source[rows]
    for name, column in columns.items():
        column[target[rows]] = crossing[name][rows]
    if DIVISION_CONFIDENCE in columns:
        mothers, mother, children = np.unique(source[rows], return_inverse=True, return_counts=True)
        is_alone = (children + has_child[mothers])[mother] < 2
        columns[DIVISION_CONFIDENCE][target[rows][is_alone]] = np.nan


def _best_supported(
    source: np.ndarray, target: np.ndarray, family: np.ndarray, vote: np.ndarray, frame: np.ndarray
) -> np.ndarray:
    """A row for each of the proposed links that make the lineage with the most votes.

    Any link may be taken alone, but sisters only as the `family` that one stretch has made of them.
    """
    ids = distinct(np.append(source, target))
    size = len(ids)
    key, first_row, link = np.unique(
        find(ids, source) * size + find(ids, target), return_index=True, return_inverse=True
    )
    mother, child = np.divmod(key, size)
    support = np.bincount(link, vote)
    events = [Events.moves(mother, child, -support)]

    members = np.flatnonzero(rank(family * len(key) + link) == 0)  # two masks of a margin may lie on one of a piece
    members = members[np.argsort(family[members], kind="stable")]
    _, index, count = np.unique(family[members], return_inverse=True, return_counts=True)
    for sisters in distinct(count[count > 1]).tolist():
        together = link[members[count[index] == sisters]].reshape(-1, sisters)
        events.append(Events(mother[together[:, :1]], child[together], -support[together].sum(axis=1)))

    chosen, _ = choose(events, np.zeros(size), np.zeros(size), frame[ids], Solver())
    chosen_mother, chosen_child = links_of(chosen)
    return first_row[find(key, chosen_mother * size + chosen_child)]
