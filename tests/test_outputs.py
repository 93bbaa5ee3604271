"""An output appears whole or not at all, and replaces only what it may."""

import os
import signal
import subprocess
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import pytest

from cellpipe import InputError
from cellpipe.io import atomic, read_sequence, sequence_writer, write_sequence
from movies import BASE_TRACKS, assert_same, base, random_sequence, save
from shell import ENVIRONMENT, refusal, run


def listing():
    return sorted(path.name for path in Path().iterdir())


@pytest.mark.parametrize("name", ["out", "out.zarr", "out.tif", "out.tar", "out.geff", "out.xml"])
def test_only_force_replaces_and_a_failed_write_keeps_the_old(name):
    write_sequence(old := random_sequence(0), name)
    run("simulate-cells --frames 3 --cells 60 -o in.zarr")
    assert "--force" in refusal(f"convert-tracks in.zarr -o {name}")
    assert "out" in refusal(f"ulimit -f 1; convert-tracks in.zarr -o {name} --force")
    assert_same(read_sequence(name), old)
    run(f"convert-tracks in.zarr -o {name} --force")
    assert_same(read_sequence(name), read_sequence("in.zarr"))
    assert set(listing()) - {"out.labels.tif", "out.labels.zarr"} == {"in.zarr", name}


def test_force_spares_inputs_and_other_peoples_files():
    save("in", base(), BASE_TRACKS)
    save("sim/01", base(), name="t{:03}.tif")
    run("cp -r in result; echo mine > result/notes.txt; cp sim/01/t000.tif raw.tif; ln -s in link")
    before = {path: path.read_bytes() for path in Path().rglob("*") if path.is_file()}
    for output in ("in", "link", "."):
        assert "is an input" in refusal(f"track-overlap in -o {output} --force")
    for output in ("sim/01", "result", "raw.tif"):
        assert "does not write" in refusal(f"track-overlap in -o {output} --force")
    assert "does not write" in refusal("simulate-cells -o sim --force")
    assert "is an input" in refusal("evaluate in --truth result --errors result/res_track.txt --force")
    assert "does not write" in refusal("check-tracks in -o raw.tif --force")
    assert before == {path: path.read_bytes() for path in Path().rglob("*") if path.is_file()}


def test_an_empty_folder_and_missing_parents_are_fine():
    save("in", base())
    run("mkdir out; convert-tracks in -o out && convert-tracks in -o a/b/c")
    assert_same(read_sequence("out"), read_sequence("a/b/c"))


@pytest.mark.parametrize("name", ["out", "out.zarr", "out.tif"])
@pytest.mark.parametrize("options", ["", "--force"])
def test_of_two_jobs_with_one_output_one_wins_whole(name, options):
    for seed in (0, 1):
        write_sequence(random_sequence(seed, frames=40), f"{seed}.tar")
    said = run(f"for i in 0 1; do (convert-tracks $i.tar -o {name} {options} && echo $i) & done; wait").stdout.split()
    (winner,) = (i for i in said if np.array_equal(*(read_sequence(n).to_array() for n in (name, f"{int(i)}.tar"))))
    assert_same(read_sequence(name), read_sequence(f"{int(winner)}.tar"))
    assert (options or len(said) == 1) and listing() == ["0.tar", "1.tar", name]


@pytest.mark.parametrize("name", ["out", "out.tif", "out.csv", "out.xml"])
def test_a_job_that_finishes_during_anothers_rename_is_refused(name, monkeypatch):
    rename = os.replace
    monkeypatch.setattr(os, "replace", lambda *paths: (time.sleep(0.3), rename(*paths)))
    saves = [sequence_writer(name) for _ in range(2)]
    with ThreadPoolExecutor(2) as pool:
        jobs = [pool.submit(save, random_sequence(seed)) for seed, save in enumerate(saves)]
    (winner,) = (job.result() for job in jobs if not job.exception())
    assert any(isinstance(job.exception(), InputError) and "--force" in str(job.exception()) for job in jobs)
    assert np.allclose(np.sort(read_sequence(name).place, axis=0), np.sort(winner.place, axis=0), atol=1e-3)


@pytest.mark.parametrize("fatal", range(4))
def test_the_parts_of_an_output_are_never_of_two_runs(fatal, monkeypatch):
    def contents():
        return {(path.name, path.read_bytes()) for path in Path().glob("out.*")}

    def rename(*paths, real=os.replace):
        real(*paths)
        seen.append(contents())
        if len(seen) == fatal + 1:
            raise KeyboardInterrupt

    write_sequence(random_sequence(0), "out.xml")
    old, seen = contents(), []
    monkeypatch.setattr(os, "replace", rename)
    with pytest.raises(KeyboardInterrupt):
        write_sequence(random_sequence(1), "out.xml", force=True)
    assert contents() == old and listing() == ["out.labels.tif", "out.xml"]
    assert all(state <= old or not state & old for state in seen)


def test_a_killed_jobs_lock_only_delays_the_next(monkeypatch):
    monkeypatch.setattr(atomic, "LONGEST_TURN", 0.05)
    os.mkdir(".out.tif.lock")
    write_sequence(random_sequence(0), "out.tif")
    assert listing() == ["out.tif"]


def test_no_command_writes_to_its_input():
    run("simulate-cells -o sim --frames 4 && convert-tracks sim/01_GT/TRA -o sim/t.zarr")
    run("chmod -R a-w sim && touch then")
    run("segment-classic sim/01 | track-viterbi | report-tracks --images sim/01 --truth sim/01_GT -o r.html")
    run("track-graph sim/t.zarr | evaluate --truth sim/01_GT")
    assert run("find sim -newer then; chmod -R u+w sim").stdout == b""


def test_a_memory_cap_gives_one_line_and_keeps_the_old_output():
    run("simulate-cells --frames 2 -o sim")
    done = run("ulimit -v 1500000; simulate-cells --shape 30000,30000 --frames 2 -o sim --force", status=1)
    assert done.stderr.count(b"\n") == 1 and b"out of memory" in done.stderr
    assert read_sequence("sim/01_GT/TRA").grid.shape == (256, 256)


def test_a_full_device_and_a_closed_pipe():
    run("simulate-cells --shape 512,512 --cells 300 -o in.zarr")
    assert "No space" in refusal("convert-tracks in.zarr > /dev/full")
    assert run("convert-tracks in.zarr | head -c 10", status=141).stderr == b""


@pytest.mark.parametrize("stop", [signal.SIGINT, signal.SIGTERM, signal.SIGKILL])
def test_a_stopped_writer_leaves_the_earlier_output(stop):
    run("simulate-cells --frames 2 -o sim")
    command = ["simulate-cells", "--frames", "300", "--shape", "1500,1500", "--cells", "5", "-o", "sim", "--force"]
    with subprocess.Popen(command, env=ENVIRONMENT, stderr=subprocess.PIPE, preexec_fn=_default_interrupt) as process:
        while not list(Path("sim").glob(".*.partial/new/*.tif")):
            assert process.poll() is None
            time.sleep(0.02)
        process.send_signal(stop)
        assert process.communicate()[1] == b""
    assert read_sequence("sim/01_GT/TRA").grid.frames == len(os.listdir("sim/01")) == 2
    assert stop == signal.SIGKILL or sorted(os.listdir("sim")) == ["01", "01_GT"]


def _default_interrupt():
    signal.signal(signal.SIGINT, signal.SIG_DFL)


def test_force_spares_what_another_program_wrote_or_a_user_added_to():
    save("theirs", base(), BASE_TRACKS)
    Path("points.csv").write_text("label,frame,y,x,intensity\n1,0,2,3,4\n")
    write_sequence(random_sequence(0), "noted.csv")
    Path("noted.csv").write_text(Path("noted.csv").read_text().replace("\n", ",note\n", 1))
    for name in ("theirs", "points.csv", "noted.csv"):
        with pytest.raises(InputError, match="does not write"):
            sequence_writer(name, force=True)


def test_an_input_is_safe_from_the_end_of_its_pipe():
    write_sequence(old := random_sequence(0), "masks")
    assert "is an input" in refusal("convert-tracks masks --quiet | convert-tracks --quiet | degrade -o masks --force")
    assert_same(read_sequence("masks"), old)


@pytest.mark.parametrize(("output", "given"), [("out", "links"), ("out.labels.tif", "out.xml")])
def test_an_input_is_safe_where_it_only_points_to(output, given):
    for name in ("out", "out.xml"):
        write_sequence(random_sequence(0), name)
    os.mkdir("links")
    for file in Path("out").iterdir():
        Path("links", file.name).symlink_to(file.resolve())
    with pytest.raises(InputError, match="is an input"):
        sequence_writer(output, force=True, inputs=[given])


@pytest.mark.parametrize("name", ["out", "out.zarr", "."])
def test_a_folder_that_was_made_ready_is_filled_and_stays(name):
    Path(name).mkdir(exist_ok=True)
    Path(name).chmod(0o2770)
    before = os.stat(name)
    for seed, frames in ((0, 8), (1, 3)):
        write_sequence(sequence := random_sequence(seed, frames=frames), name, force=seed == 1)
        assert_same(read_sequence(name), sequence)
        assert os.path.samestat(os.stat(name), before) and os.stat(name).st_mode == before.st_mode
    assert not [file for file in os.listdir(name) if file.startswith(".")]


def test_a_folder_that_is_half_filled_is_never_a_shorter_movie(monkeypatch):
    def rename(*paths, real=os.replace):
        real(*paths)
        with pytest.raises(InputError, match="a job is writing it"):
            read_sequence("out")

    os.mkdir("out")
    monkeypatch.setattr(os, "replace", rename)
    write_sequence(sequence := random_sequence(0), "out")
    assert_same(read_sequence("out"), sequence)


@pytest.mark.parametrize("name", ["out.h5", "out.npy", "out.nii.gz", "out.PNG"])
def test_the_name_of_a_format_that_is_not_written_makes_no_folder(name):
    with pytest.raises(InputError, match="files are not written"):
        sequence_writer(name)
    write_sequence(random_sequence(0), "sigma_0.5")
    assert listing() == ["sigma_0.5"]


def test_a_full_scratch_folder_is_named(monkeypatch):
    write_sequence(random_sequence(0), "in.tar")
    monkeypatch.setattr("cellpipe.io.stream.BYTES_IN_MEMORY", 0)
    monkeypatch.setattr("tempfile.TemporaryFile", lambda buffering: open("/dev/full", "wb", buffering))  # noqa: SIM115
    with pytest.raises(InputError, match=r"scratch folder .* No space .* set \$TMPDIR"):
        read_sequence("in.tar")
