"""The report's page in a headless browser, and its pictures."""

import shlex
import shutil
from pathlib import Path
from xml.etree import ElementTree

import numpy as np
import pytest
from PIL import Image
from playwright.sync_api import expect, sync_playwright

from cellpipe.simulate import Simulation, simulate
from cellpipe.view import page as pages
from cellpipe.view import trees
from movies import base, random_sequence, save, save_truth, with_division, with_gap
from shell import refusal, run

QUIET = ["--disable-background-networking", "--disable-component-update", "--disable-sync", "--disable-quic"]


@pytest.fixture(scope="module")
def browser():
    if not (path := shutil.which("chromium") or shutil.which("chromium-browser")):
        pytest.skip("Chromium is not on the PATH")
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=path, args=QUIET)


@pytest.fixture
def opened(browser):
    page, complaints = browser.new_page(offline=True), []
    page.on("console", lambda message: complaints.append(message.text))
    page.on("pageerror", complaints.append)
    page.on("dialog", complaints.append)

    def open_page(name):
        page.goto(Path(name).resolve().as_uri())
        expect(page.locator("#frame")).to_contain_text("frame")
        return page

    yield open_page
    page.close()
    assert not complaints


def test_the_slider_the_trees_and_a_name_with_markup(opened):
    name = '<img src=x onerror=alert(1)><!--<script>$js & "b"'
    save("in", with_division(), numbers=range(10, 16))
    save("raw", 200 * (with_division() > 0).astype(np.uint8), name="t{:03}.tif", numbers=range(10, 16))
    run(f"track-graph in -o {shlex.quote(name)} && report-tracks {shlex.quote(name)} --images raw -o r.html")
    page = opened("r.html")
    assert page.title() == page.inner_text("h1") == name and "4 tracks · 1 divisions" in page.inner_text("#facts")
    first = page.locator("#movie").screenshot()
    page.fill("#time", "4")
    expect(page.locator("#frame")).to_have_text("frame 14")
    assert page.locator("#movie").screenshot() != first
    page.click("#trees", position={"x": 24 + (page.locator("#trees").bounding_box()["width"] - 48) * 0.6, "y": 34})
    expect(page.locator("#frame")).to_have_text("frame 13")
    expect(page.locator("#chosen")).to_contain_text("track 4 · frame 13 · y 16 x 28")
    box = page.locator("#movie").bounding_box()
    page.click("#movie", position={"x": box["width"] / 2 + 9 * box["height"] / 64, "y": 44.5 * box["height"] / 64})
    expect(page.locator("#chosen")).to_contain_text("track 2 · frame 13 · y 44 x 41")


def test_repairs_and_errors_lead_to_their_place(opened):
    save("in", with_gap())
    save_truth("gt", base() * (base() == 1), "1 0 5 0")
    run("track-graph in | report-tracks --truth gt > r.html")
    page = opened("r.html")
    assert "TRA 0.9111" in page.inner_text("#facts")
    page.locator("tr", has_text="extra cell").last.click()
    expect(page.locator("#frame")).to_have_text("frame 5")
    page.click("text=Repairs (1)")
    page.click("td:has-text('drawn into a gap')")
    expect(page.locator("#chosen")).to_contain_text("track 1 · frame 3 · y 16 x 15")


@pytest.mark.parametrize(
    "line",
    [
        "simulate-cells -o s --shape 6,48,48 --cells 4 --frames 4 && report-tracks s/01_GT/TRA --images s/01",
        "simulate-cells --cells 0 --frames 1 | report-tracks",
        "simulate-cells --frames 2 | degrade | report-tracks",
        r"printf 'frame,x,y\n0,1,2\n1,1,2.1\n' > p.csv && track-graph p.csv | report-tracks",
    ],
)
def test_volumes_nothing_bare_masks_and_points(opened, line):
    run(f"{line} -o r.html")
    assert "objects" in opened("r.html").inner_text("#facts")


def test_the_page_keeps_to_its_budget(monkeypatch):
    movie = simulate(Simulation(shape=(400, 400), frames=10))
    monkeypatch.setattr(pages, "BUDGET", 100_000)
    assert 40_000 < len(pages.page(movie.truth, "", movie.image)) < 130_000


def test_no_two_leaves_share_a_row_and_mothers_lie_between_their_children():
    lineage = random_sequence(1).lineage
    row, parent = trees.rows(lineage), lineage.tracks.parent
    leaves = np.setdiff1d(np.arange(len(row)), parent)
    assert sorted(row[leaves]) == list(range(len(leaves)))
    assert all(row[parent == i].min() <= row[i] <= row[parent == i].max() for i in set(parent) - {-1})


def test_the_plot_and_the_animation():
    save("in", with_division())
    Image.new("L", (9, 9)).save("photo.png")
    run("set -e; track-graph in -o r; for o in a.{png,svg,gif}{,}; do report-tracks r -o $o --force; done")
    with Image.open("a.gif") as movie, Image.open("a.png") as plot:
        assert movie.n_frames == 6 and np.ptp(plot) > 200
    assert len(ElementTree.parse("a.svg").find(".//*[@id='LineCollection_1']")) == 4
    assert "does not write" in refusal("report-tracks r -o photo.png --force")
    assert "needs a lineage" in refusal("report-tracks in -o b.png")
