"""Where the cells of an image lie: scattered, in colonies or as a closed sheet. Each starts as an ellipse."""

import math
from typing import NamedTuple

import numpy as np

from cellpipe.base.compiled import compiled
from cellpipe.synthetic.images.dice import Dice

TRIES = 6  # for each cell that is wanted
COLONY_EDGE = 0.2  # the chance that one side of an image is bare
MOST_CELLS = 400  # which bounds the time for an image of tiny cells


class Ellipse(NamedTuple):
    """The centre and the half-axes in pixels, and the long axis's angle from x towards y."""

    y: float
    x: float
    long: float
    short: float
    angle: float

    def axes(self, y: np.ndarray, x: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """How far pixels lie from the centre, along and across the long axis."""
        cos = math.cos(self.angle)
        sin = math.sin(self.angle)
        down = y - self.y
        right = x - self.x
        return right * cos + down * sin, down * cos - right * sin

    def moved(self, along: float, across: float = 0) -> "Ellipse":
        cos = math.cos(self.angle)
        sin = math.sin(self.angle)
        return self._replace(y=self.y + along * sin + across * cos, x=self.x + along * cos - across * sin)

    def window(self, side: int, reach: float) -> tuple[slice, slice]:
        """The part of a square image that lies within `reach` pixels of the centre."""
        rows, columns = (
            slice(min(max(int(middle - reach), 0), side), min(max(int(middle + reach) + 2, 0), side))
            for middle in (self.y, self.x)
        )
        return rows, columns


class Crowding(NamedTuple):
    """How cells are strewn.

    Attributes
    ----------
    cover : the share of the image that they should take.
    clinging : the chance that a cell lies against an earlier one.
    closeness : the least distance between two, where 1 is touching and less is pressing or overlapping.
    alignment : the chance that a clinging cell lies parallel to the other.
    """

    cover: float
    clinging: float
    closeness: float
    alignment: float


def sizes(dice: Dice, count: int, diameter: float, spread: float, aspect: tuple[float, float]) -> np.ndarray:
    """Rows of a long and a short half-axis. `spread` is the standard deviation of the diameter's logarithm."""
    radius = diameter / 2 * np.exp(spread * dice.rng.standard_normal(count).clip(-2.2, 2.6))
    stretch = np.sqrt(np.exp(dice.rng.uniform(math.log(aspect[0]), math.log(aspect[1]), count)))
    return np.stack([radius * stretch, radius / stretch], axis=1)


def strewn(
    dice: Dice, side: int, diameter: float, spread: float, aspect: tuple[float, float], crowding: Crowding
) -> list[Ellipse]:
    """Cells that keep their distance, some of them beyond the image's sides."""
    margin = diameter / 2
    wanted = min(math.ceil(crowding.cover * (side + 2 * margin) ** 2 / (math.pi * margin**2)), MOST_CELLS)
    axes = sizes(dice, wanted * TRIES, diameter, spread, aspect)
    placed = _place(dice.rng, axes, wanted, float(side), margin, *map(float, crowding[1:]))
    if dice.chance(COLONY_EDGE):
        way = dice.between(0, 2 * math.pi)
        beyond = (placed[:, :2] - side / 2) @ [math.sin(way), math.cos(way)]
        placed = placed[beyond < side * dice.between(-0.3, 0.15)]
    return [Ellipse(*row) for row in placed.tolist()]


@compiled
def _extent(long: float, short: float, turn: float) -> float:
    """How far an ellipse reaches in a direction: between its radius there and its shadow's length."""
    cos = math.cos(turn)
    sin = math.sin(turn)
    radius = long * short / math.hypot(short * cos, long * sin)
    return 0.7 * radius + 0.3 * math.hypot(long * cos, short * sin)


@compiled
def _place(
    rng: np.random.Generator,
    axes: np.ndarray,
    wanted: int,
    side: float,
    margin: float,
    clinging: float,
    closeness: float,
    alignment: float,
) -> np.ndarray:
    placed = np.zeros((wanted, 5))
    count = 0
    for long, short in axes:
        y = rng.uniform(-margin, side + margin)
        x = rng.uniform(-margin, side + margin)
        angle = rng.uniform(0, 2 * math.pi)
        if count and rng.random() < clinging:
            other_y, other_x, other_long, other_short, other_angle = placed[int(rng.random() * count)]
            if rng.random() < alignment:
                angle = other_angle + rng.normal(0, 0.15)
            way = rng.uniform(0, 2 * math.pi)
            touching = _extent(long, short, way - angle) + _extent(other_long, other_short, way - other_angle)
            apart = touching * (closeness + rng.uniform(0.01, 0.2))
            y = other_y + apart * math.sin(way)
            x = other_x + apart * math.cos(way)
        free = -margin <= min(y, x) and max(y, x) <= side + margin
        for other_y, other_x, other_long, other_short, other_angle in placed[:count]:
            apart = math.hypot(y - other_y, x - other_x)
            if free and apart < (long + other_long) * closeness:
                way = math.atan2(y - other_y, x - other_x)
                touching = _extent(long, short, way - angle) + _extent(other_long, other_short, way - other_angle)
                free = apart >= closeness * touching
        if free:
            placed[count] = y, x, long, short, angle
            count += 1
            if count == wanted:
                break
    return placed[:count]


def bent_grid(dice: Dice, side: int, diameter: float, bend: float, fray: float) -> tuple[np.ndarray, np.ndarray]:
    """Each pixel's y and x, displaced so that shapes drawn on them are irregular.

    `bend` and `fray` are the displacements, in diameters, over a whole cell and along short bits of its outline.
    """
    shape = (side, side)
    y, x = (
        straight
        + bend * diameter * dice.field(shape, 0.3 * diameter)
        + fray * diameter * dice.field(shape, max(0.06 * diameter, 0.8))
        for straight in np.indices(shape, np.float32)
    )
    return y, x
