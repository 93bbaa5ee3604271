import pickle
from contextlib import contextmanager
from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import array_shapes, arrays

from cellpipe import InputError
from cellpipe.model import Correction, Grid, Lineage, Objects, Sequence, spool
from cellpipe.model.runs import overlaps, shifted
from cellpipe.model.track_table import violations
from movies import base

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


@contextmanager
def tiny_memory():
    """Send all but the smallest movies to scratch space, and work on them in many stretches."""
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(spool, "RUNS_IN_MEMORY", 5)
        patch.setattr("cellpipe.model.objects.SPAN_RUNS", 7)
        yield


def assert_same_objects(one, other):
    assert one.grid == other.grid
    for name in ("area", "frame", "bounds", "centroid", "covariance", "box", "inner_pixel", "runs"):
        np.testing.assert_allclose(getattr(one, name), getattr(other, name), atol=1e-9)


@given(movies, st.data())
def test_masks_in_scratch_space_behave_like_those_in_memory(movie, data):
    held = Sequence.from_array(movie).objects
    keep = np.array(data.draw(st.lists(st.booleans(), min_size=len(held), max_size=len(held))), bool)
    first = data.draw(st.integers(0, len(movie) - 1))
    step = data.draw(st.integers(1, 2))
    everywhere = np.arange(movie.size)[::-1]
    with tiny_memory():
        sequence = Sequence.from_array(movie)
        spilled = replace(sequence.objects, grid=held.grid).with_columns(index=np.arange(len(held)))
        np.testing.assert_array_equal(sequence.to_array(), movie)
        np.testing.assert_array_equal(spilled.at(everywhere), held.at(everywhere))
        np.testing.assert_array_equal(spilled.select(keep).columns["index"], np.flatnonzero(keep))
        np.testing.assert_array_equal(sequence.stretch(first, 99, step).to_array(), movie[first::step])
        if len(held.runs.start) > 5:
            assert isinstance(spilled, spool.Spooled) and "runs" not in vars(spilled)
        assert_same_objects(spilled.select(keep), held.select(keep))
        assert_same_objects(spool.spooled(held.grid, spilled.parts()), held)
        assert_same_objects(pickle.loads(pickle.dumps(spilled)), held)
    np.testing.assert_array_equal(held.under(held.frame, held.inner_pixel), np.arange(len(held)))


def test_a_stream_of_frames_brings_its_candidates():
    movie = base()
    grid = Sequence.from_array(movie).grid

    def found(t):
        likely = Objects.of_frame(movie[t] == 1, grid).with_columns(cell_chance=np.float32([0.9]))
        doubtful = Objects.of_frame(movie[t] == 2, grid).with_columns(cell_chance=np.float32([t / 10]))
        return Sequence(likely, aside={"candidates": doubtful} if t % 2 else {})

    with tiny_memory():
        sequence = Sequence.joined(grid, map(found, range(6)))
    np.testing.assert_array_equal(sequence.to_array(), movie == 1)
    candidates = sequence.aside["candidates"]
    assert candidates.frame.tolist() == [1, 3, 5]
    np.testing.assert_allclose(candidates.columns["cell_chance"], [0.1, 0.3, 0.5])


def test_parts_of_a_sequence_keep_all_that_travels_in_step():
    objects = Sequence.from_array(base()).objects
    lineage = Lineage.from_parents(np.maximum(np.arange(12) - 2, -1), objects.frame, corrected=np.arange(12) == 6)
    corrections = (Correction("link", 2, (16, 14), 3, (16, 15)), Correction("end", 4, (44, 44)))
    sequence = Sequence(objects, lineage, aside={"replaced": objects}, corrections=corrections)
    sequence = sequence.with_grid(replace(objects.grid, interval=60))

    late = sequence.stretch(3, 6)
    assert late.lineage.parent.tolist() == [-1, -1, 0, 1, 2, 3] and not late.lineage.corrected.any()
    assert late.corrections == corrections[1:] and len(late.aside["replaced"]) == 6
    assert late.grid.minutes.tolist() == [3, 4, 5] and late.grid.whole == range(6)
    assert late.with_grid(replace(late.grid, numbers=range(3))).corrections == (Correction("end", 1, (44, 44)),)

    sparse = sequence.stretch(0, 6, 2)
    assert sparse.labels.tolist() == [1, 2] * 3 and sparse.grid.interval == 120
    assert sparse.to_table()["speed_px_per_min"][1] == 1

    upper = sequence.select(sequence.labels == 1)
    assert upper.corrections == corrections[:1] and upper.lineage.corrected.tolist() == [0, 0, 0, 1, 0, 0]
    np.testing.assert_array_equal(upper.aside["replaced"].centroid, upper.objects.centroid)


@pytest.mark.parametrize("key", [2, -1, np.s_[1:5:2], np.s_[3, 10:20], np.s_[:, 16, 5:], np.s_[..., 14], [0, 2]])
def test_lazy_frames_index_like_the_array(key):
    frames = Sequence.from_array(base()).frames
    np.testing.assert_array_equal(frames[key], base()[key])
    np.testing.assert_array_equal(frames, list(frames))


def test_naparis_layers_hold_the_divisions():
    objects = Sequence.from_array(np.array([[[0, 1, 0]], [[1, 0, 2]]]), (0.5, 0.5)).objects
    labels, tracks = Sequence(objects, Lineage.from_parents(np.array([-1, 0, 0]), objects.frame)).to_napari()
    assert (labels[2], labels[0][1].tolist(), labels[1]["scale"]) == ("labels", [[2, 0, 3]], (1, 0.5, 0.5))
    assert tracks[0].tolist() == [[1, 0, 0, 1], [2, 1, 0, 0], [3, 1, 0, 2]] and tracks[1]["graph"] == {2: [1], 3: [1]}


def test_two_parts_of_a_stack_are_paired_by_number():
    whole = Grid((4, 4), range(30))
    assert whole.stretch(10, 20).frames_in(Grid((4, 4), range(10)), "the truth") == list(range(10))
    with pytest.raises(InputError, match="lacks frame 10"):
        whole.stretch(10, 20).frames_in(whole.stretch(0, 10), "the truth")
