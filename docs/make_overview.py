"""Draw the README's picture: python docs/make_overview.py docs/overview.png"""

import sys

import numpy as np
from matplotlib import colormaps
from matplotlib.figure import Figure
from skimage.morphology import dilation
from skimage.segmentation import find_boundaries

import cellpipe
from cellpipe.simulate import Simulation, simulate

SHOWN = (0, 23, 47)  # frames
COLOURS = colormaps["tab10"]


def outlined(image, labels, colour_of_track):
    low, high = np.percentile(image, [1, 99.8])
    picture = np.repeat(np.clip((image - low) / (high - low), 0, 1)[..., None], 3, axis=-1)
    edge = dilation(find_boundaries(labels)) & (labels > 0)
    picture[edge] = np.reshape([colour_of_track[label] for label in labels[edge]], (-1, 3))
    return picture


def draw_trees(axes, result):
    """Each founder's descendants in a colour of their own. Returns the colour of each track's label."""
    track = result.lineage.track
    parent = result.lineage.parent
    frame = result.objects.frame
    colour_of_track = {}
    leaves = []

    def draw(first, colour):
        colour_of_track[track[first]] = colour
        last = np.flatnonzero(track == track[first])[-1]
        rows = [draw(child, colour) for child in np.flatnonzero(parent == last)]
        if not rows:
            leaves.append(last)
        row = np.mean(rows) if rows else len(leaves)
        axes.plot([frame[first], frame[last] + 1], [row, row], color=colour)
        axes.plot([frame[last] + 1] * len(rows), rows, color=colour)
        return row

    for number, founder in enumerate(np.flatnonzero(parent < 0)):
        draw(founder, COLOURS(number % COLOURS.N)[:3])
    axes.set(title="lineages out", xlabel="frame", yticks=[])
    axes.spines[["left", "top", "right"]].set_visible(False)
    return colour_of_track


def main(path):
    images = simulate(Simulation(shape=(200, 200), frames=48, cells=4, cycle=18, speed=0.1, seed=4)).images()
    result = cellpipe.track(cellpipe.segment_cells(images, axes="TYX"), images)
    figure = Figure((10, 4.2), layout="constrained")
    panels = figure.subplot_mosaic("abcTT;defTT")
    colour_of_track = draw_trees(panels["T"], result)
    labels = result.to_array()
    for raw, drawn, t in zip("abc", "def", SHOWN):
        panels[raw].imshow(images[t], cmap="gray")
        panels[raw].set(title=f"frame {t}", xticks=[], yticks=[])
        panels[drawn].imshow(outlined(images[t], labels[t], colour_of_track))
        panels[drawn].set(xticks=[], yticks=[])
    panels["a"].set_ylabel("images in")
    panels["d"].set_ylabel("masks out")
    figure.savefig(path, dpi=90)


if __name__ == "__main__":
    main(sys.argv[1])
