"""Masks that were edited in a viewer come back with their lineage."""

from dataclasses import replace

import numpy as np
import pytest
import tifffile

import cellpipe
from cellpipe.model import Correction, Lineage, Sequence
from movies import base, disc, table, with_division, with_gap


@pytest.fixture
def edited(tmp_path):
    def track_again(result, labels, **options):
        cellpipe.write(result, tmp_path / "result.zarr", force=True)
        tifffile.imwrite(tmp_path / "edited.tif", labels.astype(np.uint16), imagej=True, metadata={"axes": "TYX"})
        return cellpipe.track(tmp_path / "result.zarr", labels=tmp_path / "edited.tif", **options)

    return track_again


def swapped():
    """A lineage that no tracker would choose, with labels of its own."""
    objects = Sequence.from_array(base()).objects
    parent = np.array([-1, -1, 1, 0, *range(2, 10)])
    lineage = Lineage.from_parents(parent, objects.frame)
    return Sequence(objects, replace(lineage, track=10 * lineage.track))


@pytest.mark.parametrize("costs", ["learned", "paper"])
def test_new_masks_are_linked_and_nothing_else_changes(edited, costs):
    result = swapped()
    labels = result.to_array()
    labels[3:][:, disc(55, 10)] = np.array([[71], [72], [73]])
    again = edited(result, labels, costs=costs)
    assert table(again) == [(0, 5, False), (0, 5, False), (3, 5, False)]
    np.testing.assert_array_equal(again.to_array(), np.where(labels > 70, 71, labels))
    assert not again.lineage.corrected.any() and "touched" not in again.objects.columns


def test_a_painted_mask_takes_the_label_of_the_track_that_it_continues(edited):
    short = base()
    short[4:][short[4:] == 1] = 0
    short[0][short[0] == 2] = 0
    result = cellpipe.track(short)
    labels = np.where(short > 0, result.to_array(), 50 * base() + np.arange(6)[:, None, None] * (base() > 0))
    again = edited(result, labels).to_array()
    np.testing.assert_array_equal(again[short > 0], labels[short > 0])
    np.testing.assert_array_equal(again, np.array([0, labels[1, 16, 13], labels[1, 44, 41]])[base()])


def test_an_erased_mask_is_not_drawn_again(edited):
    result = cellpipe.track(base())
    again = edited(result, np.where(with_gap() > 0, result.to_array(), 0))
    assert table(again) == [(0, 2, False), (0, 5, False), (4, 5, True)]


def test_a_painted_daughter_makes_a_division(edited):
    movie = with_division()
    result = cellpipe.track(np.where(movie == 3, 0, movie), keep_masks=True)
    again = edited(result, np.where(movie == 3, 40, result.to_array()))
    assert table(again) == [(0, 2, False), (0, 5, False), (3, 5, True), (3, 5, True)]


def test_corrections_outlast_edits(edited):
    short = base()
    short[5][short[5] == 1] = 0
    row = Correction("end", 4, (16, 16))
    result = cellpipe.track(short, corrections=[row])
    again = edited(result, np.where(short != base(), 40, result.to_array()))
    assert again.corrections == (row,)
    assert table(again) == [(0, 4, False), (0, 5, False), (5, 5, False)]
