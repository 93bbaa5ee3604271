"""Looking at a result on the report's page, in a headless browser."""

import csv
import re
from dataclasses import replace
from pathlib import Path
from xml.etree import ElementTree

import numpy as np
import pytest
from playwright.sync_api import expect

from browser import SCREEN, chromium
from cellpipe.io import Reading, open_images, read_sequence
from cellpipe.masks.edit import Repair
from cellpipe.model import Lineage, Sequence, Truth
from cellpipe.model.sequence import REPLACED
from cellpipe.view.origin import Origin
from cellpipe.view.report import report
from movies import disc, draw

FRAMES = 70
FIRST = 10  # the first frame's number
DIVIDES = 5  # the daughters' first frame, by index


def cells(t):
    """Track 1 runs to the right, 2 divides into 4 and 5, and 3 stays."""
    sisters = [disc(32, 32)] if t < DIVIDES else [disc(32, 26, 3), disc(32, 38, 3)]
    return [disc(10, 6 + 0.75 * t), *sisters, disc(54, 12)]


def tracked(movie, **columns):
    """A movie in which each object comes from the nearest one of the frame before."""
    masks = Sequence.from_array(movie)
    objects = masks.objects
    apart = np.linalg.norm(objects.centroid[:, None] - objects.centroid, axis=2)
    apart[objects.frame[:, None] != objects.frame + 1] = np.inf
    parent = np.where(objects.frame > 0, apart.argmin(axis=1), -1)
    return replace(masks, lineage=Lineage.from_parents(parent, objects.frame, **columns), given_labels=None)


@pytest.fixture(scope="module")
def tab():
    with chromium() as reviewer:
        yield reviewer


@pytest.fixture
def you(tab):
    yield tab
    tab.leave()


@pytest.fixture(scope="module")
def long_page(tmp_path_factory):
    """White cells, doubts about every link, and a truth that has neither the division nor track 3."""
    movie = draw(*map(cells, range(FRAMES)))
    result = tracked(movie)
    confidence = np.linspace(0.3, 0.6, len(result.objects))
    confidence[result.objects.frame == DIVIDES] = 0.01
    result = tracked(movie, confidence=confidence)
    grid = replace(result.grid, numbers=range(FIRST, FIRST + FRAMES), interval=600).with_spacing(
        (0.5, 0.5), "micrometer"
    )
    result = result.with_grid(grid)

    truth = tracked(draw(*(cells(t)[:-1] for t in range(FRAMES))))
    parent = truth.lineage.parent.copy()
    parent[truth.objects.bounds[DIVIDES + 1] - 1] = -1
    truth = replace(truth, lineage=Lineage.from_parents(parent, truth.objects.frame)).with_grid(grid)

    bright = np.where(movie > 0, 255, 100).astype(np.uint8)
    bright[:, :, :2] = 0
    bright[:, 42:, 2:26] = 255
    images = open_images(np.stack([bright, 255 - bright], axis=1), Reading(axes="TCYX"), every_channel=True)
    path = tmp_path_factory.mktemp("page") / "long.html"
    origin = Origin("/home/ada/secret project/well3.zarr")
    path.write_bytes(report(result, images=images, truth=Truth.complete(truth), origin=origin))
    return path


def page_of(sequence, **options):
    Path("page.html").write_bytes(report(sequence, **options))
    return "page.html"


# Lists


def test_each_list_has_ranks_and_its_own_scroll_position(you, long_page):
    you.open(long_page)
    you.page.locator("#review .list").evaluate("list => { list.scrollTop = 900; }")
    you.click("#errors-tab")
    expect(you.page.locator("#errors tbody tr").first).to_be_in_viewport()
    assert you.row("errors", ":first-child")[0] == "1"
    you.click("#review-tab")
    assert you.page.locator("#review .list").evaluate("list => list.scrollTop") == 900
    assert you.row("review", ":nth-child(41)")[0] == "41"


def test_an_errors_ring_stays_in_its_frame(you, long_page):
    you.open(long_page).click("#errors-tab").click("#errors tbody tr")
    assert you.ink("error", (54, 12), 10) > 50
    you.click("#truth").choose("#time", 60)
    assert you.ink("error") == you.ink("selected") == 0


def test_coming_back_to_the_tab_leaves_the_movie_where_it_is(you, long_page):
    you.open(long_page).click("#errors-tab").click("#errors tbody tr").press("ArrowRight", "ArrowRight")
    you.page.evaluate("""() => {
      for (const target of [window, document.activeElement, document.querySelector("#errors tbody tr")]) {
        for (const type of ["blur", "focus", "focusin", "visibilitychange"]) target.dispatchEvent(new Event(type));
      }
    }""")
    assert you.wait().text("#frame").startswith("frame 12")


def test_a_division_has_one_frame_number_in_all_lists(you, long_page):
    you.open(long_page)
    you.page.select_option("#question-kind", "division")
    question = you.row("review", "")
    you.click("#errors-tab").page.select_option("#error-kind", "DIV_FP")
    error = you.row("errors", "")
    assert (question[1:3], error[1:3]) == (["15", "division"], ["15", "false division (DIV_FP)"])
    assert you.click("#errors tbody tr").text("#frame").startswith("frame 15")
    assert you.ink("ours", (32, 32), canvas="earlier") and you.ink("truth", (32, 26), 5)


def test_the_row_stays_marked_and_the_arrows_move_on_from_it(you, long_page):
    you.open(long_page).click("#review tbody tr:nth-child(3)").click("#outlines")
    assert you.row("review")[0] == "3"
    assert you.press("ArrowDown").row("review")[0] == "4"
    assert you.text("#asked").startswith("4.")
    assert you.press("ArrowUp", "ArrowUp").row("review")[0] == "2"


# The selected cell


def test_a_daughter_stays_selected_over_a_step_back_and_forth(you, long_page):
    you.open(long_page, "#frame=15").click_at(32, 38)
    assert you.text("#chosen").startswith("Track 5")
    assert you.press("ArrowLeft").text("#chosen").startswith("Track 2")
    assert you.press("ArrowRight").text("#chosen").startswith("Track 5")


def test_a_deselected_cell_is_named_no_more(you, long_page):
    you.open(long_page).click_at(32, 32)
    assert "frame 10 · y 32 x 32 · 12.3 µm²" in you.text("#chosen")
    assert you.click_at(20, 50).press("ArrowRight").text("#chosen").startswith("No cell is selected")
    assert you.ink("selected", (32, 32), 10) == 0


def test_the_view_follows_the_selected_cell_in_play(you, long_page):
    you.open(long_page, "#frame=10&cell=1&zoom=8").press("Space")
    expect(you.page.locator("#frame")).to_contain_text(re.compile("frame [2-7]"), timeout=30_000)
    you.press("Space")
    t = int(you.page.input_value("#time"))
    point = you.point(10, 6 + 0.75 * t)
    assert 0.2 < point["x"] / you.page.locator("#movie").bounding_box()["width"] < 0.8


def test_a_track_is_found_by_its_number_and_leads_to_its_family(you, long_page):
    you.open(long_page).go_to(4)
    assert you.text("#chosen").startswith("Track 4 · frames 15 to 79 · mother 2")
    assert you.text("#frame") == "frame 15 · 150 min"
    assert "frames 10 to 14 · daughters 4 5" in you.click("#chosen button:text-is('2')").text("#chosen")
    assert you.go_to("<b>9").text("#notice") == "There is no track “<b>9”."


def test_a_click_on_a_tree_shows_its_cell(you, long_page):
    you.open(long_page)
    width = you.page.locator("#trees").bounding_box()["width"]
    you.page.click("#trees", position={"x": width - 20, "y": 31})
    assert re.match("Track 4 .*frame 79", you.wait().text("#chosen"))


def test_the_address_restores_frame_cell_and_zoom(you, long_page):
    you.open(long_page).go_to(5).press("+", "+", "ArrowLeft")
    expect(you.page).to_have_url(re.compile("#frame=14&cell=5&cell_frame=15&zoom="))
    before = you.point(30, 30)
    you.open(long_page, "#" + you.page.url.partition("#")[2])
    assert you.point(30, 30) == pytest.approx(before, abs=2)
    assert you.press("ArrowRight").text("#chosen").startswith("Track 5")
    you.open(long_page, "#frame=x&cell=99&zoom=-1&question=1e9&z=4&channel=7")
    assert you.text("#frame").startswith("frame 10")


# The page as a whole


def test_rings_and_labels_show_on_white_cells(you, long_page):
    you.open(long_page).click("#truth")
    assert you.ink("black", (54, 12), 9) == 0 and you.ink("white", (54, 12), 9) > 5000
    assert you.click("#labels").ink("black", (54, 12), 2) > 10
    assert you.click("#labels").click_at(54, 12).ink("black", (54, 12), 9) > 50


def test_the_legend_and_the_keys_stay_in_view(you, long_page):
    you.open(long_page).click_at(32, 32).press("Enter")
    for part in ("#legend", "#keys", "#answers", "#tools", "#chosen", "#facts"):
        element = you.page.locator(part)
        expect(element).to_be_in_viewport(ratio=0.99)
        assert element.evaluate("element => element.scrollWidth <= element.clientWidth")
    assert you.page.locator("#movie").bounding_box()["height"] > 0.6 * SCREEN["height"]
    you.press("?")
    expect(you.page.locator("#all-keys")).to_be_visible()


def test_frames_are_drawn_while_the_arrow_is_held_and_space_plays_at_once(you, long_page):
    you.open(long_page)
    drawn = you.page.evaluate("""async () => {
      const drawn = new Set();
      for (let n = 0; n < 40; n++) {
        document.body.dispatchEvent(new KeyboardEvent("keydown", { key: "ArrowRight", repeat: true, bubbles: true }));
        await new Promise(requestAnimationFrame);
        drawn.add(document.getElementById("frame").value);
      }
      return drawn.size;
    }""")
    assert drawn > 2
    you.open(long_page).page.keyboard.press("Space")
    expect(you.page.locator("#frame")).not_to_contain_text("frame 10")


def test_a_shared_page_does_not_tell_where_the_result_lies(you, long_page):
    you.open(long_page)
    assert you.page.title() == you.text("h1") == "well3.zarr"
    assert "secret" not in you.page.evaluate("async () => JSON.stringify((await import('page/data.js')).tables)")


def test_brightness_channel_and_zoom_have_controls(you, long_page):
    you.open(long_page)
    assert you.ink("white", (20, 50), 2) == 0
    assert you.choose("#brightness", 2).ink("white", (20, 50), 2) > 500
    you.page.select_option("#channel", label="channel 1")
    assert you.wait().ink("black", (45, 20), 1) > 100
    whole = you.point(0, 0)["scale"]
    assert you.click("#in").point(0, 0)["scale"] == pytest.approx(1.5 * whole)
    assert you.click("#fit").click("#forth").point(0, 0)["scale"] == whole
    assert you.text("#frame").startswith("frame 11")


def test_the_headline_scores_have_a_meaning_and_the_rest_is_folded(you, long_page):
    you.open(long_page).click("#scores-tab")
    assert re.search(r"0\.5 µm a pixel · 10 min a frame · TRA 0\.9\d+", you.text("#facts"))
    expect(you.page.locator("#scores tr", has_text="Tracking: cells and links")).to_be_visible()
    expect(you.page.locator("#scores tr", has_text="IDF1")).to_be_hidden()


def test_plots_have_units_values_on_hover_and_downloads(you, long_page):
    you.open(long_page).click("#plots-tab")
    you.page.select_option("#plot", label="Mean speed over time")
    you.page.hover("#chart")
    assert re.fullmatch(r"time \(min\) \d+, mean speed \(µm/min\) 0\.0\d+", you.text("#hovered"))
    labels = [text.text for text in ElementTree.parse(you.download("#svg")).findall(".//{*}text")]
    assert {"time (min)", "mean speed (µm/min)", "400"} <= set(labels)
    rows = list(csv.DictReader(you.download("#csv").read_text().splitlines()))
    assert (rows[-1]["frame"], rows[-1]["time_min"]) == ("79", "790")
    one_of_four_moves = 0.75 * 0.5 / 10 / 4
    speeds = [float(row["mean_speed_um_per_min"]) for row in rows[DIVIDES:]]
    assert np.mean(speeds) == pytest.approx(one_of_four_moves, rel=0.05)


# Other kinds of movie


def test_repairs_are_shown_with_the_masks_as_they_were(you):
    result = tracked(draw(*([disc(20, 20, 8), disc(44, 44)] for _ in range(3))))
    repair = np.zeros(6, np.uint8)
    repair[2] = Repair.MERGED
    halves = [disc(20, 20, 8), disc(20, 20, 8) & (np.arange(64) > 20)]
    replaced = Sequence.from_array(draw([], halves, [disc(10, 50)])).objects
    result = replace(result, objects=result.objects.with_columns(repair=repair), aside={REPLACED: replaced})
    you.open(page_of(result)).click("#repaired-tab").press("ArrowDown")
    assert you.row("repaired") == ["1", "1", "1", "merged from fragments"]
    assert you.ink("repair", (20, 20), 10) > 50 and you.ink("white", (20, 20), 3) > 5
    assert you.click("#repairs").ink("white", (20, 20), 3) == 0
    assert you.press("ArrowDown").row("repaired") == ["2", "2", "", "dropped"]


def test_a_volume_has_slices_through_the_selected_cell(you):
    z, y, x = np.indices((16, 32, 32))
    upper, lower = ((z - depth) ** 2 + (y - 16) ** 2 + (x - 12) ** 2 <= 9 for depth in (3, 12))
    movie = np.stack([upper + 2 * lower] * 2).astype(np.uint8)
    images = open_images(255 * (movie == 2).astype(np.uint8), Reading(axes="TZYX"))
    you.open(page_of(tracked(movie), images=images)).click_at(16, 12)
    assert "z 3 y 16 x 12" in you.text("#chosen")
    is_lit = """id => {
      const canvas = document.getElementById(id);
      return canvas.getContext("2d").getImageData(canvas.width / 2, canvas.height / 2, 1, 1).data[0] > 200;
    }"""
    sides = ["side-xy", "side-xz", "side-yz"]
    assert not any(you.page.evaluate(is_lit, side) for side in sides)
    assert "z 12 y 16 x 12" in you.click_at(16, 12).text("#chosen")
    assert all(you.page.evaluate(is_lit, side) and you.ink("selected", canvas=side) for side in sides)
    assert you.press("Escape").choose("#slice", 3).ink("white", (16, 12), 1) == 0
    assert "z 3 y 16" in you.click_at(16, 12).text("#chosen")


def test_points_keep_their_own_coordinates(you):
    Path("points.csv").write_text("frame,y,x\n0,100.25,-3\n0,140,7\n1,101.5,-3\n1,141,7\n")
    points = read_sequence("points.csv")
    points = replace(points, lineage=Lineage.from_parents(np.array([-1, -1, 0, 1]), points.objects.frame))
    you.open(page_of(points), "#frame=1&cell=1").press("c")
    assert "4 points" in you.text("#facts") and "y 101.5 x -3" in you.text("#chosen")
    assert you.download("#save").read_text().splitlines()[1] == "cut,0,100.25,-3,1,101.5,-3"
    assert not you.page.locator("#tool-split").count()


@pytest.mark.parametrize(
    ("movie", "facts"),
    [
        (Sequence.from_array(draw([])), "1 frame · 0 objects"),
        (
            replace(
                Sequence.from_array(draw([], [])), lineage=Lineage.from_parents(np.zeros(0, int), np.zeros(0, int))
            ),
            "2 frames · 0 objects · 0 tracks · 0 divisions",
        ),
        (Sequence.from_array(draw([disc(9, 9)], [])), "2 frames · 1 object"),
    ],
    ids=["nothing", "nothing tracked", "bare masks"],
)
def test_a_movie_without_objects_or_links_takes_every_key(you, movie, facts):
    you.open(page_of(movie, truth=Truth.complete(movie))).click_at(9, 9)
    you.press(*"vv+-0clmsxz", "Enter", "y", "ArrowDown", "ArrowRight", "Escape", "Control+s").click("#trees")
    assert you.click("#plots-tab").click("#chart").text("#facts") == facts
