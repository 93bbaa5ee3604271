"""Whole cells as slices of a volume, and tissues whose cells fill the field and show only their junctions."""

import numpy as np

from cellpipe.base.groups import largest
from cellpipe.synthetic.images.bodies import Culture
from cellpipe.synthetic.images.crowd import bent_grid
from cellpipe.synthetic.images.dice import Dice, softened, step
from cellpipe.synthetic.images.picture import Picture

FARTHEST = 1.5  # diameters from its seed that a cell of a tissue may reach
THINNEST_SECTION = 0.25  # the least centrality; a tissue has no background into which a cell's cap could fade


def sliced(dice: Dice, cells: Culture, light: np.ndarray, diameter: float) -> Picture:
    """Glowing cells, each at a height of its own, in one plane and in one above and one below it.

    Heights are in a cell's half-heights. A cell is thickest where it lies deepest within its outline.
    """
    inside = cells.labels > 0
    count = len(cells.bodies)
    deepest = largest(cells.labels[inside], cells.depth[inside], count + 1, 1)[cells.labels]
    inwards = np.clip(cells.depth / deepest, 0, 1)
    thickness = np.sqrt(inwards * (2 - inwards))
    heights = dice.between(-1, 1) + dice.factor(0.05, 1) * dice.rng.uniform(-1, 1, count)
    height = cells.painted(heights)
    apart = dice.factor(0.25, 1.1)
    planes = np.array([0, -apart, apart], np.float32)[:, None, None]
    axial_blur = dice.factor(0.08, 0.5)
    in_focus = (
        np.tanh((height + thickness - planes) / axial_blur) - np.tanh((height - thickness - planes) / axial_blur)
    ) / 2
    astray = dice.between(0, 0.2) * softened(light, 0.1 * diameter)
    labels = cells.labels * (thickness > np.abs(height))
    centrality = np.sqrt(np.append(1, 1 - heights**2).clip(0)).astype(np.float32)
    return Picture(light * in_focus + astray, labels, diameter, centrality)


def tissue(dice: Dice, side: int, diameter: float, volume: bool = False) -> Picture:
    """Cells that each take the space nearest to a seed, with labelled junctions or membranes between them."""
    shape = (side, side)
    y, x = bent_grid(dice, side, diameter, dice.factor(0.01, 0.09), dice.factor(0.002, 0.02))
    apart = diameter * dice.factor(0.15, 0.4)
    planes = np.array([0, -apart, apart] if volume else [0], np.float32)[:, None, None]
    seeds = _seeds(dice, side, diameter, volume)
    edge = 0.8 * FARTHEST * diameter
    if dice.chance(0.3):  # the tissue covers only a part of the field
        covered = dice.field(shape, 2 * diameter) + dice.between(0, 1) > 0
        seeds = seeds[covered[*seeds[:, 1:].clip(0, side - 1).astype(int).T]]
        edge = diameter * dice.between(0.6, 0.85)
    angle = dice.between(0, np.pi)
    stretch = dice.factor(1, 1.5)
    nearest, second = np.full((2, len(planes), *shape), np.inf, np.float32)
    owner = np.zeros(nearest.shape, np.int32)
    for label, (seed_z, seed_y, seed_x) in enumerate(seeds.tolist(), 1):
        reach = FARTHEST * diameter
        window = tuple(slice(max(int(mid - reach), 0), max(int(mid + reach), 0)) for mid in (seed_y, seed_x))
        down = y[window] - seed_y
        right = x[window] - seed_x
        along = (right * np.cos(angle) + down * np.sin(angle)).astype(np.float32) / stretch
        across = (down * np.cos(angle) - right * np.sin(angle)).astype(np.float32) * stretch
        distance = np.sqrt(along**2 + across**2 + (planes - seed_z) ** 2) * dice.factor(0.88, 1.14)
        part = (slice(None), *window)
        owner[part][distance < nearest[part]] = label
        second[part] = np.minimum(second[part], np.maximum(distance, nearest[part]))
        nearest[part] = np.minimum(distance, nearest[part])

    owner *= nearest < edge  # beyond the tissue's edge, the medium acts as one more neighbour
    to_the_wall = np.abs(np.minimum(second, edge) - np.minimum(nearest, 2 * edge)) / 2
    light = _junctions(dice, owner, to_the_wall, diameter)
    centrality = np.sqrt(np.append(1, 1 - (seeds[:, 0] / (0.7 * diameter)) ** 2).clip(THINNEST_SECTION**2))
    return Picture(light, owner[0], diameter, centrality.astype(np.float32) if volume else None)


def _seeds(dice: Dice, side: int, diameter: float, volume: bool) -> np.ndarray:
    """Rows of z, y and x in pixels: a lattice, shaken until it is one no longer, with some places left out."""
    pitch = 0.85 * diameter
    places = np.arange(-pitch, side + pitch, pitch)
    layers = pitch * (np.arange(-1, 2) + dice.between(-0.5, 0.5)) if volume else [0]
    seeds = np.stack(np.meshgrid(layers, places, places, indexing="ij"), axis=-1)
    seeds[:, ::2, :, 2] += pitch / 2
    seeds[..., 1:] += dice.rng.uniform(-pitch, pitch, (len(layers), 1, 1, 2)) / 2
    seeds = seeds.reshape(-1, 3)
    seeds += pitch * dice.between(0.1, 0.4) * dice.rng.uniform(-1, 1, seeds.shape) * [volume, 1, 1]
    return seeds[dice.rng.random(len(seeds)) > dice.between(0, 0.25)]


def _junctions(dice: Dice, owner: np.ndarray, to_the_wall: np.ndarray, diameter: float) -> np.ndarray:
    """The light of walls that are uneven and in places faint, and of vesicles and haze within the cells."""
    shape = owner.shape[1:]
    walls = np.exp(-((to_the_wall / max(diameter * dice.factor(0.015, 0.07), 0.6)) ** 2))
    walls *= np.exp(dice.factor(0.1, 0.7) * dice.field(shape, diameter * dice.factor(0.04, 0.3)))
    own = np.exp(dice.factor(0.05, 0.6) * dice.noise((owner.max() + 1,))) * dice.factor(0.02, 0.5)
    own[0] = 0
    filling = own[owner] * np.exp(dice.factor(0.05, 0.5) * dice.field(shape, max(0.04 * diameter, 0.6)))
    filling *= 1 + dice.between(-0.8, 0.5) * step(to_the_wall - dice.between(0.12, 0.25) * diameter, 2)  # the nucleus
    vesicles = dice.sometimes(0.5, 0.2, 1.5) * dice.spots(shape, dice.factor(0.3, 8) / diameter**2, 0.035 * diameter)
    return (walls + filling + vesicles * (owner > 0)).astype(np.float32)
