"""The overlay animation."""

import io
import math

import numpy as np

from cellpipe.base.parallel import ordered_map
from cellpipe.model import Objects, Runs, Sequence
from cellpipe.model.runs import coordinates
from cellpipe.view import trees
from cellpipe.view.plots import CREATOR
from cellpipe.view.screen import Brightness, Image, binned, projected, sample_frames

TAIL = 10  # links
WIDEST = 1200  # pixels
ANIMATION_PIXELS = 1 << 28  # of all frames together, which the encoder holds at once
FRAME_MILLISECONDS = 120
GREYS = 128  # the palette's first entries
HUES = 128  # and the rest
PALE = 0.25  # the weakest of a hue's red, green and blue, so that blue shows on black


def animation(sequence: Sequence, image: Image | None, workers: int = 1) -> bytes:
    """A GIF of the movie with outlines and tails. `image` gives the raw frame for each index."""
    from PIL import Image as Picture
    from PIL import ImageDraw

    grid = sequence.grid
    objects = sequence.objects
    widest = min(WIDEST, math.isqrt(ANIMATION_PIXELS // grid.frames))
    shrink = math.ceil(max(grid.shape[-2:]) / widest)
    brightness = Brightness.of(projected(image(t)) for t in sample_frames(grid.frames)) if image else None
    ink = GREYS + trees.hues(sequence) * HUES // 360
    x_and_y = (objects.centroid[:, :-3:-1] + 0.5) / shrink
    earlier = np.arange(len(objects))  # an object's predecessor; itself where its tail ends
    if sequence.lineage:
        earlier = np.where(sequence.lineage.parent < 0, earlier, sequence.lineage.parent)

    def frame(t: int) -> Picture.Image:
        owners = _owners(objects, t, shrink)
        pixels = np.zeros(owners.shape, np.uint8)
        if image and brightness:
            # Every fourth grey of the palette is enough for the eye, and compresses far better.
            pixels = brightness.greys(binned(projected(image(t)), (shrink, shrink))) // 8 * 4
        rim = _rim(owners)
        pixels[rim] = ink[owners[rim]]
        picture = Picture.fromarray(pixels)
        picture.putpalette(_palette())

        tails = [np.arange(objects.bounds[t], objects.bounds[t + 1])]
        for _ in range(TAIL):
            tails.append(earlier[tails[-1]])
        pen = ImageDraw.Draw(picture)
        for tail in np.stack(tails, axis=1):
            pen.line(x_and_y[tail].ravel().tolist(), int(ink[tail[0]]))
        pen.text((4, 2), str(grid.numbers[t]), GREYS - 1)
        return picture

    frames = ordered_map(frame, range(grid.frames), workers)
    file = io.BytesIO()
    settings = {"duration": FRAME_MILLISECONDS, "loop": 0, "comment": CREATOR, "optimize": False}
    next(frames).save(file, "gif", save_all=True, append_images=frames, **settings)
    return file.getvalue()


def _palette() -> bytes:
    greys = np.linspace(0, 1, GREYS)[:, None].repeat(3, axis=1)
    hues = trees.colours(np.arange(HUES) * 360 / HUES, PALE)
    return (255 * np.vstack([greys, hues])).astype(np.uint8).tobytes()


def _owners(objects: Objects, t: int, shrink: int) -> np.ndarray:
    """Frame `t`, binned, with each object's index and -1 around them. In 3D, small objects lie in front."""
    grid = objects.grid
    height, width = (math.ceil(side / shrink) for side in grid.shape[-2:])
    runs = objects.runs_in(t, t + 1)
    *_, y, x = coordinates(runs.start, grid)
    left = x // shrink
    right = (x + runs.length - 1) // shrink + 1
    runs = Runs(y // shrink * width + left, right - left, runs.owner).rows(y % shrink == 0)
    largest_first = np.argsort(-objects.area[runs.owner], kind="stable")
    index, owner = runs.rows(largest_first).pixels()
    owners = np.full(height * width, -1, np.int32)
    owners[index] = owner
    return owners.reshape(height, width)


def _rim(owners: np.ndarray) -> np.ndarray:
    """The objects' pixels that have a neighbour of another owner."""
    around = np.pad(owners, 1, "edge")
    neighbours = [around[2:, 1:-1], around[:-2, 1:-1], around[1:-1, 2:], around[1:-1, :-2]]
    return (owners >= 0) & np.any([neighbour != owners for neighbour in neighbours], axis=0)
