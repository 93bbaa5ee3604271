"""measure-tracks as a command: its files, a plate, and the tutorial."""

import csv
import re
import shutil
from pathlib import Path

import numpy as np
import pytest
import tifffile
from cellpipe_tools import measure_tracks

import cellpipe
from movies import base, disc, draw, save, with_division
from shell import run

ROOT = Path(__file__).parents[1]


def measure(*inputs, **options):
    return measure_tracks.run(measure_tracks.Options(inputs=list(inputs), workers=1, **options))


def rows_of(path):
    with open(path, newline="", encoding="utf-8") as file:
        return list(csv.DictReader(file))


def result(name, movie, **options):
    cellpipe.write(cellpipe.track(movie, method="overlap", **options), name)
    return name


def two_channels(movie, names=("H2B", "GFP"), level=900):
    """The pixels and the metadata of an OME-TIFF series."""
    pixels = np.stack([np.where(movie, 500, 100), np.where(movie, level, 50)], axis=1).astype(np.uint16)
    sizes = {"PhysicalSizeX": 0.5, "PhysicalSizeY": 0.5, "TimeIncrement": 600}
    return {"data": pixels, "metadata": {"axes": "TCYX", "Channel": {"Name": list(names)}, **sizes}}


def test_a_pipe_gives_tables_in_the_units_of_the_images():
    save("masks", with_division())
    tifffile.imwrite("movie.ome.tif", **two_channels(with_division()))
    done = run("track-overlap masks | measure-tracks --images movie.ome.tif --tracks t.csv --frames f.csv > cells.csv")
    assert b"c0 is H2B, c1 is GFP" in done.stderr
    row = rows_of("cells.csv")[1]
    assert list(row)[:5] == ["track", "frame", "y", "x", "size"]
    expected = {"time_min": "10", "size_um2": "12.25", "mean_c1": "900", "background_c1": "50", "drawn": ""}
    assert {name: row[name] for name in expected} == expected
    assert [row["fate"] for row in rows_of("t.csv")] == ["divides"] + ["movie_ends"] * 3
    assert [row["births"] for row in rows_of("f.csv")] == list("000200")


def test_channels_in_separate_files_follow_each_other():
    for name, level in (("red", 300), ("green", 700)):
        save(name, (base() > 0) * np.uint16(level), name="t{:03}.tif")
    measure(result("a.zarr", base()), images=["red", "green"], output="cells.csv")
    assert {(row["mean_c0"], row["mean_c1"]) for row in rows_of("cells.csv")} == {("300", "700")}


def test_names_stay_text_and_unlike_results_share_a_table():
    names = ["=1+1.zarr", 'nanog, "5%d".zarr', "1-2"]
    result(names[0], base(), spacing="2um,2um")
    result(names[1], base(1))
    result(names[2], base(2))
    for number, movie in enumerate((base(), base(1), base(2))):
        tifffile.imwrite(f"{number}.ome.tif", **two_channels(movie, ("@SUM(A1)", "µ,nan")))
    measure(*names, images=["0.ome.tif", "1.ome.tif", "2.ome.tif"], output="cells.csv", quality="q.csv")
    assert [row["source"] for row in rows_of("q.csv")] == ["./=1+1.zarr", names[1], "./1-2"]
    assert {(row["name_c0"], row["name_c1"]) for row in rows_of("q.csv")} == {("'@SUM(A1)", "µ,nan")}
    assert [row["size_um2"] for row in rows_of("cells.csv")] == ["196"] * 12 + ["12.25"] * 6


def test_empty_failed_and_missing_results_stand_out():
    rng = np.random.default_rng(0)
    specks = draw(*([disc(*rng.integers(5, 59, 2), 1) for _ in range(4)] for _ in range(6)))
    names = [result("ok.zarr", base()), result("empty.zarr", base() * 0), result("specks.zarr", specks)]
    shutil.copytree("ok.zarr", "broken.zarr")
    shutil.rmtree("broken.zarr/0/c/3")
    names += ["broken.zarr", "absent.zarr"]
    with pytest.raises(cellpipe.InputError, match=r"broken\.zarr"):
        measure(*names, output="cells.csv", quality="q.csv")
    assert not list(Path().glob("*.csv"))

    measure(*names, output="cells.csv", tracks="t.csv", frames="f.csv", quality="q.csv", keep_going=True)
    quality = rows_of("q.csv")
    assert [row["status"] for row in quality] == ["ok", "empty", "doubtful", "unreadable", "missing"]
    assert quality[2]["note"] == "most tracks last one frame"
    assert [row["objects"] for row in quality] == ["12", "0", "24", "", ""]
    assert {row["source"] for row in rows_of("t.csv")} == {"ok.zarr", "specks.zarr"}


def test_a_well_with_only_dust_stands_out_from_the_plate():
    crowd = draw(*[[disc(y, x, 2) for y in range(8, 60, 12) for x in range(8, 60, 12)]] * 3)
    names = [result("0.zarr", crowd), result("1.zarr", (crowd == 7) * 1), result("2.zarr", crowd)]
    measure(*names, output="cells.csv", quality="q.csv")
    assert [row["status"] for row in rows_of("q.csv")] == ["ok", "doubtful", "ok"]


def test_force_replaces_our_tables_and_nothing_else():
    tables = {"output": "c.csv", "tracks": "t.csv", "frames": "f.csv"}
    measure("a.zarr", **tables, quality="q.csv", keep_going=True)  # no result is there yet
    measure(result("a.zarr", base()), **tables, force=True)
    with pytest.raises(cellpipe.InputError, match="add --force"):
        measure("a.zarr", **tables)
    for _ in range(2):
        measure("a.zarr", **tables, quality="q.csv", force=True)
    Path("notes.csv").write_text("frame,y,x\n0,1,2\n")
    with pytest.raises(cellpipe.InputError, match="does not write"):
        measure("a.zarr", output="notes.csv", force=True)


@pytest.mark.parametrize(
    ("inputs", "options", "message"),
    [
        (["a.zarr", "b.zarr"], {"images": ["a.ome.tif"]}, "repeat --images for each result"),
        (["a.zarr", "b.zarr"], {"images": ["a.ome.tif", "swapped.ome.tif"]}, "one column would mix them"),
        (["a.zarr", "b.zarr"], {"images": ["a.ome.tif"] * 3}, "give one, or one for each"),
        (["a.zarr", "./a.zarr"], {}, "named twice"),
        (["masks"], {"tracks": "t.csv"}, "run track-graph first"),
        (["a.zarr"], {"frames": "10:20"}, r"ends in \.csv"),
        (["a.zarr"], {"tracks": "./cells.csv"}, "two tables"),
        (["a.zarr"], {"keep_going": True}, "name it with --quality"),
    ],
)
def test_mistakes_are_named(inputs, options, message):
    result("a.zarr", base())
    result("b.zarr", base())
    save("masks", base())
    tifffile.imwrite("a.ome.tif", **two_channels(base()))
    tifffile.imwrite("swapped.ome.tif", **two_channels(base(), ("GFP", "H2B")))
    with pytest.raises(cellpipe.InputError, match=message):
        measure(*inputs, output="cells.csv", **options)
    assert not Path("cells.csv").exists()


# Runs a job or an array at once, in place of Slurm. The node of task $LOST fails.
SBATCH = r"""#!/bin/bash
tasks=-
while [[ $1 == --* ]]; do
    case $1 in --chdir=*) cd "${1#*=}" ;; --array=0-*) tasks=$(seq 0 "${1##*-}") ;; esac
    shift
done
for task in $tasks; do [[ $task == "${LOST:-}" ]] || SLURM_ARRAY_TASK_ID=$task bash "$@" >&2; done
echo "7;cluster"
"""


def test_a_plate_gives_one_table_and_a_row_for_every_well():
    cells = cellpipe.simulate_cells(shape=(96, 96), frames=4, cells=6).images()
    blank = np.full_like(cells, 100)
    with tifffile.TiffWriter("my plate.ome.tif") as file:
        for number, nuclei in enumerate((blank, cells, cells)):
            pixels = np.stack([nuclei, np.full_like(nuclei, 10 * number)], axis=1)
            file.write(pixels, metadata={"axes": "TCYX", "Name": f"B{number + 1}"})
    Path("sbatch").write_text(SBATCH)
    Path("sbatch").chmod(0o755)
    plate = f'PATH="$PWD:$PATH" {ROOT}/examples/plate.sh "my plate.ome.tif" "my results"'

    run(f"LOST=1 {plate}")
    wells = [(row["source"], row["series"], row["status"]) for row in rows_of("my results/quality.csv")]
    assert wells == [("0.zarr", "B1", "empty"), ("1.zarr", "", "missing"), ("2.zarr", "B3", "ok")]
    run(plate)
    assert {(row["series"], row["mean_c1"]) for row in rows_of("my results/cells.csv")} == {("B2", "10"), ("B3", "20")}
    assert b"name another folder" in run(f"{plate} 1", status=2).stderr


def test_the_tutorial_finds_the_cycle_and_the_reporter_that_were_simulated(monkeypatch):
    monkeypatch.setenv("MPLBACKEND", "agg")
    names = {}
    manual = (ROOT / "docs/reporter-tutorial.md").read_text()
    for language, code in re.findall(r"```(\w+)\n(.*?)```", manual, re.DOTALL):
        if language == "python":
            exec(code, names)
        else:
            run(f"set -e\n{code}")
    names["plt"].close("all")
    assert len(names["hours"]) >= 15 and names["hours"].median() == pytest.approx(9, abs=1)
    mothers = names["cells"].merge(names["whole"], on="track").query("frame == last_frame")
    assert (mothers.reporter / (20 * (mothers.cycle_frames - 1))).median() == pytest.approx(1, abs=0.2)
    assert Path("reporter.png").stat().st_size
