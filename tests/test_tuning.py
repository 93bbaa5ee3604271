"""tune-params and sweep-errors with the inputs that users have."""

import shutil
from importlib.resources import files
from pathlib import Path

import pytest
from cellpipe_tools import tune_params

from cellpipe.base.errors import InputError
from cellpipe.fit.search import Annotated, Search
from cellpipe.fit.sweep import Sweep
from cellpipe.io.dataset import dataset_writer
from cellpipe.simulate import Simulation, simulate

TRUTH = "a b/01_GT"


@pytest.fixture(autouse=True)
def data_set(in_scratch_folder):
    movie = simulate(Simulation(shape=(96, 96), frames=6, cells=8, speed=1, cycle=5))
    dataset_writer("a b")(movie.truth, movie.image)


def fitted_costs():
    (shipped,) = Path(str(files("cellpipe.link"))).rglob("costs.npz")
    return shutil.copy(shipped, "mine.npz")


def test_two_outlined_frames_in_a_folder_are_enough():
    Path("outlines").mkdir()
    for number in (1, 4):
        shutil.copy(f"{TRUTH}/SEG/man_seg00{number}.tif", f"outlines/mask00{number}.tif")
    search = Search(changes={"trim": 0.95}, measure="SEG", tune=["trim"], sweeps=2)
    tuned = search.run([Annotated("outlines", images="a b/01")])
    assert tuned.after > max(tuned.before, 0.8)


def test_tuning_links_with_the_costs_that_are_given():
    def score(costs):
        return Search("track-graph", costs=costs, sweeps=0).run([Annotated(TRUTH)]).after

    assert score(fitted_costs()) == score(None) != score("paper")
    with pytest.raises(InputError, match="--costs is for"):
        Search("track-viterbi", costs="paper").run([Annotated(TRUTH)])


def test_tuning_replaces_only_a_parameter_file():
    options = {"inputs": [TRUTH], "tool": "track-overlap", "sweeps": 0, "force": True, "workers": 1}
    for _ in range(2):
        tune_params.run(tune_params.Options(output="tuned.toml", **options))
    Path("pyproject.toml").write_text("[project]\n")
    with pytest.raises(InputError, match="does not write"):
        tune_params.run(tune_params.Options(output="pyproject.toml", **options))


def test_a_sweep_runs_again_with_other_costs(monkeypatch):
    monkeypatch.setattr("cellpipe.fit.sweep.robustness_plot", lambda *_: b"\x89PNG")
    swept = [
        Sweep(["track-graph"], costs, fractions=[0]).run([TRUTH], "out")
        for costs in (None, "paper", fitted_costs(), "mine.npz")
    ]
    assert [each.ran for each in swept] == [2, 1, 1, 0]
    shipped, paper, fitted, _ = (each.rows[1]["TRA"] for each in swept)
    assert shipped == fitted != paper


def test_a_path_with_a_space_may_stand_inside_quotes(monkeypatch):
    monkeypatch.setattr("cellpipe.fit.sweep.robustness_plot", lambda *_: b"\x89PNG")
    command = """own=test -f "{images}/t000.tif" && test -d {masks} && cp -r '{images}_GT/TRA' {output}"""
    assert Sweep([command], fractions=[0]).run([TRUTH], "out").rows[1]["TRA"] == 1


def test_a_sweep_leaves_another_programs_journal_alone():
    Path("out").mkdir()
    Path("out/journal.jsonl").write_text('{"loss": 0.3}\n')
    with pytest.raises(InputError, match="does not write"):
        Sweep(fractions=[0]).run([TRUTH], "out")
