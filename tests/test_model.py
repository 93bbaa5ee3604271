import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import array_shapes, arrays

from cellpipe import InputError
from cellpipe.model import Grid, Objects, Sequence
from cellpipe.model.runs import overlaps, shifted
from cellpipe.model.track_table import violations

movies = arrays(np.uint8, array_shapes(min_dims=3, max_dims=4, max_side=5), elements=st.integers(0, 3))


@given(movies)
def test_runs_hold_every_pixel_and_measure_like_pixels(movie):
    spacing = (3.0, 2.0, 0.5)[4 - movie.ndim :]
    sequence = Sequence.from_array(movie, spacing)
    objects, scale = sequence.objects, np.array(spacing) / 0.5
    np.testing.assert_array_equal(sequence.to_array(), movie)
    assert len(objects) == sum(len(set(frame.ravel()) - {0}) for frame in movie)
    for i, (t, label) in enumerate(zip(objects.frame, sequence.labels)):
        pixels = np.argwhere(movie[t] == label)
        assert objects.area[i] == len(pixels)
        np.testing.assert_allclose(objects.position[i], pixels.mean(axis=0) * scale)
        spread = np.cov(pixels.T * scale[:, None], bias=True) + np.diag(scale**2) / 12
        np.testing.assert_allclose(objects.covariance[i], spread, atol=1e-9)
        np.testing.assert_array_equal([side[i] for side in objects.box], [pixels.min(axis=0), pixels.max(axis=0) + 1])


@given(movies, st.data())
def test_shifted_overlaps_equal_those_of_pixels(movie, data):
    offset = np.array(data.draw(st.lists(st.integers(-2, 2), min_size=movie.ndim, max_size=movie.ndim)))
    objects = Sequence.from_array(movie).objects
    index = Sequence(objects, given_labels=np.arange(len(objects)) + 1).to_array() - 1
    expected = {}
    for place in np.argwhere(index >= 0):
        moved = place + offset
        if (moved >= 0).all() and (moved < movie.shape).all() and index[tuple(moved)] >= 0:
            pair = index[tuple(place)], index[tuple(moved)]
            expected[pair] = expected.get(pair, 0) + 1
    moved_runs = shifted(objects.runs, np.tile(offset, (len(objects), 1)), objects.grid)
    assert {(a, b): n for a, b, n in zip(*overlaps(moved_runs, objects.runs))} == expected


@pytest.mark.parametrize(
    ("rows", "message"),
    [
        ([[1, 5, 15, 0], [1, 5, 5, 0]], "track 1 is listed more than once"),
        ([[1, 5, 15, 0], [0, 5, 5, 0]], "label below 1"),
        ([[1, 15, 5, 0]], "track 1 ends in frame 5, before it begins"),
        ([[1, 5, 20, 0]], "track 1 is listed for frame 20, which has no mask file"),
        ([[1, 5, 15, 9]], "track 1, which begins in frame 5, has the parent 9"),
        ([[1, 5, 15, 1]], "but its parent 1 lasts until frame 15"),
        ([], "track 1 is in the mask of frame 5, but is not listed"),
        ([[1, 5, 10, 0]], "track 1 is in the mask of frame 15, but is listed for frames 5 to 10"),
        ([[1, 5, 15, 0], [2, 10, 10, 0]], "track 2 is listed for frame 10, but is not in its mask"),
    ],
)
def test_each_rule_of_the_track_table_can_fail(rows, message):
    def found(rows):
        return list(violations(np.array(rows, int).reshape(-1, 4), np.ones(3, int), np.arange(3), range(5, 20, 5)))

    assert not found([[1, 5, 15, 0]])
    assert any(message in line for line in found(rows))


def test_limits(monkeypatch):
    with pytest.raises(InputError, match=r"limit of .* voxels"):
        Grid((2**17, 2**17), range(1))
    with pytest.raises(InputError, match="frames pass the limit"):
        Grid((4, 4), range(10**12))
    with pytest.raises(InputError, match="--spacing Z,Y,X"):
        Grid((4, 4, 4), range(1), (1, 1))
    monkeypatch.setattr("cellpipe.model.sequence.MAX_OBJECTS", 2)
    with pytest.raises(InputError, match="frame 0 has 3 objects"):
        Sequence.from_array(np.array([[[1, 2, 3]]]))


def test_a_segmenters_noise_is_not_refused_as_a_raw_image():
    noise = np.random.default_rng(0).integers(1, 50, (64, 64))
    assert len(Objects.of_frame(noise, Grid(noise.shape, range(1)))) == 49
