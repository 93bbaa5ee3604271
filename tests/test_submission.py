"""The challenge's entry scripts, and ctc-package."""

import shutil
import subprocess
import zipfile
from importlib.metadata import version
from itertools import product
from pathlib import Path

import pytest

from cellpipe.base.errors import InputError
from cellpipe.base.parameters import preset_names
from cellpipe.challenge.scripts import SEQUENCES, Entry, data_sets, entry_script, general_data_sets
from cellpipe.challenge.submission import Submission
from shell import refusal, run, scores

SW = Path(__file__).parents[1] / "ctc_submission/SW"
SIMULATE = "simulate-cells --frames 5 --cells 6 --shape 128,128"


def test_every_sequence_has_its_scripts_and_a_preset():
    assert len(data_sets()) == 20 and set(data_sets()) <= set(preset_names())
    for name, number, (benchmark, end) in product(data_sets(), SEQUENCES, (("tracking", ""), ("linking", "-linking"))):
        assert (SW / f"{name}-{number}{end}.sh").read_text() == entry_script(benchmark, Entry(name, number))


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
        ("--configurations GT", "Fluo-N2DH-SIM+-GT.toml", "01_RES-GT"),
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


HELA = "Fluo-N2DL-HeLa"


def folders(*names):
    for name in names:
        Path(name).mkdir(parents=True)


def written(data="data", force=False, **options):
    Submission(Path(data), **options).build(Path("out"), force, no_run=True)


def test_new_data_replaces_the_old_only_by_force():
    folders(f"old/{HELA}/01", f"old/{HELA}/01_GT", f"new/{HELA}/01")
    written("old")
    with pytest.raises(InputError, match="leads to other data"):
        written("new")
    written("new", force=True)
    assert {path.name: path.resolve() for path in Path("out", HELA).iterdir()} == {
        "01": Path("new", HELA, "01").resolve()
    }
    Path("out", HELA, "01").unlink()
    folders(f"out/{HELA}/01")
    with pytest.raises(InputError, match="would be tracked in place of"):
        written("new", force=True)
    written("out")


def test_a_general_model_learns_from_the_thirteen_data_sets_and_no_others():
    general = {"datasets": (HELA,), "configurations": ("allGT",)}
    folders(f"data/{HELA}/01", *(f"data/{name}/01_GT/SEG" for name in data_sets() if name != "Fluo-N3DH-CE"))
    with pytest.raises(InputError, match="no outlines of Fluo-N3DH-CE for allGT"):
        written(**general)
    folders("data/Fluo-N3DH-CE/01_GT/SEG")
    written(**general)
    script = Path("out/SW/train-allGT.sh").read_text()
    assert [name for name in data_sets() if f"/{name}/01_GT" in script.replace("'", "")] == general_data_sets()
    assert len(general_data_sets()) == 13

    model = Path("out/SW/allGT.toml")
    model.touch()
    written(**general)
    assert model.exists()
    folders(f"data/{HELA}/02_GT/SEG")
    with pytest.raises(InputError, match="trained on other data"):
        written(**general)
    written(force=True, **general)
    assert not model.exists()


def test_without_an_image_the_folder_holds_the_program():
    folders(f"data/{HELA}/01")
    written()
    (wheel,) = Path("out/SW").glob("cellpipe-*.whl")
    with zipfile.ZipFile(wheel) as archive:
        assert {"cellpipe_tools/suite.py", "cellpipe/presets/primary.toml"} <= set(archive.namelist())
    assert f"llvmlite=={version('llvmlite')}" in Path("out/SW/requirements.txt").read_text().splitlines()
    assert wheel.name in Path("out/SW/install.sh").read_text()
    bare = subprocess.run(["sh", f"out/SW/{HELA}-01.sh"], env={"PATH": "/usr/bin:/bin"}, capture_output=True)
    assert bare.returncode == 2 and b"install.sh" in bare.stderr


def test_a_foreign_script_is_not_replaced():
    folders(f"data/{HELA}/01", "out/SW")
    Path("out/SW/run.sh").write_text("#!/bin/bash\npython mine.py\n")
    with pytest.raises(InputError, match="does not write"):
        written(force=True)


@pytest.mark.parametrize(("method", "segmenter"), [("classic", "segment-classic"), ("cells", "segment-cells")])
def test_the_table_chooses_the_segmenter(method, segmenter):
    folders(f"data/{HELA}/01", "bin")
    written(method=method)
    Path("bin/cellpipe").write_text(f'#!/bin/sh\necho "$@" >> {Path("calls").resolve()}\n')
    Path("bin/cellpipe").chmod(0o755)
    run(f"CELLPIPE_BIN=$PWD/bin out/SW/{HELA}-01.sh")
    calls = dict(line.split(" ", 1) for line in Path("calls").read_text().splitlines())
    assert set(calls) - {"track-viterbi"} == {segmenter, "track-graph", "filter-tracks"}
    assert ("track-viterbi" in calls) == (method == "classic") and f"--images ../{HELA}/01" in calls["track-graph"]
