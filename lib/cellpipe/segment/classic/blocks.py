"""Cutting a large frame into overlapping blocks, and putting their cells together again."""

from dataclasses import replace
from itertools import pairwise, product
from typing import NamedTuple

import numpy as np

from cellpipe.model import Grid, Objects, Runs
from cellpipe.model.runs import coordinates, overlaps

Box = tuple[slice, ...]
HALF_VOXEL = 0.501  # a little more than half, so that rounding gives no centre to two blocks or to none


class Block(NamedTuple):
    """The box that is `seen`, and its `core`. The cores of a frame's blocks tile it."""

    seen: Box
    core: Box


def blocks(shape: tuple[int, ...], scale: np.ndarray, voxels: int, overlap: float) -> list[Block]:
    """Blocks of about `voxels` that reach `overlap` pixel widths past their cores.

    >>> [block.seen[1] for block in blocks((10, 40), np.ones(2), 250, 2)]
    [slice(0, 22, None), slice(18, 40, None)]
    """
    margin = np.ceil(overlap / scale).astype(int)
    count = np.ones(len(shape), int)
    core = np.array(shape, float)
    while np.minimum(core + 2 * margin, shape).prod() > voxels and (core > margin + 1).any():
        count[np.argmax(core / (margin + 1 / scale))] += 1
        core = shape / count

    axes = []
    for side, parts, reach in zip(shape, count, margin.tolist()):
        cuts = pairwise(np.linspace(0, side, parts + 1).astype(int).tolist())
        axes.append([(slice(max(low - reach, 0), min(high + reach, side)), slice(low, high)) for low, high in cuts])
    return [Block(*zip(*sides)) for sides in product(*axes)]


def in_core(cells: Objects, block: Block, grid: Grid) -> Objects:
    """Of the `cells` that a block shows, those whose centre lies in its core, placed in a frame of `grid`."""
    corner = np.array([side.start for side in block.seen])
    low = np.array([side.start for side in block.core])
    high = np.array([side.stop for side in block.core])
    centre = cells.centroid + corner
    cells = cells.select(((centre >= low - HALF_VOXEL) & (centre < high - HALF_VOXEL)).all(axis=1))
    _, *axes = coordinates(cells.runs.start, cells.grid)
    start = np.ravel_multi_index(tuple(axis + at for axis, at in zip(axes, corner)), grid.shape)
    return Objects(replace(grid, numbers=range(1)), cells.runs._replace(start=start), cells.columns)


def united(parts: list[Objects]) -> Objects:
    """The cells of a frame's blocks. Where two blocks disagree, the earlier one keeps the contested voxels."""
    cells = parts[0]
    for part in parts[1:]:
        contested = np.isin(part.runs.owner, overlaps(part.runs, cells.runs)[0])
        index, owner = part.runs.rows(contested).pixels()
        free = cells.at(index) < 0
        remains = Runs.of_pixels(index[free], owner[free], cells.grid.shape[-1])
        added = Runs.concatenate([part.runs.rows(~contested), remains])
        intensity = np.concatenate([cells.columns["intensity"], part.columns["intensity"]])
        runs = Runs.concatenate([cells.runs, added._replace(owner=added.owner + len(cells))])
        cells, origin = Objects.from_runs(cells.grid, runs)
        cells = cells.with_columns(intensity=intensity[origin])
    return cells
