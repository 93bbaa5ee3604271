"""Regions that are far too small to be cells. The motion model sees only places, and would take them for cells."""

import numpy as np

from cellpipe.link.viterbi.settings import Linking
from cellpipe.masks.edit import repairs
from cellpipe.model import Objects, Runs

SPECK_RADIUS = 0.2  # of a typical cell's
SPECK_IS_CELL = 0.6  # a chance so even that only a long, steady track makes a speck count


def are_specks(objects: Objects) -> np.ndarray:
    """Mark the tiny regions, except those at a side of the frame, where only a sliver of a cell may show.

    The typical cell is the one that the median masked voxel lies in, so the specks' number does not change it.
    """
    typical = np.quantile(objects.radius, 0.5, weights=objects.area, method="inverted_cdf")
    tiny = objects.radius < SPECK_RADIUS * typical
    if not tiny.any():
        return tiny
    low, high = objects.box
    at_a_side = ((low == 0) | (high == objects.grid.shape))[:, -2:].any(axis=1)
    return tiny & ~at_a_side


def for_specks(settings: Linking) -> Linking:
    """The cells' motion, with no event but a plain move, and no repair."""
    return Linking(
        sigma=settings.sigma,
        sigma_z=settings.sigma_z,
        keep_false_positives=settings.keep_false_positives,
        p0=1 - SPECK_IS_CELL,
        p1=SPECK_IS_CELL,
        p_divide=0,
        border=False,
        merge_fragments=False,
        max_gap=0,
    )


def together(one: tuple[Objects, np.ndarray], other: tuple[Objects, np.ndarray]) -> tuple[Objects, np.ndarray]:
    """Two disjoint sets of objects, each with their parents, as one."""
    first, first_parent = one
    second, second_parent = other
    runs = Runs.concatenate([first.runs, second.runs._replace(owner=second.runs.owner + len(first))])
    objects, origin = Objects.from_runs(first.grid, runs)
    parent = np.append(first_parent, np.where(second_parent >= 0, second_parent + len(first), -1))[origin]
    parent = np.where(parent >= 0, np.argsort(origin)[parent], -1)
    return objects.with_columns(repair=np.append(repairs(first), repairs(second))[origin]), parent
