"""Correcting a result on the report's page, in headless browsers."""

import shlex
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
import tifffile

from browser import chromium
from cellpipe.io import read_sequence, write_sequence
from cellpipe.masks.edit import Repair
from cellpipe.model import Correction, Lineage, Sequence
from cellpipe.view import page as pages
from cellpipe.view.doubts import doubts
from cellpipe.view.origin import Origin
from cellpipe.view.report import report
from firefox import firefox
from movies import disc, draw, random_sequence, with_division
from shell import run

HEADER = "action,frame,y,x,to_frame,to_y,to_x"


@pytest.fixture(scope="module")
def tab():
    with chromium() as reviewer:
        yield reviewer


@pytest.fixture
def you(tab):
    yield tab
    tab.leave()


def three_cells(**columns):
    """Frames 10 to 13 with cells at y = 20, 30 and 44. The first two are swapped on the way to frame 12."""
    masks = Sequence.from_array(draw(*([disc(y, 28 + t) for y in (20, 30, 44)] for t in range(4))))
    parent = np.array([-1, -1, -1, 0, 1, 2, 4, 3, 5, 6, 7, 8])
    confidence = np.array([np.nan] * 3 + [1, 1, 0.9, 0.1, 0.2, 1, 1, 1, 1])
    lineage = Lineage.from_parents(parent, masks.objects.frame, confidence=confidence, **columns)
    return replace(masks, lineage=lineage).with_grid(replace(masks.grid, numbers=range(10, 14)))


def page_of(sequence, **options):
    Path("page.html").write_bytes(report(sequence, origin=Origin("well.zarr"), **options))
    return "page.html"


def saved(you):
    """The rows of the file that the page saves."""
    return you.download("#save").read_text().splitlines()[1:]


def test_one_key_answers_a_question_and_leads_to_the_next(you):
    you.open(page_of(three_cells())).press("Enter")
    assert you.text("#asked") == "1. Is the blue cell the same in both pictures?"
    assert you.ink("ours", (30, 29), 5, "earlier") and you.ink("ours", (20, 30), 5)
    assert you.ink("rival", (20, 29), 5, "earlier")
    you.press("r")
    assert you.row("review", ":first-child")[-1] == "instead" and you.text("#asked").startswith("2.")
    assert you.download("#save").read_text() == f"{HEADER}\ncut,11,30,29,12,20,30\nlink,11,20,29,12,20,30\n"
    command = "track-graph well.zarr --corrections well.corrections.csv -o well.reviewed.zarr"
    assert you.text("#command") == command


def test_a_click_chooses_another_rival_and_a_new_answer_replaces_the_old(you):
    you.open(page_of(three_cells())).press("Enter", "y").click("#review tbody tr").click_at(44, 30).press("d")
    assert saved(you) == ["link,11,30,29,12,20,30", "link,11,30,29,12,44,30"]
    assert saved(you.press("z")) == ["link,11,30,29,12,20,30"]


def test_the_page_offers_the_answers_that_the_library_does(you):
    result = random_sequence(3)
    offered = you.open(page_of(result)).page.evaluate("""async () => {
      const { answers, questions } = await import("page/questions.js");
      return questions.map((question) => answers(question, question.rival).map(({ name, steps }) => [name, steps]));
    }""")
    expected = [
        {name: [[part for part in step if part != -1] for step in steps] for name, steps in doubt.answers().items()}
        for doubt in doubts(result)
    ]
    assert [dict(answers) for answers in offered] == expected
    assert {name for answers in expected for name in answers} == {"right", "wrong", "wrong sister", "instead", "both"}


def test_every_action_is_made_by_clicking(you):
    you.open(page_of(three_cells()), "#frame=11").click_at(44, 29).press("c", "f", "e")
    you.press("l").click_at(30, 29)
    assert you.text("#notice").startswith("Both are in one frame.")
    you.press("ArrowLeft").click_at(30, 28).press("m").click_at(20, 28)
    you.press("s").click_at(44, 26).click_at(44, 31).press("a").click_at(44, 28).click_at(10, 50)
    you.press("Escape").click("#tool-remove").click_at(20, 28)
    assert saved(you) == [
        "cut,10,44,28,11,44,29",
        "start,11,44,29,,,",
        "end,11,44,29,,,",
        "link,10,30,28,11,44,29",
        "merge,10,30,28,10,20,28",
        "split,10,44,26,10,44,31",
        "add,10,10,50,,,",
        "remove,10,20,28,,,",
    ]


def test_a_third_daughter_is_refused_before_it_reaches_the_file(you):
    you.open(page_of(three_cells()))
    for y in (20, 30, 44):
        you.press("ArrowLeft").click_at(30, 28).press("l", "ArrowRight").click_at(y, 29)
    assert "2 daughters already" in you.text("#notice") and len(saved(you)) == 2


def test_a_cut_passes_over_a_drawn_mask(you):
    result = three_cells()
    repair = Repair.ADDED.value * (np.arange(12) == 5).astype(np.uint8)
    you.open(page_of(replace(result, objects=result.objects.with_columns(repair=repair))), "#frame=11&cell=3")
    assert saved(you.press("c")) == ["cut,10,44,28,12,44,30"]


def test_the_work_survives_a_reload_and_each_version_has_its_own_name(you):
    you.open(page_of(three_cells())).press("Enter", "n", "y")
    first = you.download("#save")
    assert you.reload().text("#corrections-tab") == "Corrections (2)"
    assert you.download("#save") == first == Path("well.corrections.csv")
    you.click("#corrections tbody tr:last-child button")
    assert you.text("#steps").strip().startswith("Not saved yet") and "well.corrections-2.csv" in you.text("#command")
    assert you.download("#save").read_text().splitlines()[1:] == first.read_text().splitlines()[2:]
    assert you.reload().click("#undo").text("#corrections-tab") == "Corrections (2)"
    assert you.open(page_of(random_sequence(1))).text("#corrections-tab") == "Corrections (0)"


def test_the_results_own_corrections_are_marked_and_saved_again(you):
    earlier = (Correction("link", 11, (30, 29), 12, (20.5, 30)), Correction("remove", 10, (5, 5)))
    you.open(page_of(replace(three_cells(corrected=np.arange(12) == 6), corrections=earlier)), "#frame=12")
    assert you.ink("white", (25, 29.5), 2) > 20
    assert "link corrected by a person" in you.click_at(20, 30).text("#chosen")
    assert you.row("review", ":first-child")[3] == "1"
    assert saved(you.press("e")) == ["link,11,30,29,12,20.5,30", "remove,10,5,5,,,", "end,12,20,30,,,"]


def test_places_lie_on_their_masks_in_a_volume_whose_outlines_were_simplified(you, monkeypatch):
    z, y, x = np.indices((12, 64, 64))
    ring = (np.hypot(y - 32, x - 32) - 20) ** 2 + (z - 5) ** 2 <= 16
    masks = Sequence.from_array(ring[None].astype(np.uint8))
    monkeypatch.setattr(pages, "BUDGET", 600)
    you.open(page_of(masks)).press("s").click_at(13, 32).click_at(33, 52).press("x")
    assert "outlines simplified" in you.text("#facts")
    split, remove = (row.split(",") for row in saved(you))
    assert all(ring[tuple(map(int, place))] for place in (split[2:5], split[6:9], remove[2:5]))
    assert saved(you.press("a").choose("#slice", 9).click_at(32, 32))[-1] == "add,0,9,32,32,,,,"


def test_a_users_names_stay_text_in_the_page_and_in_the_command(you):
    name = "<img src=x onerror=alert(1)><!--<script>$(touch hit) `touch hit` $data & 'a' \"b\"\n.zarr"
    channel = "</option></script><script>alert(1)</script>"
    pixels = np.stack([200 * (with_division() > 0)] * 2, axis=1).astype(np.uint8)
    metadata = {"axes": "TCYX", "Channel": {"Name": ["GFP", channel]}}
    tifffile.imwrite("raw $HOME.ome.tif", pixels, metadata=metadata)
    tifffile.imwrite("in.tif", with_division(), metadata={"axes": "TYX"})
    images = "--images 'raw $HOME.ome.tif'"
    run(f"track-graph in.tif {images} --channel 0 -o {shlex.quote(name)}")
    run(f"report-tracks {shlex.quote(name)} {images} -o page.html")
    you.open("page.html").click_at(16, 24).press("e")
    assert you.text("h1") == name and you.page.locator("#channel option").all_text_contents() == ["GFP", channel]
    file = you.download("#save")
    words = run(f"track-graph() {{ printf '%s\\0' \"$@\"; }}; {you.text('#command')}").stdout.decode().split("\0")
    assert words[:7] == [name, "--images", "raw $HOME.ome.tif", "--channel", "0", "--corrections", str(file)]
    assert not Path("hit").exists()


def mend_the_swap(you):
    """The main path, from a stored result with a wrong link to a new result without it."""
    write_sequence(three_cells(), "well.zarr")
    run("report-tracks well.zarr -o page.html")
    you.open("page.html").press("Enter", "r").reload().download("#save")
    run(you.text("#command"))
    lineage = read_sequence("well.reviewed.zarr").lineage
    assert lineage.parent[3:].tolist() == list(range(9))
    assert np.flatnonzero(lineage.corrected).tolist() == [6]


def test_the_main_path_in_firefox():
    with firefox() as you:
        mend_the_swap(you)


def test_the_main_path_and_a_second_round_that_overrules_the_tracker(you):
    mend_the_swap(you)
    run("report-tracks well.reviewed.zarr -o again.html")
    assert "corrected by a person" in you.open("again.html", "#frame=12").click_at(20, 30).text("#chosen")
    you.click_at(44, 30).press("l", "ArrowRight").click_at(30, 31)
    you.press("s").click_at(20, 29).click_at(20, 33).press("a").click_at(54, 10)
    assert len(saved(you)) == 5
    run(you.text("#command"))
    result = read_sequence("well.reviewed2.zarr")
    frame = np.array([1, 2, 2, 3, 3, 3, 3])
    place = np.array([(20, 29), (20, 30), (44, 30), (30, 31), (20, 29), (20, 33), (54, 10)])
    earlier, mended, far, linked, left, right, added = result.objects.under(frame, place)
    assert result.lineage.parent[[mended, linked]].tolist() == [earlier, far]
    assert left != right and min(left, right, added) >= 0
