"""Masks that are no label images: binary ones, class maps, and other backgrounds than 0."""

import numpy as np
import pytest
import tifffile
from hypothesis import given
from hypothesis import strategies as st
from scipy import ndimage

from cellpipe import InputError
from cellpipe.io import Reading, read_sequence, read_truth, write_sequence
from cellpipe.io.pieces import Pieces
from cellpipe.model import Grid, Sequence
from cellpipe.model.runs import encode
from movies import base, disc, draw, save

PLACES = [(16, 12), (16, 60), (46, 36), (76, 12), (76, 66)]
FIVE = np.array(
    [sum(n * disc(y, x + t, 7, (96, 96)) for n, (y, x) in enumerate(PLACES, 1)) for t in range(8)], np.uint16
)
CELLS = FIVE > 0
RIMS = CELLS & ~ndimage.binary_erosion(CELLS, np.ones((1, 3, 3)))


def read(movie, **reading):
    tifffile.imwrite("in.tif", movie, photometric="minisblack")
    return read_sequence("in.tif", Reading(**reading))


def assert_cells(sequence, labels):
    """The same objects, whatever their numbers."""
    found, wanted = (Sequence(each.objects).to_array() for each in (sequence, Sequence.from_array(labels)))
    np.testing.assert_array_equal(found, wanted)


def padded(movie):
    movie = movie.copy()
    movie[:, :3] = 0
    movie[:, :, :2] = 0
    return movie


AS_SAVED = {
    "0 and 255": CELLS * np.uint8(255),
    "0 and 1": CELLS.astype(np.uint8),
    "bits": CELLS,
    "floats": CELLS.astype(np.float32),
    "inverted": ~CELLS * np.uint8(255),
    "background 1, cells 2": CELLS + np.uint8(1),
    "background 2, cells 1": np.uint8(2) - CELLS,
    "labels on 1": FIVE + 1,
    "labels on 1, with padding": padded(FIVE + 1),
    "labels on 65535": np.where(CELLS, FIVE, 65_535),
    "labels from 0 on 65535": FIVE - 1,
    "labels on 65535, with padding": padded(np.where(CELLS, FIVE, 65_535)),
}


@pytest.mark.parametrize("kind", AS_SAVED)
def test_five_cells_however_they_are_saved(kind):
    assert_cells(read(AS_SAVED[kind]), FIVE)
    assert_cells(read_sequence(save("in", AS_SAVED[kind])), FIVE)


def test_volumes_and_empty_frames():
    volumes = np.stack([0 * FIVE, FIVE, FIVE, 0 * FIVE, 0 * FIVE], axis=1)
    volumes[[0, 4, 7]] = 0  # the frames that are looked at first
    assert_cells(read((volumes > 0).astype(np.uint8)), volumes)
    assert_cells(read((volumes > 0) + np.uint8(1)), volumes)


def test_a_crowded_class_map_is_no_raw_image():
    rows, columns = np.indices((2, 240, 240))[1:]
    cells = (rows % 8 > 2) & (columns % 8 > 2)
    assert np.diff(read(cells + np.uint8(1)).objects.bounds).tolist() == [900, 900]


def test_an_empty_well_on_a_background_of_1_has_no_cell():
    assert len(read(np.ones((5, 32, 32), np.uint8)).objects) == 0


@pytest.mark.parametrize("background", [0, 3])
def test_three_classes_ask_for_the_cells_value(background):
    classes = np.where(CELLS, 1 + RIMS, background).astype(np.uint8)
    with pytest.raises(InputError, match="--foreground 1"):
        read(classes)
    assert_cells(read(classes, foreground=(1,)), FIVE * ~RIMS)
    assert_cells(read(classes, foreground=(1, 2)), FIVE)
    with pytest.raises(InputError, match="no pixel has the value 7"):
        read(classes, foreground=(7,))


def test_one_cell_in_pieces_or_two_cells():
    halves = (base() == 1).astype(np.uint8)
    halves[:, 16] = 0
    with pytest.raises(InputError, match=r"--foreground 1.*--foreground labels"):
        read(halves)
    assert len(read(halves, foreground="labels").objects) == 6
    assert len(read(halves, foreground=(1,)).objects) == 12


def test_a_cell_that_appears_between_the_frames_first_looked_at():
    movie = draw(*([disc(16, 16)] + [disc(44, 44)] * (t in (1, 2)) for t in range(9))) > 0
    with pytest.raises(InputError, match="--foreground"):
        read(movie)


def test_label_images_stay_as_they_are():
    crumbs = draw(*[[disc(30, 30, 12) | disc(30, 44, 0)]] * 5)
    tissue = np.kron(np.arange(1, 17).reshape(1, 4, 4), np.ones((5, 16, 16), np.uint8))
    large = draw(*[[disc(32, 32, 35)]] * 5)
    with_nucleus = draw(*[[disc(32, 32, 29), disc(32, 32, 8)]] * 5)
    for movie in (crumbs, tissue, large, with_nucleus, FIVE):
        np.testing.assert_array_equal(read(movie).to_array(), movie)


def test_two_backgrounds_ask_which():
    framed = np.pad(FIVE + 1, ((0, 0), (10, 10), (10, 10)))
    with pytest.raises(InputError, match="--background"):
        read(framed)
    assert len(read(framed, background=1).objects) == 40


@pytest.mark.parametrize("name", ["out", "out.tif", "out.zarr"])
def test_what_we_wrote_is_never_reinterpreted(name):
    write_sequence(Sequence.from_array(CELLS * np.uint8(255)), name)
    assert len(read_sequence(name).objects) == 8


def test_a_binary_truth_and_binary_outlines():
    grid = Sequence.from_array(FIVE).grid
    assert len(read_truth(save("all", CELLS * np.uint8(255)), grid).markers.objects) == 40
    assert (
        len(read_truth(save("two", CELLS[[1, 6]] * np.uint8(255), numbers=[1, 6]), grid).outlines.masks.objects) == 10
    )


@given(seed=st.integers(0, 10**6), shape=st.sampled_from([(9, 11), (4, 5, 6)]))
def test_pieces_are_those_of_scipy(seed, shape):
    frame = np.random.default_rng(seed).integers(0, 3, shape)
    grid = Grid(shape, range(3))
    pieces = Pieces.of(encode(frame, 2 * grid.voxels), grid)
    for value in (1, 2):
        labels, _ = ndimage.label(frame == value)
        boxes = ndimage.find_objects(labels)
        wanted = [
            ([s.start for s in box], [s.stop for s in box], (labels == n).sum()) for n, box in enumerate(boxes, 1)
        ]
        own = pieces.value == value
        assert sorted(zip(pieces.low[own].tolist(), pieces.high[own].tolist(), pieces.area[own])) == sorted(wanted)


def test_a_watershed_whose_background_is_a_basin():
    """The background is label 1, lines of 0 part the cells, and the cells take most of the frame."""
    tissue = np.kron(np.arange(2, 18).reshape(1, 4, 4), np.ones((5, 20, 20), np.uint8))
    tissue[:, ::20] = tissue[:, :, ::20] = 0
    movie = np.pad(tissue, ((0, 0), (8, 8), (8, 8)), constant_values=1)
    assert_cells(read(movie), np.where(movie == 1, 0, movie))
