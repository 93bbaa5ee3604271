"""Which cells are shown under which optics, and what else lies on the slide."""

from collections.abc import Callable
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from cellpipe.synthetic.images import optics
from cellpipe.synthetic.images.bodies import Culture, Form, culture
from cellpipe.synthetic.images.depth import sliced, tissue
from cellpipe.synthetic.images.dice import Dice, softened, step
from cellpipe.synthetic.images.nuclei import nuclei
from cellpipe.synthetic.images.picture import Picture

Optics = Callable[[Dice, Culture, optics.Anatomy, float], np.ndarray]
GLOWING = (optics.cytoplasm, optics.membranes)
NUCLEAR_BLUR, CELLULAR_BLUR = 0.08, 0.035  # the most, in diameters; a whole cell is larger than its nucleus
FEWEST_TO_MEASURE = 3  # whole cells in an image; with fewer, the diameter that was asked for stands


class Kind(NamedTuple):
    """`share` of all pictures; the range of `diameters` in pixels, as the network sees such cells; their `optics`."""

    share: float
    diameters: tuple[float, float]
    optics: dict[Optics, float]


def _mix(**shares: float) -> dict[Optics, float]:
    return {getattr(optics, name): share for name, share in shares.items()}


KINDS = {
    "nuclei": Kind(26, (13, 44), {}),
    "nuclei in 3D": Kind(10, (14, 40), {}),
    "spread": Kind(17, (20, 52), _mix(cytoplasm=6, phase_contrast=3.5, interference=1, bright_field=1, any_contrast=1)),
    "spindle": Kind(11, (14, 32), _mix(low_power=5, phase_contrast=2.5, cytoplasm=1.5, bright_field=1, any_contrast=1)),
    "sheet": Kind(
        17,
        (20, 52),
        _mix(interference=3, bright_field=2.5, phase_contrast=2.5, membranes=1, cytoplasm=1.5, any_contrast=1.5),
    ),
    "round": Kind(
        6, (13, 40), _mix(bright_field=3, phase_contrast=2, interference=1, cytoplasm=1, membranes=1, any_contrast=1.5)
    ),
    "yeast": Kind(4, (16, 36), _mix(bright_field=3, phase_contrast=3, interference=1.5, cytoplasm=1, any_contrast=1)),
    "rods": Kind(4, (16, 32), _mix(phase_contrast=3, low_power=1, cytoplasm=2, bright_field=1)),
    "cells in 3D": Kind(3, (16, 48), {}),
    "tissue": Kind(2, (14, 44), {}),
    "tissue in 3D": Kind(1.5, (20, 44), {}),
    "empty": Kind(7, (13, 48), {}),
}


def random_picture(dice: Dice, side: int, kind: str | None = None, diameter: float | None = None) -> Picture:
    """A square image of one of `KINDS`, before the camera adds its noise.

    >>> picture = random_picture(Dice(1), 64, "yeast", diameter=16)
    >>> picture.planes.shape, bool(picture.labels.any())
    ((1, 64, 64), True)
    """
    kind = kind or dice.pick({name: each.share for name, each in KINDS.items()})
    diameter = diameter or dice.factor(*KINDS[kind].diameters)
    if kind == "empty":
        blank = np.zeros((dice.pick({1: 3, 3: 1}), side, side), np.float32)
        picture = Picture(blank, np.zeros((side, side), np.int32), diameter, glows=dice.chance(0.5))
    elif kind.startswith("nuclei"):
        picture = nuclei(dice, side, diameter, volume=kind == "nuclei in 3D")
    elif kind.startswith("tissue"):
        picture = tissue(dice, side, diameter, volume=kind == "tissue in 3D")
    elif kind == "cells in 3D":
        forms: dict[Form, float] = {"spread": 2, "spindle": 1, "round": 1}
        picture = _whole_cells(dice, side, diameter, dice.pick(forms), optics.cytoplasm, volume=True)
    else:
        picture = _whole_cells(dice, side, diameter, kind, dice.pick(KINDS[kind].optics))  # type: ignore[arg-type]
    return _through_the_lens(dice, _with_debris(dice, picture), NUCLEAR_BLUR if "nuclei" in kind else CELLULAR_BLUR)


def _whole_cells(dice: Dice, side: int, diameter: float, form: Form, seen_by: Optics, volume: bool = False) -> Picture:
    cells = culture(dice, side, diameter, form)
    light = seen_by(dice, cells, optics.Anatomy.of(dice, cells, diameter), diameter)
    inside = cells.labels > 0
    faintest = 1.0
    if inside.any():
        light = light / (np.percentile(np.abs(light[inside]), 80) + 1e-6)
        if seen_by is optics.cytoplasm:  # a lamella that drowns in the noise would teach the network to invent one
            faintest = float(np.clip(2.5 * np.percentile(light[inside], 25), 0.05, 1))
    light = light.astype(np.float32)
    diameter = _measured(cells, diameter)
    picture = sliced(dice, cells, light, diameter) if volume else Picture(light[None], cells.labels, diameter)
    return replace(picture, glows=seen_by in GLOWING, faintest=faintest)


def _measured(cells: Culture, asked: float) -> float:
    """The median diameter of the cells that the image's sides do not cut."""
    labels = cells.labels
    area = np.bincount(labels.ravel())
    area[np.concatenate([[0], labels[0], labels[-1], labels[:, 0], labels[:, -1]])] = 0
    whole = area[area > 0]
    return float(2 * np.sqrt(np.median(whole) / np.pi)) if len(whole) >= FEWEST_TO_MEASURE else asked


def _with_debris(dice: Dice, picture: Picture) -> Picture:
    """Specks far smaller than a cell, droplets, dust out of focus, and scratches or the walls of a well."""
    shape = picture.labels.shape
    diameter = picture.diameter
    debris = np.zeros(shape, np.float32)
    if dice.chance(0.45):
        radius = max(diameter * dice.factor(0.015, 0.055), 0.5)
        debris += dice.factor(0.2, 3) * dice.spots(shape, dice.factor(0.02, 1.5) / diameter**2, radius)
    if not picture.glows:
        debris = dice.sign() * (debris - dice.between(0, 1) * softened(debris, 2))
        if dice.chance(0.2):
            dust = dice.spots(shape, 1.5 / debris.size, dice.between(2, 6))
            debris += dice.sign() * dice.factor(0.05, 0.4) * (dust - softened(dust, 4))
        if dice.chance(0.25) and picture.labels.any():  # droplets, granules and the remains of dead cells
            radius = diameter * dice.between(0.04, 0.1)
            droplets = dice.spots(shape, dice.factor(0.05, 1) / diameter**2 * (picture.labels == 0), radius)
            debris += dice.sign() * dice.factor(0.3, 2) * _fringed(dice, droplets)
        if dice.chance(0.15):  # dust on the lens makes faint rings as large as a cell
            dust = dice.spots(shape, 1.5 / debris.size, diameter * dice.between(0.15, 0.45))
            debris += dice.sign() * dice.factor(0.02, 0.1) * _fringed(dice, dust)
    if dice.chance(0.03 if picture.glows else 0.15):
        y, x = np.indices(shape, np.float32)
        radius = dice.factor(0.6, 20) * shape[0]
        way = dice.between(0, 2 * np.pi)
        middle = shape[0] / 2 + (radius + dice.between(-0.5, 0.5) * shape[0]) * np.array([np.sin(way), np.cos(way)])
        apart = (np.hypot(y - middle[0], x - middle[1]) - radius) / dice.factor(0.7, 4)
        wall = np.exp(-(apart**2)) * (1 if picture.glows else np.cos(dice.between(0, 2) * apart + way))
        debris += dice.factor(0.1, 0.5 if picture.glows else 3) * wall
    return replace(picture, planes=picture.planes + debris)


def _fringed(dice: Dice, spots: np.ndarray) -> np.ndarray:
    """Soft spots as discs with a sharp edge, around which the light swings the other way."""
    discs = step(spots - 0.5, dice.between(0.15, 0.5))
    return discs - dice.between(0.3, 1) * softened(discs, dice.between(1, 3))


def _through_the_lens(dice: Dice, picture: Picture, blurriest: float) -> Picture:
    """Blur, more in some places than in others, and the glow of light from out of focus."""
    diameter = picture.diameter
    planes = softened(picture.planes, diameter * dice.factor(0.01, blurriest))
    if picture.glows and dice.chance(2.5 * blurriest):
        astray = np.clip(dice.field(picture.labels.shape, diameter), 0, 1)
        planes = planes + astray * (softened(planes, diameter * dice.between(0.05, 0.11)) - planes)
    if picture.glows and dice.chance(0.6):
        planes = planes + dice.factor(0.05, 0.9) * picture.faintest**0.5 * softened(
            planes.mean(axis=0), diameter * dice.factor(0.15, 1)
        )
    return replace(picture, planes=planes)
