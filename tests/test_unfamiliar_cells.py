"""The graph tracker on tissues, rods, currents and yeast, and fitting its costs. The model saw none of these seeds."""

import threading
from dataclasses import replace

import numpy as np
import pytest

from cellpipe.fit.costs import examples, fit
from cellpipe.fit.costs.pausing import PausingRun
from cellpipe.link.graph import CostModel, Settings, track_graph
from cellpipe.link.graph.costs import shipped_model
from cellpipe.link.graph.current import find_current
from cellpipe.link.graph.features.neighbourhood import arrangement
from cellpipe.link.graph.links import AHEAD, Links
from cellpipe.link.graph.scene import Scene
from cellpipe.link.graph.stages.candidates import propose_links
from cellpipe.link.graph.state import State
from cellpipe.masks.edit import repairs
from cellpipe.metrics import Evaluation
from cellpipe.model import Sequence, Truth
from cellpipe.simulate import Flow, Simulation, Tissue, simulate
from cellpipe.simulate.dice import Dice

SPARSE = Simulation(shape=(300, 300), frames=12, cells=50, radius=6, speed=0.1, cycle=1000, seed=201)


def truth_of(settings):
    return simulate(settings, images=False).truth


def scene_of(objects):
    return Scene(objects, np.zeros((objects.grid.frames, objects.grid.ndim)))


def links_of(truth):
    target = np.flatnonzero(truth.lineage.parent >= 0)
    return truth.lineage.parent[target], target


@pytest.mark.parametrize("flow", [Flow(shear=3, drift=2), Flow(rotation=3), Flow(stream=5)])
def test_cells_are_followed_in_a_current_that_carries_them_past_their_neighbours(flow):
    truth = truth_of(replace(SPARSE, flow=flow))
    source, target = links_of(truth)
    assert (track_graph(Sequence(truth.objects)).lineage.parent[target] == source).mean() > 0.99


def test_no_current_is_found_where_there_is_none():
    scene = scene_of(truth_of(replace(SPARSE, speed=0.6)).objects)
    assert not find_current(scene, scene.view_offset).any()


def test_the_arrangement_of_a_grid_that_moves_as_one():
    frame = np.kron(np.arange(1, 10).reshape(3, 3), np.pad(np.ones((6, 6), int), ((0, 4), (0, 4))))
    scene = scene_of(Sequence.from_array(np.stack([frame, np.roll(frame, 3, axis=1)])).objects)
    links = Links(scene, np.arange(9), 9 + np.arange(9), np.zeros(9), np.full(9, 9.0))
    right_and_wrong = arrangement(links, np.array([4, 4]), np.array([13, 14]), AHEAD)
    assert right_and_wrong.least_miss.tolist() == [0, 10]
    assert right_and_wrong.same_side[0] > 0.8 > right_and_wrong.same_side[1]


@pytest.mark.parametrize("stride", [1, 2, 5])
@pytest.mark.parametrize(
    "settings",
    [
        Simulation((160, 160), 16, 90, 202, "epithelium", cycle=10, own_look=Tissue(leaving=1, last_share=0.8)),
        Simulation((200, 200), 20, 50, 203, "channels", radius=7, cycle=20),
    ],
    ids=["epithelium", "channels"],
)
def test_true_masks_that_divide_and_leave_are_not_repaired(settings, stride):
    masks = truth_of(settings).objects.stretch(0, settings.frames, stride)
    assert np.count_nonzero(repairs(track_graph(Sequence(masks)).objects)) <= 0.002 * len(masks)


def test_buds_get_their_mothers_only_when_asked():
    truth = truth_of(Simulation((200, 200), 30, 6, 204, "yeast", radius=9, speed=0.1, cycle=12))
    masks = Sequence(truth.objects)
    assert track_graph(masks).lineage.divisions <= 1
    result = track_graph(masks, Settings(budding=True))
    assert Evaluation(result, Truth(truth, None)).scores(["BC(0)"])["BC(0)"] > 0.85
    lineage = result.lineage
    in_division = (lineage.parent >= 0) & (lineage.children[lineage.parent] == 2)
    np.testing.assert_array_equal(np.isfinite(lineage.columns["division_confidence"]), in_division)


def test_costs_are_fitted_on_points():
    _, truth = examples._as_points(truth_of(replace(SPARSE, cycle=15, frames=10)), Dice(1))
    model = fit.fit_costs([(truth, truth.objects, None)], simulated=0)
    assert model.networks["candidates/pair"] is not shipped_model().networks["candidates/pair"]
    source, target = links_of(truth)
    parent = track_graph(Sequence(truth.objects), costs=CostModel.from_bytes(model.to_bytes())).lineage.parent
    assert (parent[target] == source).mean() > 0.95


def test_a_paused_stage_goes_on_where_it_was_and_can_be_abandoned():
    networks = {}
    before = set(threading.enumerate())
    run = PausingRun(propose_links, State.of(truth_of(SPARSE).objects, Settings(), CostModel({})), networks)
    run.go_on()
    assert run.asked.name == "candidates/pair"
    networks["candidates/pair"] = shipped_model().networks["candidates/pair"]
    run.go_on()
    assert run.asked.name == "candidates/link"
    (thread,) = set(threading.enumerate()) - before
    run.abandon()
    thread.join(10)
    assert not thread.is_alive()
