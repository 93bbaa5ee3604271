"""What report-tracks makes, as far as it shows without a browser."""

import shlex
from dataclasses import replace
from pathlib import Path
from xml.etree import ElementTree

import numpy as np
import pytest
from PIL import Image

from cellpipe.base.errors import InputError
from cellpipe.model import Lineage, Sequence
from cellpipe.view import page as pages
from cellpipe.view import trees
from cellpipe.view.charts import charts
from cellpipe.view.origin import Origin
from cellpipe.view.pictures import Channels
from cellpipe.view.screen import binned
from movies import base, draw, random_sequence, save, with_division
from shell import refusal, run


@pytest.mark.parametrize("shape", [(400, 400), (12, 200, 200)])
@pytest.mark.parametrize("noisy", [range(12), [1, 2, 4, 5, 7, 9, 10]], ids=["evenly", "but in the sampled frames"])
def test_the_page_keeps_to_its_budget(monkeypatch, shape, noisy):
    noise = np.random.default_rng(0).integers(0, 255, (1, *shape), np.uint8)
    channels = Channels(("one",), lambda t: noise if t in noisy else np.minimum(noise, 30))
    masks = Sequence.from_array(np.zeros((12, *shape), np.uint8))
    program = len(pages.page(masks, Origin()))
    monkeypatch.setattr(pages, "BUDGET", 300_000)
    assert 50_000 < len(pages.page(masks, Origin(), channels)) - program < 315_000


def test_too_many_objects_for_a_browser_are_refused(monkeypatch):
    monkeypatch.setattr(pages, "MOST_OBJECTS", 11)
    with pytest.raises(InputError, match="12 objects pass a page's limit of 11"):
        pages.page(Sequence.from_array(base()), Origin())


def test_binning_takes_the_mean_of_each_block():
    volume = np.random.default_rng(0).random((5, 7, 9))
    assert binned(volume, (2, 1, 4))[2, 3, 1] == pytest.approx(volume[4:, 3, 4:8].mean())
    assert binned(volume, (2, 3, 4)).shape == (3, 3, 3)


def command_for(result, history=(), arguments=""):
    sequence = replace(Sequence.from_array(base(1)), history=history)
    command = Origin(result, tuple(shlex.split(arguments))).next_command(sequence)
    return f"{command['before']} {command['file']}.csv {command['after']}"


def test_the_next_command_tracks_as_the_last_one_did():
    history = (
        "track-graph a --no-fill",
        "track-graph a --keep --costs=my.npz --images old/raw --channel 1 -o r --force",
    )
    assert command_for("r", history, "r --images new/raw --channel 0 --interval 5min -o r.html") == (
        "track-graph r --keep-masks --costs my.npz --images new/raw --channel 1 --interval 5min "
        "--corrections r.corrections.csv -o r.reviewed.zarr"
    )


def test_the_next_command_holds_no_full_path():
    assert command_for(str(Path("plate/r.zarr").resolve())).startswith("track-graph plate/r.zarr --corrections")
    elsewhere = command_for("/lab/ada/r.zarr", ("track-graph m --images /lab/ada/raw/01",))
    assert elsewhere == "track-graph r.zarr --images raw/01 --corrections r.corrections.csv -o r.reviewed.zarr"


@pytest.mark.parametrize("history", ["track-graph 'open", "track-graph --costs", "track-graph m; rm -r ~"])
def test_a_strange_history_adds_nothing_to_the_command(history):
    assert command_for("-r", (history,)) == "track-graph ./-r --corrections r.corrections.csv -o ./-r.reviewed.zarr"


def test_cycles_are_plotted_in_minutes():
    movie = draw(*([np.s_[2 * n, 0] for n in range(count)] for count in (1, 2, 2, 2, 3)))
    masks = Sequence.from_array(movie)
    lineage = Lineage.from_parents(np.array([-1, 0, 0, 1, 2, 3, 4, 5, 5, 6]), masks.objects.frame)
    result = replace(masks, lineage=lineage).with_grid(replace(masks.grid, numbers=range(0, 10, 2), interval=300))
    length, count = charts(result)[-1]["columns"]
    assert length["name"] == "cycle_from_min"
    assert {at: cycles for at, cycles in zip(length["values"], count["values"]) if cycles} == {15: 1}


def test_no_two_leaves_share_a_row_and_mothers_lie_between_their_children():
    lineage = random_sequence(1).lineage
    row = trees.rows(lineage)
    parent = lineage.tracks.parent
    leaves = np.setdiff1d(np.arange(len(row)), parent)
    assert sorted(row[leaves]) == list(range(len(leaves)))
    assert all(row[parent == i].min() <= row[i] <= row[parent == i].max() for i in set(parent) - {-1})


def test_the_plot_and_the_animation():
    save("in", with_division())
    save("raw", 200 * (with_division() > 0).astype(np.uint8), name="t{:03}.tif")
    Image.new("L", (9, 9)).save("photo.png")
    each_twice = "for o in a.{png,svg,gif}{,}; do report-tracks r --images raw --interval 5min -o $o --force; done"
    run(f"set -e; track-graph in -o r; {each_twice}")
    with Image.open("a.gif") as movie, Image.open("a.png") as plot:
        assert movie.n_frames == 6 and np.ptp(plot) > 200
    assert len(ElementTree.parse("a.svg").find(".//*[@id='LineCollection_1']")) == 4
    assert "time (min)" in Path("a.svg").read_text()
    assert "does not write" in refusal("report-tracks r -o photo.png --force")
    assert "needs a lineage" in refusal("report-tracks in -o b.png")
