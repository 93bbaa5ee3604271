"""The compiled loop of `trellis.solve`: Viterbi passes that redo only what the last track changed.

Each region has five states, and each state the `value` of the best partial track to it and the `choice` that gave it:

    state    the track has                                 its choice is
    REACH    come to the region by a link, or appeared     the link, or APPEARING
    ARRIVE   the same, or been born there                  as for REACH, or `links` + the link from the mother
    BACK     swapped back to the region                    the link that it undoes, or REVIVING
    HOLD     put a cell in the region                      the link from a BACK state, or DIRECT from ARRIVE
    END      ended there                                   the daughter's link that it undoes, or a way to end
"""

import numpy as np

from cellpipe.base.compiled import compiled

REACH, ARRIVE, BACK, HOLD, END = range(5)
APPEARING = REVIVING = DIRECT = -1  # REVIVING undoes a cell's vanishing
LAST_FRAME, VANISHING, SWAPPING_AND_VANISHING, REPLACING_APPEARANCE = -1, -2, -3, -4  # the ways to end
APPEAR, VANISH, DIVIDE = range(3)  # the rows of `events`
REACH_STEP, BACK_STEP, HOLD_STEP = range(3)  # of a pass through a frame; the first also gives ARRIVE
NEVER = -np.inf
LEAST_GAIN = 1e-6  # of a track that is worth adding
LEAST_SWAP_GAIN = 1e-9  # over the direct way, so that rounding causes no swap


@compiled
def add_tracks(
    bounds: np.ndarray,
    source: np.ndarray,
    target: np.ndarray,
    by_target: np.ndarray,
    first_out: np.ndarray,
    first_in: np.ndarray,
    move: np.ndarray,
    count: np.ndarray,
    events: np.ndarray,
    most: int,
) -> tuple[np.ndarray, np.ndarray, np.ndarray, np.ndarray]:
    """The cells in each region, the uses of each link and of each event, and each track's gain.

    The links out of region r are ``first_out[r]:first_out[r + 1]``, and those into it are that slice of `by_target`
    for `first_in`. The steps are closures, which numba inlines; as functions they would each need a dozen arrays.
    """
    size = len(count)
    frames = len(bounds) - 1
    links = len(source)
    frame = np.repeat(np.arange(frames), np.diff(bounds))
    cells = np.zeros(size, np.int64)
    moves = np.zeros(links, np.int64)
    used = np.zeros((3, size), np.int64)
    history = [0.0][:0]  # an empty list whose type numba knows

    value = np.full((5, size), NEVER)
    choice = np.zeros((5, size), np.int64)
    leaves = 1 << int(np.ceil(np.log2(size + 1)))
    tournament = np.full(2 * leaves, NEVER)  # a tree of maxima over the regions' END values, with its root at 1
    # For each step, the regions to work out again. Those of frame t are queue[step, bounds[t]:][:queued[step, t]].
    waiting = np.zeros((3, size), np.bool_)
    queue = np.zeros((3, size), np.int64)
    queued = np.zeros((3, frames), np.int64)

    def adding(event: int, region: int) -> float:
        return min(events[event, region], 0.0) if used[event, region] else events[event, region]

    def removing(event: int, region: int) -> float:
        if not used[event, region]:
            return NEVER
        return -events[event, region] if used[event, region] == 1 else -min(events[event, region], 0.0)

    def undivided(region: int) -> bool:
        return cells[region] > used[VANISH, region] + used[DIVIDE, region]

    def push(step: int, region: int) -> None:
        if not waiting[step, region]:
            waiting[step, region] = True
            queue[step, bounds[frame[region]] + queued[step, frame[region]]] = region
            queued[step, frame[region]] += 1

    def touch(region: int) -> None:
        for step in range(3):
            push(step, region)
        for link in range(first_out[region], first_out[region + 1]):
            push(REACH_STEP, target[link])
            push(HOLD_STEP, target[link])

    def alter(link: int, by: int) -> None:
        moves[link] += by
        touch(source[link])

    def update_end(region: int) -> None:
        gain = value[HOLD, region]
        how = LAST_FRAME
        if frame[region] < frames - 1:
            gain += adding(VANISH, region)
            how = VANISHING
            swapped = value[BACK, region] + adding(VANISH, region)
            if choice[BACK, region] >= 0 and undivided(region) and swapped > gain:
                gain = swapped
                how = SWAPPING_AND_VANISHING
        replaced = value[ARRIVE, region] + removing(APPEAR, region)
        if replaced > gain:
            gain = replaced
            how = REPLACING_APPEARANCE
        for link in by_target[first_in[region] : first_in[region + 1]]:
            if moves[link]:
                replaced = value[ARRIVE, region] + removing(DIVIDE, source[link]) - move[link]
                if replaced > gain:
                    gain = replaced
                    how = link
        choice[END, region] = how
        node = leaves + region
        while node and tournament[node] != gain:
            tournament[node] = gain
            gain = max(gain, tournament[node ^ 1])
            node >>= 1

    def update_reach(region: int) -> None:
        gain = adding(APPEAR, region) if frame[region] else 0.0
        how = APPEARING
        born = NEVER
        birth = 0
        for link in by_target[first_in[region] : first_in[region + 1]]:
            if value[HOLD, source[link]] + move[link] > gain:
                gain = value[HOLD, source[link]] + move[link]
                how = link
            if undivided(source[link]) and adding(DIVIDE, source[link]) + move[link] > born:
                born = adding(DIVIDE, source[link]) + move[link]
                birth = links + link
        if gain != value[REACH, region]:
            for link in by_target[first_in[region] : first_in[region + 1]]:
                if moves[link]:
                    push(BACK_STEP, source[link])
        if max(gain, born) != value[ARRIVE, region]:
            push(HOLD_STEP, region)
        value[REACH, region] = gain
        choice[REACH, region] = how
        value[ARRIVE, region] = max(gain, born)
        choice[ARRIVE, region] = birth if born > gain else how
        waiting[REACH_STEP, region] = False

    def update_back(region: int) -> None:
        gain = removing(VANISH, region)
        how = REVIVING
        for link in range(first_out[region], first_out[region + 1]):
            if moves[link] and value[REACH, target[link]] - move[link] > gain:
                gain = value[REACH, target[link]] - move[link]
                how = link
        if gain != value[BACK, region]:
            for link in range(first_out[region], first_out[region + 1]):
                push(HOLD_STEP, target[link])
        value[BACK, region] = gain
        choice[BACK, region] = how
        waiting[BACK_STEP, region] = False

    def update_hold(region: int) -> None:
        gain = value[ARRIVE, region]
        how = DIRECT
        for link in by_target[first_in[region] : first_in[region + 1]]:
            if value[BACK, source[link]] + move[link] > gain + LEAST_SWAP_GAIN:
                gain = value[BACK, source[link]] + move[link]
                how = link
        gain += count[region, min(cells[region], 2)]
        if gain != value[HOLD, region]:
            for link in range(first_out[region], first_out[region + 1]):
                push(REACH_STEP, target[link])
        value[HOLD, region] = gain
        choice[HOLD, region] = how
        waiting[HOLD_STEP, region] = False

    for region in range(size):
        touch(region)
    while len(history) < most:
        for t in range(frames):
            for region in queue[REACH_STEP, bounds[t] : bounds[t] + queued[REACH_STEP, t]]:
                update_reach(region)
            if t:
                for region in queue[BACK_STEP, bounds[t - 1] : bounds[t - 1] + queued[BACK_STEP, t - 1]]:
                    update_back(region)
                    update_end(region)
                queued[BACK_STEP, t - 1] = 0
            for region in queue[HOLD_STEP, bounds[t] : bounds[t] + queued[HOLD_STEP, t]]:
                update_hold(region)
                update_end(region)
            queued[REACH_STEP, t] = queued[HOLD_STEP, t] = 0
        if not tournament[1] > LEAST_GAIN:
            break
        history.append(tournament[1])

        node = 1
        while node < leaves:
            node = 2 * node + (tournament[2 * node] != tournament[node])
        region = node - leaves
        state = END
        while True:  # back along the best track to where it starts, counting its events
            how = choice[state, region]
            touch(region)
            if state == END:
                if how in (VANISHING, SWAPPING_AND_VANISHING):
                    used[VANISH, region] += 1
                if how in (LAST_FRAME, VANISHING):
                    state = HOLD
                elif how == SWAPPING_AND_VANISHING:
                    state = BACK
                elif how == REPLACING_APPEARANCE:
                    used[APPEAR, region] -= 1
                    state = ARRIVE
                else:
                    used[DIVIDE, source[how]] -= 1
                    alter(how, -1)
                    state = ARRIVE
            elif state == HOLD:
                cells[region] += 1
                state = ARRIVE
                if how != DIRECT:
                    alter(how, 1)
                    region = source[how]
                    state = BACK
            elif state == BACK:
                if how == REVIVING:
                    used[VANISH, region] -= 1
                    break
                alter(how, -1)
                region = target[how]
                state = REACH
            elif how == APPEARING:
                used[APPEAR, region] += frame[region] > 0
                break
            else:
                alter(how % links, 1)
                region = source[how % links]
                state = HOLD
                if how >= links:
                    used[DIVIDE, region] += 1
                    break
    return cells, moves, used, np.array(history)
