"""What `evaluate` refuses, and how it scores points."""

import json
import re
import warnings
from itertools import permutations
from pathlib import Path

import numpy as np
import pytest
from cellpipe_tools import evaluate
from hypothesis import given
from hypothesis import strategies as st

from cellpipe import InputError
from cellpipe.io import write_sequence
from cellpipe.metrics import MEASURES, Evaluation
from cellpipe.metrics.inputs import evaluation_of
from cellpipe.model import Grid, Lineage, Sequence, Truth
from cellpipe.model.points import as_balls
from cellpipe.simulate import Simulation, simulate
from movies import BASE_TRACKS, base, save, save_truth


def scored(*results, truth, output="scores.json", **options):
    evaluate.run(evaluate.Options(inputs=list(results), truth=[truth], output=output, workers=1, force=True, **options))
    return json.loads(Path(output).read_text().splitlines()[0]) if output.endswith(".json") else None


@pytest.fixture
def pair():
    save("res", base(), BASE_TRACKS)
    save_truth("gt", base(), BASE_TRACKS)


@pytest.mark.parametrize("truth", ["gt", "gt/TRA"])
def test_a_swapped_result_and_truth_are_refused_with_the_right_order(pair, truth):
    with pytest.raises(InputError, match=f"swapped; give res --truth {truth}$"):
        scored(truth, truth="res")
    assert scored("res", truth=truth)["TRA"] == scored("gt/TRA", truth=truth)["TRA"] == 1
    assert scored("res", truth="res")["TRA"] == 1


def test_a_store_that_a_tracker_wrote_is_no_truth_for_the_annotation(pair):
    tracked = evaluation_of("res", "gt").result
    write_sequence(Sequence(tracked.objects, tracked.lineage, history=("track-graph masks -o r.tar",)), "r.tar")
    with pytest.raises(InputError, match="swapped"):
        scored("gt/TRA", truth="r.tar")


@pytest.mark.parametrize("option", ["output", "errors"])
@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("analysis.py", "import numpy\n"),
        ("notes.txt", "TRA was 0.99 yesterday\n"),
        ("kept.txt", "TRA        0.990000\nmy best so far\n"),
        ("points.csv", "frame,y,x\n0,1,2\n"),
        ("genes.csv", "sequence,length\nACGT,4\n"),
        ("plate.json", '{"sequence": "A1", "drug": 3}\n'),
        ("man_track.txt", BASE_TRACKS),
    ],
)
def test_force_replaces_no_foreign_file(pair, option, name, text):
    Path(name).write_text(text)
    with pytest.raises(InputError, match="does not write"):
        scored("res", truth="gt", **{option: name})
    assert Path(name).read_text() == text


@pytest.mark.parametrize("results", [["res"], ["res", "res"]])
@pytest.mark.parametrize("output", ["s.txt", "s.csv", "s.json"])
def test_force_replaces_its_own_files(pair, results, output):
    scored(*results, truth="gt", output=output, errors="e.csv", metrics="CCA,AOGM,BC")
    scored(*results, truth="gt", output=output, errors="e.csv")
    scored(*results, truth="gt", output=output, errors="e.csv", metrics="TRA")
    assert "TRA" in Path(output).read_text() and "AOGM" not in Path(output).read_text()


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"truth": "gt", "output": "a.csv", "errors": "./a.csv"}, "cannot take both"),
        ({"truth": "gt", "output": "a.csv", "json": True}, "both JSON and CSV"),
        ({"truth": "gt/SEG", "errors": "e.csv"}, "only outlines"),
        ({"truth": "gt", "distance": 3}, "is for points"),
    ],
)
def test_requests_that_would_mislead_are_refused(pair, options, message):
    with pytest.raises(InputError, match=message):
        scored("res", **options)


def test_the_library_refuses_another_movie_and_an_unknown_measure():
    masks = Sequence.from_array(base())
    with pytest.raises(InputError, match="truth of this movie"):
        Evaluation(Sequence.from_array(base()[:, :, 1:]), Truth.complete(masks))
    with pytest.raises(InputError, match="no measure tra"):
        Evaluation(masks, Truth.complete(masks)).scores(["tra"])


def test_a_marker_in_the_border_counts_if_its_cell_reaches_into_the_field():
    cells, markers = np.zeros((2, 1, 30, 30), int)
    cells[0, 10:20, 0:9] = markers[0, 14:16, 3:5] = 1
    cells[0, 10:20, 12:20] = markers[0, 14:16, 15:17] = 2
    cells[0, 0:4, 10:20] = markers[0, 1:3, 14:16] = 3
    judged = Evaluation(Sequence.from_array(cells), Truth(Sequence.from_array(markers), None)).in_field(6)
    assert judged.scores(["DET"]) == {"DET": 1} and len(judged.result.objects) == 2


def points(frame, position, parent=None, **units):
    frame = np.array(frame)
    position = np.array(position, float)
    objects, row = as_balls(frame, position, Grid((1,) * position.shape[1], range(frame.max() + 1), **units))
    if parent is None:
        return Sequence(objects)
    now = np.append(np.argsort(row), -1)
    return Sequence(objects, Lineage.from_parents(now[parent[row]], objects.frame))


PLACES = st.lists(st.tuples(st.integers(0, 9), st.integers(0, 9)), min_size=1, max_size=5, unique=True)


@given(PLACES, PLACES, st.floats(0.5, 12))
def test_points_are_paired_as_by_brute_force(true, found, reach):
    truth, result = points([0] * len(true), true), points([0] * len(found), found)
    match = Evaluation(result, Truth.complete(truth), distance=reach).matching.match
    gain = np.maximum(reach - np.linalg.norm(truth.place[:, None] - result.place, axis=2), 0)
    gains = gain[match >= 0, match[match >= 0]]
    gain = np.pad(gain, ((0, 5 - len(true)), (0, 5 - len(found))))
    assert gains.sum() == pytest.approx(max(gain[range(5), order].sum() for order in permutations(range(5))), abs=1e-3)
    assert (gains > 0).all() and len(set(match[match >= 0])) == len(gains)


@pytest.fixture(scope="module")
def cells():
    return simulate(Simulation(shape=(128, 128), frames=16, cells=12, cycle=6)).truth


def with_wrong_links(truth, rng):
    """Most objects, and parents for them of which some are wrong or missing."""
    objects = truth.objects
    parent = truth.lineage.parent.copy()
    wrong = np.flatnonzero((rng.random(len(parent)) < 0.05) & (objects.frame > 0))
    parent[wrong] = rng.integers(objects.bounds[objects.frame[wrong] - 1], objects.bounds[objects.frame[wrong]])
    keep = rng.random(len(parent)) > 0.04
    return keep, np.append(np.where(keep, np.cumsum(keep) - 1, -1), -1)[parent[keep]]


def test_points_score_as_the_masks_that_they_stand_for(cells):
    rng = np.random.default_rng(0)
    keep, parent = with_wrong_links(cells, rng)
    kept = cells.objects.select(keep)
    expected = Evaluation(Sequence(kept, Lineage.from_parents(parent, kept.frame)), Truth(cells, None)).scores()
    truth = points(cells.objects.frame, cells.place, cells.lineage.parent)
    result = points(kept.frame, kept.centroid + rng.normal(0, 0.3, kept.centroid.shape), parent)
    found = Evaluation(result, Truth.complete(truth)).scores()
    assert expected["AOGM_ED"] > 0 and found["SEG"] is None
    compared = [name for name in MEASURES if not name.startswith(("TF", "BIO", "OP_CLB"))]  # TF depends on the labels
    assert [found[name] for name in compared] == pytest.approx([expected[name] for name in compared])


def test_points_score_as_in_traccuracy(cells):
    with warnings.catch_warnings(action="ignore"):
        import networkx
        from traccuracy import TrackingGraph
        from traccuracy.matchers import PointMatcher
        from traccuracy.metrics import BasicMetrics

    def graph(sequence):
        nodes = networkx.DiGraph()
        for number, (t, (y, x)) in enumerate(zip(sequence.objects.frame.tolist(), sequence.place), 1):
            nodes.add_node(number, t=t, y=y, x=x)
        nodes.add_edges_from((p + 1, n) for n, p in enumerate(sequence.lineage.parent.tolist(), 1) if p >= 0)
        return TrackingGraph(nodes, location_keys=("y", "x"))

    rng = np.random.default_rng(1)
    keep, parent = with_wrong_links(cells, rng)
    truth = points(cells.objects.frame, cells.place, cells.lineage.parent)
    result = points(cells.objects.frame[keep], cells.place[keep] + rng.normal(0, 1, (keep.sum(), 2)), parent)
    with warnings.catch_warnings(action="ignore"):
        theirs = BasicMetrics().compute(PointMatcher(2.5).compute_mapping(graph(truth), graph(result))).results
    ours = Evaluation(result, Truth.complete(truth), distance=2.5).scores()
    assert ours["AOGM_FP"] == theirs["False Positive Nodes"] > 0
    assert (ours["AOGM_FN"], ours["AOGM_EA"]) == (theirs["False Negative Nodes"], theirs["False Negative Edges"])


def write_points(name, *rows):
    Path(name).write_text("frame,z,y,x,id,previous_id\n" + "".join(",".join(map(str, row)) + "\n" for row in rows))


def test_tables_of_points_from_the_command():
    write_points("truth.csv", (3, 0, 0, 0, 1, -1), (3, 1, 0, 20, 2, -1), (4, 0, 1, 0, 3, 1), (4, 1, 1, 20, 4, 2))
    write_points("found.csv", (3, 0, 0, 1, 1, -1), (3, 4, 0, 20, 2, -1), (4, 0, 1, 0, 3, 2), (4, 1, 1, 20, 4, 1))
    found = scored("found.csv", truth="truth.csv", errors="e.csv")
    assert (found["DET"], found["AOGM_ED"], found["AOGM_EA"], found["SEG"]) == (1, 2, 2, None)
    assert re.search(r"^EA,4,2,[12],3,2,1.0,1.0,20.0$", Path("e.csv").read_text(), re.MULTILINE)
    assert scored("found.csv", truth="truth.csv", distance=2)["AOGM_FN"] == 1
    assert scored("found.csv", truth="truth.csv", spacing=(5, 1, 1))["AOGM_FN"] == 1
    with pytest.raises(InputError, match="points have none"):
        scored("found.csv", truth="truth.csv", foi=2)
    write_points("late.csv", (4, 0, 0, 0, 1, -1), (5, 1, 0, 0, 2, 1))
    with pytest.raises(InputError, match="frames 4 to 5 and the truth frames 3 to 4"):
        scored("late.csv", truth="truth.csv")


def test_points_against_masks_are_refused_with_a_remedy_that_works(pair):
    write_sequence(evaluation_of("res", "gt").result, "res.csv")
    for result, truth in [("res.csv", "gt"), ("res", "res.csv")]:
        with pytest.raises(InputError, match="convert-tracks -o NAME"):
            scored(result, truth=truth)
    write_sequence(evaluation_of("res", "gt").truth.markers, "gt.csv")
    assert scored("res.csv", truth="gt.csv")["TRA"] == 1


def test_points_with_their_own_pixel_sizes_are_compared_in_micrometres():
    truth = points([0, 0], [(10, 10), (10, 20)], spacing=(1, 1), unit="micrometer")
    result = points([0, 0], [(40, 40), (40, 80)], spacing=(0.25, 0.25), unit="micrometer")
    assert evaluation_of(result, truth, distance=0.1).scores(["DET"]) == {"DET": 1}
    with pytest.raises(InputError, match="in the truth's micrometers"):
        evaluation_of(points([0], [(1, 1)], unit="nanometer"), truth).scores()
