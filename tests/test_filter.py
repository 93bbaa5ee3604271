"""filter-tracks."""

from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import cellpipe
from cellpipe.link.overlap import track_overlap
from cellpipe.measure import filter
from cellpipe.model import Sequence
from cellpipe.model.track_table import lineage_of, violations
from movies import base, disc, draw, random_sequence, save, table, with_division
from shell import run


@given(
    st.integers(0, 10**6),
    st.sampled_from([2, 3]),
    st.integers(0, 3),
    st.integers(1, 4),
    st.integers(0, 5),
    st.integers(1, 4),
)
def test_the_output_is_always_a_valid_lineage(seed, ndim, first, stride, margin, length):
    given = random_sequence(seed, ndim)
    thinned = filter.some_frames(given, first, None, stride)
    np.testing.assert_array_equal(thinned.to_array(), given.to_array()[first::stride])
    inside = filter.in_field(thinned, margin)
    long = cellpipe.filter_tracks(inside, min_length=length)
    for kept in (thinned, inside, long):
        rows = kept.lineage.table(kept.numbers)
        assert not list(violations(rows, kept.labels, kept.objects.frame, kept.grid.numbers))
        np.testing.assert_array_equal(lineage_of(rows, kept.labels).parent, kept.lineage.parent)
    # No link between two kept objects is cut, and nothing brief is left.
    assert np.count_nonzero(long.lineage.parent < 0) <= np.count_nonzero(inside.lineage.parent < 0)
    assert len(cellpipe.filter_tracks(long, min_length=length).objects) == len(long.objects)


def tracked(movie):
    return track_overlap(Sequence.from_array(movie))


def family(*tracks, frames=10):
    """A CTC folder of tracks (first frame, last frame, parent, y, x), labelled from 1."""
    movie = np.zeros((frames, 64, 64), np.uint16)
    lines = ""
    for label, (first, last, parent, y, x) in enumerate(tracks, 1):
        movie[first : last + 1, disc(y, x, 3)] = label
        lines += f"{label} {first} {last} {parent}\n"
    return save("family", movie, lines)


def test_min_length_keeps_a_division_near_the_end():
    family((0, 7, 0, 30, 30), (8, 9, 1, 30, 25), (8, 9, 1, 30, 35), (4, 5, 0, 10, 50))
    run("filter-tracks family --min-length 3 -o kept")
    assert table(cellpipe.read("kept")) == [(0, 7, False), (8, 9, True), (8, 9, True)]


@pytest.mark.parametrize(
    "tracks",
    [
        [(0, 0, 0, 30, 30), (1, 9, 1, 30, 25), (1, 9, 1, 30, 35)],
        [(0, 2, 0, 30, 30), (3, 9, 1, 30, 20), (3, 4, 1, 30, 40), (5, 9, 3, 20, 40), (5, 9, 3, 40, 40)],
        [(0, 2, 0, 30, 10), (3, 9, 1, 30, 16), (3, 3, 1, 30, 2)],
        [(0, 7, 0, 30, 30), (8, 9, 1, 30, 25), (8, 8, 1, 30, 35)],
        [(0, 1, 0, 30, 30), (3, 4, 1, 30, 30), (6, 6, 2, 30, 30)],
    ],
    ids=["brief mother", "daughter divides soon", "daughter leaves", "too late to tell", "gaps"],
)
def test_min_length_keeps_brief_parts_of_true_lineages(tracks):
    given = cellpipe.read(family(*tracks))
    assert table(cellpipe.filter_tracks(given, min_length=3)) == table(given)


def test_a_mother_whose_twig_is_dropped_did_not_divide():
    given = cellpipe.read(family((0, 3, 0, 30, 30), (4, 9, 1, 30, 28), (4, 5, 1, 30, 38)))
    sure = np.where(given.objects.frame == 4, 0.9, np.nan)
    given = replace(given, lineage=replace(given.lineage, columns={"division_confidence": sure}))
    kept = cellpipe.filter_tracks(given, min_length=3)
    assert kept.lineage.table(kept.numbers).tolist() == [[1, 0, 9, 0]]
    assert np.isnan(kept.lineage.columns["division_confidence"]).all()


def test_a_daughter_that_leaves_the_field_of_interest_is_no_twig():
    given = family((0, 3, 0, 30, 18), (4, 9, 1, 30, 24), (4, 4, 1, 30, 11))
    assert cellpipe.filter_tracks(given, foi=10, min_length=3).lineage.divisions == 1


def test_size_and_intensity_keep_or_drop_whole_cells():
    radii = [5, 5, 2, 5, 5]  # the large cell is small for one frame
    movie = draw(*([disc(16, 16, radius), disc(44, 44, 2)] for radius in radii))
    images = np.choose(movie, [10, 100, 500])
    images[3][movie[3] == 2] = 20  # the bright cell is dim for one frame
    cells = tracked(movie)
    for options, label in [({"min_size": 30}, 1), ({"max_size": 30}, 2), ({"min_intensity": 200}, 2)]:
        kept = cellpipe.filter_tracks(cells, images, **options)
        np.testing.assert_array_equal(kept.to_array() > 0, movie == label)
    assert len(cellpipe.filter_tracks(movie, min_size=30).objects) == 4  # without a lineage, mask by mask

    cellpipe.write(cells, "cells.zarr")
    save("images", images.astype(np.uint16), name="t{:03}.tif")
    run("filter-tracks cells.zarr --images images --max-intensity 200 --frames 1: -o dim.zarr")
    np.testing.assert_array_equal(cellpipe.read("dim.zarr").to_array() > 0, movie[1:] == 1)


def test_a_cell_is_not_small_for_being_cut_by_the_edge():
    cells = tracked(draw(*([disc(30, x, 6)] for x in (9, 7, 1, 0, -1, -2))))
    assert len(cellpipe.filter_tracks(cells, min_size=100).objects) == 6


def test_one_pixel_inside_keeps_an_object_and_a_returning_cell_starts_anew():
    sequence = tracked(draw(*([disc(30, x)] for x in (8, 6, 5, 6, 8))))
    assert table(filter.in_field(sequence, 10)) == [(0, 1, False), (3, 4, False)]


def test_a_stride_keeps_divisions_frame_numbers_and_times():
    thinned = cellpipe.filter_tracks(tracked(with_division()), stride=2, interval="10min")
    assert table(thinned) == [(0, 2, False), (0, 4, False), (4, 4, True), (4, 4, True)]
    assert filter.renumbered(thinned).grid.minutes.tolist() == thinned.grid.minutes.tolist() == [0, 20, 40]


def test_renumbered_frames_are_not_paired_with_the_images_of_other_frames():
    save("images", base(), name="t{:03}.tif")
    part = cellpipe.filter_tracks(tracked(base()), frames=(2, 4), renumber=True)
    with pytest.raises(cellpipe.InputError, match="--first-image"):
        cellpipe.measure_tracks(part, "images")
    assert set(cellpipe.measure_tracks(part, "images", first_image=2).objects["std_c0"]) == {0}


def test_part_of_a_stack_keeps_its_images_though_their_numbers_start_at_1():
    save("images", base(), name="t{:03}.tif", numbers=range(1, 7))
    cellpipe.write(cellpipe.filter_tracks(tracked(base()), frames=(2, 4)), "part.zarr")
    assert set(cellpipe.measure_tracks("part.zarr", "images").objects["std_c0"]) == {0}


def test_seeds_keep_whole_lineages():
    seeds = draw([disc(16, 24, 1), disc(60, 5, 1)])[0]
    kept = cellpipe.filter_tracks(tracked(with_division()), seeds=seeds)
    assert table(kept) == [(0, 2, False), (3, 5, True), (3, 5, True)]


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"seeds": draw([disc(60, 5, 1)])}, "no marker lies on a mask of frame 0"),
        ({"min_intensity": 5}, "give --images"),
        ({"min_size": 9, "max_size": 3}, "swap them"),
        ({"stride": 0}, "whole number from 1"),
        ({"frames": range(2)}, "the first and the last"),
    ],
)
def test_mistakes_are_named(options, message):
    with pytest.raises(cellpipe.InputError, match=message):
        cellpipe.filter_tracks(tracked(base()), **options)
