"""The crops that the network learns from: simulated ones, and pieces of outlined images."""

import math
from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace

import numpy as np
from scipy import ndimage

from cellpipe.base.groups import largest
from cellpipe.masks.regions import distance
from cellpipe.segment.cells.maps import USUAL_DIAMETER, Levels, network_input, zoom_for
from cellpipe.synthetic.images import Dice, Picture, photographed, random_picture
from cellpipe.synthetic.images.dice import softened

# While it looks for the cells' size, the network is shown cells far too small and too large. It must say so.
TOO_SMALL, TOO_LARGE = (5.0, 13.0), (54.0, 190.0)  # diameters in pixels
MISFIT_CHANCES = {TOO_SMALL: 0.03, TOO_LARGE: 0.08, None: 0.89}
MISFIT_WEIGHT = 0.15  # of the outlines of such cells in the loss

Source = Callable[[Dice, int], Iterator[Picture]]
"""Gives any number of crops with their noise, each with so many pixels along a side. They may show one scene."""

TARGETS = ("foreground", "height", "border", "size", "weight")
"""What follows the network's input in an example: the `MAPS`, and how much each pixel counts in the loss."""


def simulated(dice: Dice, side: int) -> Iterator[Picture]:
    """One scene under ever new cameras. Drawing the scene takes far longer than photographing it."""
    misfit = dice.pick(MISFIT_CHANCES)
    scene = random_picture(dice, side, diameter=misfit and dice.factor(*misfit))
    while True:
        yield replace(scene, planes=photographed(dice, scene))


def outlined(planes: np.ndarray, labels: np.ndarray, centrality: np.ndarray | None = None) -> Picture:
    """A real plane with at least one outline, as a picture. `planes` and the rest are as in `Picture`."""
    area = np.bincount(labels[labels > 0])
    diameter = float(2 * np.sqrt(np.median(area[area > 0]) / np.pi))
    planes = planes.astype(np.float32)
    background = planes[0][labels <= 0]
    planes -= np.median(background) if len(background) else 0
    planes /= np.percentile(np.abs(planes[0][labels > 0]), 70) or 1
    # Crops are cut by interpolation, which does not average as shrinking the whole frame does.
    if (zoom := zoom_for(diameter)) < 1:
        planes = softened(planes, 0.4 * math.sqrt(zoom**-2 - 1))
    return Picture(planes, labels.astype(np.int32), diameter, centrality)


@dataclass(frozen=True, eq=False)
class Outlined:
    """A `Source` of turned, stretched and scaled pieces of real pictures.

    Attributes
    ----------
    harshness : of the camera that half of the crops pass through, as in `photographed`.
    misfits : whether some crops show the cells at a wrong size.
    """

    pictures: list[Picture]
    harshness: float = 0.5
    misfits: bool = True

    def __call__(self, dice: Dice, side: int) -> Iterator[Picture]:
        while True:
            yield self.crop(dice, side)

    def crop(self, dice: Dice, side: int) -> Picture:
        whole = self.pictures[dice.rng.integers(len(self.pictures))]
        misfit = dice.pick(MISFIT_CHANCES) if self.misfits else None
        zoom = dice.factor(*misfit) / whole.diameter if misfit else zoom_for(whole.diameter) * dice.factor(0.75, 1.33)
        angle = dice.between(0, 2 * math.pi)
        stretch = dice.factor(0.87, 1.15)
        turn = np.array([[math.cos(angle), -math.sin(angle)], [math.sin(angle), math.cos(angle)]])
        matrix = turn * [stretch, 1 / stretch] / zoom
        offset = _centre(dice, whole, side / zoom) - matrix @ [side / 2, side / 2]

        def cut(image: np.ndarray, order: int) -> np.ndarray:
            return ndimage.affine_transform(image, matrix, offset, (side, side), order=order, mode="mirror")

        planes = np.stack([cut(plane, order=1) for plane in whole.planes])
        crop = replace(whole, planes=planes, labels=cut(whole.labels, order=0), diameter=whole.diameter * zoom)
        return replace(crop, planes=photographed(dice, crop, self.harshness)) if dice.chance(0.5) else crop


def _centre(dice: Dice, picture: Picture, side: float) -> np.ndarray:
    """Of a crop: mostly near a cell, since sparse images are nearly all background."""
    places = dice.rng.integers(picture.labels.shape, size=(200, 2))
    in_a_cell = picture.labels[tuple(places.T)] > 0
    if dice.chance(0.15):
        return places[0]
    return places[in_a_cell.argmax()] + dice.rng.uniform(-0.35, 0.35, 2) * side


def borders(labels: np.ndarray) -> np.ndarray:
    """Mark the pixels that have two different cells among their neighbours.

    >>> borders(np.array([[1, 1, 2, 2, 0, 0]])).astype(int)
    array([[0, 1, 1, 0, 0, 0]])
    """
    highest = ndimage.maximum_filter(labels, 3)
    lowest = ndimage.minimum_filter(np.where(labels > 0, labels, labels.max() + 1), 3)
    return highest > lowest


def example(dice: Dice, picture: Picture) -> np.ndarray:
    """A crop in one of its eight flips: the network's input and then the `TARGETS`, as (channel, y, x)."""
    flips = tuple(axis for axis in (-2, -1) if dice.chance(0.5))
    planes = np.flip(picture.planes, flips)
    given = np.flip(picture.labels, flips)
    if dice.chance(0.5):
        planes = planes.swapaxes(-2, -1)
        given = given.T
    labels = np.ascontiguousarray(given.clip(0))
    inside = labels > 0
    cells = labels.max() + 1

    depth = distance(labels, (1, 1))
    height = depth / largest(labels[inside], depth[inside], cells, 1)[labels]
    if picture.centrality is not None:
        height *= picture.centrality[labels]

    # Small cells count as much as large ones when masks are scored, so their pixels weigh more.
    area = np.bincount(labels.ravel())
    smallness = np.sqrt(np.pi / 4 * picture.diameter**2 / np.maximum(area, 1)).clip(1, 2.5)
    fits = TOO_SMALL[1] * 0.9 < picture.diameter < TOO_LARGE[0] * 1.1
    weight = smallness[labels] * (given >= 0) * (1 if fits else MISFIT_WEIGHT)
    size = np.full(labels.shape, math.log(picture.diameter / USUAL_DIAMETER))
    channels = _channels(dice, np.ascontiguousarray(planes), not inside.any(), picture.glows)
    return np.stack([*channels, inside, height, borders(labels), size, weight], dtype=np.float32)


def _channels(dice: Dice, planes: np.ndarray, bare: bool, glows: bool) -> np.ndarray:
    """The input, as if the crop lay in a larger frame, which may have brighter cells and another median."""
    middle, span = Levels.of(planes[0, ::2, ::2])
    if dice.chance(0.6):
        middle += span * dice.between(-0.1, 0.1) - dice.between(0, 1) * (
            middle - np.percentile(planes[0, ::4, ::4], 15)
        )
    if bare and dice.chance(0.55):  # the cells elsewhere in the frame may outshine its background by far
        span *= dice.factor(2, 80)
    elif glows and dice.chance(0.1):  # or all the cells in this crop are dim ones
        span *= dice.factor(6, 60)
    else:
        span *= dice.factor(0.8, 1.6) if dice.chance(0.65) else dice.factor(1.3, 8)
    beside = planes[1:][:: dice.sign()] if len(planes) > 1 else None
    return network_input(planes[0], Levels(middle, span), beside)
