"""Adding the best track again and again (Magnusson et al., 2015).

Which cell in a region goes where changes no score, so a solution is only counts: of cells in each region, of uses of
each link, and of appearances, disappearances and divisions. A division is two links and one count at the mother.

Between two frames, a new track either follows an event, or swaps: it follows one event to a region, takes the place
of a cell that came there by another, and goes on from where that cell came from. Taking the maximum after each of
those three moves covers all the swaps without listing them. After a track is added, values are worked out again only
as far as they change.
"""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from cellpipe.base.compiled import compiled

APPEARING, REVIVING, DIRECT = -1, -1, -1
LAST, VANISH, SWAP_AND_VANISH, REPLACE_APPEARANCE = -1, -2, -3, -4


@dataclass(frozen=True, eq=False)
class Gains:
    """What each event adds to the score; minus infinity forbids it. Repeating an event gains no more than 0.

    Attributes
    ----------
    bounds : the regions of frame t are ``bounds[t]:bounds[t + 1]``.
    source, target, move : the links, sorted by source. Their gains are at most 0.
    count : for each region, the gain of its first cell, its second, and each further one.
    """

    bounds: np.ndarray
    source: np.ndarray
    target: np.ndarray
    move: np.ndarray
    count: np.ndarray
    appear: np.ndarray
    vanish: np.ndarray
    divide: np.ndarray


class Solution(NamedTuple):
    """How often each event is used, and what each added track gained."""

    cells: np.ndarray
    moves: np.ndarray
    appear: np.ndarray
    vanish: np.ndarray
    divide: np.ndarray
    history: np.ndarray


def solve(gains: Gains, most: int = 2**62) -> Solution:
    """Add tracks until none gains anything, or until there are `most`."""
    size, inward = len(gains.count), np.argsort(gains.target, kind="stable")
    starts = [np.searchsorted(ends, np.arange(size + 1)) for ends in (gains.source, gains.target[inward])]
    ends = (
        np.ascontiguousarray(each, np.int64) for each in (gains.bounds, gains.source, gains.target, inward, *starts)
    )
    scores = (np.ascontiguousarray(each, float) for each in (gains.move, gains.count))
    events = np.stack([gains.appear, gains.vanish, gains.divide]).astype(float)
    cells, moves, used, history = _add_tracks(*ends, *scores, events, most)  # type: ignore[call-arg, arg-type]
    return Solution(cells, moves, used[0], used[1], used[2], history)


@compiled
def _add_tracks(
    bounds: np.ndarray,
    source: np.ndarray,
    target: np.ndarray,
    inward: np.ndarray,
    outs: np.ndarray,
    ins: np.ndarray,
    move: np.ndarray,
    count: np.ndarray,
    events: np.ndarray,
    most: int,
) -> tuple[np.ndarray, np.ndarray, np.ndarray, np.ndarray]:
    size, frames, links, never = len(count), len(bounds) - 1, len(source), -np.inf
    frame = np.repeat(np.arange(frames), np.diff(bounds))
    cells, moves, used = np.zeros(size, np.int64), np.zeros(links, np.int64), np.zeros((3, size), np.int64)
    appear, vanish, divide = 0, 1, 2
    # The best partial track that reaches a region by a link or by appearing; the same, or as a daughter; that has
    # swapped back to the region; that has put a cell in it; and the best whole track that ends there.
    reach, arrive, back, hold, end = 0, 1, 2, 3, 4
    value, choice = np.full((5, size), never), np.zeros((5, size), np.int64)
    leaves = 1 << int(np.ceil(np.log2(size + 1)))
    top = np.full(2 * leaves, never)  # a tournament tree over the ends
    # For each of three steps and each frame, the regions to work out again.
    waiting, queue, queued = (
        np.zeros((3, size), np.bool_),
        np.zeros((3, size), np.int64),
        np.zeros((3, frames), np.int64),
    )
    history = [0.0][:0]

    def adding(kind: int, d: int) -> float:
        return min(events[kind, d], 0.0) if used[kind, d] else events[kind, d]

    def removing(kind: int, d: int) -> float:
        return never if not used[kind, d] else -(events[kind, d] if used[kind, d] == 1 else min(events[kind, d], 0.0))

    def undivided(d: int) -> bool:
        return cells[d] > used[vanish, d] + used[divide, d]

    def push(step: int, d: int) -> None:
        if not waiting[step, d]:
            waiting[step, d], queue[step, bounds[frame[d]] + queued[step, frame[d]]] = True, d
            queued[step, frame[d]] += 1

    def touch(d: int) -> None:
        for step in range(3):
            push(step, d)
        for e in range(outs[d], outs[d + 1]):
            push(0, target[e])
            push(2, target[e])

    def alter(e: int, by: int) -> None:
        moves[e] += by
        touch(source[e])

    def rank_end(d: int) -> None:
        gain, how = value[hold, d], LAST
        if frame[d] < frames - 1:
            gain, how = gain + adding(vanish, d), VANISH
            if choice[back, d] >= 0 and undivided(d) and value[back, d] + adding(vanish, d) > gain:
                gain, how = value[back, d] + adding(vanish, d), SWAP_AND_VANISH
        if value[arrive, d] + removing(appear, d) > gain:
            gain, how = value[arrive, d] + removing(appear, d), REPLACE_APPEARANCE
        for e in inward[ins[d] : ins[d + 1]]:
            if moves[e] and value[arrive, d] + removing(divide, source[e]) - move[e] > gain:
                gain, how = value[arrive, d] + removing(divide, source[e]) - move[e], e
        choice[end, d], node = how, leaves + d
        while node and top[node] != gain:
            top[node], gain = gain, max(gain, top[node ^ 1])
            node >>= 1

    for d in range(size):
        touch(d)
    while len(history) < most:
        for t in range(frames):
            for d in queue[0, bounds[t] : bounds[t] + queued[0, t]]:
                gain, how, born, mother = adding(appear, d) if t else 0.0, APPEARING, never, 0
                for e in inward[ins[d] : ins[d + 1]]:
                    if value[hold, source[e]] + move[e] > gain:
                        gain, how = value[hold, source[e]] + move[e], e
                    if undivided(source[e]) and adding(divide, source[e]) + move[e] > born:
                        born, mother = adding(divide, source[e]) + move[e], links + e
                if gain != value[reach, d]:
                    for e in inward[ins[d] : ins[d + 1]]:
                        if moves[e]:
                            push(1, source[e])
                if max(gain, born) != value[arrive, d]:
                    push(2, d)
                value[reach, d], choice[reach, d], waiting[0, d] = gain, how, False
                value[arrive, d], choice[arrive, d] = max(gain, born), mother if born > gain else how
            for d in queue[1, bounds[t - 1] : bounds[t - 1] + queued[1, t - 1] * (t > 0)]:
                gain, how = removing(vanish, d), REVIVING
                for e in range(outs[d], outs[d + 1]):
                    if moves[e] and value[reach, target[e]] - move[e] > gain:
                        gain, how = value[reach, target[e]] - move[e], e
                if gain != value[back, d]:
                    for e in range(outs[d], outs[d + 1]):
                        push(2, target[e])
                value[back, d], choice[back, d], waiting[1, d] = gain, how, False
                rank_end(d)
            for d in queue[2, bounds[t] : bounds[t] + queued[2, t]]:
                gain, how = value[arrive, d], DIRECT
                for e in inward[ins[d] : ins[d + 1]]:
                    if value[back, source[e]] + move[e] > gain + 1e-9:
                        gain, how = value[back, source[e]] + move[e], e
                gain += count[d, min(cells[d], 2)]
                if gain != value[hold, d]:
                    for e in range(outs[d], outs[d + 1]):
                        push(0, target[e])
                value[hold, d], choice[hold, d], waiting[2, d] = gain, how, False
                rank_end(d)
            queued[0, t] = queued[2, t] = 0
            if t:
                queued[1, t - 1] = 0
        if not top[1] > 1e-6:
            break
        history.append(top[1])
        node = 1
        while node < leaves:
            node = 2 * node + (top[2 * node] != top[node])
        d, state = node - leaves, end
        while True:  # back along the track, to where it starts
            how = choice[state, d]
            touch(d)
            if state == end:
                used[vanish, d] += how in (VANISH, SWAP_AND_VANISH)
                used[appear, d] -= how == REPLACE_APPEARANCE
                if how >= 0:
                    used[divide, source[how]] -= 1
                    alter(how, -1)
                state = hold if how in (LAST, VANISH) else back if how == SWAP_AND_VANISH else arrive
            elif state == hold:
                cells[d] += 1
                if how != DIRECT:
                    alter(how, 1)
                d, state = (d, arrive) if how == DIRECT else (source[how], back)
            elif state == back:
                if how == REVIVING:
                    used[vanish, d] -= 1
                    break
                alter(how, -1)
                d, state = target[how], reach
            elif how == APPEARING:
                used[appear, d] += frame[d] > 0
                break
            else:
                alter(how % links, 1)
                d, state = source[how % links], hold
                if how >= links:
                    used[divide, d] += 1
                    break
    return cells, moves, used, np.array(history)
