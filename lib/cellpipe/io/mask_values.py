"""What the pixel values of another program's masks mean.

A label image has 0 for the background and a number for each cell. But thresholds give binary masks, pixel
classifiers give class maps, and some programs have another background. A few frames show which it is:

- The background is the value that runs across the whole frame and surrounds the others.
- A value that lies in several pieces, each like a cell, marks all cells and not one.
"""

from collections.abc import Callable, Iterable
from dataclasses import dataclass, replace

import numpy as np

from cellpipe.base.errors import InputError
from cellpipe.base.groups import distinct
from cellpipe.io.pieces import Census, Pieces, in_order, zero_runs
from cellpipe.io.reading import LABELS, Reading
from cellpipe.model import Grid, Runs

ACROSS = 0.8  # of the frame's side: what a background spans at least, as padding may take the rest
SMALLEST_FIELD = 16  # pixels along y and x; in a smaller frame a cell cannot be told from a background
MOSTLY = 2 / 3  # of a frame: a value that covers this much, where nothing is 0, is no cell
PADDING = 0.25  # of a background's area: zeros around it that take less are left by aligning the frames
LINES = 1 / 3  # of a frame: the most that the outlines between its cells cover
MANY_PIECES = 4  # one cell does not break into so many large pieces in frame after frame
SCATTERED = 1.5  # far-apart pieces for each value, on average, that no label image reaches
PASSING = 0.2  # of the frames: a cell that is in pieces more often may be two cells
WHITE = (255, 65_535)  # a lone value of these is a threshold's output, and no cell's number

Frames = Iterable[tuple[int, Runs]]
"""Frames by their index, with runs that are owned by their pixel values."""


@dataclass(frozen=True)
class Meaning:
    """How a movie's pixel values become cells.

    Attributes
    ----------
    background
        The value that is no cell.
    foreground
        The values whose connected pieces are the cells; None if each value is one cell.
    is_inferred
        Whether a few frames told this, so that the others may yet differ.
    """

    background: int = 0
    foreground: tuple[int, ...] | None = None
    is_inferred: bool = False

    def cells(self, runs: Runs, grid: Grid, t: int) -> Runs:
        """The runs of frame `t`, owned by one number for each cell."""
        if self.background:
            # Labelling a frame with its background gives that the number of whatever lies in the first corner.
            own = _background_of(runs, grid, t) if self.is_inferred else None
            runs = _without_background(runs, own or self.background, grid, t)
        if self.foreground is None:
            return runs
        if 0 in self.foreground:
            runs = in_order(runs, zero_runs(runs, grid, t))
        chosen = np.isin(runs.owner, self.foreground)
        if self.is_inferred and not chosen.all():
            raise _unclear(f"it has the value {runs.owner[~chosen][0]}, where other frames are binary", self.foreground)
        runs = runs.rows(chosen)
        if not len(runs.start):
            return runs
        pieces = Pieces.of(runs._replace(owner=np.ones_like(runs.owner)).coalesced(grid.shape[-1]), grid)
        return pieces.runs._replace(owner=pieces.runs.owner + 1)


def meaning_of(sample: Frames, every_frame: Callable[[], Frames], grid: Grid, reading: Reading) -> Meaning:
    """What the user said that a movie's values mean, or else what its frames show.

    `every_frame` is read only if the `sample` leaves a doubt.
    """
    sample = list(sample)
    if reading.is_secondary:
        try:
            return _settled(sample, every_frame, grid, Reading())
        except InputError:
            pass
    return _settled(sample, every_frame, grid, reading)


def _settled(sample: list[tuple[int, Runs]], every_frame: Callable[[], Frames], grid: Grid, given: Reading) -> Meaning:
    if isinstance(given.foreground, tuple):
        if 0 not in given.foreground and not any(np.isin(runs.owner, given.foreground).any() for _, runs in sample):
            _check_present(given.foreground, every_frame())
        return Meaning(foreground=given.foreground)
    if given.background is None:
        meaning = Meaning(_background(sample, grid), is_inferred=True)
    else:
        meaning = Meaning(given.background)
    if given.foreground == LABELS:
        return meaning
    values, counts = _survey(sample, meaning, grid)
    if len(values) <= 1 and not _is_binary(values, counts):
        values, counts = _survey(every_frame(), meaning, grid)
    if _is_binary(values, counts):
        return replace(meaning, foreground=values, is_inferred=True)
    if len(values) == 1 and not _is_one_cell(counts):
        raise _unclear(f"its only value, {values[0]}, lies in several pieces, which may be one cell or several", values)
    if len(values) > 1 and _is_class_map(counts):
        shown = ", ".join(map(str, values[:5])) + (", ..." if len(values) > 5 else "")
        raise _unclear(f"its values ({shown}) each lie in several places, like classes and unlike cells", values)
    return meaning


def _unclear(fault: str, values: tuple[int, ...]) -> InputError:
    examples = f"--foreground {values[0]}"
    if len(values) > 1:
        examples += f" or --foreground {values[0]},{values[1]}"
    return InputError(
        f"{fault}; name the values of the cells, as in {examples}, to make each connected piece a cell, "
        f"or give --foreground {LABELS} if each value is one cell"
    )


def _check_present(foreground: tuple[int, ...], frames: Frames) -> None:
    """Refuse a --foreground that selects nothing from masks that are not empty."""
    other = None
    for _, runs in frames:
        if np.isin(runs.owner, foreground).any():
            return
        other = runs.owner[0] if len(runs.owner) else other
    if other is not None:
        raise InputError(f"no pixel has the value {foreground[0]}, but some have {other}; check --foreground")


def _survey(frames: Frames, meaning: Meaning, grid: Grid) -> tuple[tuple[int, ...], list[Census]]:
    """The values that are not background, and the census of each frame that has any."""
    values: set[int] = set()
    counts = []
    for t, runs in frames:
        runs = meaning.cells(runs, grid, t)
        if len(runs.start):
            values.update(distinct(runs.owner).tolist())
            counts.append(Pieces.of(runs, grid).census())
    return tuple(sorted(values)), counts


def _is_binary(values: tuple[int, ...], counts: list[Census]) -> bool:
    if len(values) != 1:
        return False
    several = [count.distant > 0 or count.cell_like >= MANY_PIECES for count in counts]
    return values[0] in WHITE or bool(np.mean(several) > 0.5)


def _is_one_cell(counts: list[Census]) -> bool:
    """Whether a lone value is whole, or falls apart only now and then and close by."""
    broken = [count.cell_like > 1 for count in counts]
    return not any(count.distant for count in counts) and not broken[-1] and bool(np.mean(broken) <= PASSING)


def _is_class_map(counts: list[Census]) -> bool:
    values, cell_like, distant = np.sum(counts, axis=0)
    return bool(values + distant >= SCATTERED * values or cell_like >= MANY_PIECES * values)


def _background(sample: Frames, grid: Grid) -> int:
    """The value that most of the frames have as their background. One frame on 0 settles it."""
    votes = [_background_of(runs, grid, t) for t, runs in sample if len(runs.start)]
    if 0 in votes or not any(votes):
        return 0
    values = [vote for vote in votes if vote]
    return max(values, key=values.count)


def _background_of(runs: Runs, grid: Grid, t: int) -> int | None:
    """The background of one frame; None if it shows none, as a confluent tissue does."""
    if min(grid.shape[-2:]) < SMALLEST_FIELD or not len(runs.start):
        return None
    has_zeros = runs.length.sum() < grid.voxels
    pieces = Pieces.of(runs, grid)
    across = np.flatnonzero((pieces.reach(grid) >= ACROSS).all(axis=1))
    if not len(across):
        return _outlines(runs, grid, t) if has_zeros else _between_cells(pieces)
    widest = across[np.argmax(pieces.area[across])]
    value = int(pieces.value[widest])
    surrounded = np.count_nonzero(pieces.is_enclosed(grid) & (pieces.value != value))
    if not has_zeros:
        return value if surrounded or pieces.area[widest] >= MOSTLY * grid.voxels else None
    zeros = Pieces.of(zero_runs(runs, grid, t), grid)
    if not (zeros.reach(grid) >= ACROSS).all(axis=1).any():
        return value if surrounded or zeros.is_enclosed(grid).any() else 0
    if surrounded > 1 and pieces.area[widest] > zeros.area.sum():
        if zeros.area.sum() < PADDING * pieces.area[widest]:
            return value
        raise InputError(f"both 0 and {value} surround its cells; say which is the background with --background")
    return 0


def _outlines(runs: Runs, grid: Grid, t: int) -> int:
    """The lone value of a frame, if it is the lines that part a tissue's cells; else 0."""
    if np.ptp(runs.owner) or runs.length.sum() > LINES * grid.voxels:
        return 0
    zeros = Pieces.of(zero_runs(runs, grid, t), grid)
    is_parted = zeros.area.max() < zeros.area.sum() / MANY_PIECES
    return int(runs.owner[0]) if is_parted else 0


def _between_cells(pieces: Pieces) -> int | None:
    """The lowest or the highest value, if it alone lies in many pieces: the pockets in a crowded field."""
    values, counts = np.unique(pieces.value, return_counts=True)
    scattered = values[counts >= MANY_PIECES]
    if len(scattered) == 1 and scattered[0] in (values[0], values[-1]) and len(values) > MANY_PIECES:
        return int(scattered[0])
    return None


def _without_background(runs: Runs, background: int, grid: Grid, t: int) -> Runs:
    """The runs of the other values. Under a background that is the highest value, numbers start at 0."""
    cells = runs.rows(runs.owner != background)
    is_highest = len(runs.owner) and runs.owner.max() == background
    if not is_highest or runs.length.sum() == grid.voxels:
        return cells
    zeros = Pieces.of(zero_runs(runs, grid, t), grid)
    is_padding = zeros.reach(grid).max(axis=1) >= ACROSS
    first_cell = zeros.runs.rows(~is_padding[zeros.runs.owner])
    return in_order(cells, first_cell._replace(owner=np.full(len(first_cell.start), background)))
