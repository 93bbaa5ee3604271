"""Fine-tuning the shipped segmenter. Importing torch takes seconds, so all runs in this process."""

import signal
from pathlib import Path

import numpy as np
import pytest
import tifffile
import torch

import cellpipe
from cellpipe.fit.cells import fine_tune
from cellpipe.nets.cells.examples import simulated
from cellpipe.nets.cells.network import CellNet
from cellpipe.nets.cells.runner import TorchRunner
from cellpipe.nets.cells.training import Plan, Training
from cellpipe.segment.cells import shipped_model
from cellpipe.simulate import Simulation, simulate


@pytest.fixture(autouse=True)
def small_crops(monkeypatch):
    monkeypatch.setattr("cellpipe.fit.cells.SIDE", 48)


def save_stack(name, array, axes="TYX"):
    tifffile.imwrite(name, array, metadata={"axes": axes}, photometric="minisblack")


@pytest.fixture
def movie():
    """Its outlines are drawn wide, as somebody might who wants the cytoplasm around each nucleus too."""
    from skimage.segmentation import expand_labels

    made = simulate(Simulation(shape=(128, 128), frames=4, cells=8, seed=2))
    save_stack("movie.tif", made.images())
    return np.stack([expand_labels(frame, 3) for frame in made.truth.to_array()]).astype(np.uint16)


def test_two_outlined_frames_teach_it_a_users_own_outlines(movie):
    save_stack("labels.tif", movie * np.array([1, 0, 1, 0], np.uint16)[:, None, None])
    cellpipe.train_cells("labels.tif", "mine.onnx", images="movie.tif", steps=80, workers=1)
    before, after = (
        cellpipe.evaluate(cellpipe.segment_cells("movie.tif", model=model).to_array()[1::2], movie[1::2], ["SEG"])
        for model in (None, "mine.onnx")
    )
    assert before["SEG"] < 0.7 and after["SEG"] > 0.8


def test_a_folder_of_two_files_serves_as_a_stack_does_also_after_a_stop(movie):
    save_stack("labels.tif", movie * np.array([1, 0, 1, 0], np.uint16)[:, None, None])
    Path("labels").mkdir()
    for t in (0, 2):
        tifffile.imwrite(f"labels/mask{t:03}.tif", movie[t])
    assert "in 2 images" in fine_tune("labels.tif", "stack.onnx", images="movie.tif", steps=4)

    def interrupt(stage):
        if stage.startswith("step 2"):
            signal.raise_signal(signal.SIGINT)

    handler = signal.signal(signal.SIGINT, signal.default_int_handler)
    with pytest.raises(KeyboardInterrupt):
        fine_tune("labels", "folder.onnx", images="movie.tif", steps=4, progress=interrupt)
    signal.signal(signal.SIGINT, handler)
    assert not Path("folder.onnx").exists()
    fine_tune("labels", "folder.onnx", images="movie.tif", steps=4, resume=True)
    assert Path("folder.onnx").read_bytes() == Path("stack.onnx").read_bytes()


def test_it_learns_from_volumes_and_replaces_no_foreign_file():
    made = simulate(Simulation(shape=(8, 48, 48), spacing=(3, 1, 1), frames=1, cells=4))
    save_stack("movie.tif", made.images(), "TZYX")
    save_stack("labels.tif", made.truth.to_array().astype(np.uint16), "TZYX")
    Path("notes.onnx").write_text("mine")
    with pytest.raises(cellpipe.InputError, match=r"notes\.onnx"):
        fine_tune("labels.tif", "notes.onnx", images="movie.tif", steps=1, force=True)
    fine_tune("labels.tif", "mine.onnx", images="movie.tif", steps=1)
    assert len(cellpipe.segment_cells("movie.tif", model="mine.onnx", diameter=18).objects)


def test_a_training_that_reuses_its_crops_lowers_the_loss():
    """The plan for a GPU, at a tiny size."""
    torch.manual_seed(0)
    plan = Plan(steps=16, batch=8, side=32, reuse=2, rate=0.01)
    losses = [step["border"] for step in Training(CellNet(), {simulated: 1}, plan, torch.device("cpu")).run()]
    assert len(losses) == 16 and losses[-1] < losses[0] / 2


def test_torch_gives_the_maps_that_onnx_runtime_does():
    channels = np.random.default_rng(0).standard_normal((4, 48, 80), np.float32)
    through_torch = TorchRunner(shipped_model(), torch.device("cpu"))(channels)
    np.testing.assert_allclose(through_torch, shipped_model()(channels), atol=1e-3)
