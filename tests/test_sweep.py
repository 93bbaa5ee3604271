"""The robustness benchmark, and parallel work on Dask."""

import csv
import os
from pathlib import Path

import pytest
from distributed import LocalCluster

from cellpipe.base.parallel import connected, ordered_map
from cellpipe.io import read_sequence
from cellpipe.synthetic.robustness import ranks
from movies import assert_same
from shell import refusal, run, scores

SIMULATE = "simulate-cells -o 'a b' --frames 8 --cells 12 --shape 128,128"
SWEEP = "sweep-errors 'a b/01_GT' --errors missing,split --fractions 0,0.1 --repeats 2"


def results(folder):
    return [row | {"seconds": ""} for row in csv.DictReader(Path(folder, "results.csv").read_text().splitlines())]


def test_a_sweep_scores_like_the_pipe_resumes_and_survives_a_failing_tracker():
    run(SIMULATE)
    trackers = "--tracker track-graph --tracker 'shell=test -e mended && track-graph {masks} -o \"{output}\"'"
    assert "5 runs failed" in run(f"{SWEEP} {trackers} -o out").stderr.decode()
    by_name = {row["tracker"]: row for row in results("out") if (row["error"], row["seed"]) == ("split", "1")}
    piped = scores("degrade 'a b/01_GT/TRA' --error split --seed 1 | track-graph | evaluate --truth 'a b/01_GT'")
    assert float(by_name["track-graph"]["TRA"]) == piped["TRA"] > float(by_name["no tracking"]["TRA"])
    assert (by_name["shell"]["TRA"], by_name["shell"]["failure"]) == ("", "failed: exit status 1: ")
    Path("mended").touch()
    os.truncate("out/journal.jsonl", Path("out/journal.jsonl").stat().st_size - 9)
    assert "15 runs, 10 of them done before" in run(f"{SWEEP} {trackers} -o out").stderr.decode()
    assert Path("out/ranks.csv").read_text().splitlines()[-1] == "split,0.1,1.0,1.0,1.0,1.0"
    assert Path("out/scores.png").read_bytes().startswith(b"\x89PNG")
    assert "0 of them" in run(f"{SIMULATE} --seed 7 --force && {SWEEP} --tracker track-graph -o out").stderr.decode()
    assert "does not write" in refusal(f"{SWEEP} -o 'a b'")


def test_a_tracker_that_hangs_is_stopped():
    run(f"{SIMULATE} && {SWEEP} --fractions 0 --tracker 'slow=sleep 60 # {{masks}} {{output}}' --time-limit 0.2 -o out")
    assert results("out")[-1]["failure"] == "failed: no result in 0.2 s"


def test_equal_scores_share_a_rank_and_failures_are_last():
    scored = {"a": (0.9, 0.7), "b": (0.9, 0.8), "c": (0.5, None), "no tracking": (1, 1)}
    rows = [
        {"error": "x", "fraction": 1, "tracker": name, "TRA": own[i]} for i in (0, 1) for name, own in scored.items()
    ]
    assert list(ranks(rows)[0].values())[2:] == [1.5, 0.5, 1, 1, 3, 0]


def dies_once(task):
    number, flag = task
    if number == 3 and not flag.exists():
        flag.touch()
        os._exit(1)
    return number**2


@pytest.mark.filterwarnings("ignore")
def test_dask_gives_the_same_results_and_survives_a_workers_death(tmp_path):
    run(SIMULATE)
    with LocalCluster(n_workers=2, threads_per_worker=1, host="127.0.0.1", dashboard_address=None) as cluster:
        with connected(cluster.scheduler_address, 1) as workers:
            squares = list(ordered_map(dies_once, [(n, tmp_path / "died") for n in range(9)], workers))
        assert squares == [n**2 for n in range(9)] and Path("died").exists()
        for name, where in (("here", ""), ("there", f"--scheduler {cluster.scheduler_address}")):
            run(f"segment-classic 'a b/01' --block 0.01 --overlap 24 {where} -o {name}.zarr")
            run(f"tune-params 'a b/01_GT' --sweeps 1 --tune threshold,alpha {where} -o {name}.toml")
            run(f"{SWEEP} {where} -o {name}")
    assert_same(read_sequence("here.zarr"), read_sequence("there.zarr"))
    assert Path("here.toml").read_text() == Path("there.toml").read_text() and results("here") == results("there")
