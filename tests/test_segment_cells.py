"""segment-cells with the shipped model, on pictures from seeds that its training did not use."""

import pickle
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
import tifffile
from hypothesis import given
from hypothesis import strategies as st

import cellpipe
from cellpipe.io import read_sequence
from cellpipe.model import Grid, Sequence
from cellpipe.segment.cells import CellSegmenter, predict, shipped_model
from cellpipe.segment.cells.frames import steadied, unpadded
from cellpipe.segment.cells.masks import DOUBTFUL, LIKELY
from cellpipe.simulate import Simulation, simulate
from cellpipe.synthetic.images import KINDS, Dice, photographed, random_picture
from shell import refusal, run

MOVIE = simulate(Simulation(shape=(128, 128), frames=3, cells=10, seed=41))
IMAGES = MOVIE.images().astype(np.float32)
DIAMETER = 2 * np.median(MOVIE.truth.objects.radius)


def seg(masks, truth=MOVIE.truth):
    return cellpipe.evaluate(masks, truth, ["SEG"])["SEG"]


def segmenter_for(image):
    return CellSegmenter.of(shipped_model(), lambda t: image, Grid(image.shape, range(1)))


def test_the_command_needs_no_torch_says_the_size_and_leaves_nothing_at_home():
    tifffile.imwrite("movie.tif", IMAGES, metadata={"axes": "TYX"}, photometric="minisblack")
    Path("home").mkdir()
    hidden = "import sys; sys.modules['torch'] = sys.modules['onnx'] = None; from cellpipe_tools.suite import *; main()"
    line = f'env -u ORT_DISABLE_TELEMETRY HOME=$PWD/home python -c "{hidden}" segment-cells movie.tif'
    said = run(f"{line} | convert-tracks -o masks.zarr").stderr.decode()
    assert float(said.partition("cells: cells ")[2].split()[0]) == pytest.approx(DIAMETER, rel=0.2)
    masks = read_sequence("masks.zarr")
    assert seg(masks) > 0.85
    assert (masks.objects.columns["cell_chance"] > LIKELY).all()
    assert not list(Path("home").iterdir())


def vignetted(images):
    y, x = np.indices(images.shape[1:]) / 128 - 0.5
    return (images + 3 * images.std()) * np.exp(-3 * (y**2 + x**2))


@pytest.mark.parametrize(
    "change",
    [
        lambda images: images.max() - images,
        lambda images: images * 1e-6,
        lambda images: (images / images.max() * 40).astype(np.uint8),
        lambda images: (images + 32768).astype(np.uint16),
        lambda images: np.minimum(images, np.median(images[MOVIE.truth.to_array() > 0])),
        vignetted,
    ],
    ids=["dark cells", "tiny floats", "few greys", "a large offset", "saturated", "vignetted"],
)
def test_how_the_light_was_recorded_hardly_matters(change):
    assert seg(cellpipe.segment_cells(change(IMAGES), diameter=DIAMETER)) > 0.82


@pytest.mark.parametrize("value", [0, np.nan, 65535])
def test_padding_is_neither_a_cell_nor_hides_one(value):
    margins = [(0, 0), (20, 0), (0, 30)]
    masks = cellpipe.segment_cells(np.pad(IMAGES + 5000, margins, constant_values=value), diameter=DIAMETER)
    assert seg(masks, np.pad(MOVIE.truth.to_array(), margins)) > 0.8
    assert len(masks.objects) <= len(MOVIE.truth.objects) + 1


def test_a_clean_background_is_not_taken_for_padding():
    drawn = (200 * (MOVIE.truth.to_array()[0] > 0)).astype(np.uint8)
    np.testing.assert_array_equal(unpadded(drawn), drawn)


@pytest.mark.parametrize("diameter", [6, 40, 200])
def test_it_finds_the_size(diameter):
    side = max(96, 4 * diameter)
    settings = Simulation(shape=(side, side), frames=1, cells=5 if diameter > 6 else 40, radius=diameter / 2, seed=3)
    movie = simulate(settings)
    true = 2 * np.median(movie.truth.objects.radius)
    assert segmenter_for(movie.image(0)).scale(0).diameter == pytest.approx(true, rel=0.35)


@pytest.mark.parametrize("kind", ["noise", "haze", "constant", "one pixel"])
def test_an_empty_field_has_no_objects(kind):
    images = np.random.default_rng(0).poisson(100, (3, 128, 128)).astype(np.float32)
    images = {
        "noise": images,
        "haze": images + 15 * Dice(5).field((128, 128), 40),
        "constant": 0 * images,
        "one pixel": images[:, :1, :1],
    }[kind]
    masks = cellpipe.segment_cells(images, axes="TYX")
    assert len(masks.objects) == len(masks.aside["candidates"]) == 0


@pytest.mark.parametrize("side", [160, 200])
def test_the_glow_of_an_empty_well_is_no_cell(side):
    images = simulate(Simulation(shape=(side, side), frames=2, cells=0, seed=3)).images()
    assert len(cellpipe.segment_cells(images, axes="TYX").objects) == 0


def test_volumes_with_deep_voxels():
    movie = simulate(Simulation(shape=(12, 80, 80), spacing=(5, 1, 1), frames=1, cells=8, seed=5))
    masks = cellpipe.segment_cells(movie.images(), axes="TZYX")
    assert seg(masks, movie.truth.to_array()) > 0.75
    assert abs(len(masks.objects) - len(movie.truth.objects)) <= 1


def test_neighbouring_frames_help_in_heavy_noise():
    contrast = np.median(IMAGES[MOVIE.truth.to_array() > 0]) - np.median(IMAGES)
    noisy = IMAGES + 1.7 * contrast * np.random.default_rng(0).standard_normal(IMAGES.shape, np.float32)
    segmenter = CellSegmenter.of(shipped_model(), noisy.__getitem__, MOVIE.truth.grid, DIAMETER)
    alone, together = (
        Sequence.joined(MOVIE.truth.grid, each.frames(noisy.__getitem__))
        for each in (replace(segmenter, noisy=False), segmenter)
    )
    assert seg(together) > seg(alone) + 0.02
    # Here the doubtful ones show: they are set aside, and share no pixel with the masks.
    doubtful = alone.aside["candidates"]
    assert len(doubtful) and (doubtful.columns["cell_chance"] > DOUBTFUL).all()
    assert (alone.objects.at(doubtful.runs.pixels()[0]) < 0).all()


def test_what_moved_is_not_averaged():
    rng = np.random.default_rng(0)
    now, before = rng.standard_normal((2, 1, 96, 96), np.float32)
    before[:, 30:60, 30:60] += 5
    result = steadied(now, [before])
    assert abs(result[:, 35:55, 35:55].mean()) < 0.2
    assert result[:, :20].std() < 0.8


def test_tiles_have_no_seams(monkeypatch):
    plane = np.tile(IMAGES[:1], (1, 3, 3))[:, :301, :333]
    whole = predict.predict(shipped_model(), plane, 1)
    monkeypatch.setattr(predict, "TILE_PIXELS", 240**2)
    tiled = predict.predict(shipped_model(), plane, 1, threads=2)
    assert 0 < np.abs(tiled.foreground - whole.foreground).mean() < 0.003


def test_a_cluster_gets_the_same_masks_without_being_sent_the_weights():
    segmenter = CellSegmenter.of(shipped_model(), IMAGES.__getitem__, MOVIE.truth.grid, DIAMETER)
    sent = pickle.dumps(segmenter)
    assert len(sent) < 10_000
    here, there = (next(each.frames(IMAGES.__getitem__, 2)) for each in (segmenter, pickle.loads(sent)))
    np.testing.assert_array_equal(here.to_array(), there.to_array())


def test_other_files_are_no_models():
    Path("other.pt").write_bytes(b"PK\x03\x04 a zip")
    Path("cut.onnx").write_bytes(shipped_model().data[:5000])
    for name in ("other.pt", "cut.onnx"):
        with pytest.raises(cellpipe.InputError, match="no model from train-cells"):
            cellpipe.segment_cells(IMAGES, model=name)
    assert "no such file" in refusal("segment-cells movie.tif --model absent.onnx -o out.zarr")


def test_the_shipped_model_is_small():
    assert len(shipped_model().data) < 10e6


@given(st.integers(0, 10**6), st.sampled_from(list(KINDS)), st.sampled_from([None, 5.0, 170.0]))
def test_every_simulated_picture_is_finite_and_repeatable(seed, kind, diameter):
    picture, again = (random_picture(Dice(seed), 32, kind, diameter) for _ in range(2))
    np.testing.assert_array_equal(picture.planes, again.planes)
    planes = photographed(Dice(seed), picture)
    assert planes.shape[1:] == picture.labels.shape and np.isfinite(planes).all()
