"""Corrections are obeyed, kept and refused where they should be."""

from dataclasses import replace

import numpy as np
import pytest

import cellpipe
from cellpipe import InputError
from cellpipe.io.corrections import as_text
from cellpipe.link.graph import Settings, track_graph
from cellpipe.masks.edit import Repair, drawn_masks, repairs
from cellpipe.model import Correction, Sequence
from cellpipe.simulate import Simulation, simulate
from cellpipe.synthetic.degrade import degrade
from movies import assert_same, base, table, touching, with_clump, with_fragments, with_gap


def upper(t):
    return t, (16.0, 12.0 + t)


def lower(t):
    return t, (44.0, 40.0 + t)


def corrected(movie, *rows, **options):
    masks = movie if isinstance(movie, Sequence) else Sequence.from_array(movie)
    return track_graph(masks, corrections=[replace(row, line=line) for line, row in enumerate(rows, 2)], **options)


def measured_parent(result, index):
    """The nearest ancestor that no tracker drew and no row names."""
    named = {result.named_by(*end) for row in result.corrections for end in row.ends}
    parent = result.lineage.parent[index]
    while parent >= 0 and drawn_masks(result.objects)[parent] and parent not in named:
        parent = result.lineage.parent[parent]
    return parent


def contradicts(result, row):
    first, second = ([result.named_by(*end) for end in row.ends] + [0])[:2]
    if row.action == "remove":
        return first >= 0
    if min(first, second) < 0:
        return True
    if row.action == "link":
        while second > first and result.lineage.corrected[second]:
            second = result.lineage.parent[second]
        return second != first
    return {
        "cut": measured_parent(result, second) == first,
        "start": result.lineage.parent[first] >= 0,
        "end": result.lineage.children[first] > 0,
        "merge": first != second,
        "split": first == second,
        "add": False,
    }[row.action]


@pytest.mark.parametrize("costs", ["learned", "paper"])
def test_a_link_is_obeyed_marked_and_holds(costs):
    row = Correction("link", *upper(2), *lower(3))
    result = corrected(base(), row, Correction("cut", *upper(2), *upper(3)), costs=costs)
    assert not any(contradicts(result, each) for each in result.corrections)
    assert np.flatnonzero(result.lineage.corrected).tolist() == [result.named_by(*lower(3))]
    again = track_graph(result, costs=costs)
    assert len(again.corrections) == 2 and not contradicts(again, row)


def test_later_rows_overrule_earlier_ones():
    link = Correction("link", *upper(2), *upper(3))
    cut = replace(link, action="cut")
    assert corrected(base(), link, cut).corrections == (cut,)
    assert corrected(base(), cut, link).corrections == (link,)
    removed = corrected(base(), link, Correction("remove", *upper(3)))
    assert removed.named_by(*upper(3)) < 0 and len(removed.corrections) == 1
    back = corrected(removed, link)
    assert back.corrections == (link,)
    np.testing.assert_array_equal(back.to_array(), track_graph(Sequence.from_array(base())).to_array())


def test_a_removed_mask_is_not_drawn_again():
    for movie in (base(), with_gap()):
        result = corrected(movie, Correction("remove", *upper(3)))
        assert len(result.objects) == 11
        assert table(result) == [(0, 2, False), (0, 5, False), (4, 5, True)]
        assert_same(track_graph(result), result)


def test_a_link_over_several_frames_passes_through_the_cells_own_masks():
    result = corrected(base(), Correction("link", *upper(0), *upper(4)))
    assert table(result) == [(0, 5, False)] * 2
    assert result.lineage.corrected.sum() == 4


@pytest.mark.parametrize("keep_masks", [False, True])
def test_a_cut_passes_over_drawn_masks(keep_masks):
    row = Correction("cut", *upper(2), *upper(4))
    result = cellpipe.track(cellpipe.track(with_gap()), corrections=[row], keep_masks=keep_masks)
    assert not contradicts(result, row)


def test_places_name_the_pieces_of_a_repaired_clump():
    rows = [Correction("link", 2, (y, x), 3, (y, x + 1)) for y, x in ((29, 22), (39, 23))]
    result = corrected(with_clump(), *rows)
    assert result.corrections == tuple(rows) and table(result) == [(0, 5, False)] * 2


def test_masks_are_merged_split_and_added():
    plain = {"settings": Settings(untangle=False, fill=False)}
    merged = corrected(with_fragments(), Correction("merge", 3, (14, 15), 3, (19, 15)), **plain)
    added = corrected(with_gap(), Correction("add", *upper(3)), **plain)
    for result, mark in ((merged, Repair.MERGED), (added, Repair.ADDED)):
        np.testing.assert_array_equal(result.to_array(), base())
        assert repairs(result.objects)[result.named_by(*upper(3))] == mark
    assert len(merged.aside["replaced"]) == 2
    split = corrected(with_clump(), Correction("split", 3, (30, 23), 3, (38, 24)), **plain)
    assert (split.to_array() != touching()).sum() <= 2


def test_a_split_brings_back_the_masks_that_a_repair_merged():
    result = corrected(with_fragments(), Correction("split", 3, (12, 15), 3, (17, 15)))
    assert result.objects.in_frame(3).area.tolist() == [29, 20, 49]


def test_the_rows_of_two_reviews_apply_to_the_first_masks():
    movie = base()
    movie[2:4] = 0
    first = Correction("link", *upper(1), *lower(4))
    drawn = corrected(movie, first)
    between = drawn.lineage.parent[drawn.named_by(*lower(4))]
    second = Correction("remove", 3, tuple(drawn.objects.inner_pixel[between].tolist()))
    assert corrected(movie, first, second).corrections == (first, second)


@pytest.mark.parametrize(
    ("rows", "message"),
    [
        ([Correction("end", *upper(1)), Correction("start", 2, (60, 3))], "line 3 .* names no mask"),
        ([Correction("remove", 2, (60, 3))], "line 2 .* names no mask"),
        ([Correction("link", *upper(1), *end) for end in (upper(2), lower(2), lower(4))], "line 4 .* 2 daughters"),
        ([Correction("split", *upper(1), *upper(1))], "line 2 .* one pixel twice"),
        ([Correction("end", *upper(9))], "line 2 .* frames 0 to 5"),
        ([Correction("add", 1, (70, 3))], "line 2 .* outside"),
    ],
)
def test_impossible_rows_are_refused_by_line(rows, message):
    with pytest.raises(InputError, match=message):
        corrected(base(), *rows)


@pytest.mark.parametrize("name", ["result.zarr", "result.csv"])
def test_corrections_outlast_files_and_other_trackers_refuse_them(tmp_path, name):
    file = tmp_path / "rows.csv"
    file.write_text(as_text([Correction("link", *upper(2), *lower(3))], 2))
    cellpipe.write(cellpipe.track(base(), corrections=file), tmp_path / name)
    again = cellpipe.track(tmp_path / name)
    assert again.lineage.parent[again.named_by(*lower(3))] == again.named_by(*upper(2))
    assert again.lineage.corrected.sum() == 1
    for method in ("overlap", "viterbi"):
        with pytest.raises(InputError, match="would undo"):
            cellpipe.track(again, method=method)


def test_a_removed_point_takes_no_neighbour_with_it(tmp_path):
    file = tmp_path / "points.csv"
    file.write_text("frame,y,x\n" + "".join(f"{t},{y},{t}\n" for t in range(4) for y in (10, 20, 30)))
    rows = [Correction("link", 0, (20, 0), 1, (20, 1)), Correction("remove", 1, (20, 1))]
    once = cellpipe.track(file, corrections=rows)
    twice = cellpipe.track(once, corrections=rows)
    assert once.is_points and len(once.objects) == len(twice.objects) == 11
    assert twice.corrections == (rows[1],)
    with pytest.raises(InputError, match="names no point"):
        cellpipe.track(file, corrections=[Correction("end", 1, (90, 90))])


def random_rows(result, rng, count):
    """Rows of every kind about a few neighbouring cells, so that many contradict each other."""
    objects = result.objects
    grid = result.grid
    centre = objects.centroid[rng.integers(len(objects))]

    def mask_in(t):
        ids = np.arange(*objects.bounds[t : t + 2])
        return rng.choice(ids[np.argsort(np.linalg.norm(objects.centroid[ids] - centre, axis=1))[:3]])

    def end_in(t, mask=None):
        pixels, _ = objects.runs_of(np.array([mask_in(t) if mask is None else mask])).pixels()
        return t, tuple(map(float, np.unravel_index(rng.choice(pixels) % grid.voxels, grid.shape)))

    for action in rng.choice(["link"] * 3 + ["cut", "cut", "start", "end", "remove", "merge", "split", "add"], count):
        t = int(rng.integers(grid.frames - 3))
        mask = mask_in(t)
        ends = {
            "link": [end_in(t), end_in(t + int(rng.choice([1, 1, 2, 3])))],
            "cut": [end_in(t), end_in(t + int(rng.choice([1, 1, 2])))],
            "merge": [end_in(t), end_in(t)],
            "split": [end_in(t, mask), end_in(t, mask)],
            "add": [(t, tuple(map(float, rng.integers(grid.shape))))],
        }.get(action, [end_in(t)])
        if len(set(ends)) == len(ends):
            yield Correction(str(action), *(part for end in ends for part in end))


@pytest.mark.parametrize("seed", range(12))
def test_no_run_contradicts_a_correction(seed):
    rng = np.random.default_rng(seed)
    shape = (8, 64, 64) if seed % 4 == 3 else (128, 128)
    truth = simulate(Simulation(seed=seed % 4, shape=shape, frames=9, cells=12)).truth
    options = {"costs": "paper" if seed % 6 == 5 else "learned", "settings": Settings(fill=seed % 5 != 4)}
    result = track_graph(degrade(truth, "mixed", 0.15, seed)[0], **options)
    for _ in range(2):
        rows = list(random_rows(result, rng, 14))
        try:
            result = corrected(result, *rows, **options)
        except InputError as error:
            assert "daughters" in str(error)
            continue
        assert rows[-1] in result.corrections or rows[-1].action == "cut"  # the mask of a cut may be gone
        assert not [row for row in result.corrections if contradicts(result, row)]
    again = track_graph(result, **options)
    assert again.corrections == result.corrections
    assert not [row for row in again.corrections if contradicts(again, row)]


def test_a_correction_elsewhere_leaves_a_doubtful_gap_filled():
    """With links of one frame only, the second run could not close the gap again."""
    first = track_graph(Sequence.from_array(with_gap()))
    unsure = first.lineage.columns | {"confidence": np.full(len(first.objects), 0.5, np.float32)}
    first = replace(first, lineage=replace(first.lineage, columns=unsure))
    again = corrected(first, Correction("start", *lower(0)), settings=Settings(delta_t=1))
    assert drawn_masks(first.objects).any()
    assert_same(again, first)
