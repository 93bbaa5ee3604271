"""What both networks share: annotations, tiles, training and its commands."""

import csv
import signal
import subprocess
import time
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
import tifffile
import torch
import zarr

from cellpipe.fit.annotation import annotated
from cellpipe.io import read_sequence, read_truth
from cellpipe.masks.annotated import UNSURE
from cellpipe.model import Outlines, Sequence
from cellpipe.nets import storage
from cellpipe.nets.distance import DistanceNet
from cellpipe.nets.embedtrack import EmbedTrack
from cellpipe.nets.sampling import Sampler, split_frames
from cellpipe.nets.tiling import predict_maps, tiles
from movies import BASE_TRACKS, base, disc, save
from shell import ENVIRONMENT, refusal, run, scores
from test_embedtrack import SPEC

both = pytest.mark.parametrize("kind", [EmbedTrack, DistanceNet])
SMALL = "--shape 96,96 --frames 12 --cells 10 --radius 6"


def weights(path, kind):
    return storage.from_bytes(Path(path).read_bytes(), kind)[0].state_dict()


def test_gold_outlines_win_and_cells_without_one_are_left_out():
    markers, gold, silver = read_sequence(save("tra", base(), BASE_TRACKS)), 0 * base(), base() * (base() == 1)
    gold[2][disc(16, 14, 5)] = 7
    movie = annotated(base().__getitem__, markers, [Outlines.whole(Sequence.from_array(a)) for a in (gold, silver)])
    labels = movie.labels(2)
    np.testing.assert_array_equal(labels > 0, gold[2] > 0)
    assert (labels[base()[2] == 2] == UNSURE).all() and labels[16, 30] == 0
    assert movie.before.tolist() == [-1, 0, 1, 2, 3, 4]
    assert replace(movie, partial=True).labels(2)[16, [20, 30]].tolist() == [0, UNSURE]


def test_outlines_in_single_slices_are_learnt_from():
    volumes = np.stack([base()] * 5, axis=1)
    save("gt/TRA", volumes, BASE_TRACKS, "man_track{:03}.tif", track_file="man_track.txt")
    save("gt/SEG", [volumes[3, 2]], name="man_seg_003_00{}.tif", numbers=[2])
    truth = read_truth("gt", read_sequence("gt/TRA").grid)
    movie = annotated(volumes.__getitem__, truth.markers, [truth.outlines], flat=True)
    assert movie.frames.tolist() == [3 * 5 + 2]
    np.testing.assert_array_equal(movie.labels(17) > 0, volumes[3, 2] > 0)


@pytest.mark.parametrize("depth", [(), (8,)])
def test_crops_favour_touching_cells_and_keep_them_on_their_images(depth):
    plane = np.zeros((400, 400), np.uint16)
    for label, (y, x) in enumerate(60 * np.argwhere(np.ones((6, 6))) + 40, 1):
        plane[y : y + 12, x : x + 12] = label
    plane[40:52, 52:64] = 99
    masks = Sequence.from_array(np.broadcast_to(plane, (4, *depth, 400, 400)).copy())
    movies = [annotated(lambda t: 100.0 * (masks.to_array()[t] > 0), masks, [Outlines.whole(masks)])]
    ones = (1,) * masks.grid.ndim
    sampler = Sampler(movies, EmbedTrack(replace(SPEC, scale=ones, shrink=ones, contrast=0)))
    crops = sampler.batch(split_frames(movies)[0], 100, np.array([*depth, 32, 32]), np.random.default_rng(0), True)
    assert np.mean((crops.images > 0.5) == (crops.labels > 0)) > 0.995
    assert sum(len(np.unique(crop[crop > 0])) == 2 for crop in crops.labels[0]) > 20


@both
def test_a_crop_without_cells_has_a_finite_loss(kind):
    network = kind(SPEC)
    targets = network.targets(np.zeros((kind.frames, 2, 32, 32), np.int32), np.zeros(0, int))
    targets = {name: torch.as_tensor(v) if isinstance(v, np.ndarray) else v for name, v in targets.items()}
    loss = network.loss(network(torch.rand(kind.frames, 2, 32, 32)), targets)
    loss.backward()
    assert loss.isfinite() and all(each.grad is None or each.grad.isfinite().all() for each in network.parameters())


@both
def test_tiles_have_no_seams_and_any_shape_will_do(kind):
    torch.manual_seed(0)
    network, frames = kind(replace(SPEC, crop=96, width=4)), np.random.default_rng(0).random((2, 301, 333), np.float32)
    for each in network.parameters():
        each.data += 0.02 * torch.randn_like(each)
    assert len(tiles(network, network.rounded(frames[0].shape), 200**2)) >= 4
    whole, tiled = (np.stack(list(predict_maps(network, frames, voxels=voxels))) for voxels in (None, 200**2))
    assert whole.shape[2:] == frames.shape[1:]
    np.testing.assert_allclose(tiled, whole, atol=0.02 * whole.std())


@pytest.mark.parametrize(("tool", "steps"), [("embedtrack", "--steps 120"), ("distance", "--steps 120 --width 8")])
def test_it_learns(tool, steps):
    run(f"simulate-cells -o a {SMALL} --seed 1 && simulate-cells -o b {SMALL} --seed 2")
    run(f"{tool}-train a -o model.pt {steps} --batch 4 --crop 48 --workers 1")
    assert [row["step"] for row in csv.DictReader(Path("model.pt.csv").read_text().splitlines())][-1] == "120"
    for options in ("", "--views 8 --tile 64"):
        line = f"{tool}-predict b/01 --model model.pt --workers 1 {options} | track-graph | evaluate --truth b/01_GT"
        assert scores(line)["TRA"] > 0.85


@both
def test_3d_from_zarr_and_fine_tuning(kind):
    run("simulate-cells -o a --shape 8,48,48 --spacing 3,1,1 --frames 3 --cells 4")
    zarr.save_array("images.zarr", np.stack([tifffile.imread(file) for file in sorted(Path("a/01").iterdir())]))
    train = f"{kind.name}-train a/01_GT/TRA --images images.zarr --steps 2 --batch 2 --workers 1"
    run(f"{train} -o first.pt && {train} --fine-tune first.pt --learning-rate 1e-9 -o second.pt")
    first, second = (next(iter(weights(name, kind).values())) for name in ("first.pt", "second.pt"))
    torch.testing.assert_close(first, second)
    run(f"{kind.name}-predict a/01 --model second.pt --workers 1 -o result.zarr")
    assert read_sequence("result.zarr").grid == read_sequence("a/01_GT/TRA").grid


def test_a_terminated_training_resumes_to_the_same_weights():
    run(f"simulate-cells -o a {SMALL}")
    train = "distance-train a --steps 150 --width 2 --batch 2 --crop 32 --workers 1"
    with subprocess.Popen([*train.split(), "-o", "cut.pt"], env=ENVIRONMENT, stderr=subprocess.DEVNULL) as job:
        while not Path("cut.pt.resume").exists() and job.poll() is None:
            time.sleep(0.01)
        job.terminate()
    assert job.returncode == 128 + signal.SIGTERM and not Path("cut.pt").exists()
    assert "--resume" in refusal(f"{train} -o cut.pt")
    run(f"{train} -o cut.pt --resume && {train} -o whole.pt")
    torch.testing.assert_close(weights("cut.pt", DistanceNet), weights("whole.pt", DistanceNet))
    assert not Path("cut.pt.resume").exists()


class Trap:
    def __reduce__(self):
        return Path("sprung").touch, ()


@both
def test_only_its_own_models_load_and_no_code_runs(kind):
    other = DistanceNet if kind is EmbedTrack else EmbedTrack
    for data, message in (
        (storage.to_bytes(kind(SPEC), trap=Trap()), "no model"),
        (storage.to_bytes(other(SPEC)), "a model for"),
    ):
        with pytest.raises(ValueError, match=message):
            storage.from_bytes(data, kind)
    assert not Path("sprung").exists()


@pytest.mark.parametrize("tool", ["embedtrack-train", "embedtrack-predict", "distance-train", "distance-predict"])
def test_without_torch_one_line_says_how_to_get_it(tool):
    hidden = "import sys; sys.modules['torch'] = None; from cellpipe_tools.suite import main; main()"
    assert "pip install torch" in refusal(f'python -c "{hidden}" {tool} in -o out')
