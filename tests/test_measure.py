"""measure-tracks: shapes and intensities against scikit-image, and lineages against drawn cases."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import ndimage
from skimage.measure import regionprops

import cellpipe
from cellpipe.measure.surroundings import rings
from cellpipe.model import Sequence
from movies import base, disc, draw, random_sequence, save, with_gap


def blobs(seed, shape):
    """Ragged masks with holes and loose pieces, that touch each other and the edge; and single pixels."""
    rng = np.random.default_rng(seed)
    fields = ndimage.gaussian_filter(rng.normal(size=(7, *shape)), (0, *[2] * len(shape)))
    labels = np.where(fields.max(axis=0) > np.quantile(fields, 0.93), fields.argmax(axis=0) + 1, 0)
    if seed % 2:
        labels = ndimage.label(labels > 0)[0]
    labels.flat[rng.integers(labels.size)] = 999
    return labels


@settings(max_examples=12)
@given(st.integers(0, 10**6), st.sampled_from([(0.5, 0.5), (1.0, 0.25), (2.0, 0.5, 0.5)]))
def test_measures_agree_with_regionprops(seed, spacing):
    ndim = len(spacing)
    labels = blobs(seed, (6, 30, 40)[-ndim:])
    image = np.random.default_rng(seed).integers(30_000, 60_000, (2, *labels.shape), np.uint16)
    sides = ",".join(f"{side}um" for side in spacing)
    table = cellpipe.measure_tracks(Sequence.from_array(labels[None], check=False), image[None], spacing=sides).objects
    for region in regionprops(labels, np.moveaxis(image, 0, -1), spacing=spacing):
        pixels = region.image_intensity[region.image]
        expected = {
            f"size_um{ndim}": region.area,
            "x_um": region.centroid[-1],
            "y_um": region.centroid[-2],
            "major_axis_um": region.axis_major_length,
            "mean_c1": region.intensity_mean[1],
            "std_c1": region.intensity_std[1],
            "min_c0": region.intensity_min[0],
            "max_c0": region.intensity_max[0],
            "sum_c1": pixels[:, 1].sum(),
        }
        if min(region.image.shape) > 2:  # scikit-image takes the root of a rounding error for flat masks
            expected["minor_axis_um"] = region.axis_minor_length
        if ndim == 2:
            expected |= {"eccentricity": region.eccentricity, "solidity": region.solidity}
        if spacing == (0.5, 0.5):
            expected["perimeter_um"] = region.perimeter
        (row,) = np.flatnonzero(table["label"] == region.label)
        assert {name: table[name][row] for name in expected} == pytest.approx(expected, abs=1e-6)
        if ndim == 2 and region.eccentricity > 0.01:
            assert np.sin(np.radians(table["orientation_deg"][row]) - region.orientation) == pytest.approx(0, abs=1e-6)


@settings(max_examples=12)
@given(st.integers(0, 10**6), st.sampled_from([(1, 1), (2, 1, 1)]), st.sampled_from([1, 2.5]))
def test_rings_agree_with_a_distance_transform(seed, spacing, width):
    labels = blobs(2 * seed + 1, (5, 24, 30)[-len(spacing) :])
    labels[labels % 3 == 1] = 0
    masks = Sequence.from_array(labels[None], spacing, check=False)
    distance = np.array([ndimage.distance_transform_edt(labels != label, spacing) for label in masks.labels])
    in_one_ring = ((distance <= 1 + width).sum(axis=0) == 1) & (distance.min(axis=0) > 1)
    found = np.full(labels.size, -1)
    pixel, owner = rings(masks.objects, width).pixels()
    found[pixel] = owner
    np.testing.assert_array_equal(found, np.where(in_one_ring, distance.argmin(axis=0), -1).ravel())


def test_background_follows_the_light_and_avoids_neighbours_and_cytoplasm():
    shape = (200, 400)
    places = [(100, 80), (100, 100), (100, 320)]
    labels = np.zeros(shape, int)
    light = np.broadcast_to(100 + np.arange(400) / 4, shape)
    image = light.copy()
    for y, x in places:
        image[disc(y, x, 13, shape)] = 400
    for label, (y, x) in enumerate(places, 1):
        labels[disc(y, x, 7, shape)] = label
    image[labels > 0] = 3000
    table = cellpipe.measure_tracks(labels[None], image[None]).objects
    assert table["ring_c0"].tolist() == [400] * 3
    assert table["background_c0"] == pytest.approx([light[place] for place in places], abs=4)


def test_a_confluent_sheet_has_no_background_and_a_colony_takes_it_from_outside():
    sheet = np.kron(np.arange(1, 401).reshape(20, 20), np.ones((6, 6), int))
    table = cellpipe.measure_tracks(sheet[None], np.full((1, 120, 120), 500)).objects
    assert np.isnan(table["background_c0"]).all() and np.isnan(table["ring_c0"]).all()
    colony = np.pad(sheet, ((0, 0), (0, 20)))[None]
    assert set(cellpipe.measure_tracks(colony, np.where(colony, 500, 90)).objects["background_c0"]) == {90}


@pytest.mark.parametrize(("top", "share"), [(4095, 5 / 49), (65535, 5 / 49), (255, 5 / 49), (3000, 0)])
def test_saturated_pixels_are_counted(top, share):
    movie = base(2)
    images = np.where(movie, 200, 10).astype(np.uint16)
    images[0, disc(16, 12, 1)] = top
    assert cellpipe.measure_tracks(movie, images).objects["saturated_c0"] == pytest.approx([share, 0, 0, 0])


def test_empty_frames_and_pixels_that_are_not_numbers():
    movie = base(3)
    movie[0] = 0
    images = np.where(movie, 2.5, 1).astype(np.float32)
    images[1, 16, 13] = np.nan
    images[2, :8] = np.nan
    table = cellpipe.measure_tracks(movie, images).objects
    np.testing.assert_array_equal(table["mean_c0"], [np.nan, 2.5, 2.5, 2.5])
    assert table["background_c0"].tolist() == [1] * 4


@pytest.fixture
def family():
    """Twelve frames. Track 2 lives a whole cycle; 3 does so across a gap, as 3 and 4; 7 gets a new label, 9."""
    tracks = [
        (0, 1, 0, 30, 30),
        (2, 6, 1, 30, 20),
        (2, 3, 1, 30, 40),
        (5, 7, 3, 30, 40),
        (7, 11, 2, 20, 20),
        (7, 9, 2, 40, 20),
        (8, 8, 4, 20, 40),
        (8, 10, 4, 40, 61),
        (9, 9, 7, 20, 40),
        (10, 11, 9, 12, 40),
        (10, 11, 9, 28, 40),
        (3, 11, 0, 1, 10),
        (4, 11, 0, 52, 30),
    ]
    movie = np.zeros((12, 64, 64), np.uint16)
    lines = ""
    for label, (first, last, parent, y, x) in enumerate(tracks, 1):
        movie[first : last + 1, disc(y, x, 3)] = label
        lines += f"{label} {first} {last} {parent}\n"
    return save("family", movie, lines)


def test_only_whole_cycles_have_a_length_and_a_gap_is_no_division(family):
    tracks = cellpipe.measure_tracks(family, interval="20min").tracks
    names = ["origin", "fate", "generation", "root", "cell"]
    assert [tuple(row) for row in zip(*(tracks[name].tolist() for name in names))] == [
        ("movie_starts", "divides", 0, 1, 1),
        ("born", "divides", 1, 1, 2),
        ("born", "gap", 1, 1, 3),
        ("gap", "divides", 1, 1, 3),
        ("born", "movie_ends", 2, 1, 5),
        ("born", "vanishes", 2, 1, 6),
        ("born", "relabelled", 2, 1, 7),
        ("born", "leaves", 2, 1, 8),
        ("relabelled", "divides", 2, 1, 9),
        ("born", "movie_ends", 3, 1, 10),
        ("born", "movie_ends", 3, 1, 11),
        ("enters", "movie_ends", 0, 12, 12),
        ("appears", "movie_ends", 0, 13, 13),
    ]
    cycles = {track: cycle for track, cycle in zip(tracks["track"], tracks["cycle_min"]) if not np.isnan(cycle)}
    assert cycles == {2: 100, 4: 120}
    assert cellpipe.measure_tracks(family, foi=17).tracks["fate"][5] == "leaves"


def test_cycles_of_a_truth_are_those_of_its_track_file(ctc_data):
    truth = ctc_data / "Fluo-N2DL-HeLa/01_GT/TRA"
    label, first, last, parent = np.loadtxt(truth / "man_track.txt", int).T
    mothers = np.flatnonzero(np.bincount(parent[parent > 0]) > 1)
    whole = np.isin(parent, mothers) & np.isin(label, mothers)
    tracks = cellpipe.measure_tracks(truth).tracks
    found = {track: cycle for track, cycle in zip(tracks["track"], tracks["cycle_frames"]) if cycle > 0}
    assert found == dict(zip(label[whole], (last - first + 1)[whole])) != {}


@settings(max_examples=20)
@given(st.integers(0, 10**6), st.sampled_from([2, 3]))
def test_the_frames_counts_add_up(seed, ndim):
    sequence = random_sequence(seed, ndim)
    frames = cellpipe.measure_tracks(sequence).frames
    change = frames["births"] + frames["entered"] + frames["appeared"] - frames["divisions"] - frames["losses"]
    np.testing.assert_array_equal(np.diff(frames["cells"]), change[1:])
    assert frames["divisions"].sum() == sequence.lineage.divisions


def test_motion_and_growth_are_in_physical_units_whatever_the_stride():
    movie = np.zeros((5, 64, 64), int)
    for t, (y, x) in enumerate([(10, 20), (10, 23), (10, 26), (14, 26), (18, 26)]):
        movie[t, y - 2**t : y + 2**t, x - 8 : x + 8] = 1
    result = cellpipe.track(movie, method="overlap", spacing="0.5um,0.5um", interval="30min")
    for sequence in (result, cellpipe.filter_tracks(result, stride=2)):
        tracks = cellpipe.measure_tracks(sequence).tracks
        expected = {"path_um": 7, "displacement_um": 5, "speed_um_per_min": 7 / 120, "straightness": 5 / 7}
        expected |= {"growth_per_h": 2 * np.log(2), "first_size_um2": 8, "last_size_um2": 128}
        assert {name: tracks[name].item() for name in expected} == pytest.approx(expected)


def test_masks_that_are_cut_or_drawn_in_are_marked_and_left_out_of_summaries():
    leaving = cellpipe.track(draw(*([disc(30, x)] for x in (9, 7, 5, 3, 1))), method="overlap")
    measured = cellpipe.measure_tracks(leaving)
    assert measured.objects["on_border"].tolist() == [0, 0, 0, 1, 1]
    assert (measured.tracks["last_size"].item(), measured.tracks["growth_per_frame"].item()) == pytest.approx((49, 0))
    assert np.isnan(measured.objects["drawn"]).all()  # nothing says that no mask was drawn in

    measured = cellpipe.measure_tracks(cellpipe.track(with_gap()), np.where(with_gap(), 800, 100))
    assert np.flatnonzero(measured.objects["drawn"]).tolist() == [3]
    assert (measured.tracks["drawn"].tolist(), measured.tracks["mean_c0"].tolist()) == ([1, 0], [800, 800])


def test_cells_on_the_coverslip_do_not_leave_through_it():
    movie = np.zeros((3, 4, 64, 64), int)
    movie[:, :2] = base(3)[:, None]
    movie[2][movie[2] == 1] = 0
    measured = cellpipe.measure_tracks(cellpipe.track(movie, method="overlap"))
    assert measured.tracks["fate"].tolist() == ["vanishes", "movie_ends"]
    assert measured.objects["on_z_border"].all() and measured.tracks["mean_size"].tolist() == [98, 98]


def test_points_have_motion_but_no_shape():
    rows = [[t, z, 5 + 100 * cell, 5] for t, z in enumerate([0, 1, 2]) for cell in (0, 1)]
    measured = cellpipe.measure_tracks(cellpipe.track(cellpipe.points(rows, "2um,1um,1um", interval="1min")))
    assert measured.tracks["speed_um_per_min"].tolist() == [2, 2]
    assert "size" not in measured.objects and "mean_size" not in measured.tracks
    assert measured.quality["status"] == "ok"
