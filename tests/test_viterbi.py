"""What is the Viterbi linker's own. test_trackers.py has the situations that it shares with the others."""

from dataclasses import replace
from itertools import product

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from cellpipe.base.errors import InputError
from cellpipe.link.viterbi import Linking, track_viterbi
from cellpipe.link.viterbi.trellis import Gains, solve
from cellpipe.metrics import Evaluation
from cellpipe.model import Lineage, Sequence, Truth
from movies import base, disc, draw, table
from shell import refusal, run, scores


def random_gains(seed, frames, regions):
    rng = np.random.default_rng(seed)
    bounds = np.append(0, np.cumsum(rng.integers(1, regions + 1, frames)))
    frame, size = np.repeat(np.arange(frames), np.diff(bounds)), bounds[-1]
    source, target = np.nonzero((frame[:, None] + 1 == frame) & (rng.random((size, size)) < 0.8))
    count = np.column_stack([rng.normal(3, 2, size), rng.normal(-1.5, 2, size), np.full(size, -3.0)])
    return Gains(
        bounds, source, target, -rng.exponential(1.5, len(source)), count, *rng.normal(-3, 2, (3, size))
    ), frame


def score_from_scratch(gains, found):
    cells = sum(gains.count[d, min(n, 2)] for d, count in enumerate(found.cells) for n in range(count))
    events = zip((gains.appear, gains.vanish, gains.divide), (found.appear, found.vanish, found.divide))
    repeated = sum((gain * (used > 0) + np.minimum(gain, 0) * np.maximum(used - 1, 0)).sum() for gain, used in events)
    return cells + repeated + gains.move @ found.moves


@given(st.integers(0, 10_000))
def test_each_gain_is_the_change_of_the_score_and_cells_are_conserved(seed):
    gains, frame = random_gains(seed, 6, 4)
    for tracks in range(len(solve(gains).history) + 1):
        found = solve(gains, tracks)
        assert found.history.sum() == pytest.approx(score_from_scratch(gains, found))
        entering, leaving = (np.bincount(end, found.moves, len(frame)) for end in (gains.target, gains.source))
        np.testing.assert_array_equal((entering + found.appear)[frame > 0], found.cells[frame > 0])
        np.testing.assert_array_equal((leaving + found.vanish - found.divide)[frame < 5], found.cells[frame < 5])
        assert min(map(np.min, (found.appear, found.vanish, found.divide))) >= 0


@given(st.integers(0, 10_000))
def test_the_first_track_is_the_best_by_brute_force(seed):
    gains, frame = random_gains(seed, 4, 3)
    move, best = dict(zip(zip(gains.source, gains.target), gains.move)), 0
    for first, last in zip(*np.triu_indices(4)):
        for path in product(*(np.flatnonzero(frame == t) for t in range(first, last + 1))):
            ends = gains.appear[path[0]] * (first > 0) + gains.vanish[path[-1]] * (last < 3)
            steps = sum(move.get(link, -np.inf) for link in zip(path, path[1:]))  # noqa: RUF007
            best = max(best, ends + steps + gains.count[list(path), 0].sum())
    assert solve(gains, 1).history.sum() == pytest.approx(best)


def test_a_swap_undoes_a_greedy_track():
    source, target, move = np.array([0, 0, 1]), np.array([2, 3, 2]), np.array([0, -0.5, -0.5])
    gains = Gains(np.array([0, 2, 4]), source, target, move, np.tile([3.0, -9, -9], (4, 1)), *np.full((3, 4), -9.0))
    assert solve(gains, 1).moves.tolist() == [1, 0, 0] and solve(gains).moves.tolist() == [0, 1, 1]


def streaming(seed, cells=120, frames=20, side=400, speed=12):
    """Small cells that fly straight, each in its own direction, about as far in a frame as they are apart."""
    rng = np.random.default_rng(seed)
    start, step = rng.uniform(-100, side + 100, (2 * cells, 2)), rng.normal(0, speed / 1.4, (2 * cells, 2))
    movie = np.zeros((frames, side, side), int)
    for t in range(frames):
        for label, (y, x) in enumerate(np.rint(start + (t - frames / 2) * step).astype(int), 1):
            movie[t, max(y - 1, 0) : max(y + 2, 0), max(x - 1, 0) : max(x + 2, 0)] = label
    masks = Sequence.from_array(movie)
    index = {key: i for i, key in enumerate(zip(masks.objects.frame, masks.labels))}
    parent = np.array([index.get((t - 1, label), -1) for t, label in index])
    return Sequence(masks.objects, Lineage.from_parents(parent, masks.objects.frame))


@pytest.mark.parametrize("seed", [0, 1])
def test_the_gm_phd_filter_halves_the_errors_on_directed_motion(seed):
    truth = streaming(seed)
    plain, filtered = (
        Evaluation(track_viterbi(truth, Linking(phd=phd), keep_masks=True), Truth.complete(truth)).scores(["AOGM"])
        for phd in (False, True)
    )
    assert filtered["AOGM"] <= plain["AOGM"] / 2


def test_false_positives_are_kept_unless_the_settings_drop_them():
    movie = base()
    movie[2][disc(30, 30, 2)] = 3
    kept, dropped = (track_viterbi(Sequence.from_array(movie), Linking(keep_false_positives=k)) for k in (True, False))
    assert table(kept) == [*table(dropped), (2, 2, False)] and table(dropped) == [(0, 5, False)] * 2


def test_seeded_tracks_are_kept_and_extended():
    movie = draw(*([disc(16, 12 + t + 22 * (t > 2)), disc(54, 40 + t)] for t in range(6)))
    masks, seeds = Sequence.from_array(movie), Sequence.from_array(movie[:1] == 1).objects
    settings = Linking(sigma=1.5, p_appear=0.1, p_vanish=0.1)
    assert table(track_viterbi(masks, settings, seeds=seeds)) == [(0, 2, False)]
    assert table(track_viterbi(masks, replace(settings, extend_seeded=True), seeds=seeds)) == [(0, 5, False)]


def test_fitted_classifiers_find_more_divisions_than_the_priors():
    for name, seed in (("train", 1), ("test", 2)):
        run(f"simulate-cells -o {name} --seed {seed} --cycle 15 && degrade {name}/01_GT/TRA -o {name}/masks")
    run("fit-costs train/01_GT --masks train/masks --viterbi -o fitted.toml")
    assert "--images" in refusal("track-viterbi test/masks --params fitted.toml")
    priors, fitted = (
        scores(f"track-viterbi test/masks {options} | evaluate --truth test/01_GT")
        for options in ("", "--params fitted.toml --images test/01")
    )
    assert fitted["TRA"] > 0.93 and fitted["BC(1)"] > priors["BC(1)"] + 0.2


@pytest.mark.parametrize("keep", [True, False])
def test_specks_leave_the_cells_untouched(keep):
    rng, shape = np.random.default_rng(0), (200, 200)
    centres = 20 + 31 * np.argwhere(np.ones((6, 6)))
    clean = np.zeros((8, *shape), int)
    for t, (label, (y, x)) in product(range(8), enumerate(centres, 1)):
        clean[t][disc(y, x + t, 7, shape)] = label
    movie = clean.copy()
    for frame in movie:
        frame.ravel()[rng.choice(np.flatnonzero(frame == 0), 50, replace=False)] = 100 + np.arange(50)
    result = track_viterbi(Sequence.from_array(movie), Linking(keep_false_positives=keep))
    cells = result.select(result.objects.area > 1)
    assert table(cells) == [(0, 7, False)] * 36 and not result.objects.columns["repair"].any()
    np.testing.assert_array_equal(cells.to_array() > 0, clean > 0)
    specks = len(result.objects) - len(cells.objects)
    assert specks == 400 if keep else specks <= 16  # two chains may pass for tracks by chance


def test_repair_marks_add_up():
    movie = base()
    movie[2][movie[2] == 1] = 0
    once = track_viterbi(Sequence.from_array(movie))
    marks = once.objects.columns["repair"]
    assert np.count_nonzero(marks) == 1
    np.testing.assert_array_equal(track_viterbi(once).objects.columns["repair"], marks)


def test_seeds_without_a_marker_are_refused():
    with pytest.raises(InputError, match="marks nothing"):
        track_viterbi(Sequence.from_array(base()), seeds=Sequence.from_array(0 * base()[:1]).objects)
