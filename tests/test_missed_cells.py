"""Doubtful masks, debris, and cells that only the images show."""

from dataclasses import replace

import numpy as np
import pytest

from cellpipe.link.graph import Settings, track_graph
from cellpipe.link.graph.constraints import Constraints
from cellpipe.masks.edit import Repair, repairs
from cellpipe.measure.filter import inside_field
from cellpipe.metrics import Evaluation
from cellpipe.model import Sequence, Truth
from cellpipe.model.objects import CELL_CHANCE
from cellpipe.model.sequence import CANDIDATES, REPLACED
from cellpipe.simulate import Simulation, simulate

FRAMES = 12
CENTRES = {1: (16, 14), 2: (16, 44), 3: (46, 14), 4: (46, 44)}  # in the first frame; all drift along x
RADIUS = 6
KEEP_MASKS = Settings(untangle=False, fill=False)
DROP_DEBRIS = Settings(drop_debris=True)


def cells(frames=FRAMES, depth=None):
    """Four round cells. With a `depth` they are balls in slices twice as far apart as the pixels."""
    z, y, x = np.indices((depth or 1, 64, 80))
    labels = np.zeros((frames, *z.shape), np.uint16)
    for t in range(frames):
        for label, (row, column) in CENTRES.items():
            squared = (2 * (z - len(z) // 2)) ** 2 + (y - row) ** 2 + (x - column - t // 2) ** 2
            labels[t][squared <= RADIUS**2] = label
    return labels if depth else labels[:, 0]


def without(labels, label, frames):
    labels = labels.copy()
    labels[frames] *= labels[frames] != label
    return labels


def photographed(labels, light=(100, 100, 100, 100)):
    noise = np.random.default_rng(0).normal(0, 4, labels.shape)
    return (500 + np.array([0, *light])[labels] + noise).astype(np.uint16)


def tracked(labels, images=None, settings=Settings(), **options):  # noqa: B008
    masks = Sequence.from_array(labels, (2, 1, 1) if labels.ndim == 4 else ())
    return track_graph(masks, settings, image=None if images is None else images.__getitem__, **options)


def segmented(labels, chance):
    """As segment-cells gives them, where `chance(label, t)` is each mask's chance."""
    objects = Sequence.from_array(labels).objects
    label = labels[(objects.frame, *objects.inner_pixel.T)]
    chances = np.array([chance(*each) for each in zip(label, objects.frame)], np.float32)
    objects = objects.with_columns(**{CELL_CHANCE: chances})
    return Sequence(objects.select(chances > 0.5), aside={CANDIDATES: objects.select(chances <= 0.5)})


def tracks(result):
    return len(np.unique(result.lineage.track))


def added(result):
    return repairs(result.objects) & Repair.ADDED.value > 0


# The segmenter's doubts


def doubts():
    """Cell 1 is doubtful in a gap and cell 2 at its end. Mask 5 is always doubtful, and mask 6 a brief speck."""
    labels = cells()
    labels[:, 28:34, 66:72] = 5
    labels[6, 29:33, 30:34] = 6

    def chance(label, t):
        doubtful = (label == 1 and t in (4, 5)) or (label == 2 and t > 8) or label == 5
        return 0.3 if doubtful else 0.7 if label == 6 else 0.99

    return segmented(labels, chance)


def test_doubtful_masks_are_taken_only_into_tracks():
    result = track_graph(doubts())
    assert np.array_equal(result.to_array() > 0, cells() > 0)
    assert tracks(result) == 4
    assert added(result).sum() == 5
    assert result.aside[REPLACED].area.tolist() == [16]
    assert len(result.aside[CANDIDATES]) == FRAMES


def test_a_doubtful_shred_on_a_cell_is_left():
    labels = cells()
    labels[:, 23:26, 14:20] = 5
    given = segmented(labels, lambda label, t: 0.3 if label == 5 and t != 6 else 0.99)
    assert not added(track_graph(given, Settings(untangle=False))).any()


def test_tracking_again_keeps_the_unused_candidates():
    once = track_graph(doubts())
    twice = track_graph(once)
    assert np.array_equal(twice.to_array(), once.to_array())
    assert np.array_equal(twice.aside[CANDIDATES].columns[CELL_CHANCE], np.full(FRAMES, 0.3, np.float32))


def test_keep_masks_takes_and_drops_nothing():
    given = doubts()
    result = track_graph(given, KEEP_MASKS, image=photographed(cells()).__getitem__)
    assert np.array_equal(result.to_array() > 0, given.to_array() > 0)
    assert len(result.aside[CANDIDATES]) == len(given.aside[CANDIDATES])


@pytest.mark.parametrize(("best", "stays"), [(0.55, False), (0.75, True)])
def test_one_likely_mask_vouches_for_a_lasting_track(best, stays):
    given = segmented(cells(), lambda label, t: 0.99 if label < 4 else best if t == 5 else 0.3)
    assert tracks(track_graph(given)) == 3 + stays


def test_a_movie_of_only_unlikely_masks_ends_empty():
    assert len(track_graph(segmented(cells(), lambda label, t: 0.55)).objects) == 0


# Another program's debris


def with_specks():
    labels = cells()
    labels[6, 28:35, 30:37] = 5  # brief, and under half a cell
    labels[:, 30:32, 70:72] = 6  # lasting, and tiny
    labels[3, :2, 60:63] = 7  # perhaps the tip of a cell outside
    return labels


def test_debris_is_dropped_only_on_request():
    labels = with_specks()
    assert np.array_equal(tracked(labels).to_array() > 0, labels > 0)
    result = tracked(labels, settings=DROP_DEBRIS)
    assert np.array_equal(result.to_array() > 0, np.isin(labels, (1, 2, 3, 4, 7)))
    assert len(result.aside[REPLACED]) == FRAMES + 1


def test_a_mask_that_a_person_named_is_no_debris():
    labels = with_specks()
    speck = Sequence.from_array(labels).objects.under(np.array([6]), np.array([[30, 32]]))
    result = tracked(labels, settings=DROP_DEBRIS, constraints=Constraints(kept=speck))
    assert result.to_array()[6, 30, 32] > 0


@pytest.mark.parametrize(("light", "stays"), [(0, False), (100, True), (3000, False)])
def test_a_brief_mask_of_a_cells_size_is_judged_by_its_look(light, stays):
    labels = cells()
    labels[6, 26:37, 64:75] = 5
    result = tracked(labels, photographed(labels, (100, 100, 100, 100, light)), DROP_DEBRIS)
    assert tracks(result) == 4 + stays


# Cells without masks


@pytest.mark.parametrize("depth", [None, 11], ids=["2D", "3D"])
@pytest.mark.parametrize("lost", [slice(5, None), slice(0, 7), slice(2, 10)], ids=["end", "start", "break"])
def test_a_lost_cell_is_outlined_for_as_long_as_it_shows(lost, depth):
    truth = cells(depth=depth)
    given = without(truth, 2, lost)
    result = tracked(given, photographed(truth, (100, 20, 100, 100)))
    assert tracks(result) == 4
    assert added(result).sum() == len(truth[lost])
    found = (result.to_array() > 0) & (given == 0)
    wanted = (truth > 0) & (given == 0)
    assert (found & wanted).sum() > 0.75 * (found | wanted).sum()
    assert np.array_equal(np.sort(result.objects.area[~added(result)]), np.sort(tracked(given).objects.area))


@pytest.mark.parametrize("look", ["dark", "textured"])
def test_cells_need_not_be_bright(look):
    truth = cells()
    images = photographed(truth, (-100,) * 4 if look == "dark" else (0,) * 4)
    if look == "textured":
        images = images + (truth > 0) * (np.indices(truth.shape).sum(axis=0) % 2 * 120 - 60)
    assert len(tracked(without(truth, 2, slice(5, None)), images).objects) == 4 * FRAMES


@pytest.mark.parametrize("gone", [slice(5, None), slice(5, 7)], ids=["end", "gap"])
def test_nothing_is_drawn_where_the_image_shows_nothing(gone):
    labels = without(cells(), 2, gone)
    result = tracked(labels, photographed(labels))
    assert np.array_equal(result.to_array() > 0, labels > 0)
    assert np.count_nonzero(result.lineage.parent < 0) == 4


@pytest.mark.parametrize("images", [photographed(cells() * 0), np.zeros(cells().shape), np.full(cells().shape, np.nan)])
def test_images_that_show_no_cell_neither_add_masks_nor_keep_gaps_open(images):
    labels = without(without(cells(), 2, slice(5, None)), 1, slice(5, 6))
    assert added(tracked(labels, images)).sum() == 1


def test_the_scraps_of_a_dim_cell_become_part_of_it():
    truth = cells()
    given = without(truth, 2, slice(5, None))
    given[8, 15:17, 47:49] = 2
    result = tracked(given, photographed(truth))
    assert (tracks(result), len(result.objects)) == (4, 4 * FRAMES)


def test_a_track_that_a_person_ended_stays_ended():
    given = without(cells(), 2, slice(5, None))
    last = Sequence.from_array(given).objects.under(np.array([4]), np.array([[16, 46]]))
    assert not added(tracked(given, photographed(cells()), constraints=Constraints(ends=last))).any()


@pytest.mark.parametrize(("light", "found"), [(100, 0), (20, 14)])
def test_a_plain_cell_that_lacks_masks_for_long_was_removed_on_purpose(light, found):
    truth = np.tile(cells(frames=20), (1, 3, 4))
    light_of = np.where(truth > 0, 1, 0)
    light_of[:, :64, :80][truth[:, :64, :80] == 4] = 2
    tile = np.arange(3 * 64)[:, None] // 64 * 4 + np.arange(4 * 80) // 80
    given = np.where(truth > 0, truth + 4 * tile, 0)
    result = tracked(without(given, 4, slice(6, None)), photographed(light_of, (100, light)))
    assert added(result).sum() == found


def test_the_blur_of_a_cell_that_leaves_the_focus_is_not_followed():
    truth = np.tile(cells(), (1, 2, 4))
    tile = np.arange(2 * 64)[:, None] // 64 * 4 + np.arange(4 * 80) // 80
    given = without(np.where(truth > 0, truth + 4 * tile, 0), 4, slice(6, None))
    given[6, 44:49, 45:50] = 4
    assert not added(tracked(given, photographed(truth))).any()


def test_a_cleared_margin_stays_clear():
    movie = simulate(Simulation(shape=(400, 400), frames=16, cells=150))
    objects = movie.truth.objects
    given = Sequence(objects.select(inside_field(objects, 40)))
    result = track_graph(given, image=movie.image)
    assert len(given.objects) < 0.9 * len(objects)
    assert np.count_nonzero(~inside_field(result.objects, 38)) == 0


@pytest.mark.parametrize(("shape", "spacing"), [((256, 256), (1, 1)), ((12, 128, 128), (3, 1, 1))], ids=["2D", "3D"])
def test_simulated_cells_are_found_and_none_is_invented(shape, spacing):
    movie = simulate(Simulation(shape=shape, spacing=spacing, frames=20, cells=30, seed=1))
    truth = movie.truth
    image = movie.images().__getitem__
    assert added(track_graph(truth, image=image)).mean() <= 0.002

    lost = (truth.lineage.cell % 4 == 0) & (truth.objects.frame >= 8) & (truth.objects.frame < 18)
    result = track_graph(replace(truth.select(~lost), lineage=None), image=image)
    assert len(Evaluation(result, Truth(truth, None)).errors["FN"]) < 0.3 * lost.sum()
