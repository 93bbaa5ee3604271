"""Learning how a movie's cells look, by hiding sure masks and trying to find them again."""

from collections.abc import Iterator

import numpy as np

from cellpipe.base.groups import spread, take
from cellpipe.base.neighbours import norm
from cellpipe.link.graph.histories import Histories
from cellpipe.link.graph.outline import SIGNALS, Appearance, Window, look_for, pixels_of, sighting
from cellpipe.link.graph.state import State

EDGES = (0.5, 0.3)  # shares of a cell's height: the true edge of a blurred step, and a generous segmenter's
LONG_STEP = 0.95  # the quantile of the sure cells' steps that a search must reach

REHEARSED_FRAMES = 3
REHEARSED_CELLS = 8  # in each
HOPELESS = 6  # so many more failures than successes end the rehearsal of a signal
# Median intersections over union of the hidden masks and the found ones:
GOOD_OVERLAP = 0.7  # no other signal needs trying
LEAST_OVERLAP = 0.5  # below this, the images do not show the cells well enough

STATISTICS = ("cell_signal", "cell_edge", "cell_radius", "cell_reach", "cell_height")  # of an appearance
UNSEEN = (-1, 0, 0, 0, 0)  # those of a movie whose images do not show its cells

Trial = tuple[list[float], float]


def appearance_of(state: State) -> Appearance | None:
    """That with which the sure cells are outlined best; None if none does it well, as in another channel's images.

    It is learnt once, and kept among the movie's statistics.
    """
    statistics = state.statistics
    known = {**statistics.measured, **statistics.given}
    numbers = [known[name] for name in STATISTICS] if STATISTICS[0] in known else _learnt(state)
    signal, edge, radius, reach, height = map(statistics.settle, STATISTICS, numbers)
    if signal < 0:
        return None
    return Appearance(SIGNALS[int(signal)], edge, radius, reach, state.objects.grid.scale, height)


def frame_of(state: State, t: int) -> tuple[np.ndarray, np.ndarray]:
    """A frame's image, and which of its pixels the masks take."""
    assert state.image is not None
    return state.image(t), state.objects.paint(np.broadcast_to(True, len(state.objects)), t)


def view_jump(state: State, start: int, end: int) -> np.ndarray:
    """The pixels by which a cell that stands still moves from the frame `start` to the frame `end`."""
    return np.rint((state.view_offset[end] - state.view_offset[start]) / state.objects.grid.scale).astype(int)


def heights(state: State, ids: np.ndarray, appearance: Appearance) -> tuple[np.ndarray, np.ndarray]:
    """How far the objects `ids` rise above their background, and whether noise cannot explain that.

    Both arrays have a row for every object: NaN and False for the others, and where masks hide the background.
    """
    objects = state.objects
    height = np.full(len(objects), np.nan)
    visible = np.zeros(len(objects), bool)
    ids = np.unique(ids)
    frames, firsts = np.unique(objects.frame[ids], return_index=True)
    for t, present in zip(frames.tolist(), np.split(ids, firsts[1:])):
        image, taken = frame_of(state, t)
        for index in present:
            window = Window(image, taken, pixels_of(objects, index), appearance)
            height[index] = window.height(window.bins_of(window.around))
            visible[index] = window.stands_out(height[index])
    return height, visible


def _learnt(state: State) -> tuple[float, ...]:
    objects = state.objects
    follows_at_once = take(objects.frame, state.parent, -2) == objects.frame - 1
    sure = np.flatnonzero(Histories(state).sure & follows_at_once)
    if not len(sure):
        return UNSEEN
    place = objects.position - state.view_offset[objects.frame]
    radius = float(np.median(objects.radius[sure]))
    reach = max(radius, float(np.quantile(norm(place[sure] - place[state.parent[sure]]), LONG_STEP)))

    numbers: tuple[float, ...] = UNSEEN
    best_overlap = LEAST_OVERLAP
    for number, signal in enumerate(SIGNALS):
        options = [Appearance(signal, edge, radius, reach, objects.grid.scale) for edge in EDGES]
        trials, cell_heights = zip(*_until_hopeless(_rehearsal(state, sure, options)))
        overlap = np.median(trials, axis=0)
        if overlap.max() > best_overlap:
            best_overlap = overlap.max()
            numbers = (number, EDGES[overlap.argmax()], radius, reach, float(np.median(cell_heights)))
        if best_overlap > GOOD_OVERLAP:
            break
    return numbers


def _until_hopeless(trials: Iterator[Trial]) -> Iterator[Trial]:
    failures_ahead = 0
    for overlap, height in trials:
        yield overlap, height
        failures_ahead += -1 if max(overlap) > LEAST_OVERLAP else 1
        if failures_ahead >= HOPELESS:
            return


def _rehearsal(state: State, sure: np.ndarray, options: list[Appearance]) -> Iterator[Trial]:
    """Hide some `sure` masks. For each, give its overlap with what each option finds, and its cell's height."""
    objects = state.objects
    frames = np.unique(objects.frame[sure])
    for t in frames[spread(0, len(frames), REHEARSED_FRAMES)].tolist():
        before = frame_of(state, t - 1)
        image, taken = frame_of(state, t)
        jump = view_jump(state, t - 1, t)
        present = sure[objects.frame[sure] == t]
        for index in present[spread(0, len(present), REHEARSED_CELLS)]:
            last = sighting(*before, pixels_of(objects, state.parent[index]), options[0])
            hidden = tuple(pixels_of(objects, index).T)
            taken[hidden] = False
            found = [look_for(image, taken, last.moved(jump), options[0]) if last else None]
            # The options differ only in the outline, so where the first finds nothing, all do.
            found += [last and found[0] and look_for(image, taken, last.moved(jump), each) for each in options[1:]]
            taken[hidden] = True
            overlap = [_overlap(state, index, each.pixels) if each else 0.0 for each in found]
            yield overlap, last.height if last else 0.0


def _overlap(state: State, index: int, pixels: np.ndarray) -> float:
    """The intersection over union of an object and some pixels of its frame."""
    objects = state.objects
    shared = np.count_nonzero(objects.under(np.full(len(pixels), objects.frame[index]), pixels) == index)
    return shared / (len(pixels) + objects.area[index] - shared)
