"""Whole cells under the microscope: fluorescent cytoplasm or membranes, phase contrast, DIC and bright field."""

import math
from typing import NamedTuple

import numpy as np

from cellpipe.base.groups import largest
from cellpipe.synthetic.images.bodies import Culture
from cellpipe.synthetic.images.dice import Dice, softened, step


class Anatomy(NamedTuple):
    """Images of the cells' parts, each from 0 to about 1. `organelles` is signed."""

    thickness: np.ndarray
    nucleus: np.ndarray
    organelles: np.ndarray
    outline: np.ndarray

    @classmethod
    def of(cls, dice: Dice, cells: Culture, diameter: float) -> "Anatomy":
        shape = cells.labels.shape
        inside = cells.labels > 0
        deepest = largest(cells.labels[inside], cells.depth[inside], len(cells.bodies) + 1, 1)[cells.labels]
        height = np.clip(cells.depth / deepest, 0, 1)
        ball = np.sqrt(height * (2 - height))
        rounded = cells.painted([body.rounded for body in cells.bodies])
        has_nucleus = cells.form != "rods" and dice.chance(0.8)
        size = dice.between(0.25, 0.48) if cells.form in ("sheet", "yeast") else dice.between(0.4, 0.75)
        nucleus = (
            has_nucleus * (1 - rounded) * step((size - cells.off_nucleus) * diameter / 2) * step(cells.depth - 1.5)
        )

        if cells.form in ("round", "yeast", "rods"):
            thickness = ball ** dice.between(0.5, 1.2)
        else:
            mound = np.exp(-((cells.off_nucleus / (size * dice.between(1, 2))) ** 2)) * step(cells.depth - 1, 3)
            lamella = dice.factor(0.07, 1) * _unlike(dice, cells, 0.4).clip(0.6, 2)
            lamella *= step(cells.depth - 0.3, dice.between(1, 2.5))
            thickness = lamella + dice.between(0, 1) * height ** dice.between(0.5, 1.2) + dice.between(0, 1) * mound
            thickness = thickness * inside / max(float(thickness.max()), 1e-3) * 1.2
            thickness += rounded * (dice.between(1.3, 3) * ball - thickness)

        around_nucleus = np.exp(-((cells.off_nucleus - 1.3 * size) ** 2) / dice.factor(0.1, 2))
        around_nucleus *= np.exp(dice.between(0, 0.7) * dice.field(shape, diameter / 4)).clip(max=2.5)
        cytoplasm = inside * around_nucleus * (1 - 0.8 * nucleus)
        grain = max(diameter * dice.factor(0.012, 0.04), 0.5)
        organelles = dice.factor(0.1, 1) * dice.field(shape, grain) * (0.3 * inside + cytoplasm)
        organelles += dice.factor(0.1, 0.8) * dice.field(shape, 3 * grain) * inside
        if dice.chance(0.6):  # granules and vacuoles, in clusters
            density = dice.factor(3, 60) / diameter**2 * cytoplasm * np.exp(dice.field(shape, diameter / 7))
            organelles += dice.sign() * dice.factor(1, 5) * dice.spots(shape, density, 1.1 * grain)
        nucleoli = dice.spots(shape, 2.5 / (size * diameter) ** 2 * nucleus, max(diameter * 0.035, 0.6))
        organelles += rounded * dice.factor(0.3, 3) * dice.field(shape, grain)
        organelles += dice.factor(0.3, 3) * nucleoli + dice.sometimes(0.6, 0.3, 2) * 4 * nucleus * (1 - nucleus)

        # An edge is a line of uneven width, since neighbours part here and there.
        width = diameter * dice.factor(0.015, 0.05) * np.exp(dice.between(0, 0.4) * dice.field(shape, diameter / 5))
        outline = np.exp(-((cells.depth / np.maximum(width, 0.7)) ** 2))
        return cls(thickness.astype(np.float32), nucleus.astype(np.float32), organelles.astype(np.float32), outline)


def _unlike(dice: Dice, cells: Culture, most: float) -> np.ndarray:
    """Each cell's own factor, on its pixels."""
    logarithm = dice.factor(0.08, most) * dice.rng.standard_normal(len(cells.bodies)).clip(-2.2, 2)
    return np.exp(cells.painted(logarithm))


def cytoplasm(dice: Dice, cells: Culture, parts: Anatomy, diameter: float) -> np.ndarray:
    """A dye or a protein that fills the cell, and is weaker or a little stronger in the nucleus."""
    light = parts.thickness ** dice.between(0.7, 1.3) * np.exp(dice.factor(0.04, 0.35) * parts.organelles.clip(-4, 4))
    light *= 1 + dice.between(-0.75, 0.5) * parts.nucleus
    if cells.form != "sheet" and dice.chance(0.3):  # vesicles gather on one side, and outshine the rest
        light *= np.exp(dice.between(0.2, 0.6) * dice.field(light.shape, diameter / 4))
    if cells.form == "spread" and dice.chance(0.4):  # a thick body, far brighter than the lamella around it
        light *= 1 + dice.factor(0.5, 5) * step(dice.between(0.4, 0.9) - cells.off_nucleus, dice.between(0.2, 0.8))
    ruffles = np.maximum(dice.field(light.shape, diameter / 6), 0) * parts.outline
    return (light + dice.sometimes(0.4, 0.05, 0.5) * ruffles) * _unlike(dice, cells, 0.7)


def membranes(dice: Dice, cells: Culture, parts: Anatomy, diameter: float) -> np.ndarray:
    """Labelled membranes or junctions, in places faint, around a dim cytoplasm."""
    walls = parts.outline * np.exp(dice.factor(0.1, 0.6) * dice.field(parts.outline.shape, diameter * 0.15))
    filling = (cells.labels > 0) * (1 - 0.7 * parts.nucleus) * np.exp(0.3 * parts.organelles.clip(-4, 5))
    return walls + dice.factor(0.02, 0.35) * filling * _unlike(dice, cells, 0.6)


def _path(dice: Dice, cells: Culture, parts: Anatomy, grainy: float) -> np.ndarray:
    """How much the cells delay light, with about 1 for the thickest part of a typical one."""
    path = parts.thickness * _unlike(dice, cells, 0.3) + dice.between(-0.15, 0.1) * parts.nucleus
    if cells.form in ("sheet", "spread") and dice.chance(0.5):  # flat cells show little but their organelles
        grainy = max(grainy, dice.factor(0.1, 0.5))
    return softened(path + grainy * parts.organelles, dice.between(0.3, 0.8))


def _seams(dice: Dice, parts: Anatomy, diameter: float) -> np.ndarray:
    """Edges that refract: a bright or a dark line, with one of the other kind beside it, in places only."""
    patchy = np.maximum(dice.between(0.2, 1) + dice.between(0, 0.7) * dice.field(parts.outline.shape, diameter / 4), 0)
    line = parts.outline * patchy
    return dice.pick({1: 2, -1: 1}) * (line - dice.between(0.3, 1) * softened(line, 1.5))


def phase_contrast(dice: Dice, cells: Culture, parts: Anatomy, diameter: float) -> np.ndarray:
    """Zernike's microscope: the ring dims and delays the coarse part of the wave, which gives halos and shade-off."""
    delay = dice.factor(0.3, 2.4) * _path(dice, cells, parts, dice.factor(0.01, 0.15))
    wave = np.stack([np.cos(delay), np.sin(delay)])
    coarse = softened(wave, max(diameter * dice.factor(0.06, 0.5), 1.2))
    passed = dice.between(0.3, 0.8)
    turn = dice.pick({1: 3, -1: 1}) * passed  # positive contrast, with dark cells, is the usual kind
    real = wave[0] - coarse[0] - turn * coarse[1]
    imaginary = wave[1] - coarse[1] + turn * coarse[0]
    light = (real**2 + imaginary**2) / passed**2 - 1
    return light + dice.sometimes(0.4, 0.2, 1.5) * light.std() * _seams(dice, parts, diameter)


def low_power(dice: Dice, cells: Culture, parts: Anatomy, diameter: float) -> np.ndarray:
    """Weak objectives and dark field: thick parts shine, or are dark, and saturate, inside a halo of the other kind."""
    path = _path(dice, cells, parts, dice.factor(0.01, 0.1))
    halo = dice.between(0.4, 1) * softened(path, max(diameter * dice.factor(0.15, 0.6), 1.2))
    return dice.pick({1: 3, -1: 1}) * np.tanh(dice.factor(0.7, 3) * (path - halo))


def interference(dice: Dice, cells: Culture, parts: Anatomy, diameter: float) -> np.ndarray:
    """DIC: the slope of the delay along one direction, as a relief, with a little of its curvature."""
    path = _path(dice, cells, parts, dice.factor(0.02, 0.3))
    down, right = np.gradient(path)
    shear = dice.between(0, 2 * math.pi)
    light = down * math.sin(shear) + right * math.cos(shear)
    light += dice.sign() * dice.sometimes(0.7, 0.3, 6) * (path - softened(path, dice.between(1, 2)))
    return light + dice.sometimes(0.6, 1, 7) * light.std() * _seams(dice, parts, diameter)


def bright_field(dice: Dice, cells: Culture, parts: Anatomy, diameter: float) -> np.ndarray:
    """Out of focus, the delay's curvature shows as fringes. Cells also absorb a little."""
    path = _path(dice, cells, parts, dice.factor(0.015, 0.3))
    defocus = max(diameter * dice.factor(0.02, 0.09), 0.8)
    light = dice.sign() * (softened(path, defocus / 2) - softened(path, 1.3 * defocus))
    light -= dice.sometimes(0.6, 0.01, 0.25) * path
    return light + dice.sometimes(0.7, 1, 8) * light.std() * _seams(dice, parts, diameter)


def any_contrast(dice: Dice, cells: Culture, parts: Anatomy, diameter: float) -> np.ndarray:
    """No microscope in particular: each part of the cells through a random filter, for optics that are not modelled."""
    light = np.zeros(cells.labels.shape, np.float32)
    thickness = parts.thickness * _unlike(dice, cells, 0.4)
    for part, most in ((thickness, 1), (parts.organelles, 1), (parts.nucleus, 0.4), (_seams(dice, parts, diameter), 1)):
        fine = softened(part, dice.factor(0.3, 1.2))
        detail = fine - dice.between(0, 1) ** 0.3 * softened(part, max(diameter * dice.factor(0.03, 0.4), 1.5))
        down, right = np.gradient(fine)
        relief = dice.sometimes(0.3, 0.5, 4) * (dice.between(-1, 1) * down + dice.between(-1, 1) * right)
        light += dice.sign() * most * dice.factor(0.2, 1) * (detail + relief) / ((detail + relief).std() + 1e-6)
    return np.arcsinh(dice.factor(0.2, 1.5) * (light + dice.between(-0.4, 0.4) * np.abs(light)))
