"""The classical segmenter: its operations against scipy and scikit-image, and its methods on drawn images."""

import tomllib
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import array_shapes, arrays
from scipy import ndimage
from skimage.morphology import h_maxima

from cellpipe.base.parameters import preset, preset_names
from cellpipe.io import read_sequence
from cellpipe.link.viterbi import Linking
from cellpipe.masks import regions
from cellpipe.masks.watershed import watershed
from cellpipe.metrics import Evaluation
from cellpipe.model import Grid, Sequence, Truth
from cellpipe.model.objects import joined
from cellpipe.segment.classic import Segmenter, Segmenting, segment_classic
from cellpipe.segment.classic.filters import blur, top_hat, variance
from cellpipe.simulate import Simulation, simulate
from movies import assert_same, disc, draw, save
from shell import refusal, run, scores

any_mask = arrays(bool, array_shapes(min_dims=2, max_dims=3, max_side=9))


def segmented(images, spacing=(), voxels=1 << 25, workers=1, **values):
    segmenter = Segmenter.of(images.__getitem__, Grid(images.shape[1:], range(len(images)), spacing), values)
    return Sequence(joined(segmenter.grid, segment_classic(images.__getitem__, segmenter, workers, voxels, 28)))


def judged(result, truth):
    return Evaluation(result, Truth.complete(truth)).scores(["SEG", "DET"])


def nuclei(**settings):
    movie = simulate(Simulation(**{"frames": 3, "cells": 14, "seed": 5} | settings))
    return movie.images(), movie.truth


def bright_field(look, frames=12, seed=0):
    """Cells of radius 10 that wander over a textured well under flickering light, and their masks."""
    rng, shape = np.random.default_rng(seed), (200, 200)
    well = 128 + 60 * ndimage.gaussian_filter(rng.normal(size=shape), 2)
    images, masks = np.zeros((frames, *shape), np.uint8), np.zeros((frames, *shape), np.uint8)
    for image, mask in zip(images, masks):
        light = well + rng.normal(0, 5) + rng.normal(0, 0.5, shape)
        for label, (y, x) in enumerate(rng.integers(16, 50, (9, 2)) + 66 * np.argwhere(np.ones((3, 3))), 1):
            far = np.hypot(*(np.indices(shape) - np.reshape([y, x], (2, 1, 1))))
            mask[far <= 10] = label
            light += look(far, rng)
        image[:] = light.clip(0, 255)
    return images, Sequence.from_array(masks)


@given(any_mask, st.booleans())
def test_components_and_holes_are_scipys(mask, diagonal):
    structure = ndimage.generate_binary_structure(mask.ndim, mask.ndim if diagonal else 1)
    np.testing.assert_array_equal(regions.label(mask, diagonal), ndimage.label(mask, structure)[0])
    planes = [ndimage.binary_fill_holes(plane) for plane in mask.reshape(-1, *mask.shape[-2:])]
    np.testing.assert_array_equal(regions.filled(mask), np.reshape(planes, mask.shape))


@given(any_mask.filter(lambda mask: not mask.all()))
def test_the_distance_is_scipys(mask):
    scale = (2.5, 1, 1)[-mask.ndim :]
    exact = ndimage.distance_transform_edt(mask, scale)
    np.testing.assert_allclose(regions.distance(mask, scale), np.minimum(exact, np.linalg.norm(mask.shape)), 1e-5)


def test_filters_are_scipys_away_from_the_sides():
    image, inner = np.random.default_rng(0).random((70, 90), np.float32), np.s_[12:-12, 12:-12]
    np.testing.assert_allclose(
        blur(image, (2, 3))[inner], ndimage.gaussian_filter(image, (2, 3), truncate=3)[inner], 1e-4
    )
    plain = ndimage.generic_filter(image, lambda values: values.var(ddof=1), 5)
    np.testing.assert_allclose(variance(image, 2)[inner], plain[inner], 1e-3)
    np.testing.assert_allclose(
        top_hat(image, 3)[inner], ndimage.white_tophat(image, footprint=disc(3, 3, 3, (7, 7)))[inner]
    )


@pytest.mark.filterwarnings("ignore::DeprecationWarning")
@pytest.mark.parametrize("shape", [(60, 60), (9, 25, 25)])
def test_the_watershed_has_a_piece_for_each_high_peak(shape):
    height = ndimage.gaussian_filter(np.random.default_rng(1).normal(size=shape), 2).astype(np.float32)
    pieces = watershed(np.ones(shape, int), height, 0.03)
    assert sorted(pieces[h_maxima(height, 0.03) > 0]) == list(range(1, pieces.max() + 1))
    assert pieces.min() == 1 and pieces.max() > 3


@pytest.mark.parametrize("movie", [{}, {"radius": 5}, {"shape": (16, 128, 128), "spacing": (3, 1, 1), "cells": 10}])
def test_nuclei_need_no_parameters(movie):
    images, truth = nuclei(**movie)
    found = judged(segmented(images, truth.grid.spacing), truth)
    assert found["SEG"] > 0.72 and found["DET"] > 0.9


@pytest.mark.parametrize("spacing", [(), (2, 1, 1)])
def test_deep_voxels_without_a_spacing_and_flat_cells_need_no_parameters(spacing):
    images, truth = nuclei(shape=(12, 128, 128), spacing=(5, 1, 1), cells=10)
    found = judged(segmented(images, spacing), truth)
    assert found["SEG"] > 0.72 and found["DET"] > 0.9


def test_the_type_and_the_gain_of_the_pixels_do_not_matter():
    images, _ = nuclei()
    assert judged(segmented(images.astype(np.float32) / 4096 - 1), segmented(images))["SEG"] > 0.99


def test_empty_images_give_no_cells():
    noise = np.random.default_rng(0).normal(100, 5, (3, 128, 128))
    assert len(segmented(noise).objects) == len(segmented(np.zeros((2, 32, 32), np.uint8)).objects) == 0


@pytest.mark.parametrize("movie", [{"cells": 40}, {"shape": (8, 200, 200), "spacing": (5, 1, 1), "cells": 25}])
def test_blocks_and_workers_change_nothing(movie):
    images, truth = nuclei(radius=7, **movie)
    whole, spacing = segmented(images, truth.grid.spacing), truth.grid.spacing
    assert_same(segmented(images, spacing, workers=3), whole)
    in_blocks = segmented(images, spacing, images[0].size // 3, 2)
    assert len(in_blocks.objects) == len(whole.objects) and judged(in_blocks, whole)["SEG"] > 0.995


@pytest.mark.parametrize("background", ["median", "fitted"])
def test_the_variance_method_finds_textured_cells_in_a_textured_well(background):
    images, truth = bright_field(lambda far, rng: (far <= 10) * rng.normal(0, 15, far.shape))
    values = {"method": "variance", "light_correction": True, "saturation": 255, "erosion": 2, "variance_radius": 2}
    values |= {"variance_threshold": 3e-4, "min_area": 60}
    found = judged(segmented(images, background=background, **values), truth)
    assert found["SEG"] > 0.8 and found["DET"] > 0.97 > judged(segmented(images, **values), truth)["DET"]


def test_the_template_method_finds_rings_with_a_template_from_the_movie():
    images, truth = bright_field(lambda far, _: 40 * np.exp(-(far**2) / 30) - 50 * np.exp(-((far - 9) ** 2) / 3))
    found = judged(segmented(images, **preset("BF-C2DL-HSC")["segment-classic"]), truth)
    assert found["SEG"] > 0.7 and found["DET"] > 0.97


def test_the_ridge_method_parts_a_confluent_sheet():
    rng, masks = np.random.default_rng(0), np.pad(np.kron([[1, 2], [3, 4]], np.ones((70, 70), int)), 30)
    borders = ndimage.gaussian_filter(1.0 * (ndimage.morphological_gradient(masks, 3) > 0), 2)
    image = 0.4 + 0.5 * borders + (masks > 0) * rng.normal(0, 0.04, masks.shape)
    result = segmented(image[None], method="ridge", saturation=1, ridge_scale=3, ridge_area=2500, ridge_variance=1e-3)
    assert len(result.objects) == 4 and judged(result, Sequence.from_array(masks[None]))["SEG"] > 0.85


def test_limits_and_morphology():
    notched = disc(40, 40, 10) & ~disc(40, 48, 3)
    images, plain = 1.0 * (draw([disc(10, 10, 2), notched]) > 0), {"method": "threshold", "threshold": 0.5}

    def areas(**values):
        return segmented(images, **plain | values).objects.area.tolist()

    assert areas() == [13, notched.sum()]
    assert areas(min_area=14) == areas(min_intensity=14) == [notched.sum()] and areas(max_area=14) == [13]
    assert notched.sum() < areas(closing=5)[1] <= areas(convex_hull=True)[1] <= disc(40, 40, 10).sum()


def test_parameters_vary_over_time():
    images = np.tile(np.arange(10) / 9, (3, 2, 1))
    assert segmented(images, method="threshold", threshold=[0.05, 0.85]).objects.area.tolist() == [18, 10, 4]


def test_fragments_are_merged_by_the_adjacent_frames():
    images = 1.0 * (draw(*[[disc(30, 30, 10)]] * 3) > 0)
    images[1, 30] = 0
    assert len(segmented(images, method="threshold", threshold=0.5).objects) == 4
    assert len(segmented(images, method="threshold", threshold=0.5, fragment_area=200).objects) == 3


@pytest.mark.parametrize("name", preset_names())
def test_every_preset_is_valid(name):
    document = preset(name)
    assert Segmenting.of(document["segment-classic"]).method and Linking.of(document.get("track-viterbi", {})).p1


def test_from_images_to_lineages_and_the_printed_parameters_repeat_it():
    run("simulate-cells -o sim --frames 10 --cells 12 --seed 3")
    assert scores("segment-classic sim/01 | track-viterbi | evaluate --truth sim/01_GT")["TRA"] > 0.95
    run("segment-classic sim/01 --print-params > p.toml && segment-classic sim/01 -o a.zarr")
    run("segment-classic sim/01 --params p.toml -o b.zarr")
    assert_same(read_sequence("a.zarr"), read_sequence("b.zarr"))


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ("--preset HeLa", "no preset 'HeLa'"),
        ("--set treshold=1", "the nearest is 'threshold'"),
        ("--set clip=2", "from 0 to 1"),
        ("--params new.toml", "format version 9"),
        ("--params in/t000.tif", "in/t000.tif"),
    ],
)
def test_wrong_parameters_get_one_line(options, message):
    save("in", draw([disc(9, 9)]), name="t{:03}.tif")
    Path("new.toml").write_text("format_version = 9")
    assert message in refusal(f"segment-classic in {options}")


def test_tuning_mends_poor_parameters():
    run("simulate-cells -o sim --frames 4 --cells 12 --shape 160,160")
    start = "--preset primary/start --set threshold=0.09"
    run(f"tune-params sim/01_GT {start} --measure SEG --sweeps 5 -o tuned.toml")
    before, after = (
        scores(f"segment-classic sim/01 {given} | evaluate --truth sim/01_GT")["SEG"]
        for given in (start, "--params tuned.toml")
    )
    assert after > max(before + 0.1, 0.8)


def test_tuning_a_tracker():
    run("simulate-cells -o sim --frames 8 --cells 12 --speed 0.6 && degrade sim/01_GT/TRA --fraction 0 -o masks")
    done = run("tune-params sim/01_GT --tool track-viterbi --masks masks --set sigma=1.2 --tune sigma --sweeps 6")
    assert tomllib.loads(done.stdout.decode())["track-viterbi"]["sigma"] > 2
