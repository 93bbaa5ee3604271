"""The graph tracker's features, cost models, constraints and record of repairs."""

from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest

import movies
from cellpipe import InputError
from cellpipe.fit.costs.descent import loss_gradients
from cellpipe.link.graph import Constraints, CostModel, Settings, track_graph
from cellpipe.link.graph.costs import shipped_model
from cellpipe.link.graph.network import Network, forward
from cellpipe.link.graph.questions import NETWORKS
from cellpipe.link.stage import Stage
from cellpipe.masks.shape import measuring_grid
from cellpipe.model import Sequence
from cellpipe.solve import Solver

DATA = Path(__file__).parent / "data"
masks = Sequence.from_array


def asked(sequence, answer=None, rules=None):
    """The result of tracking, and the rows that each network was asked about."""
    seen = {}

    class Recorder(CostModel):
        def log_odds(self, name, rows):
            seen[name] = rows
            return answer(name) if answer else super().log_odds(name, rows)

    return track_graph(sequence, costs=Recorder({}, own_rules=rules)), seen


def test_a_model_of_format_1_reads_the_columns_that_it_was_fitted_on():
    """The file holds what format 1's code computed: each column's weighted sum, the answers and the result."""
    recorded = np.load(DATA / "tracker_format_1.npz")
    model = CostModel.from_bytes(CostModel.from_bytes((DATA / "costs_format_1.npz").read_bytes()).to_bytes())
    sequence = Sequence(masks(recorded["masks"]).objects.with_columns(intensity=recorded["intensity"]))
    result, seen = asked(sequence, lambda name: recorded[f"answers {name}"], model.rules)
    assert len(model.networks) == 14
    for name, network in model.networks.items():
        table = np.concatenate(list(NETWORKS[name].features.tables(seen[name], network.features)))
        sums = np.cos(np.arange(len(table))) @ table / np.sqrt(len(table))
        np.testing.assert_allclose(sums, recorded[f"sums {name}"], atol=1e-3, err_msg=name)
        np.testing.assert_array_equal(network.layers[0][:, 0], np.arange(table.shape[1] + 1))
    np.testing.assert_array_equal(result.to_array(), recorded["result"])
    np.testing.assert_array_equal(result.lineage.parent, recorded["parent"])


@pytest.mark.parametrize(
    ("movie", "network", "feature", "largest"),
    [
        (movies.base(), "lineage/object", "elongation", 0),
        (movies.base(), "lineage/object", "ahead_strand_length", np.log(1 + 5)),
        (movies.base(), "lineage/object", "frame.division_rate", np.log(0.002)),
        (movies.base(), "lineage/object", "ahead_moving_cells", 1),
        (movies.base(), "candidates/pair", "source_overlap", 40 / 49),
        (movies.with_gap(), "lineage/link", "gap", np.log(2)),
        (movies.with_gap(), "lineage/link", "source_strand_before", np.log(1 + 2)),
        (movies.with_fragments(), "fragments/pair", "union_size", np.log(49 / 29)),
        (movies.with_division(), "lineage/division", "growth", np.log(50 / 49)),
        (movies.with_division(), "lineage/division", "mother.age", np.log(3 / 6 + 0.05)),
        (movies.with_division(3, 10), "lineage/division", "unusual.growth", 0),
        (movies.with_division(), "confidence/division", "least.divides", 1),
    ],
)
def test_features_of_drawn_cases(movie, network, feature, largest):
    rows = asked(masks(movie))[1][network]
    assert NETWORKS[network].features[feature].values(rows).max() == pytest.approx(largest, abs=0.01)


def test_every_feature_has_a_meaning():
    for question in NETWORKS.values():
        assert all(question.features[name].meaning.endswith(".") for name in question.features.names())


def test_a_model_selects_columns_by_name_and_refuses_unknown_ones():
    rows = asked(masks(movies.base()))[1]["candidates/pair"]
    rows.computed.clear()
    layers = [np.array([[1.0], [0.0], [0.0]])]
    for names, expected in ((("source_overlap", "gap"), 40 / 49), (("gap", "source_overlap"), 0)):
        model = CostModel({"candidates/pair": Network(names, layers)})
        assert model.log_odds("candidates/pair", rows).max() == pytest.approx(expected)
    assert len(rows.computed) == 2
    assert model.network("lineage/move") is shipped_model().networks["lineage/move"]
    with pytest.raises(InputError, match="unknown feature 'smell'"):
        CostModel({"candidates/pair": Network(("gap", "smell"), layers)})


def test_gradients_agree_with_finite_differences():
    rng = np.random.default_rng(0)
    layers = [rng.normal(0, 0.5, shape) for shape in ((4, 5), (6, 3), (4, 2))]
    table = rng.normal(size=(9, 3))
    answers = rng.random((9, 2)) < 0.5
    weight = rng.random(9)

    def loss(depth, index, change):
        changed = [layer.copy() for layer in layers]
        changed[depth][index] += change
        log_odds = forward(changed, table).astype(float)
        return (weight @ (np.logaddexp(0, log_odds) - answers * log_odds)).sum()

    for depth, gradient in enumerate(loss_gradients(layers, table, answers, weight)):
        for index in np.ndindex(gradient.shape):
            slope = (loss(depth, index, 1e-3) - loss(depth, index, -1e-3)) / 2e-3
            assert gradient[index] == pytest.approx(slope, abs=2e-3)


@pytest.mark.parametrize("seconds", [0, np.inf])
@pytest.mark.parametrize("seed", range(6))
def test_any_constraints_are_obeyed(seed, seconds):
    rng = np.random.default_rng(seed)
    given = masks([movies.with_fragments(), movies.with_clump(), movies.with_division()][seed % 3])
    size = len(given.objects)
    wish = movies.random_parents(given.objects.frame, rng)
    wish[np.bincount(wish + 1)[wish + 1] > 2] = -1
    target = np.flatnonzero((wish >= 0) & (rng.random(size) < 0.4))
    other = np.argwhere((wish != np.arange(size)[:, None]) & (rng.random((size, size)) < 0.03))
    ends = np.setdiff1d(np.arange(size), wish)[:1]
    rules = Constraints(np.column_stack([wish[target], target]), other, np.flatnonzero(wish < 0)[-1:], ends)
    result = track_graph(given, Settings(fill=False), solver=Solver(seconds=seconds), constraints=rules)
    now = result.objects.under(given.objects.frame, given.objects.inner_pixel)
    parent = result.lineage.parent
    np.testing.assert_array_equal(result.objects.area[now[rules.named]], given.objects.area[rules.named])
    np.testing.assert_array_equal(parent[now[target]], now[wish[target]])
    np.testing.assert_array_equal(np.flatnonzero(result.lineage.corrected), now[target])
    assert (parent[now[other[:, 1]]] != now[other[:, 0]]).all()
    assert (parent[now[rules.starts]] < 0).all() and not np.isin(now[ends], parent).any()


def test_impossible_constraints_are_refused():
    with pytest.raises(InputError, match="another fixed parent"):
        track_graph(masks(movies.base()), constraints=Constraints(np.array([[0, 2], [1, 2]])))


def test_the_record_of_repairs_outlives_a_second_run():
    once = track_graph(masks(movies.with_fragments()))
    twice = track_graph(once)
    assert twice.objects.columns["repair"].tolist() == once.objects.columns["repair"].tolist()
    assert twice.objects.columns["repair"].sum() == 1
    assert twice.aside["replaced"].area.tolist() == [29, 20]


def test_a_drifting_lattice_does_not_jump_by_a_period():
    """All move 5 pixels to the right. One column leaves and another enters, so 19 to the left pairs more cells."""
    movie = np.zeros((2, 96, 112), int)
    for t, first in enumerate((31, 12)):
        for label, (row, column) in enumerate(np.ndindex(4, 4), 1):
            movie[t][movies.disc(12 + 24 * row, first + 24 * column, 8, (96, 112))] = label
    assert Stage.of(masks(movie).objects).offset[1].tolist() == [0, 5]


def test_a_given_spacing_of_ones_is_honoured():
    objects = masks(movies.base()[:, None]).objects
    assert measuring_grid(objects).spacing[0] > 2
    assert measuring_grid(replace(objects, grid=objects.grid.with_spacing((1, 1, 1)))).spacing == (1, 1, 1)


def test_the_dissertations_costs_invent_no_divisions_when_time_runs_out():
    tissue = np.kron(np.arange(1, 101).reshape(10, 10), np.ones((6, 6), int))
    movie = np.stack([np.pad(tissue, ((t % 2, 1 - t % 2), (0, 0))) for t in range(4)])
    lineage = track_graph(masks(movie), costs="paper", solver=Solver(seconds=0)).lineage
    assert (lineage.divisions, len(lineage.tracks)) == (0, 100)
