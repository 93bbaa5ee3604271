"""The outlines of whole cells: spread and ragged, spindles, sheets, round cells, budding yeast and rods."""

import math
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Literal, NamedTuple

import numpy as np

from cellpipe.masks.regions import distance
from cellpipe.synthetic.images.crowd import Crowding, Ellipse, bent_grid, strewn
from cellpipe.synthetic.images.dice import Dice

Form = Literal["spread", "spindle", "sheet", "round", "yeast", "rods"]
SHEET_SWELLING = 1.45  # cells of a sheet grow by this until they meet


class Limb(NamedTuple):
    """A process that tapers away from the cell's centre, and may `flare` out again. Lengths are in pixels.

    Its tip lies `curl` aside from the straight way. A branch goes along that way for `fork` of its length, and then
    turns aside.
    """

    angle: float
    length: float
    root: float
    tip: float
    flare: float
    curl: float = 0.0
    fork: float = 0.0


class Body(NamedTuple):
    """A cell: an ellipse or a rod, with processes. `rounded` cells have let go of the dish, as in mitosis."""

    shape: Ellipse
    limbs: tuple[Limb, ...] = ()
    rounded: bool = False
    rod: bool = False

    @property
    def reach(self) -> float:
        return max([self.shape.long, *(math.hypot(limb.length, limb.curl) + limb.flare for limb in self.limbs)])

    def depth(self, y: np.ndarray, x: np.ndarray) -> np.ndarray:
        """About how many pixels inside the outline each place lies; negative outside."""
        shape = self.shape
        along, across = shape.axes(y, x)
        if self.rod:
            return shape.short - np.hypot(np.maximum(np.abs(along) - (shape.long - shape.short), 0), across)
        depth = (1 - np.sqrt((along / shape.long) ** 2 + (across / shape.short) ** 2)) * shape.short
        for limb in self.limbs:
            out, aside = shape._replace(angle=limb.angle).axes(y, x)
            share = np.clip(out / limb.length, 0, 1)
            aside -= limb.curl * (np.maximum(share - limb.fork, 0) / (1 - limb.fork)) ** 1.5
            width = limb.tip + (limb.root - limb.tip) * (1 - share) ** 2 + limb.flare * share**4
            depth = np.maximum(depth, width - np.sqrt((out - share * limb.length) ** 2 + aside**2))
        return depth


@dataclass(frozen=True, eq=False)
class Culture:
    """Cells as they lie in an image. All but `bodies` have a value for each pixel.

    Attributes
    ----------
    depth : pixels inside its own cell, with what lies between pixels; negative on the background.
    reach : how far out in the cell's ellipse, with 1 on it.
    off_nucleus : the same, from a centre a little aside, where the nucleus lies.
    """

    form: Form
    bodies: list[Body]
    labels: np.ndarray
    depth: np.ndarray
    reach: np.ndarray
    off_nucleus: np.ndarray

    def painted(self, values: np.ndarray | list) -> np.ndarray:
        """An image with each body's value on its pixels."""
        return np.append(0, values).astype(np.float32)[self.labels]


def _limbs(dice: Dice, cell: Ellipse, form: Form, lanky: float) -> tuple[Limb, ...]:
    poles = [cell.angle + way + dice.between(-0.3, 0.3) for way in (0, math.pi) if dice.chance(0.85)]
    others = [dice.between(0, 2 * math.pi) for _ in range(dice.rng.poisson(2.2 if form == "spread" else 0.3))]
    limbs = []
    for angle in poles + others:
        length = (cell.long if angle in poles else (cell.long * cell.short) ** 0.5) * (1.1 + lanky * dice.between(0, 1))
        if form == "spread" and dice.chance(0.12):  # a tail that the cell leaves behind
            length *= dice.between(1.2, 2.5)
        fan = form == "spread" and dice.chance(0.25)
        tip = cell.short * dice.between(0.25, 0.6) if fan else max(cell.short * dice.between(0.04, 0.25), 0.8)
        flare = cell.short * dice.sometimes(0.3 if form == "spread" else 0, 0.15, 0.7)
        limb = Limb(angle, length, cell.short * dice.between(0.6, 1.15), tip, flare, length * dice.between(-0.2, 0.2))
        limbs.append(limb)
        if form == "spread" and dice.chance(0.2):
            aside = dice.sign() * length * dice.between(0.2, 0.45)
            limbs.append(limb._replace(length=length * dice.between(0.7, 1), curl=aside, fork=dice.between(0.3, 0.65)))
    return tuple(limbs)


def _adherent(dice: Dice, cells: list[Ellipse], form: Form) -> Iterator[Body]:
    lanky = dice.factor(0.3, 2.2)
    dividing = dice.sometimes(0.6, 0.03, 0.25)
    for cell in cells:
        if dice.chance(dividing):
            radius = (cell.long * cell.short) ** 0.5 * dice.between(0.6, 0.9)
            twins = dice.chance(0.4)
            ball = cell._replace(long=radius * (0.8 if twins else 1.08), short=radius * (0.75 if twins else 1))
            apart = ball.long * dice.between(0.8, 1.05)
            yield from (Body(ball.moved(way * apart), rounded=True) for way in ((-1, 1) if twins else (0,)))
        elif form == "sheet":
            swollen = cell._replace(long=cell.long * SHEET_SWELLING, short=cell.short * SHEET_SWELLING)
            yield Body(swollen, _limbs(dice, swollen, form, 0.3) if lanky > 1.2 else ())
        else:
            yield Body(cell, _limbs(dice, cell, form, lanky))


def _budding(dice: Dice, cells: list[Ellipse]) -> Iterator[Body]:
    for cell in cells:
        yield Body(cell)
        if dice.chance(0.35):
            radius = cell.short * dice.between(0.35, 0.75)
            bud = cell.moved(cell.long + 0.75 * radius, cell.short * dice.between(-0.4, 0.4))
            yield Body(bud._replace(long=1.1 * radius, short=radius))


def _rods(dice: Dice, cells: list[Ellipse]) -> Iterator[Body]:
    """Rods of one width. The long ones have mostly just divided, and lie end to end."""
    width = float(np.median([cell.short for cell in cells] or [1]))
    for cell in cells:
        rod = cell._replace(short=width * dice.between(0.92, 1.08), long=max(cell.long, 1.3 * width))
        if rod.long > 3.5 * width and dice.chance(0.6):
            half = rod._replace(long=rod.long / 2 + 0.15 * width)
            yield from (Body(half.moved(way * rod.long / 2), rod=True) for way in (-1, 1))
        else:
            yield Body(rod, rod=True)


def _bodies(dice: Dice, side: int, diameter: float, form: Form) -> list[Body]:
    def cells(size: float, spread: float, aspect: tuple[float, float], *crowding: float) -> list[Ellipse]:
        return strewn(dice, side, size * diameter, spread, aspect, Crowding(*crowding))

    cover = dice.factor(0.06, 0.9)
    match form:
        case "spread":
            aspect = (1.0, dice.factor(2, 9))
            found = cells(0.85, 0.28, aspect, 0.35 * cover, dice.between(0, 0.4), dice.between(1, 1.8), 0.3)
        case "spindle":
            aspect = (1.4, dice.factor(3, 6))
            found = cells(0.9, 0.17, aspect, cover, dice.between(0.2, 0.9), dice.between(0.75, 1.1), 0.7)
        case "sheet":
            aspect = (1, dice.factor(1.4, 3))
            found = cells(
                0.85, dice.between(0.1, 0.25), aspect, dice.between(0.2, 0.9), 0.93, dice.between(0.9, 1.2), 0.6
            )
        case "round":
            found = cells(1, dice.between(0.05, 0.2), (1, 1.3), cover, dice.between(0, 0.9), dice.between(0.85, 1), 0)
            return [Body(cell) for cell in found]
        case "yeast":
            return list(_budding(dice, cells(1.1, 0.16, (1, 1.5), cover, dice.between(0.5, 0.97), 0.93, 0)))
        case "rods":
            longest = dice.between(4, 8)
            found = cells(1.1, 0.08, (longest / 2, longest), cover, dice.between(0.3, 0.98), 0.8, dice.between(0.7, 1))
            return list(_rods(dice, found))
    return list(_adherent(dice, found, form))


def culture(dice: Dice, side: int, diameter: float, form: Form) -> Culture:
    """Cells of one form, about `diameter` pixels across. Where two overlap, a pixel goes to the one it is deeper in."""
    walled = form in ("round", "yeast", "rods")
    bend = dice.factor(0.005, 0.03) if walled else dice.factor(0.025, 0.09)
    y, x = bent_grid(dice, side, diameter, bend, 0.002 if walled else dice.factor(0.003, 0.025))
    bodies = _bodies(dice, side, diameter, form)
    labels = np.zeros((side, side), np.int32)
    claim, depth = np.full((2, side, side), -3, np.float32)
    reach, off_nucleus = np.zeros((2, side, side), np.float32)
    for label, body in enumerate(bodies, 1):
        shape = body.shape
        window = shape.window(side, 1.15 * body.reach + 0.2 * diameter)
        own = body.depth(y[window], x[window])
        # A rounded cell lies on top of its neighbours.
        strength = own / shape.short * (4 if body.rounded else 1)
        wins = (own > 0) & (strength > claim[window])
        labels[window][wins] = label
        claim[window][wins] = strength[wins]
        depth[window] = np.maximum(depth[window], own)
        along, across = shape.axes(y[window][wins], x[window][wins])
        along /= shape.long
        across /= shape.short
        reach[window][wins] = np.hypot(along, across)
        rounder = (shape.long / shape.short) ** 0.25  # a nucleus is less drawn out than its cell
        off_nucleus[window][wins] = np.hypot(
            along * rounder - dice.between(-0.25, 0.25), across / rounder - dice.between(-0.15, 0.15)
        )
    # Most cells thin out where they meet. Spindles may also creep over each other, and then leave no furrow.
    furrow = dice.between(0, 0.7) if form == "spindle" and dice.chance(0.6) else 1
    depth -= furrow * (labels > 0) * np.maximum(depth - distance(labels, (1, 1)) + 0.5, 0)
    return Culture(form, bodies, labels, depth, reach, off_nucleus)
