import warnings
from pathlib import Path

import numpy as np
import pytest
import tifffile

from cellpipe.io import read_sequence, read_truth, write_sequence
from cellpipe.metrics import MEASURES, Evaluation, Weights
from cellpipe.metrics.listing import list_errors
from cellpipe.model import Lineage, Sequence, Truth
from movies import BASE_TRACKS, base, draw, random_parents, random_sequence, relabelled, save, save_truth
from shell import run, scores


def evaluation(result, truth, **options):
    result = read_sequence(result)
    return Evaluation(result, read_truth(truth, result.grid), **options)


def assert_agrees_with_py_ctcmetrics(result, truth):
    with warnings.catch_warnings(action="ignore"):
        from ctc_metrics import evaluate_sequence

        theirs = evaluate_sequence(str(result), str(truth), threads=1)
    ours = evaluation(result, truth).scores()
    assert theirs["Valid"] == 1
    theirs |= {f"OP_CLB({i})": (theirs["LNK"] + theirs[f"BIO({i})"]) / 2 for i in range(4)}
    theirs |= {"BIO": theirs["BIO(1)"], "OP_CLB": theirs["OP_CLB(1)"]}
    assert ours == pytest.approx({name: theirs[name] for name in MEASURES}, abs=1e-9)


def with_random_errors(truth, seed):
    """Masks removed, merged, cut and added; links changed; and divisions moved in time."""
    rng, objects = np.random.default_rng(seed), truth.objects
    movie = Sequence(objects, given_labels=np.arange(len(objects)) + 1).to_array()
    for index in np.flatnonzero(rng.random(len(objects)) < 0.12):
        frame, kind = movie[objects.frame[index]], rng.integers(3)
        own = frame == index + 1
        other = [0, frame.max(), movie.max() + 1][kind]
        frame[own & (rng.random(frame.shape) < (1, 1, 0.5)[kind])] = other
    result = Sequence.from_array(movie)
    now = dict(zip(result.labels - 1, range(len(result.labels))))
    before = np.append(truth.lineage.parent, np.full(movie.max(), -1))
    parent = np.array([now.get(was, -1) for was in before[result.labels - 1]])
    frame = result.objects.frame
    parent = np.where(rng.random(len(parent)) < 0.08, random_parents(frame, rng), parent)
    early = (rng.random(len(parent)) < 0.3) & (parent >= 0) & (np.bincount(parent + 1)[parent + 1] > 1)
    parent = np.where(early, parent[parent], parent)
    return Sequence(result.objects, relabelled(Lineage.from_parents(parent, frame), rng))


@pytest.mark.parametrize("seed", range(16))
def test_random_lineages_with_random_errors_score_as_in_py_ctcmetrics(seed):
    truth = random_sequence(seed, ndim=2 + (seed % 4 == 0), frames=14, fill=0.8)
    rows = "".join("{} {} {} {}\n".format(*row) for row in truth.lineage.table(truth.numbers))
    save_truth("gt", truth.to_array().astype(np.uint16), rows)
    write_sequence(with_random_errors(truth, seed), "res")
    assert_agrees_with_py_ctcmetrics("res", "gt")


@pytest.mark.parametrize(
    "tracker", ["track-graph", "track-graph --costs paper", "track-graph --keep-masks", "track-overlap"]
)
def test_py_ctcmetrics_accepts_what_the_trackers_write(tracker):
    run("simulate-cells -o sim --frames 20 --cycle 8 --shape 96,96 --cells 8")
    run(f"degrade sim/01_GT/TRA | {tracker} -o res")
    assert_agrees_with_py_ctcmetrics("res", "sim/01_GT")


@pytest.mark.parametrize(
    ("arguments", "expected"),
    [
        ("official-kit/01_RES --truth official-kit/01_GT", {"SEG": 0.232874}),
        ("official-kit/03_RES --truth official-kit/03_GT", {"DET": 0.688, "TRA": 0.622980}),
        ("official-kit/03_RES --truth official-kit/03_GT --partial", {"DET": 0.7}),
        ("PhC-C2DL-PSC/01_OTHER_RES --truth PhC-C2DL-PSC/01_GT", {"DET": 0.784390, "TRA": 0.726467}),
        ("PhC-C2DL-PSC/01_OTHER_RES --truth PhC-C2DL-PSC/01_ST/SEG", {"SEG": 0.502177}),
    ],
)
def test_official_scores(ctc_data, arguments, expected):
    found = scores(f"cd '{ctc_data}' && evaluate {arguments}")
    assert {name: round(found[name], 6) for name in expected} == expected


def test_the_truth_scores_one_against_itself_and_no_score_depends_on_the_others():
    truth = random_sequence(0, frames=14)
    perfect = Evaluation(truth, Truth.complete(truth)).scores()
    assert {name for name, value in perfect.items() if value != pytest.approx(1)} == {
        name for name in MEASURES if "AOGM" in name
    }
    result = with_random_errors(truth, 0)
    together = Evaluation(result, Truth.complete(truth)).scores()
    assert together == {name: Evaluation(result, Truth.complete(truth)).scores([name])[name] for name in MEASURES}


def test_undefined_measures_and_empty_results():
    save_truth("gt", base(), BASE_TRACKS)
    found = evaluation("gt/TRA", "gt").scores()
    assert (found["BC(1)"], found["CCA"], found["BIO"]) == (None, None, 1)
    for result in (save("empty", 0 * base(), ""), save("off", np.roll(base(), 12, axis=1), BASE_TRACKS)):
        assert set(evaluation(result, "gt").scores(["SEG", "TRA", "CT", "TF", "IDF1", "HOTA", "CHOTA"]).values()) == {0}
    assert set(evaluation("off", "empty").scores(["SEG", "TRA", "BIO", "MOTA"]).values()) == {None}


def test_what_each_kind_of_truth_and_result_supports():
    def defined(result, truth):
        return {name for name, value in evaluation(result, truth).scores().items() if value is not None}

    save_truth("gt", base(), BASE_TRACKS)
    assert defined(save("bare", base()), "gt") == {"SEG", "DET", "OP_CSB", "AOGM_NS", "AOGM_FN", "AOGM_FP"}
    assert defined("gt/TRA", "gt/SEG") == {"SEG"}
    assert defined("gt/TRA", "gt") - defined("gt/TRA", "gt/TRA") == {"SEG", "OP_CSB", "OP_CTB"}


def test_three_children_are_a_division_and_one_child_is_none():
    movie = np.array([[[1, 0, 0, 5]], [[2, 3, 4, 0]], [[2, 3, 4, 6]]], np.uint16)
    save_truth("gt", movie, "1 0 0 0\n2 1 2 1\n3 1 2 1\n4 1 2 1\n5 0 0 0\n6 2 2 5\n")
    assert read_sequence("gt/TRA").lineage.divisions == 1
    assert set(evaluation("gt/TRA", "gt").scores(["TRA", "BC(0)", "CHOTA"]).values()) == {1}


def test_slices_are_scored_as_images_of_their_own():
    volume = np.repeat(draw([base()[0] == 1])[:, None], 5, axis=1)
    volume[0, 4] = 0
    save("res", volume)
    Path("gt/SEG").mkdir(parents=True)
    for z in (0, 2, 4):
        tifffile.imwrite(f"gt/SEG/man_seg_000_{z:03}.tif", volume[0, 0])
    assert evaluation("res", "gt").scores(["SEG"]) == {"SEG": pytest.approx(2 / 3)}


def test_partial_truth_weights_and_field_of_interest():
    save("res", base(), BASE_TRACKS)
    save_truth("gt", base() * (base() == 2), "2 0 5 0")
    names = ["AOGM", "CT", "MOTA", "IDF1", "HOTA"]
    assert evaluation("res", "gt").scores(names[:3]) == {"AOGM": 6, "CT": 2 / 3, "MOTA": 0}
    assert evaluation("res", "gt", weights=Weights(FP=2.5)).scores(["AOGM"]) == {"AOGM": 15}
    assert list(evaluation("res", "gt", partial=True).scores(names).values()) == [0, 1, 1, 1, 1]
    assert list(evaluation("res", "gt").in_field(21).scores(names).values()) == [0, 1, 1, 1, 1]


def test_the_list_of_errors_has_a_row_for_each_count():
    truth = random_sequence(1, frames=14)
    judged = Evaluation(with_random_errors(truth, 1), Truth.complete(truth))
    rows = list(list_errors(judged))
    for kind in Weights._fields:
        assert sum(row["kind"] == kind for row in rows) == judged.scores([f"AOGM_{kind}"])[f"AOGM_{kind}"] > 0
    assert all(row["from_frame"] < row["frame"] for row in rows if row["kind"] in ("ED", "EA", "EC"))
