"""The order of the doubtful decisions, their rivals, and the places that corrections name."""

from dataclasses import replace

import numpy as np

from cellpipe.masks.edit import Repair
from cellpipe.model import Lineage, Sequence
from cellpipe.view.doubts import doubts
from cellpipe.view.places import Step, corrections_for, handles, objects_at, steps_of
from movies import disc, draw, random_sequence, with_division

SWAPPED = [-1, -1, 0, 1, 3, 2, 4, 5]


def linked(movie, parent, **columns):
    masks = Sequence.from_array(movie)
    columns = {name: np.array(values) for name, values in columns.items()}
    return replace(masks, lineage=Lineage.from_parents(np.array(parent), masks.objects.frame, **columns))


def side_by_side(frames=4):
    """Objects 2t and 2t + 1 are two cells in frame t."""
    return draw(*([disc(24, 28 + t), disc(36, 28 + t)] for t in range(frames)))


def test_a_swap_comes_first_with_the_right_link_as_its_rival():
    first = doubts(linked(side_by_side(), SWAPPED))[0]
    assert (first.kind, first.before, first.after) in [("link", 3, 4), ("link", 2, 5)]
    assert first.rival in [(2, 4), (3, 5)]


def test_the_trackers_confidence_orders_links_that_look_alike():
    confidence = [np.nan, np.nan, 0.999, 0.999, 0.999, 0.2, 0.6, 0.999]
    found = doubts(linked(side_by_side(), [-1, -1, 0, 1, 2, 3, 4, 5], confidence=confidence))
    assert [doubt.after for doubt in found] == [5, 6]


def test_of_equal_doubts_the_one_with_more_descendants_comes_first():
    confidence = np.full(20, 0.999)
    confidence[[3, 16]] = 0.3
    found = doubts(linked(side_by_side(10), [-1, -1, *range(18)], confidence=confidence))
    assert [(doubt.after, doubt.stake) for doubt in found] == [(3, 9), (16, 2)]


def test_a_broken_track_is_one_question_whose_rival_mends_it():
    (doubt,) = [doubt for doubt in doubts(linked(side_by_side(), [-1, -1, 0, 1, -1, 3, 4, 5])) if doubt.kind != "link"]
    assert doubt.answers() == {"right": [Step("start", 4)], "instead": [Step("link", 2, 4)]}


def test_a_division_is_one_question():
    confidence = [np.nan, np.nan, 0.9, 0.4, 1]
    doubt = doubts(linked(with_division(at=1, frames=2), [-1, -1, 0, 0, 1], confidence=confidence))[0]
    assert (doubt.kind, doubt.before, doubt.after, doubt.sister) == ("division", 0, 3, 2)
    assert doubt.answers()["right"] == [Step("link", 0, 3), Step("link", 0, 2)]


def test_a_division_that_follows_another_too_soon_is_doubted():
    # Twelve cells divide in frame 1, and one daughter of each again in frame 11; the last one's does so in frame 2.
    again = [11] * 11 + [2]
    movie = np.zeros((12, 12 * 20, 9), np.uint16)
    for cell, frame in enumerate(again):
        for row, first in ((0, 0), (1, 1), (2, frame)):
            movie[first:, 20 * cell + row, 4] = 3 * cell + row + 1
    masks = Sequence.from_array(movie)
    index = {key: i for i, key in enumerate(zip(masks.objects.frame.tolist(), masks.labels.tolist()))}
    parent = [index.get((t - 1, label), index.get((t - 1, label - 1), -1)) for t, label in index]
    found = doubts(linked(movie, parent, confidence=np.full(len(parent), 0.9)))
    assert {(doubt.kind, masks.labels[doubt.before]) for doubt in found[:2]} == {("division", 34), ("division", 35)}


def test_a_question_passes_over_drawn_masks():
    result = linked(side_by_side(3), [-1, -1, 0, 1, 2, 3], confidence=[np.nan, np.nan, 0.3, 1, 0.3, 1])
    repair = np.array([0, 0, Repair.ADDED, 0, 0, 0], np.uint8)
    (doubt,) = doubts(replace(result, objects=result.objects.with_columns(repair=repair)))
    assert (doubt.before, doubt.after) == (0, 4)


def test_what_was_answered_is_not_asked_again():
    result = linked(
        side_by_side(), [-1, -1, 0, 1, -1, 3, 4, 5], confidence=[0.1] * 8, corrected=[False, False] + [True] * 6
    )
    answered = replace(result, corrections=tuple(corrections_for(result, [Step("start", 4), Step("cut", 2, 4)])))
    assert steps_of(answered) == [Step("start", 4), Step("cut", 2, 4)]
    assert [(doubt.kind, doubt.before, doubt.rival) for doubt in doubts(answered)] == [("end", 2, (2, 6))]


def test_every_doubt_of_a_random_lineage_can_be_answered():
    result = random_sequence(1)
    found = doubts(result)
    steps = [step for doubt in found for answer in doubt.answers().values() for step in answer]
    assert len(found) > 3
    assert steps_of(replace(result, corrections=tuple(corrections_for(result, steps)))) == steps
    assert doubts(result, limit=3) == found[:3]


def test_a_place_lies_on_its_mask_where_the_centroid_does_not():
    ring = disc(30, 30, 12) & ~disc(30, 30, 8)
    masks = Sequence.from_array(draw([ring, disc(30, 30, 3)]))
    assert objects_at(masks, masks.objects.frame, masks.objects.centroid).tolist() == [1, 1]
    assert objects_at(masks, masks.objects.frame, handles(masks)).tolist() == [0, 1]
