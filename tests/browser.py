"""Driving the report's page as a person would, and reading what it draws."""

import shutil
from contextlib import contextmanager
from pathlib import Path

import pytest
from playwright.sync_api import expect, sync_playwright

QUIET = ["--disable-background-networking", "--disable-component-update", "--disable-sync", "--disable-quic"]
SCREEN = {"width": 1280, "height": 720}
INK = {
    "selected": (255, 225, 77),
    "ours": (56, 189, 255),
    "rival": (255, 148, 48),
    "repair": (255, 112, 240),
    "truth": (77, 255, 136),
    "error": (255, 69, 69),
    "white": (255, 255, 255),
    "black": (0, 0, 0),
}

SCREEN_POINT = """async ([id, y, x]) => {
  const { state } = await import("page/state.js");
  const { magnification } = await import("page/navigate.js");
  const canvas = document.getElementById(id);
  const scale = magnification(canvas);
  return {
    x: canvas.clientWidth / 2 + (x - state.centre.x) * scale,
    y: canvas.clientHeight / 2 + (y - state.centre.y) * scale,
    scale,
  };
}"""
COUNT_INK = """([id, ink, box]) => {
  const canvas = document.getElementById(id);
  const { data } = canvas.getContext("2d").getImageData(...(box ?? [0, 0, canvas.width, canvas.height]));
  let count = 0;
  const near = (i, c) => Math.abs(data[i + c] - ink[c]) < 14;
  for (let i = 0; i < data.length; i += 4) count += data[i + 3] > 200 && near(i, 0) && near(i, 1) && near(i, 2);
  return count;
}"""


class Reviewer:
    """One browser tab. Each action returns once the page has drawn its outcome."""

    def __init__(self, page):
        self.page = page
        self.complaints = []
        page.on("console", self._hear)
        page.on("pageerror", lambda error: self.complaints.append(error))
        page.on("dialog", lambda dialog: self.complaints.append(dialog))

    def _hear(self, message):
        if message.type == "error":
            self.complaints.append(message.text)

    def open(self, path, address=""):
        self.page.goto("about:blank")
        self.page.goto(Path(path).resolve().as_uri() + address)
        return self.wait()

    def reload(self):
        self.page.reload()
        return self.wait()

    def leave(self):
        """Forget the work on the page, and fail if the page complained."""
        self.page.evaluate("location.protocol === 'file:' && localStorage.clear()")
        complaints = self.complaints
        self.complaints = []
        assert not complaints

    def wait(self):
        expect(self.page.locator("#stage")).to_have_attribute("aria-busy", "false", timeout=60_000)
        return self

    def press(self, *keys):
        for key in keys:
            self.page.keyboard.press(key)
        return self.wait()

    def click(self, selector):
        self.page.click(selector)
        return self.wait()

    def choose(self, selector, value):
        """Set a slider."""
        self.page.fill(selector, str(value))
        self.page.locator(selector).blur()
        return self.wait()

    def point(self, y, x, canvas="movie"):
        """Where a pixel of the movie is on a canvas, and the scale."""
        return self.page.evaluate(SCREEN_POINT, [canvas, y, x])

    def click_at(self, y, x, canvas="movie"):
        point = self.point(y, x, canvas)
        self.page.click(f"#{canvas}", position={"x": point["x"], "y": point["y"]})
        return self.wait()

    def go_to(self, track):
        self.page.fill("#wanted", str(track))
        return self.press("Enter")

    def text(self, selector):
        return self.page.text_content(selector)

    def row(self, panel, which="[aria-selected=true]"):
        return self.page.locator(f"#{panel} tbody tr{which} td").all_text_contents()

    def ink(self, name, around=None, reach=8, canvas="movie"):
        """How many of a canvas's pixels have an ink: in all, or within `reach` of the movie's pixel `around`."""
        box = None
        if around:
            point = self.point(*around, canvas)
            half = reach * point["scale"]
            box = [point["x"] - half, point["y"] - half, 2 * half, 2 * half]
        return self.page.evaluate(COUNT_INK, [canvas, INK.get(name, name), box])

    def download(self, selector):
        """Click a button, and keep what it downloads in the working folder."""
        with self.page.expect_download() as started:
            self.page.click(selector)
        path = Path(started.value.suggested_filename)
        started.value.save_as(path)
        return path


@contextmanager
def chromium():
    if not (path := shutil.which("chromium") or shutil.which("chromium-browser")):
        pytest.skip("Chromium is not on the PATH")
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=path, args=[*QUIET, "--disable-gpu"])
        yield Reviewer(browser.new_context(viewport=SCREEN, offline=True).new_page())
        browser.close()
