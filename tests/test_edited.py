"""Our results after other programs, and people in a viewer, have changed them."""

import json
import shutil
from dataclasses import replace
from pathlib import Path

import geff
import numpy as np
import pytest
import tifffile
import zarr
from hypothesis import given
from hypothesis import strategies as st

from cellpipe import InputError
from cellpipe.io import Reading, read_sequence, write_sequence
from cellpipe.model import Correction, Lineage, Sequence
from cellpipe.model.earlier import Earlier
from cellpipe.model.edits import carry_over
from cellpipe.model.track_table import violations
from movies import assert_same, disc, random_sequence, with_division

AS_TRACKER = Reading(relinks=True)
TRACKS = [[10, 0, 2, 0], [20, 0, 5, 0], [30, 3, 5, 10], [40, 3, 5, 10]]


def result():
    """Track 10 divides into 30 and 40 after frame 2, and track 20 passes by."""
    objects = Sequence.from_array(with_division()).objects
    grid = replace(objects.grid, spacing=(0.5, 0.5), unit="micrometer", interval=60)
    parent = np.array([-1, -1, 0, 1, 2, 3, 4, 4, 5, 6, 7, 8, 9, 10, 11])
    lineage = Lineage.from_parents(parent, objects.frame, confidence=np.where(parent < 0, np.nan, np.float32(0.75)))
    return Sequence(replace(objects, grid=grid), replace(lineage, track=lineage.track * 10))


def tracks(sequence):
    return sequence.lineage.table(sequence.numbers).tolist()


def touched(sequence):
    marked = sequence.objects.columns["touched"]
    return sorted(zip(sequence.numbers[marked].tolist(), sequence.labels[marked].tolist()))


def edited(movie):
    return carry_over(Earlier.of(result()), Sequence.from_array(movie))


@pytest.fixture
def labels():
    """The array of a store, open for painting as in napari."""
    write_sequence(result(), "out.zarr")
    return zarr.open_array("out.zarr/0", mode="r+")


def test_a_corrected_scale_wins(labels):
    root = json.loads(Path("out.zarr/zarr.json").read_text())
    (multiscale,) = root["attributes"]["ome"]["multiscales"]
    multiscale["datasets"][0]["coordinateTransformations"][0]["scale"] = [5, 0.65, 0.65]
    multiscale["axes"][0]["unit"] = "minute"
    Path("out.zarr/zarr.json").write_text(json.dumps(root))
    for name in ("out.zarr", "out.zarr/tracks.geff"):
        grid = read_sequence(name).grid
        assert (grid.spacing, grid.unit, grid.interval) == ((0.65, 0.65), "micrometer", 300)


def test_the_graph_in_a_store_has_the_stores_spacing(labels):
    assert read_sequence("out.zarr/tracks.geff").grid == result().grid
    assert_same(read_sequence("out.zarr/tracks.geff"), result())


def test_appended_frames_wait_for_a_tracker(labels):
    labels.append(labels[-1:])
    with pytest.raises(InputError, match=r"frame 6 belongs to no track yet; run track-graph"):
        read_sequence("out.zarr")
    longer = read_sequence("out.zarr", AS_TRACKER)
    assert tracks(longer) == [*TRACKS, [41, 6, 6, 0], [42, 6, 6, 0], [43, 6, 6, 0]]
    assert touched(longer) == [(6, 41), (6, 42), (6, 43)]


def test_added_labels_are_not_passed_over(labels):
    group = zarr.open_group("out.zarr", mode="r+").create_group("labels")
    group.create_array("nuclei", data=labels[:] * 2)
    with pytest.raises(InputError, match=r"labels group was added.*STORE/tracks.geff for ours"):
        read_sequence("out.zarr")
    assert_same(read_sequence("out.zarr/tracks.geff"), result())
    np.testing.assert_array_equal(read_sequence("out.zarr/labels/nuclei").to_array(), labels[:] * 2)


@pytest.mark.filterwarnings("ignore::UserWarning")
@pytest.mark.parametrize("version", [2, 3])
@pytest.mark.parametrize("was_tracked", [False, True])
def test_another_programs_graph_in_a_store_wins(version, was_tracked):
    write_sequence(result(), "other.zarr")
    graph, about = geff.read("other.zarr/tracks.geff")
    graph.remove_edge(4, 7)
    write_sequence(result() if was_tracked else Sequence(result().objects, None, result().labels), "out.zarr")
    geff.write(graph, "out.zarr/tracks.geff", metadata=about, zarr_format=version, overwrite=True)
    back = read_sequence("out.zarr")
    assert back.lineage.parent[6:8].tolist() == [4, -1] and back.grid == result().grid


@pytest.mark.filterwarnings("ignore::UserWarning")
@pytest.mark.parametrize("version", [2, 3])
def test_our_geff_survives_being_written_again(version):
    write_sequence(result(), "out.geff")
    graph, about = geff.read("out.geff")
    graph.remove_edge(1, 3)
    geff.write(graph, "out.geff", metadata=about, zarr_format=version, overwrite=True)
    back = read_sequence("out.geff")
    assert tracks(back) == [TRACKS[0], [20, 0, 0, 0], *TRACKS[2:], [41, 1, 5, 0]] and back.grid == result().grid
    assert back.lineage.columns["confidence"][2] == 0.75


def test_a_geff_is_never_set_on_another_runs_masks():
    write_sequence(result(), "out.geff")
    shutil.copytree("out.geff", "kept.geff")
    write_sequence(result().stretch(1, 6), "out.geff", force=True)
    with pytest.raises(InputError, match=r"out\.labels\.zarr is from another run"):
        read_sequence("kept.geff")
    shutil.rmtree("out.labels.zarr")
    with pytest.raises(InputError, match="copy them too"):
        read_sequence("out.geff")


def test_a_mask_that_was_reshaped_in_place_keeps_its_links(labels):
    labels[1, 12:20, 26:33] = 10
    back = read_sequence("out.zarr")
    np.testing.assert_array_equal(back.to_array(), labels[:])
    np.testing.assert_equal(back.lineage.columns, result().lineage.columns)
    assert tracks(back) == TRACKS and touched(back) == [(1, 10)] and back.grid == result().grid
    write_sequence(back, "again.zarr")
    assert "touched" not in read_sequence("again.zarr").objects.columns


def test_no_flipped_bit_passes_for_an_edit(labels):
    chunk = Path("out.zarr/0/c/2/0/0")
    whole = chunk.read_bytes()
    for place in range(0, len(whole), 7):
        chunk.write_bytes(whole[:place] + bytes([whole[place] ^ 1]) + whole[place + 1 :])
        with pytest.raises(InputError, match=r"frame 2: .*damaged"):
            read_sequence("out.zarr", AS_TRACKER)


def test_the_remedy_for_a_frame_that_was_erased_works(labels):
    labels[1] = 0
    with pytest.raises(InputError, match=r"is missing.*add --labels STORE/0"):
        read_sequence("out.zarr")
    back = read_sequence("out.zarr", Reading(labels="out.zarr/0"))
    assert tracks(back) == [
        [10, 0, 0, 0],
        [20, 0, 0, 0],
        [30, 3, 5, 41],
        [40, 3, 5, 41],
        [41, 2, 2, 10],
        [42, 2, 5, 20],
    ]


@pytest.mark.parametrize("name", ["out.zarr", "out.tar", "out.geff", "out.tif", "out"])
def test_a_saved_stack_takes_the_place_of_a_results_masks(name):
    write_sequence(result(), name)
    movie = result().to_array().astype(np.uint16)
    movie[4][disc(30, 55)] = 77
    tifffile.imwrite("edited.tif", movie, imagej=True, metadata={"axes": "TYX"})
    back = read_sequence(name, Reading(labels="edited.tif", relinks=True))
    assert tracks(back) == [*TRACKS, [77, 4, 4, 0]] and touched(back) == [(4, 77)] and back.grid.unit == "micrometer"
    with pytest.raises(InputError, match="no such file"):
        read_sequence(name, Reading(labels="absent.tif"))


def test_a_folder_that_was_edited_in_place():
    write_sequence(result(), "out")
    frame = tifffile.imread("out/mask005.tif")
    tifffile.imwrite("out/mask005.tif", frame * (frame != 20))
    assert tracks(read_sequence("out", Reading(labels="out"))) == [TRACKS[0], [20, 0, 4, 0], *TRACKS[2:]]


def test_swapped_labels_are_a_persons_links():
    movie = result().to_array()
    movie[4:] = np.select([movie[4:] == 30, movie[4:] == 40], [40, 30], movie[4:])
    back, unlinked = edited(movie)
    assert tracks(back) == TRACKS and not unlinked.any() and np.array_equal(back.to_array(), movie)
    assert back.lineage.parent[back.lineage.corrected].tolist() == [7, 6]
    assert back.corrections == (
        Correction("link", 3, (16, 28), 4, (16, 19)),
        Correction("link", 3, (16, 20), 4, (16, 29)),
    )


def test_a_new_label_cuts_a_track():
    movie = result().to_array()
    movie[2:][movie[2:] == 20] = 50
    back, _ = edited(movie)
    assert tracks(back) == [TRACKS[0], [20, 0, 1, 0], *TRACKS[2:], [50, 2, 5, 0]]
    assert back.corrections == (Correction("cut", 1, (44, 41), 2, (44, 40)),)


def test_a_division_follows_its_masks_in_time():
    later = result().to_array()
    later[3][later[3] > 20] = 10
    assert tracks(edited(later)[0]) == [[10, 0, 3, 0], TRACKS[1], [30, 4, 5, 10], [40, 4, 5, 10]]
    sooner = result().to_array()
    sooner[2] = np.where(sooner[2] == 10, np.where(np.arange(64) < 24, 30, 40), sooner[2])
    assert tracks(edited(sooner)[0]) == [[10, 0, 1, 0], TRACKS[1], [30, 2, 5, 10], [40, 2, 5, 10]]


def test_masks_that_a_program_numbered_anew_are_known_by_their_places():
    movie = Sequence(result().objects).to_array()
    movie[5, 2:6, 2:6] = 4
    back, unlinked = edited(movie)
    assert tracks(back) == [*TRACKS, [41, 5, 5, 0]] and unlinked.sum() == 1 and back.corrections == ()


@given(st.integers(0, 10**6), st.sampled_from([2, 3]), st.integers(0, 3))
def test_any_painting_gives_a_valid_lineage_in_which_the_untouched_keep_their_links(seed, ndim, strokes):
    before = random_sequence(seed, ndim)
    movie = before.to_array()
    rng = np.random.default_rng(seed)
    for t, y, x in rng.integers(0, (8, 12, 15), (strokes, 3)):
        movie[t, ..., y : y + 5, x : x + 6] = rng.choice([0, rng.integers(1, movie.max() + 3)])
    after, _ = carry_over(Earlier.of(before), Sequence.from_array(movie, check=False))
    objects, lineage = after.objects, after.lineage
    assert not list(violations(lineage.table(after.numbers), after.labels, objects.frame, after.grid.numbers))
    same = ~objects.columns["touched"]
    was = before.objects.under(objects.frame, objects.inner_pixel)
    parent_was = np.where(lineage.parent < 0, -1, was[lineage.parent])
    settled = same & ((lineage.parent < 0) | same[lineage.parent])
    np.testing.assert_array_equal(parent_was[settled], before.lineage.parent[was[settled]])
    np.testing.assert_array_equal(lineage.children[same], before.lineage.children[was[same]])
    if strokes == 0:
        assert same.all() and np.array_equal(after.labels, before.labels)


@pytest.mark.parametrize("columns", [{}, {"intensity": np.ones((15, 2))}])
def test_our_own_graph_that_was_copied_into_a_store_counts(columns):
    tracked = replace(result(), objects=result().objects.with_columns(**columns))
    write_sequence(tracked, "other.zarr")
    write_sequence(Sequence(tracked.objects, given_labels=tracked.labels), "out.zarr")
    shutil.copytree("other.zarr/tracks.geff", "out.zarr/tracks.geff", dirs_exist_ok=True)
    assert_same(read_sequence("out.zarr"), tracked)
