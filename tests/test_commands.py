"""The commands, as installed."""

import csv
import json
import os
import pty
import re
import shlex
import subprocess
import tomllib
from pathlib import Path

import numpy as np
import pytest

from cellpipe.base.parallel import allotted_cores
from cellpipe.io import read_sequence
from movies import BASE_TRACKS, assert_same, base, save, save_truth, with_gap
from shell import ENVIRONMENT, refusal, run, scores

ROOT = Path(__file__).parents[1]
TOOLS = sorted(set(tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]["scripts"]) - {"cellpipe"})


@pytest.mark.parametrize("tool", TOOLS)
def test_every_tool_is_listed_and_has_help_with_an_example(tool):
    assert tool in run("cellpipe").stdout.decode()
    assert re.search(rf"Examples?:\n.*{tool}", run(f"cellpipe {tool} --help").stdout.decode())
    assert "--nonsense" in refusal(f"{tool} --nonsense")


@pytest.mark.parametrize("page", ["README.md", "docs/tutorial.md"])
def test_the_manuals_commands_run(page):
    commands = "".join(re.findall(r"```sh\n(.*?)```", (ROOT / page).read_text(), re.DOTALL))
    assert float(re.findall(r"TRA +(\S+)", run(f"set -e\n{commands}").stdout.decode())[-1]) > 0.97


def test_the_wheel_holds_every_package():
    listed = tomllib.loads((ROOT / "pyproject.toml").read_text())["tool"]["setuptools"]["packages"]
    folders = {".".join(file.parent.relative_to(ROOT / "lib").parts) for file in (ROOT / "lib").rglob("*.py")}
    assert set(listed) == folders | {"cellpipe_tools"}


def test_the_reference_is_current():
    assert run(f"python {ROOT}/docs/make_reference.py").stdout.decode() == (ROOT / "docs/reference.md").read_text()


@pytest.mark.parametrize("movie", ["--cells 30", "--shape 10,96,96 --spacing 5,1,1 --cells 20"])
def test_the_main_job_scores_the_same_by_every_route(movie):
    run(f"simulate-cells -o sim --frames 15 {movie}")
    degrade, track = "degrade sim/01_GT/TRA --error mixed --fraction 0.1 --seed 1", "track-graph --images sim/01"
    piped = scores(f"export HOME=/nonexistent; {degrade} | {track} | evaluate --truth sim/01_GT")
    assert piped["TRA"] > 0.97
    for masks, result, workers in (("m", "r", 1), ("m.zarr", "r.zarr", 3), ("m.tif", "r.tif", 2)):
        run(f"{degrade} -o {masks} && {track} {masks} -o {result} --workers {workers}")
        assert scores(f"evaluate {result} --truth sim/01_GT") == piped
        assert read_sequence(result).grid == read_sequence("sim/01_GT/TRA").grid


def test_odd_paths():
    folder = "a b+'c\"; ü細胞"
    save(f"{folder}/in", base(), BASE_TRACKS)
    quoted = shlex.quote(folder)
    assert (
        scores(f"track-graph {quoted}/in -o {quoted}/o.zarr && evaluate {quoted}/o.zarr --truth {quoted}/in")["TRA"]
        == 1
    )


def test_no_tool_waits_on_a_terminal_or_writes_binary_to_one():
    save("in", base())
    ours, theirs = pty.openpty()
    for command, streams in (("track-graph -o out", {"stdin": theirs}), ("degrade in", {"stdout": theirs})):
        done = subprocess.run(command.split(), env=ENVIRONMENT, stderr=subprocess.PIPE, timeout=60, **streams)
        assert done.returncode == 2 and b"pipe" in done.stderr
    os.close(ours)
    os.close(theirs)


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("degrade in --fraction 10", "from 0 to 1"),
        ("degrade nowhere", "nowhere: no such file"),
        ("degrade gt", "give gt/TRA"),
        ("track-graph in --spacing 1,0", "above 0"),
        ("track-graph in --solver magic", "no such solver"),
        ("track-graph in --costs in/mask000.tif", "no cost model"),
        ("track-graph in --images short", "lacks frame 4"),
        ("track-graph in -o out.zip", "not written"),
        ("evaluate in", "--truth"),
        ("evaluate short --truth gt", "lacks frame 4"),
        ("evaluate in --truth gt --metrics TAR", "no measure TAR"),
        ("filter-tracks in --min-length 2", "needs a lineage"),
        ("filter-tracks in --frames 9:", "selects nothing"),
        ("simulate-cells --shape 8,8 --cells 1000", "do not fit"),
        ("fit-costs in -o model.npz", "has no lineage"),
        ("true | evaluate --truth gt", "empty"),
    ],
)
def test_mistakes_get_one_line(line, message):
    save("in", base())
    save("short", base(4))
    save_truth("gt", base(), BASE_TRACKS)
    assert message in refusal(line)


def test_summaries_count_the_changes():
    save("in", with_gap())
    assert "0 merged, 0 split, 1 added, 0 dropped" in run("track-graph in -o out.zarr").stderr.decode()
    assert read_sequence("out.zarr").objects.columns["repair"].sum() == 4
    assert "changed 5 of 11 masks" in run("degrade in --error missing --fraction 0.45").stderr.decode()
    assert "cannot be reached" in run("degrade in --error merge --fraction 0.5 --quiet").stderr.decode()
    assert run("track-graph in --quiet").stderr == b""
    assert (
        "time limit"
        in run(
            "simulate-cells --cells 150 | degrade | track-graph --costs paper --time-limit 0 | check-tracks"
        ).stderr.decode()
    )


def test_several_results_give_one_table():
    for name, result in (("01", base()), ("02", base() == 1)):
        save_truth(f"=set/{name}_GT", base(), BASE_TRACKS)
        save(f"=set/{name}_RES", result, BASE_TRACKS if name == "01" else None)
    lines = run("evaluate =set/0?_RES --metrics det,TRA,'BC(1)' --errors e.csv").stdout.decode().splitlines()
    assert lines == ["sequence,DET,TRA,BC(1)", "./=set/01_RES,1.0,1.0,", "./=set/02_RES,0.5,,", "mean,0.75,1.0,"]
    errors = list(csv.DictReader(Path("e.csv").read_text().splitlines()))
    assert [(row["kind"], row["frame"], row["truth_label"], row["y"], row["x"]) for row in errors] == [
        ("FN", str(t), "2", "44.0", f"{40 + t}.0") for t in range(6)
    ]


def test_check_tracks_describes_and_lists_every_violation():
    facts = scores(f"check-tracks {save('good', base(), BASE_TRACKS)} --spacing 2,1")
    shared = np.count_nonzero((base()[0] == 1) & (base()[1] == 1)) / np.count_nonzero(base()[0] == 1)
    expected = {"axes": "TYX", "spacing": [2, 1], "frames": 6, "objects": 12, "tracks": 2, "divisions": 0}
    assert facts.items() >= (expected | {"overlap_10": round(shared, 3), "valid": True}).items()
    save("bad", with_gap(), "1 0 5 0\n2 0 3 9\n")
    assert len(json.loads(run("check-tracks bad --json", status=2).stdout)["violations"]) == 4
    assert b"track 1 is listed for frame 3, but is not in its mask" in run("check-tracks bad", status=2).stdout


def test_filter_tracks():
    save("in", base(), BASE_TRACKS)
    save("seeds", (base()[:1] == 2).astype(np.uint8))
    for seeds in ("seeds", "seeds/mask000.tif"):
        run(f"filter-tracks in --seeds {seeds} --frames 1:5 --stride 2 --renumber -o out --force")
        assert_same(
            read_sequence("out"), read_sequence(save(f"wanted{len(seeds)}", (base() * (base() == 2))[1::2], "2 0 2 0"))
        )


def test_a_model_of_ones_own():
    run("simulate-cells -o sim --frames 14 --cells 20 --cycle 12 --shape 128,128")
    run("fit-costs sim/01_GT --simulated 0 -o mine.npz")
    line = "degrade sim/01_GT/TRA --fraction 0.05 | track-graph --costs mine.npz | evaluate --truth sim/01_GT"
    assert scores(line)["TRA"] > 0.97


def test_workers_follow_the_jobs_allocation(monkeypatch):
    monkeypatch.setenv("SLURM_CPUS_PER_TASK", "1")
    assert allotted_cores() == 1
