"""A long movie in stretches gives what the whole gives, on any workers, and after a kill."""

import os
import subprocess
import sys
from dataclasses import replace

import numpy as np
import pytest
import tifffile

import cellpipe
from cellpipe import InputError
from cellpipe.link.graph import Constraints, Settings, track_graph
from cellpipe.link.graph.stretches import linker, plan
from cellpipe.link.graph.stretches.checkpoints import Checkpoints
from cellpipe.link.graph.stretches.linker import Spread
from cellpipe.link.graph.stretches.seams import _best_supported
from cellpipe.model import Correction, Sequence, spool
from cellpipe.simulate import Simulation, simulate
from cellpipe.synthetic.degrade import degrade
from movies import assert_same, disc, draw, table
from test_corrections import contradicts

FRAMES = 24
SEAM = 16
IN_SHORT_STRETCHES = """
from cellpipe.link.graph.stretches import plan
from cellpipe_tools.track_graph import main
plan.STRETCH_OBJECTS = plan.LEAST_MARGINS = 1
main()
"""


@pytest.fixture(autouse=True)
def short_stretches(monkeypatch):
    monkeypatch.setattr(plan, "STRETCH_OBJECTS", 1)
    monkeypatch.setattr(plan, "LEAST_MARGINS", 1)


@pytest.fixture(scope="module")
def crowd():
    movie = simulate(Simulation(shape=(128, 128), frames=FRAMES, cells=14, cycle=20, seed=5))
    return Sequence(degrade(movie.truth, "mixed", 0.05, 1)[0].objects), np.stack(list(movie.images()))


def two_cells(missing=(), divides=FRAMES):
    def upper(t):
        away = 4 + min(t - divides, 3)
        return [disc(16, 24)] if t < divides else [disc(16, 24 - away, 2.9), disc(16, 24 + away, 2.9)]

    return draw(*([disc(44, 20 + t), *([] if t in missing else upper(t))] for t in range(FRAMES)))


def test_stretches_cover_the_movie_once_and_overlap():
    found = plan.stretches_of(Sequence.from_array(two_cells()).objects, Settings(), Constraints())
    assert found == [(0, 0, 8, 16), (0, 8, SEAM, 24), (8, SEAM, 24, 24)]


@pytest.mark.parametrize("fill", [True, False])
@pytest.mark.parametrize("movie", [{"divides": SEAM}, {"missing": (SEAM - 1, SEAM)}, {"missing": (SEAM,)}])
def test_divisions_and_gaps_cross_a_seam(movie, fill, monkeypatch):
    masks = Sequence.from_array(two_cells(**movie))
    joined = track_graph(masks, Settings(fill=fill))
    monkeypatch.undo()
    assert_same(joined, track_graph(masks, Settings(fill=fill)))
    assert np.isfinite(joined.lineage.columns["confidence"]).sum() == len(joined.objects) - 2


def test_two_stretches_that_disagree_make_no_division():
    source, target, family = np.array([[0, 0], [1, 2], [0, 1]])
    assert _best_supported(source, target, family, np.array([0.6, 1.4]), np.array([0, 1, 1])).tolist() == [1]


def test_empty_frames_and_paper_costs():
    movie = two_cells()
    movie[4:21] = 0
    for costs in ("learned", "paper"):
        assert (
            table(track_graph(Sequence.from_array(movie), costs=costs)) == [(0, 3, False)] * 2 + [(21, 23, False)] * 2
        )


def test_corrections_hold_across_seams():
    rows = (
        Correction("link", 7, (16, 24), 8, (44, 28)),
        Correction("cut", 7, (44, 27), 8, (44, 28)),
        Correction("link", 10, (16, 24), 21, (16, 24)),
    )
    result = track_graph(Sequence.from_array(two_cells(missing=range(11, 21))), corrections=rows)
    assert result.corrections == rows
    assert not any(contradicts(result, row) for row in rows)


def test_a_candidate_is_taken_in_its_own_stretch():
    masks = Sequence.from_array(two_cells(missing=(SEAM + 1,)))
    doubtful = np.zeros((FRAMES, 64, 64), int)
    doubtful[SEAM + 1, 13:20, 21:28] = 1
    result = track_graph(replace(masks, aside={"candidates": Sequence.from_array(doubtful).objects}))
    assert result.objects.area[result.named_by(SEAM + 1, (16, 24))] == 49 and len(result.aside["candidates"]) == 0
    assert (result.frames[SEAM + 1][13:20, 21:28] > 0).all()


def assert_all_the_same(one, other):
    assert_same(one, other)
    np.testing.assert_array_equal(one.lineage.columns["confidence"], other.lineage.columns["confidence"])
    np.testing.assert_array_equal(one.aside["replaced"].area, other.aside["replaced"].area)


def test_threads_and_scratch_space_change_nothing(crowd, monkeypatch):
    masks, images = crowd
    alone = track_graph(masks, image=images.__getitem__)
    monkeypatch.setattr(spool, "RUNS_IN_MEMORY", 500)
    together = track_graph(Sequence.joined(masks.grid, [masks]), image=images.__getitem__, workers=2)
    assert isinstance(together.objects, spool.Spooled)
    assert_all_the_same(together, alone)


def test_the_command_takes_a_pipe_and_images_to_other_processes(crowd, tmp_path):
    masks, images = crowd
    cellpipe.write(masks, tmp_path / "masks.tar")
    tifffile.imwrite(tmp_path / "images.tif", images, imagej=True, metadata={"axes": "TYX"})
    command = [sys.executable, "-c", IN_SHORT_STRETCHES, "--images", "images.tif", "--workers", "2", "-o", "out.zarr"]
    stream = (tmp_path / "masks.tar").read_bytes()
    subprocess.run(command, input=stream, cwd=tmp_path, env=os.environ | {"OMP_NUM_THREADS": "1"}, check=True)
    there, here = cellpipe.read(tmp_path / "out.zarr"), track_graph(masks, image=images.__getitem__)
    assert_same(there, here)
    # This process's matrix products run in several threads, which changes their last digit.
    np.testing.assert_allclose(there.lineage.columns["confidence"], here.lineage.columns["confidence"], atol=1e-5)
    assert not list(tmp_path.glob(".out*"))


def test_a_cluster_changes_nothing(crowd):
    distributed = pytest.importorskip("distributed")
    masks, images = crowd
    place = {"host": "127.0.0.1", "protocol": "tcp", "dashboard_address": "127.0.0.1:0"}
    with distributed.LocalCluster(n_workers=1, threads_per_worker=2, processes=False, **place) as cluster:
        remote = cellpipe.track(masks, images, scheduler=cluster.scheduler_address)
    assert_all_the_same(remote, track_graph(masks, image=images.__getitem__))


def test_a_killed_job_resumes_from_its_own_stretches(crowd, tmp_path, monkeypatch):
    masks, _ = crowd
    folder = tmp_path / "kept"

    def kill(step):
        if step == "stretch 3 of 3":
            raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        track_graph(masks, spread=Spread(checkpoints=Checkpoints(folder), progress=kill))
    first, _ = sorted(folder.iterdir())
    first.write_bytes(first.read_bytes()[:-50])

    kept = Checkpoints(folder)
    resumed = track_graph(masks, spread=Spread(checkpoints=kept))
    assert kept.resumed == 1
    other = Checkpoints(folder)
    track_graph(masks, Settings(divisions=False), spread=Spread(checkpoints=other))
    assert other.resumed == 0
    other.clear()
    assert_same(resumed, track_graph(masks))

    monkeypatch.setattr(linker.Task, "piece", lambda task: pytest.fail("it was tracked again"))
    assert_same(cellpipe.track(masks, checkpoints=folder), resumed)
    assert not list(folder.iterdir())


def test_noise_is_refused_at_once():
    specks = np.zeros((2, 700, 700), int)
    specks[:, ::3, ::3] = np.arange(234 * 234).reshape(234, 234) + 1
    with pytest.raises(InputError, match="look like noise"):
        track_graph(Sequence.from_array(specks, check=False))
