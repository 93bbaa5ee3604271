import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from cellpipe.link.overlap import track_overlap
from cellpipe.measure import filter
from cellpipe.model import Sequence
from cellpipe.model.track_table import lineage_of, violations
from movies import disc, draw, random_sequence, table, with_division


@given(
    st.integers(0, 10**6),
    st.sampled_from([2, 3]),
    st.integers(0, 3),
    st.integers(1, 4),
    st.integers(0, 5),
    st.integers(1, 3),
)
def test_the_output_is_always_a_valid_lineage(seed, ndim, first, stride, margin, length):
    given = random_sequence(seed, ndim)
    thinned = filter.some_frames(given, first, None, stride)
    np.testing.assert_array_equal(thinned.to_array(), given.to_array()[first::stride])
    inside = filter.in_field(thinned, margin)
    for kept in (thinned, inside, long := filter.long_tracks(inside, length)):
        rows = kept.lineage.table(kept.numbers)
        assert not list(violations(rows, kept.labels, kept.objects.frame, kept.grid.numbers))
        np.testing.assert_array_equal(lineage_of(rows, kept.labels).parent, kept.lineage.parent)
    assert (long.lineage.tracks.length >= length).all()


def tracked(movie):
    return track_overlap(Sequence.from_array(movie))


def test_one_pixel_inside_keeps_an_object_and_a_returning_cell_starts_anew():
    sequence = tracked(draw(*([disc(30, x)] for x in (8, 6, 5, 6, 8))))
    assert table(filter.in_field(sequence, 10)) == [(0, 1, False), (3, 4, False)]


def test_a_stride_keeps_divisions_and_frame_numbers():
    thinned = filter.some_frames(tracked(with_division()), stride=2)
    assert table(thinned) == [(0, 2, False), (0, 4, False), (4, 4, True), (4, 4, True)]


def test_seeds_keep_whole_lineages():
    seeds = Sequence.from_array(draw([disc(16, 24, 1), disc(60, 5, 1)])).objects
    assert table(filter.from_seeds(tracked(with_division()), seeds)) == [(0, 2, False), (3, 5, True), (3, 5, True)]
