"""The overlay animation."""

import io

import numpy as np

from cellpipe.base.parallel import ordered_map
from cellpipe.model import Sequence
from cellpipe.view import trees
from cellpipe.view.plots import CREATOR
from cellpipe.view.screen import Image, Screen

TAIL = 10  # links
ANIMATION_PIXELS = 1 << 28  # of all frames together, which the encoder holds at once


def animation(sequence: Sequence, image: Image | None, workers: int = 1) -> bytes:
    """A GIF of the movie with outlines and tails."""
    from PIL import Image as Picture
    from PIL import ImageDraw

    grid, objects = sequence.grid, sequence.objects
    screen = Screen.within(min(1200, int((ANIMATION_PIXELS / grid.frames) ** 0.5)), sequence, image)
    # The palette has 128 greys and then 128 hues.
    palette = np.vstack([np.linspace(0, 1, 128)[:, None].repeat(3, 1), trees.colours(np.arange(128) * 360 / 128, 0.25)])
    ink, place = 128 + trees.hues(sequence) * 128 // 360, screen.placed(objects.centroid)[:, ::-1]
    own = np.arange(len(objects))
    before = np.where(sequence.lineage.parent < 0, own, sequence.lineage.parent) if sequence.lineage else own

    def frame(t: int) -> Picture.Image:
        pixels, owners, paths = screen.picture(t) // 8 * 4, screen.owners(t), [own[slice(*objects.bounds[t : t + 2])]]
        around = np.pad(owners, 1, "edge")
        sides = around[2:, 1:-1], around[:-2, 1:-1], around[1:-1, 2:], around[1:-1, :-2]
        rim = (owners > 0) & np.any([side != owners for side in sides], axis=0)
        pixels[rim] = ink[paths[0][owners[rim] - 1]]
        picture = Picture.fromarray(pixels)
        picture.putpalette((255 * palette).astype(np.uint8).tobytes())
        pen = ImageDraw.Draw(picture)
        for _ in range(TAIL):
            paths.append(before[paths[-1]])
        for path in np.stack(paths, axis=1):
            pen.line(place[path].ravel().tolist(), int(ink[path[0]]))
        pen.text((4, 2), str(grid.numbers[t]), 127)
        return picture

    frames, file = ordered_map(frame, range(grid.frames), workers), io.BytesIO()
    next(frames).save(
        file, "gif", save_all=True, append_images=frames, duration=120, loop=0, comment=CREATOR, optimize=False
    )
    return file.getvalue()
