"""The drawn situations, for every tracker that they concern."""

from functools import partial

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import array_shapes, arrays

import movies
from cellpipe.fit.costs.descent import averaged
from cellpipe.io import read_sequence
from cellpipe.link.graph import Settings, matching, network, track_graph
from cellpipe.link.graph.paper.correlation import phase_shifts
from cellpipe.link.overlap import track_overlap
from cellpipe.link.viterbi import track_viterbi
from cellpipe.masks.edit import count_repairs
from cellpipe.measure.filter import some_frames
from cellpipe.metrics import Evaluation
from cellpipe.model import Sequence, Truth
from cellpipe.model.track_table import violations
from cellpipe.simulate import Simulation, simulate
from cellpipe.synthetic.degrade import degrade
from movies import base, disc, draw, table

GRAPH = {"learned": track_graph, "paper": partial(track_graph, costs="paper")}
REPAIRING = GRAPH | {"viterbi": track_viterbi}
every_tracker, repairing, graph_trackers = (
    pytest.mark.parametrize("track", trackers.values(), ids=list(trackers))
    for trackers in (REPAIRING | {"overlap": track_overlap}, REPAIRING, GRAPH)
)
KEEP = Settings(untangle=False, fill=False)
TWO_WHOLE = [(0, 5, False)] * 2


def masks(movie, spacing=()):
    return Sequence.from_array(movie, spacing)


def assert_valid(result):
    rows = result.lineage.table(result.numbers)
    assert not list(violations(rows, result.labels, result.objects.frame, result.grid.numbers))
    runs = result.objects.runs
    assert (runs.start[1:] >= (runs.start + runs.length)[:-1]).all()
    assert result.lineage.children.max(initial=0) <= 2


def assert_same_objects(result, movie):
    for ours, given_runs in zip(result.objects.runs, masks(movie).objects.runs):
        np.testing.assert_array_equal(ours, given_runs)


def score(result, truth, name):
    return Evaluation(result, Truth.complete(truth)).scores([name])[name]


@every_tracker
@pytest.mark.parametrize("frames", [1, 2, 3, 6])
def test_short_movies(track, frames):
    assert table(track(masks(base(frames)))) == [(0, frames - 1, False)] * 2


@every_tracker
@pytest.mark.parametrize(("empty", "tracks"), [([0], [(1, 5, False)] * 2), ([5], [(0, 4, False)] * 2), (range(6), [])])
def test_empty_frames_at_the_ends(track, empty, tracks):
    movie = base()
    movie[list(empty)] = 0
    result = track(masks(movie))
    assert table(result) == tracks and result.grid.frames == 6
    assert_same_objects(result, movie)


@repairing
def test_an_empty_frame_in_the_middle_is_bridged(track):
    movie = base()
    movie[3] = 0
    assert_same_objects(result := track(masks(movie)), base())
    assert table(result) == TWO_WHOLE


@graph_trackers
def test_gaps_can_stay_open_or_unlinked(track):
    movie = base()
    movie[3] = 0
    assert table(track(masks(movie), Settings(fill=False))) == [(0, 2, False)] * 2 + [(4, 5, True)] * 2
    assert table(track(masks(movie), Settings(delta_t=1))) == [(0, 2, False)] * 2 + [(4, 5, False)] * 2


@every_tracker
def test_correct_masks_are_left_alone(track):
    movie = movies.touching()
    movie[2][disc(10, 50)] = 3
    assert_same_objects(result := track(masks(movie)), movie)
    assert table(result) == [*TWO_WHOLE, (2, 2, False)]


@repairing
def test_fragments_are_merged_and_are_no_division(track):
    assert_same_objects(result := track(masks(movies.with_fragments())), base())
    assert table(result) == TWO_WHOLE
    assert count_repairs(result.objects, masks(base()).objects) == {"merged": 1, "split": 0, "added": 0, "dropped": 0}


@repairing
@pytest.mark.parametrize(("frames", "joined"), [(6, slice(3, 4)), (30, slice(12, 18))])
def test_clumps_are_split_frame_by_frame(track, frames, joined):
    result = track(masks(movies.with_clump(frames, joined)))
    assert table(result) == [(0, frames - 1, False)] * 2
    assert score(result, masks(movies.touching(frames)), "SEG") > 0.98
    assert count_repairs(result.objects, result.objects)["split"] == 2 * (joined.stop - joined.start)


@graph_trackers
@pytest.mark.parametrize("movie", [movies.with_gap(), movies.with_fragments(), movies.with_clump()])
def test_keep_masks_changes_no_pixel(track, movie):
    for result in (track(masks(movie), KEEP), track_viterbi(masks(movie), keep_masks=True)):
        assert_same_objects(result, movie)
        assert_valid(result)


@every_tracker
def test_a_division(track):
    assert table(track(masks(movies.with_division()))) == [(0, 2, False), (0, 5, False), (3, 5, True), (3, 5, True)]


@graph_trackers
def test_divisions_can_be_turned_off(track):
    assert track(masks(movies.with_division()), Settings(divisions=False)).lineage.divisions == 0


@repairing
@pytest.mark.parametrize("at", [matching.WINDOW - 1, matching.WINDOW, matching.WINDOW + 1])
def test_a_division_on_the_seam_of_two_windows(track, at):
    result = track(masks(movies.with_division(at, 100)))
    assert table(result) == [(0, at - 1, False), (0, 99, False), (at, 99, True), (at, 99, True)]


def test_a_gap_next_to_a_division_gets_a_daughters_mask():
    whole = movies.with_division(4, 10)
    movie = whole.copy()
    movie[4][movie[4] == 3] = 0
    result = track_graph(masks(movie))
    assert table(result) == [(0, 3, False), (0, 9, False), (4, 9, True), (4, 9, True)]
    assert_same_objects(result, whole)


@every_tracker
def test_tracks_survive_a_stage_jump(track):
    assert table(track(masks(movies.with_stage_jump()))) == TWO_WHOLE


@every_tracker
def test_a_crowd_survives_a_stage_jump(track):
    movie = simulate(Simulation(frames=6, cells=120, shape=(300, 300), speed=0.1)).truth.to_array()
    steady = track(masks(movie[:, 40:-40, 40:-40])).lineage
    jumped = track(masks(np.concatenate([movie[:3, 40:-40, 40:-40], movie[3:, 25:-55, 58:-22]]))).lineage
    assert len(jumped.tracks) < 1.3 * len(steady.tracks) and jumped.divisions <= steady.divisions + 2


@graph_trackers
def test_a_filled_mask_is_clipped_and_overwrites_nothing(track):
    movie = draw(*([disc(1, 20 + t), disc(8 - (t == 3), 21 + t)] for t in range(7)))
    movie[3][movie[3] == 1] = 0
    result = track(masks(movie), Settings(untangle=False))
    assert table(result) == [(0, 6, False)] * 2
    painted = result.to_array()[3]
    np.testing.assert_array_equal(painted == painted[8, 24], movie[3] == 2)
    np.testing.assert_array_equal(painted == painted[1, 23], disc(1, 23) & (movie[3] == 0))


@graph_trackers
def test_distances_are_physical(track):
    """A cell one plane thick moves 5 pixels; another then appears two planes, so 10 pixels, above where it was."""
    movie = np.zeros((6, 5, 64, 64), np.uint8)
    for t in range(6):
        movie[t, 1][disc(30, 15 + 5 * t, 6)] = 1
        movie[t, 3][disc(30, 25, 6)] = 2 * (t >= 3)
    result = track(masks(movie, (5, 1, 1)), Settings(divisions=False, untangle=False))
    assert table(result) == [(0, 5, False), (3, 5, False)]
    assert np.ptp(result.objects.centroid[result.labels == 1, 0]) == 0 and result.grid.spacing == (5, 1, 1)


@graph_trackers
def test_a_huge_region_and_thousands_of_equally_good_links(track):
    lattice = np.kron(np.arange(1, 1601).reshape(40, 40), np.pad(np.ones((3, 3), int), ((0, 5), (0, 5))))
    result = track(masks(np.stack([lattice, np.roll(lattice, (4, 4), (0, 1)), lattice])), Settings(roi=1e6))
    assert_valid(result)
    assert len(result.objects) >= 4000


@every_tracker
@given(arrays(np.uint8, array_shapes(min_dims=3, max_dims=4, max_side=6), elements=st.integers(0, 4)))
def test_any_masks_give_a_valid_lineage_and_lose_no_pixel(track, movie):
    assert_valid(result := track(masks(movie)))
    assert (result.to_array()[movie > 0] > 0).all()


def test_phase_correlation_finds_each_patchs_shift():
    before = np.random.default_rng(0).random((20, 90, 90), np.float32)
    after = np.concatenate([np.roll(before, (1, 3, -2), (0, 1, 2))[:, :45], np.roll(before, -4, 2)[:, 45:]], axis=1)
    centres, sides = np.array([[10.0, 22, 40], [10, 70, 40]]), np.array([[12.0, 30, 30], [12, 36, 40]])
    assert phase_shifts(before, after, centres, np.zeros(3), sides).tolist() == [[1, 3, -2], [0, 0, -4]]


@pytest.mark.parametrize(
    ("settings", "most_errors"),
    [
        (Simulation(seed=101, cells=40), 111),
        (Simulation(seed=102, cells=60, kind="tissue", speed=0.15), 144),
        (Simulation(seed=103, cells=40, kind="rods", speed=0.15), 62),
        (Simulation(seed=104, cells=40, shape=(14, 160, 160), spacing=(5, 1, 1)), 14),
    ],
)
def test_accuracy_on_damaged_simulations(settings, most_errors):
    """The model has seen none of these movies. Each limit lies less than 15 % above the AOGM that it reaches."""
    truth = simulate(settings).truth
    assert score(track_graph(degrade(truth, "mixed", 0.1, 1)[0]), truth, "AOGM") <= most_errors


@pytest.mark.parametrize("stride", [1, 2, 5])
def test_repair_does_no_harm_to_true_masks(cell_migration, stride):
    truth = some_frames(read_sequence(cell_migration / "TRA"), stride=stride)
    repaired, kept = (score(track_graph(truth, settings), truth, "AOGM") for settings in (Settings(), KEEP))
    assert repaired - kept <= 0.0005 * score(truth, truth, "AOGM_0")


def test_the_doubtful_links_hold_the_wrong_ones():
    truth = simulate(Simulation(seed=105, cells=200, shape=(500, 500), speed=0.45)).truth
    lineage = track_graph(truth, KEEP).lineage
    linked = lineage.parent >= 0
    confidence, wrong = lineage.columns["confidence"][linked], (lineage.parent != truth.lineage.parent)[linked]
    assert wrong[confidence <= np.quantile(confidence, 0.02)].sum() >= 0.6 * wrong.sum() > 0
    assert 0.4 < (1 - confidence).sum() / wrong.sum() < 2.5
    in_division = linked & (lineage.children[lineage.parent] == 2)
    np.testing.assert_array_equal(np.isfinite(lineage.columns["division_confidence"]), in_division)


def test_averaged_networks_give_the_mean_of_their_answers():
    rng = np.random.default_rng(0)
    networks = [[rng.normal(0, 0.3, shape).astype(np.float32) for shape in ((6, 7), (8, 4), (5, 2))] for _ in range(3)]
    features = rng.normal(size=(20, 5)).astype(np.float32)
    mean = np.mean([network.forward(layers, features) for layers in networks], axis=0)
    np.testing.assert_allclose(network.forward(averaged(networks), features), mean, atol=1e-5)
