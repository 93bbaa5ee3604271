"""What both networks share: annotations, crops, training and its commands.

Importing torch takes seconds, so the commands run in this process.
"""

import csv
import signal
from dataclasses import replace
from importlib import import_module
from pathlib import Path

import numpy as np
import pytest
import tifffile
import torch
import zarr

from cellpipe import InputError
from cellpipe.fit.annotation import annotated, read_movies
from cellpipe.fit.networks import train_network
from cellpipe.io import read_sequence, read_truth
from cellpipe.link.trackers import Tracker
from cellpipe.masks.annotated import UNSURE
from cellpipe.metrics import Evaluation
from cellpipe.model import Outlines, Sequence
from cellpipe.nets import job, storage
from cellpipe.nets.distance import DistanceNet
from cellpipe.nets.embedtrack import EmbedTrack
from cellpipe.nets.sampling import Sampler, split_frames
from movies import BASE_TRACKS, base, disc, save
from shell import refusal, run
from test_embedtrack import SPEC

both = pytest.mark.parametrize("kind", [EmbedTrack, DistanceNet])
SMALL = {"shape": (96, 96), "frames": 12, "cells": 10, "radius": 6}
TINY = {"width": 2, "batch": 2, "crop": 16}


def command(name, **options):
    module = import_module(f"cellpipe_tools.{name.replace('-', '_')}")
    return module.run(module.Options(workers=1, **options))


def weights(path):
    return storage.load(path).state_dict()


def log(model):
    return list(csv.DictReader(Path(f"{model}.csv").read_text().splitlines()))


def stack(name, movie):
    tifffile.imwrite(name, movie, photometric="minisblack", metadata={"axes": "TYX" if movie.ndim == 3 else "TZYX"})
    return name


def pictures(masks):
    return (100 * (masks > 0) + np.random.default_rng(0).integers(20, 30, masks.shape)).astype(np.uint16)


def train_on_discs(output, **options):
    return train_network("distance", base(), output, **{"images": pictures(base())} | TINY | options)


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


def test_blank_frames_of_a_label_stack_are_not_background():
    labels = base()
    labels[[0, 2, 3, 5]] = 0
    (movie,) = read_movies(stack("labels.tif", labels), stack("images.tif", pictures(base())))
    assert movie.frames.tolist() == [1, 4]


def test_blank_slices_between_outlined_ones_are_not_background():
    volumes = np.stack([base()] * 7, axis=1)
    labels = 0 * volumes
    labels[2, [1, 4]] = volumes[2, [1, 4]]
    paths = stack("labels.tif", labels), stack("images.tif", pictures(volumes))
    assert read_movies(*paths)[0].frames.tolist() == [2 * 7 + 1, 2 * 7 + 4]
    with pytest.raises(InputError, match="no whole cell"):
        read_movies(*paths, flat=False)


@pytest.mark.parametrize("flat", [True, False])
def test_a_folder_of_two_files_is_paired_with_its_images(flat):
    images = pictures(base())
    save("labels", base()[[1, 4]], numbers=[1, 4])
    (movie,) = read_movies("labels", stack("images.tif", images), flat=flat)
    assert movie.frames.tolist() == [1, 4] and (movie.before < 0).all()
    for t in movie.frames:
        np.testing.assert_array_equal(movie.image(t), images[t])
        np.testing.assert_array_equal(movie.labels(t) > 0, base()[t] > 0)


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


@pytest.mark.parametrize(("method", "options"), [("embedtrack", {}), ("distance", {"width": 8})])
def test_it_learns(method, options):
    command("simulate-cells", output="a", seed=1, **SMALL)
    command("simulate-cells", output="b", seed=2, **SMALL)
    command(f"{method}-train", inputs=["a"], output="model.pt", steps=120, batch=4, crop=48, **options)
    assert [row["step"] for row in log("model.pt")] == ["50", "100", "120"]
    for how in ({}, {"views": 8, "tile": 64}):
        command(f"{method}-predict", input="b/01", model="model.pt", output="masks.tar", force=True, **how)
        tracked = Tracker.of("graph")(read_sequence("masks.tar"))
        assert Evaluation(tracked, read_truth("b/01_GT", tracked.grid)).scores(["TRA"])["TRA"] > 0.85


@both
def test_3d_from_zarr_and_fine_tuning(kind):
    command("simulate-cells", output="a", shape=(8, 48, 48), spacing=(3, 1, 1), frames=3, cells=4)
    zarr.save_array("images.zarr", np.stack([tifffile.imread(file) for file in sorted(Path("a/01").iterdir())]))
    train = {"inputs": ["a/01_GT/TRA"], "images": ["images.zarr"], "steps": 1, "batch": 2}
    command(f"{kind.name}-train", output="first.pt", crop=16, **train)
    command(f"{kind.name}-train", output="second.pt", fine_tune="first.pt", learning_rate=1e-9, seed=1, **train)
    first, second = (next(iter(weights(name).values())) for name in ("first.pt", "second.pt"))
    torch.testing.assert_close(first, second)
    assert storage.load("second.pt").spec.voxel_shapes == (((1, 1),) if kind.flat else ((3, 1, 1),))
    command(f"{kind.name}-predict", input="a/01", model="second.pt", output="result.zarr")
    assert read_sequence("result.zarr").grid == read_sequence("a/01_GT/TRA").grid


def test_embedtrack_is_not_fine_tuned_on_cells_past_its_reach():
    Path("small.pt").write_bytes(storage.to_bytes(EmbedTrack(replace(SPEC, extent=1))))
    labels, images = stack("labels.tif", base()), stack("images.tif", pictures(base()))
    with pytest.raises(InputError, match="train without --fine-tune"):
        train_network("embedtrack", labels, "model.pt", images=images, fine_tune="small.pt")


def test_a_terminated_training_resumes_to_the_same_weights(monkeypatch):
    monkeypatch.setattr("cellpipe.nets.training.FEWEST_BETWEEN", 4)

    def terminate(line):
        if " 6/12" in line:
            signal.raise_signal(signal.SIGTERM)

    handled = []
    usual = signal.signal(signal.SIGTERM, lambda number, _: handled.append(Path("cut.pt.resume").exists()))
    try:
        with pytest.raises(SystemExit, match=str(128 + signal.SIGTERM)):
            train_on_discs("cut.pt", steps=12, progress=terminate)
    finally:
        signal.signal(signal.SIGTERM, usual)
    assert handled == [True] and not Path("cut.pt").exists()

    with pytest.raises(InputError, match="add --resume"):
        train_on_discs("cut.pt", steps=12)
    with pytest.raises(InputError, match="other --steps"):
        train_on_discs("cut.pt", steps=13, resume=True)
    with pytest.raises(InputError, match="other images"):
        train_on_discs("cut.pt", steps=12, resume=True, images=2 * pictures(base()))
    lines = []
    train_on_discs("cut.pt", steps=12, resume=True, progress=lines.append)
    train_on_discs("whole.pt", steps=12)
    assert " 7/12" in lines[1] and not Path("cut.pt.resume").exists()
    torch.testing.assert_close(weights("cut.pt"), weights("whole.pt"), rtol=0, atol=0)


def test_the_log_is_written_before_the_first_validation(monkeypatch):
    monkeypatch.setattr(job, "LOG_EVERY", 0)
    seen = []
    train_on_discs("model.pt", steps=3, progress=lambda line: "/3" in line and seen.append(log("model.pt")))
    assert seen[0] == []
    assert [(row["step"], row["validation_iou"]) for row in seen[2]] == [("2", "")]
    assert [row["step"] for row in log("model.pt")] == ["3"]


def test_a_diverged_training_writes_no_model(monkeypatch):
    monkeypatch.setattr(DistanceNet, "loss", lambda self, outputs, targets: outputs.sum() * np.nan)
    with pytest.raises(InputError, match="lower --learning-rate"):
        train_on_discs("model.pt", steps=1)
    assert not Path("model.pt").exists()


class Trap:
    def __reduce__(self):
        return Path("sprung").touch, ()


def test_only_its_own_models_load_and_no_code_runs():
    contents = storage.contents_of(DistanceNet(replace(SPEC, width=1)))
    Path("trap.pt").write_bytes(storage.packed("distance", contents | {"trap": Trap()}))
    Path("distance.pt").write_bytes(storage.packed("distance", contents))
    with pytest.raises(InputError, match="no model"):
        storage.load("trap.pt", "distance")
    with pytest.raises(InputError, match="a model for distance-predict"):
        storage.load("distance.pt", "embedtrack")
    assert not Path("sprung").exists()


@pytest.mark.parametrize("tool", ["embedtrack-train", "distance-predict"])
def test_without_torch_one_line_says_how_to_get_it(tool):
    hidden = "import sys; sys.modules['torch'] = None; from cellpipe_tools.suite import main; main()"
    assert "pip install torch" in refusal(f'python -c "{hidden}" {tool} in -o out')


def test_reading_annotations_needs_no_torch():
    run("python -c \"import sys; sys.modules['torch'] = None; import cellpipe.fit.annotation\"")
