"""The challenge's entry scripts, and ctc-package."""

import shutil
from itertools import product
from pathlib import Path

import pytest
from cellpipe_tools.submission import SEQUENCES, data_sets, entry_script

from cellpipe.base.parameters import preset_names
from shell import refusal, run, scores

SW = Path(__file__).parents[1] / "ctc_submission/SW"
SIMULATE = "simulate-cells --frames 5 --cells 6 --shape 128,128"


def test_every_sequence_has_its_scripts_and_a_preset():
    assert len(data_sets()) == 20 and set(data_sets()) <= set(preset_names())
    for name, number, (benchmark, end) in product(data_sets(), SEQUENCES, (("tracking", ""), ("linking", "-linking"))):
        assert (SW / f"{name}-{number}{end}.sh").read_text() == entry_script(benchmark, name, number)


def test_the_folder_works_wherever_it_is_copied():
    shutil.copytree(SW, "it's $here/SW")
    run(f"{SIMULATE} -o set && degrade set/01_GT/TRA -o set/01_ERR_SEG")
    Path("set").rename("it's $here/Fluo-N2DH-SIM+")
    run("cd */SW; segment-classic ../Fluo*/01 --print-params > Fluo-N2DH-SIM+.toml")
    for script in ("01-linking", "01"):
        run(f"*/SW/Fluo-N2DH-SIM+-{script}.sh")
        assert b"Valid: 1" in run("ctc_validate --res */Fluo*/01_RES -n 1").stdout
        assert scores("evaluate */Fluo*/01_RES")["TRA"] > 0.85


def test_only_the_marked_lineages_of_an_embryo_are_kept():
    run("simulate-cells -o data/Fluo-N3DL-TRIF --shape 20,64,64 --frames 3 --cells 6 --radius 5")
    run("cd data/*; degrade 01_GT/TRA --fraction 0 -o 01_ERR_SEG; mv 01_GT all; mkdir 01_GT")
    run("cd data/*; filter-tracks all/TRA --frames :0 | degrade --error missing --fraction 0.5 -o 01_GT/TRA")
    run("ctc-package data --benchmark linking -o out")
    assert scores("check-tracks out/*/01_RES")["objects_in_first_frame"] == 3


@pytest.mark.parametrize(
    ("options", "model", "result"),
    [
        ("--configurations allGT", "allGT.toml", "01_RES-allGT"),
        ("--method distance", "Fluo-N2DH-SIM+.distance.pt", "01_RES"),
    ],
)
def test_a_package_is_trained_run_and_validated(options, model, result):
    run(f"{SIMULATE} -o data/Fluo-N2DH-SIM+")
    assert b"trained 1 models; ran 1 entry" in run(f"ctc-package data {options} --steps 2 -o out").stderr
    assert Path("out/SW", model).is_file() and Path("out/Fluo-N2DH-SIM+", result, "res_track.txt").is_file()
    assert "--force" in refusal(f"ctc-package data {options} -o out")


@pytest.mark.parametrize(
    ("options", "message"),
    [("--datasets HeLa", "no 'HeLa'"), ("--benchmark linking", "01_ERR_SEG"), ("--method distance", "--training")],
)
def test_mistakes_get_one_line(options, message):
    Path("data/PhC-C2DL-PSC/01").mkdir(parents=True)
    assert message in refusal(f"ctc-package data {options} -o out")
