"""Fluorescent nuclei: smooth, mottled, dim, lobed, overlapping, dividing and dying; in 2D or as slices of a volume."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from cellpipe.synthetic.images.crowd import Crowding, Ellipse, bent_grid, strewn
from cellpipe.synthetic.images.dice import Dice, softened, step
from cellpipe.synthetic.images.picture import Picture

OUTLINE_MARGIN = 0.3  # pixels: people draw a little outside the place where the light has fallen to half
LAYER_DISTANCE = 1.9  # between layers of nuclei in a volume, in their half-heights


class Nucleus(NamedTuple):
    """`gain` is its brightness, `mottle` how much more uneven it is than others, and `z` is in its half-heights.

    Where some of the label is free, it fills a dividing nucleus, around `plates` of chromosomes. These lie across the
    long axis, at so many half-lengths from the middle.
    """

    shape: Ellipse
    gain: float
    mottle: float = 1.0
    z: float = 0.0
    dying: bool = False
    plates: tuple[float, ...] = ()


@dataclass(frozen=True)
class Stain:
    """How the nuclei of one image look.

    Attributes
    ----------
    texture : the logarithm of the light's variation inside nuclei, for each pixel.
    blebs : the same for dying nuclei, which fall into bright beads.
    dome : the power of a nucleus's thickness in its brightness; 0 is an even disc.
    rim : the extra light of the nuclear envelope.
    lopsided : the logarithm of the most by which one side is brighter than the middle.
    lobed : the share of nuclei that are kidney-shaped or lobed.
    """

    texture: np.ndarray
    blebs: np.ndarray
    dome: float
    rim: float
    lopsided: float
    lobed: float

    @classmethod
    def drawn(cls, dice: Dice, side: int, diameter: float) -> "Stain":
        shape = (side, side)
        area = diameter**2
        texture = dice.factor(0.02, 0.35) * dice.field(shape, max(diameter * dice.factor(0.02, 0.07), 0.5))
        texture += dice.factor(0.02, 0.45) * dice.field(shape, diameter * dice.factor(0.07, 0.2))
        if dice.chance(0.45):  # nucleoli
            holes = dice.spots(shape, dice.factor(1, 5) / area, diameter * dice.between(0.05, 0.13))
            texture -= dice.factor(0.3, 2.0) * step(holes - 0.5, 0.5)
        if dice.chance(0.4):  # heterochromatin and other foci
            foci = dice.spots(shape, dice.factor(0.5, 15) / area, diameter * dice.between(0.025, 0.09))
            texture += np.log1p(dice.factor(0.3, 3.5) * foci)
        if dice.chance(0.25):  # clumps of chromatin in some nuclei, far brighter than the rest of them
            clustered = dice.factor(0.5, 4) / area * np.exp(1.2 * dice.field(shape, diameter / 3))
            clumps = dice.spots(shape, clustered, diameter * dice.between(0.05, 0.12))
            texture += np.log1p(dice.factor(0.7, 4) * clumps)
        blebs = np.log(0.25 + dice.spots(shape, 14 / area, diameter * 0.06))
        return cls(
            texture,
            blebs,
            dome=dice.sometimes(0.6, 0.15, 1.3),
            rim=dice.sometimes(0.15, 0.15, 2.0),
            lopsided=dice.factor(0.03, 0.7),
            lobed=dice.sometimes(0.4, 0.05, 0.6),
        )


def _in_their_phases(dice: Dice, cells: list[Ellipse]) -> Iterator[Nucleus]:
    """Most nuclei rest. Some condense, line up as a plate, part into two, or die."""
    unlike = dice.factor(0.08, 0.9)
    busy = dice.sometimes(0.6, 0.04, 0.35)
    free_label = dice.chance(0.35)
    for cell in cells:
        gain = float(np.exp(unlike * np.clip(dice.rng.standard_normal(), -2.8, 2.2)))
        radius = (cell.long * cell.short) ** 0.5
        if not dice.chance(busy):
            yield Nucleus(cell, gain, dice.factor(0.6, 1.5))
            continue
        condensed = gain * dice.factor(1, 3)
        phase = dice.pick({"prophase": 1, "metaphase": 1.5, "anaphase": 1.5, "telophase": 1.5, "dying": 1})
        if free_label and phase in ("metaphase", "anaphase"):
            stretch = dice.between(1, 1.15) if phase == "metaphase" else dice.between(1.1, 1.45)
            apart = dice.between(0.35, 0.65)
            plates = (dice.between(-0.2, 0.2),) if phase == "metaphase" else (-apart, apart)
            yield Nucleus(cell._replace(long=radius * stretch, short=radius / stretch), gain, plates=plates)
        elif phase == "prophase":
            yield Nucleus(cell, gain * dice.factor(1, 1.6), mottle=2.5)
        elif phase == "metaphase":
            plate = cell._replace(long=radius * dice.between(0.75, 1.15), short=radius * dice.between(0.25, 0.6))
            yield Nucleus(plate, condensed, mottle=1.5)
        elif phase == "dying":
            shrunk = cell._replace(long=radius * dice.between(0.6, 1), short=radius * dice.between(0.5, 0.7))
            yield Nucleus(shrunk, condensed, dying=dice.chance(0.6))
        else:
            width = dice.between(0.2, 0.36) if phase == "anaphase" else dice.between(0.36, 0.6)
            half = cell._replace(long=radius * dice.between(0.55, 0.85), short=radius * width)
            apart = half.short + radius * dice.between(0.03, 0.55)
            for way in (-1, 1):
                sister = half.moved(radius * dice.between(-0.1, 0.1), way * apart)
                yield Nucleus(sister._replace(angle=half.angle + dice.between(-0.25, 0.25)), condensed)


def _crowd(dice: Dice, side: int, diameter: float, layers: int) -> list[Nucleus]:
    crowding = Crowding(
        cover=dice.factor(0.05, 0.85) / layers**0.5,
        clinging=dice.between(0, 0.85),
        closeness=dice.between(0.72, 1.08),
        alignment=dice.between(0, 0.7),
    )
    spread = dice.between(0.06, 0.28)
    aspect = (1.0, dice.factor(1.15, 2.2) if dice.chance(0.9) else dice.between(2.2, 4))
    if layers == 1:
        return list(_in_their_phases(dice, strewn(dice, side, diameter, spread, aspect, crowding)))
    focus = dice.between(-1, 1)
    uneven = dice.factor(0.05, 0.5)
    heights = [focus + LAYER_DISTANCE * (layer - 1) for layer in range(layers) if layer == 1 or dice.chance(0.6)]
    return [
        nucleus._replace(z=height + uneven * dice.between(-1, 1))
        for height in heights
        for nucleus in _in_their_phases(dice, strewn(dice, side, diameter, spread, aspect, crowding))
    ]


def _reach(dice: Dice, nucleus: Nucleus, stain: Stain, y: np.ndarray, x: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """How far out pixels lie, with 1 on the outline; and their place along a random direction, in the same unit."""
    along, across = nucleus.shape.axes(y, x)
    along /= nucleus.shape.long
    across /= nucleus.shape.short
    reach = np.sqrt(along * along + across * across)
    if dice.chance(stain.lobed):
        turn = np.arctan2(across, along) - dice.between(0, 6.3)
        dents = np.exp(dice.between(2, 8) * (np.cos(dice.pick({1: 3, 2: 1, 3: 1}) * turn) - 1))
        reach *= 1 + dice.between(0.15, 0.7) * dents
    return reach, dice.between(-1, 1) * along + dice.between(-1, 1) * across


def _chromosomes(
    dice: Dice, nucleus: Nucleus, stain: Stain, y: np.ndarray, x: np.ndarray, window: tuple[slice, slice]
) -> np.ndarray:
    """The light of a nucleus's plates, with peaks of about 1; smooth, or in beads."""
    along, across = nucleus.shape.axes(y[window], x[window])
    width = dice.between(0.15, 0.35)
    plates = sum(np.exp(-(((along / nucleus.shape.long - place) / width) ** 2)) for place in nucleus.plates)
    beads = np.exp(dice.between(0, 1) * stain.blebs[window])
    return plates * np.exp(-((across / nucleus.shape.short / 0.65) ** 4)) * beads


def nuclei(dice: Dice, side: int, diameter: float, volume: bool = False) -> Picture:
    """A square of nuclei about `diameter` pixels across; for a `volume`, with the planes above and below."""
    stain = Stain.drawn(dice, side, diameter)
    y, x = bent_grid(dice, side, diameter, dice.factor(0.01, 0.06), dice.factor(0.002, 0.015))
    crowd = _crowd(dice, side, diameter, layers=3 if volume else 1)
    faintest = dice.sometimes(0.2, 0.01, 0.15) or 1.0  # in some cultures many cells have all but lost the label
    dimmed = dice.between(0.2, 0.7)
    crowd = [each._replace(gain=each.gain * faintest) if dice.chance(dimmed) else each for each in crowd]
    slice_distance = dice.factor(0.25, 1.1)  # in half-heights, as is the next
    axial_blur = dice.factor(0.06, 0.5)
    planes = np.array([0, -slice_distance, slice_distance] if volume else [0], np.float32)[:, None, None]
    piling = dice.between(0, 1) ** 2  # how far overlapping nuclei add their light, rather than press on each other
    furrow = dice.sometimes(0.6, 0.1, 0.7)  # the light that is lost where two press on each other

    light, summed = np.zeros((2, len(planes), side, side), np.float32)
    labels = np.zeros((side, side), np.int32)
    deepest, second = np.full((2, side, side), -9, np.float32)
    centrality = np.ones(len(crowd) + 1, np.float32)
    for label, nucleus in enumerate(crowd, 1):
        window = nucleus.shape.window(side, 1.25 * nucleus.shape.long + 2)
        reach, slope = _reach(dice, nucleus, stain, y[window], x[window])
        radius = (nucleus.shape.long * nucleus.shape.short) ** 0.5
        thickness = np.sqrt(np.maximum(1 - reach * reach, 0.03))
        texture = stain.blebs[window] if nucleus.dying else nucleus.mottle * stain.texture[window]
        own = nucleus.gain * np.exp(texture.clip(-3, 1.8) + stain.lopsided * slope.clip(-1, 1))
        own *= step((1 - reach) * radius) * thickness**stain.dome
        if nucleus.plates:
            own *= 1 + dice.factor(0.7, 3.5) * _chromosomes(dice, nucleus, stain, y, x, window)
        own *= 1 + stain.rim * np.exp(-(((0.93 - reach) * 7) ** 2))
        centrality[label] = max(1 - nucleus.z**2, 0) ** 0.5
        depth = (centrality[label] - reach) * radius + OUTLINE_MARGIN if centrality[label] > 0 else -9 - reach
        if volume:
            top, bottom = ((nucleus.z + way * thickness - planes) / axial_blur for way in (1, -1))
            own = own * (np.tanh(0.8 * top) - np.tanh(0.8 * bottom)) / 2  # close to a Gaussian's integral
        summed[:, *window] += own
        np.maximum(light[:, *window], own, out=light[:, *window])
        labels[window][depth > np.maximum(deepest[window], 0)] = label
        second[window] = np.maximum(second[window], np.minimum(depth, deepest[window]))
        deepest[window] = np.maximum(deepest[window], depth)

    light += piling * (summed - light)
    light *= 1 - furrow * (1 - piling) * (second > -0.5) * np.exp(-(((deepest - second) / 1.5) ** 2))
    if faintest == 1 and dice.chance(0.3):  # stain that leaks into the cytoplasm
        around = softened(np.minimum(light, 1), diameter * dice.between(0.25, 0.5))
        cytoplasm = step(around - 0.08 * np.exp(0.7 * dice.field((side, side), diameter / 3)), dice.factor(0.03, 0.3))
        light += dice.factor(0.02, 0.22) * cytoplasm * np.exp(0.25 * dice.field((side, side), diameter / 12))
    return Picture(light, labels, diameter, centrality if volume else None, faintest=faintest)
