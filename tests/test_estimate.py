"""segment-classic without a preset, on fields that are unlike a clean one."""

import tomllib
from pathlib import Path

import numpy as np
import pytest
import tifffile
from cellpipe_tools import segment_classic as command
from scipy.ndimage import gaussian_filter

from cellpipe.base.errors import InputError
from cellpipe.metrics import Evaluation
from cellpipe.model import Grid, Sequence, Truth
from cellpipe.model.objects import joined
from cellpipe.segment.classic import Segmenter, segment_classic
from cellpipe.segment.classic.padding import padding

SHAPE = (160, 160)
Y, X = np.indices(SHAPE)
GRID = 28 + 52 * np.argwhere(np.ones((3, 3)))


def discs(radius=9, centres=GRID, frames=2, step=1):
    masks = np.zeros((frames, *SHAPE), int)
    for t, mask in enumerate(masks):
        for label, (y, x) in enumerate(centres, 1):
            mask[np.hypot(Y - y, X - x - step * t) <= radius] = label
    return masks


def lit(masks, brightness=100):
    light = np.append(0, np.broadcast_to(brightness, masks.max()))[masks]
    return gaussian_filter(light.astype(float), (0, 1, 1))


def camera(light, noise=5):
    return 1000 + light + np.random.default_rng(0).normal(0, noise, light.shape)


def cloud(sigma, seed=1):
    """A smooth random field with a sigma of 1."""
    field = gaussian_filter(np.random.default_rng(seed).normal(size=SHAPE), sigma, mode="wrap")
    return field / field.std()


def segmented(images, voxels=1 << 25, **values):
    segmenter = Segmenter.of(images.__getitem__, Grid(images.shape[1:], range(len(images))), values)
    return Sequence(joined(segmenter.grid, segment_classic(images.__getitem__, segmenter, 1, voxels, 25)))


def assert_finds(masks, images, seg=0.7):
    result, truth = segmented(images), Sequence.from_array(masks)
    assert len(result.objects) == len(truth.objects)
    assert Evaluation(result, Truth.complete(truth)).scores(["SEG"])["SEG"] > seg


@pytest.mark.parametrize("frames", [1, 2])
@pytest.mark.parametrize("haze", [4 * cloud(8), 10 * cloud(20), 20 * np.exp(-((Y - 70) ** 2 + (X - 90) ** 2) / 1500)])
def test_a_field_without_cells_has_no_objects(haze, frames):
    assert len(segmented(camera(np.stack([haze] * frames))).objects) == 0


def test_hot_pixels_are_no_cells():
    images = camera(np.zeros((2, *SHAPE)))
    images[:, [20, 77, 130], [90, 15, 140]] += 3000
    assert len(segmented(images).objects) == 0


def test_a_cell_that_enters_an_empty_field_between_the_samples_is_found():
    masks = discs(centres=GRID[4:5], frames=10)
    masks[:2] = masks[4:] = 0
    assert_finds(masks, camera(lit(masks)), 0.6)


@pytest.mark.parametrize("haze", [0, 5 * cloud(20)])
def test_three_small_objects_on_noise(haze):
    masks = discs(3, GRID[::4])
    assert_finds(masks, camera(lit(masks) + haze), 0.45)


@pytest.mark.parametrize("light", [1 - ((Y - 80) ** 2 + (X - 80) ** 2) / 20_000, 0.5 + X / 200])
def test_uneven_light(light):
    masks = discs()
    assert_finds(masks, camera((1000 + lit(masks)) * light))


@pytest.mark.parametrize("blank", [0, np.nan, 4095])
def test_padding_that_differs_from_frame_to_frame(blank):
    masks = np.pad(discs(), [(0, 0), (40, 0), (0, 30)])
    images = camera(lit(masks))
    images[0, :40] = images[1, :33] = images[0, :, -30:] = images[1, :, -3:] = blank
    assert_finds(masks, images)


def test_a_missing_tile_and_the_corners_of_a_turned_frame_are_padding_and_a_drawn_background_is_not():
    plane = camera(lit(discs()))[0]
    for blank in ((abs(Y - 80) < 25) & (abs(X - 80) < 25), abs(Y - 80) + abs(X - 80) > 110):
        found = padding(np.where(blank, 0, plane))
        assert found[blank].all() and found.mean() < blank.mean() + 0.1
    assert padding(plane * (discs(20)[0] > 0)) is None


def test_nuclei_of_very_unlike_brightness_over_haze():
    masks = discs()
    assert_finds(masks, camera(lit(masks, np.geomspace(40, 400, 9)) + 15 * cloud(20)))


def test_large_mottled_nuclei_barely_above_the_noise():
    masks = discs(25, [(40, 42), (48, 118), (118, 75)])
    assert_finds(masks, camera(lit(masks, 7) * np.maximum(1 + 0.6 * cloud(4), 0)))


def test_single_images_and_cells_that_never_overlap_themselves():
    masks = discs(step=22, centres=GRID - [0, 11])
    assert_finds(masks, camera(lit(masks)))
    assert_finds(masks[:1], camera(lit(masks[:1])))


def relief():
    """As in DIC: granules with a bright and a dark side, elsewhere in each frame."""
    granules = np.stack([np.gradient(cloud(1.5, seed), axis=1) for seed in (1, 2)])
    return camera(100 * granules * (discs(50, GRID[4:5]) > 0))


@pytest.mark.parametrize("images", [relief(), relief()[:1], camera(-lit(discs()))])
def test_images_that_do_not_suit_are_refused_unless_a_threshold_is_given(images):
    with pytest.raises(InputError, match="use segment-cells"):
        segmented(images)
    assert segmented(images, threshold=0.01).grid.frames == len(images)


def test_blocks_share_the_frames_shading_and_light():
    images = camera((1000 + lit(discs())) * (0.5 + X / 200))
    for values in ({}, {"method": "threshold", "threshold": 0.6, "light_correction": True}):
        whole, in_blocks = (segmented(images, voxels, **values).to_array() > 0 for voxels in (1 << 25, 22_000))
        assert whole.any() and (whole != in_blocks).mean() < (0.002 if not values else 0.02)


def test_set_changes_one_value_and_a_file_with_a_threshold_is_complete(capsys):
    images = camera(lit(discs(frames=12)))
    images[1, 0, 0] = 3000  # the movie's range must not depend on which parameters are given
    tifffile.imwrite("in.tif", images.astype(np.uint16), imagej=True, metadata={"axes": "TYX"})

    def printed(**options):
        command.run(command.Options(input="in.tif", print_params=True, workers=1, **options))
        return tomllib.loads(capsys.readouterr().out)["segment-classic"]

    estimated = printed()
    assert printed(set=[("threshold", 0.004)]) == estimated | {"threshold": 0.004}
    assert printed(set=[("sigma_small", 2)]) == estimated | {"sigma_small": 2}
    Path("own.toml").write_text("[segment-classic]\nthreshold = 0.004")
    assert printed(params="own.toml")["watershed"] == "none" != estimated["watershed"]
