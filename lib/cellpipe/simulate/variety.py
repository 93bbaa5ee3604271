"""Random simulations from everything that the simulator can do, for fitting and testing trackers.

The ranges are wide on purpose, so that no one way to move or to divide is learned as the only one.
"""

import math
from collections.abc import Callable
from dataclasses import replace
from typing import Any

from cellpipe.base.errors import InputError
from cellpipe.simulate.dice import Dice
from cellpipe.simulate.flow import Flow
from cellpipe.simulate.looks import LOOKS, Kind, Look, Rods, Tissue, Yeast
from cellpipe.simulate.settings import SHELL, Simulation, ball_volume

# The share of the frame that free cells may come to fill. Long ones would cross each other in a tighter crowd.
DENSEST_ROUND = 0.6
DENSEST_LONG = 0.33


def _stage(dice: Dice) -> Flow:
    """Mostly a stage that stands still."""
    return Flow(
        drift=dice.sometimes(0.15, 0.02, 0.4), shake=dice.sometimes(0.15, 0.03, 0.5), jumps=dice.sometimes(0.08, 0.5, 3)
    )


def _current(dice: Dice, fastest: float) -> Flow:
    """One strong current of up to `fastest` radii a frame."""
    speed = dice.scale(fastest / 10, fastest)
    signed = dice.one_of(-1, 1) * speed
    return dice.one_of(
        Flow(shear=speed, drift=dice.sometimes(0.5, speed / 4, speed)),
        Flow(stream=signed),
        Flow(shear=signed, stream=signed * dice.between(0, 1)),
        Flow(rotation=0.6 * signed),
        Flow(eddies=0.3 * speed),
        Flow(expansion=dice.between(0.1, 0.4)),
        Flow(expansion=0.4 * speed, period=dice.between(5, 16)),
    )


def _free_look(dice: Dice, kind: Kind) -> Look:
    """What varies in all free cells."""
    return LOOKS[kind]._replace(
        variety=dice.between(0.05, 0.22),
        flicker=dice.scale(0.005, 0.07),
        lurch=dice.between(0.1, 0.75),
        asymmetry=dice.scale(0.01, 0.15),
        contest=0.6 * dice.between(0, 1) ** 2,
        lopsided=dice.sometimes(0.8, 0.12, 0.65),
        upheaval=dice.sometimes(0.6, 0.3, 2.5),
        persistence=dice.between(0.5, 0.97),
        three_way=dice.sometimes(0.25, 0.02, 0.15),
        death=dice.scale(0.01, 0.2),
        exchange=dice.sometimes(0.15, 0.001, 0.02),
        capacity=dice.between(1.5, 3),
        layout=dice.one_of("scattered", "scattered", "scattered", "clusters", "front"),
    )


def _nuclear_look(dice: Dice) -> Look:
    plate = dice.between(1.4, 2.8) if dice.chance(0.6) else dice.between(1, 1.39)
    return _free_look(dice, "nuclei")._replace(
        elongation=(1.05, dice.scale(1.3, 3)),
        wobble=dice.scale(0.02, 0.15),
        defocus=dice.sometimes(0.3, 0.01, 0.1),
        mitosis=(dice.between(0.5, 4), dice.between(0.5, 4)),
        shrinking=dice.between(0, 0.65),
        plate=plate,
        newborn=dice.between(0.45, 0.9),
        parting=dice.between(0.9, 1.9) if plate >= 1.4 else dice.between(0.5, 1.1),
    )


def _disc_look(dice: Dice) -> Look:
    """Discs of one size, as drawn around points."""
    look = _free_look(dice, "nuclei")._replace(variety=0, flicker=0, asymmetry=0, size_drift=0, wobble=0, contest=0)
    return look._replace(elongation=(1, 1), shrinking=0, newborn=1, plate=1, parting=dice.between(0.5, 2))


def _free(dice: Dice, look: Look, kind: Kind = "nuclei", ndim: int = 0, cover: float = 0, **given: Any) -> Simulation:
    """Free cells of this `look`, which first `cover` a share of the frame."""
    ndim = ndim or dice.ndim(0.2)
    radius = dice.between(4, 9) if ndim == 2 else dice.between(4, 6)
    settings: dict[str, Any] = {
        "cells": round(dice.scale(15, 70 if ndim == 2 else 30)),
        "radius": radius / look.swelling,
        "speed": dice.scale(0.05, 0.7),
        "cycle": dice.scale(15, 100),
        "flow": _stage(dice),
        "whole_only": dice.chance(0.1),
    }
    if dice.chance(0.12):  # frames close together
        settings |= {"speed": dice.scale(0.015, 0.15), "cycle": dice.scale(60, 300)}
    if dice.chance(0.1):  # a few large cells fill the view
        settings |= {"cells": round(dice.scale(2, 14)), "radius": settings["radius"] * (1.8 if ndim == 2 else 1)}
    settings |= given
    cover = cover or dice.scale(0.04, 0.35)
    if look.layout == "front":
        cover /= 2
    if ndim == 3:
        cover *= 0.6
    densest = DENSEST_ROUND if look.elongation[1] <= 3 else DENSEST_LONG
    look = look._replace(capacity=min(look.capacity, max(densest * look.swelling**2 / cover, 1.2)))
    volume = settings["cells"] * ball_volume(ndim) * (settings["radius"] * look.swelling) ** ndim / cover
    return dice.simulation(kind, ndim, volume, dice.between(3, 6) * radius, own_look=look, **settings)


def _nuclei(dice: Dice) -> Simulation:
    return _free(dice, _nuclear_look(dice))


def _discs(dice: Dice) -> Simulation:
    return _free(dice, _disc_look(dice))


def _clinging(dice: Dice) -> Simulation:
    """Whole cells that cling together, with borders that a segmenter can only guess."""
    look = _nuclear_look(dice)
    swelling = dice.between(1.1, 1.7)
    look = look._replace(swelling=swelling, adhesion=dice.between(0, 0.1), contest=dice.between(0.1, 0.8))
    return _free(dice, look._replace(parting=look.parting * math.sqrt(swelling)), cover=dice.scale(0.1, 0.6))


def _uneven(dice: Dice) -> Simulation:
    """Cells of very unlike sizes and speeds."""
    look = _nuclear_look(dice)._replace(
        variety=dice.between(0.2, 0.45),
        lurch=dice.between(0.4, 1),
        sprinters=dice.sometimes(0.7, 0.05, 0.4),
        sprint=dice.scale(3, 12),
    )
    return _free(dice, look, cover=dice.scale(0.03, 0.2), speed=dice.scale(0.08, 0.5))


def _spindles(dice: Dice) -> Simulation:
    """Small, fast, crowded cells that crawl along their length and round up to divide, as seen in phase contrast."""
    look = _free_look(dice, "spindles")._replace(
        elongation=(dice.between(1.1, 2), dice.between(2.5, 6.5)),
        variety=dice.between(0.08, 0.25),
        bluntness=dice.one_of(1, 1, 2),
        wobble=dice.between(0.03, 0.14),
        flicker=dice.scale(0.008, 0.07),
        adhesion=dice.sometimes(0.5, 0.01, 0.08),
        mitosis=(dice.between(1, 5), dice.between(1, 6)),
        shrinking=dice.between(0, 0.45),
        plate=dice.between(1, 1.39),
        newborn=dice.between(0.45, 0.75),
        parting=dice.between(0.45, 1.1),
        crawling=dice.between(0.4, 0.95),
        turning=dice.scale(0.5, 2),
        taper=dice.between(0, 0.6),
    )
    size = {"radius": dice.between(3.5, 7), "speed": dice.scale(0.05, 0.8)}
    return _free(dice, look, "spindles", dice.ndim(0.05), dice.scale(0.05, 0.28), **size)


def _swimmers(dice: Dice) -> Simulation:
    """Rods that move on their own."""
    look = _free_look(dice, "rods")._replace(crawling=dice.between(0, 1), three_way=0)
    return _free(dice, look, "rods", dice.ndim(0.1), speed=dice.scale(0.06, 0.8))


def _flowing(dice: Dice) -> Simulation:
    """Cells that a current carries much farther than they move themselves."""
    look = _disc_look(dice) if dice.chance(0.2) else _nuclear_look(dice)
    speed = dice.scale(0.03, 0.4)
    cycle = dice.scale(25, 1000)
    flow = _current(dice, fastest=7)
    cover = dice.scale(0.03, 0.25)
    return _free(dice, look._replace(layout="scattered"), cover=cover, speed=speed, cycle=cycle, flow=flow)


def _lattice(dice: Dice) -> Simulation:
    """Cells in rows, all much alike, which move as one by less than half of their distance."""
    look = _disc_look(dice) if dice.chance(0.5) else _nuclear_look(dice)._replace(variety=dice.between(0, 0.08))
    look = look._replace(layout=dice.one_of("square", "hexagonal"), exchange=0)
    cover = dice.between(0.1, 0.5)
    step = dice.between(0.05, 0.4) * math.sqrt(math.pi / cover)
    flow = dice.one_of(Flow(drift=step), Flow(drift=step), Flow(shake=step / 2), Flow(rotation=step), Flow(shear=step))
    ndim = dice.ndim(0.05)
    settings = {"speed": dice.scale(0.005, 0.08), "cycle": dice.scale(100, 5000), "flow": flow}
    return _free(dice, look, "nuclei", ndim, cover / (ndim - 1), cells=round(dice.between(40, 90)), **settings)


def _epithelium(dice: Dice) -> Simulation:
    ndim = dice.ndim(0.12)
    cycle = dice.scale(6, 40)
    pace = 8 / cycle  # about 1 where frames lie so far apart that a tenth of the cells divide in each
    look = Tissue(
        variety=dice.between(0.05, 0.3),
        asymmetry=dice.scale(0.06, 0.4),
        cycle_spread=dice.between(0.15, 0.8),
        lurch=dice.between(0, 0.9),
        three_way=dice.sometimes(0.2, 0.01, 0.06),
        flicker=dice.scale(0.04, 0.2) * math.sqrt(pace),
        stretch=dice.between(0.1, 0.55),
        reshaping=min(dice.between(0.2, 1) * math.sqrt(pace), 0.95),
        rounding=dice.between(-0.3, 0.2),
        leaving=max(round(dice.scale(0.05, 0.4) * cycle), 1),
        last_share=min(dice.between(0.15, 1.1), 1),
        replacing=dice.sometimes(0.6, 0.3, 1),
        arrivals=dice.sometimes(0.35, 0.03, 0.4),
        slack=dice.between(0.7, 1.4),
        wobble=dice.between(0, 0.12),
        membrane=dice.chance(0.5),
        nucleus=dice.sometimes(0.15, 0.45, 0.8),
    )
    cells = round(dice.between(50, 130) if ndim == 2 else dice.between(35, 70))
    radius = dice.between(6, 12) if ndim == 2 else dice.between(5.5, 8)
    flow = _current(dice, fastest=1.2) if dice.chance(0.2) else _stage(dice)
    return dice.simulation(
        "epithelium",
        ndim,
        volume=cells * ball_volume(ndim) * radius**ndim,
        depth=dice.between(2, 5) * radius,
        cells=cells,
        speed=dice.scale(0.03, 0.4) * math.sqrt(pace),
        cycle=cycle,
        own_look=look,
        flow=flow._replace(warp=dice.sometimes(0.6, 0.1, 0.5) * math.sqrt(pace)),
        whole_only=dice.chance(0.4),
    )


def _multiplying(dice: Dice, last: float, doublings: float) -> tuple[int, float]:
    """The first count and the cycle with which about `last` cells come of so many `doublings` in the movie."""
    cycle = max(dice.frames / doublings, 3.5)
    return max(round(last / 2 ** (dice.frames / cycle)), 1), cycle


def _embryo(dice: Dice) -> Simulation:
    ndim = dice.ndim(0.65)
    last = dice.between(60, 160)
    cells, cycle = _multiplying(dice, last, dice.between(1.2, 5))
    look = Tissue(
        grows=False,
        variety=dice.between(0.05, 0.4),
        asymmetry=dice.scale(0.05, 0.6),
        cycle_spread=dice.scale(0.03, 0.25),
        flicker=dice.scale(0.005, 0.08),
        stretch=dice.between(0.1, 0.5),
        reshaping=dice.between(0.1, 0.6),
        rounding=0,
        slack=dice.between(0.6, 1.3),
        wobble=dice.between(0, 0.06),
        membrane=dice.chance(0.5),
        nucleus=dice.sometimes(0.35, 0.45, 0.75),
        cavity=dice.sometimes(0.25, 0.4, 0.75) if cells >= 12 else 0,
    )
    radius = dice.between(6, 10) if ndim == 2 else dice.between(5.5, 7.5)
    volume = last * (2 * radius / SHELL) ** ndim / (1 - look.cavity**ndim)
    flow = Flow(
        rotation=dice.sometimes(0.4, 0.05, 0.6), eddies=dice.sometimes(0.4, 0.05, 0.3), shake=_stage(dice).shake
    )
    settings = {"cells": cells, "speed": dice.scale(0.03, 0.35), "cycle": cycle, "own_look": look, "flow": flow}
    return dice.simulation("embryo", ndim, volume, dice.between(0.55, 1) * volume ** (1 / 3), **settings)


def _rods(dice: Dice, longest: float) -> Rods:
    return Rods(
        aspect=dice.scale(2.2, longest),
        variety=dice.between(0.01, 0.1),
        growth_spread=dice.between(0.03, 0.2),
        length_spread=dice.between(0.05, 0.3),
        asymmetry=dice.scale(0.01, 0.08),
        filaments=dice.sometimes(0.3, 0.01, 0.05),
        death=dice.sometimes(0.25, 0.005, 0.04),
        flicker=dice.scale(0.003, 0.04),
        bend=dice.between(0, 0.12),
        drawn_width=dice.between(0.7, 1.1),
        snap=dice.scale(0.02, 0.4),
        founders=round(dice.scale(1, 20)),
        open_ends=dice.one_of(1, 1, 2),
        channel_length=dice.between(0.75, 1.15),
    )


def _channels(dice: Dice) -> Simulation:
    ndim = dice.ndim(0)
    look = _rods(dice, longest=6)._replace(bend=0)
    width = dice.between(5, 11)
    in_each = round(dice.between(4, 13))
    channels = round(dice.between(4, 10))
    # The channels may run along either axis, so the frame is about square.
    side = max(in_each * look.aspect * width / look.channel_length, 2 * channels * width)
    settings = dice.simulation(
        "channels",
        ndim,
        volume=side**2 * (2 * width) ** (ndim - 2),
        depth=2 * width,
        cells=in_each * channels,
        radius=width / 2 * look.aspect ** (1 / ndim),
        speed=dice.scale(0.05, 0.8),
        cycle=dice.scale(7, 50),
        own_look=look,
    )
    return replace(settings, flow=_stage(dice)._replace(drift=dice.sometimes(0.2, 0.01, 0.1)))


def _colony(dice: Dice) -> Simulation:
    ndim = dice.ndim(0.05)
    look = _rods(dice, longest=13)
    last = dice.between(80, 250)
    cells, cycle = _multiplying(dice, last, dice.between(1.5, 8))
    width = dice.between(4.5, 9)
    radius = width / 2 * look.aspect ** (1 / ndim)
    volume = last * ball_volume(ndim) * radius**ndim / dice.scale(0.2, 0.9)
    settings = {"cells": cells, "radius": radius, "speed": dice.scale(0.02, 0.4), "cycle": cycle}
    return dice.simulation("colony", ndim, volume, 2.5 * width, own_look=look, flow=_stage(dice), **settings)


def _yeast(dice: Dice) -> Simulation:
    ndim = dice.ndim(0.1)
    look = Yeast(
        variety=dice.between(0.02, 0.2),
        elongation=(1, dice.between(1.02, 1.6)),
        first_bud=dice.between(0.15, 0.5),
        budding=dice.between(0.45, 0.85),
        daughter_delay=dice.between(0, 0.7),
        cycle_spread=dice.between(0.05, 0.3),
        ageing=dice.between(0, 0.12),
        polarity=dice.between(0, 2.5),
        flicker=dice.scale(0.003, 0.04),
        drawn_width=dice.between(0.92, 1.15),
        washing=dice.sometimes(0.3, 0.02, 0.2),
        founders=round(dice.scale(1, 12)),
    )
    last = dice.between(80, 220)
    cells, cycle = _multiplying(dice, last, dice.between(1.5, 5))
    radius = dice.between(6, 12) if ndim == 2 else dice.between(5, 7)
    volume = last * ball_volume(ndim) * radius**ndim / dice.scale(0.25, 0.9)
    settings = {"cells": cells, "radius": radius, "speed": dice.scale(0.02, 0.4), "cycle": cycle}
    return dice.simulation("yeast", ndim, volume, 3 * radius, own_look=look, flow=_stage(dice), **settings)


_SCENES: dict[str, tuple[Callable[[Dice], Simulation], float]] = {
    "nuclei": (_nuclei, 0.21),
    "discs": (_discs, 0.04),
    "clinging": (_clinging, 0.09),
    "uneven": (_uneven, 0.06),
    "spindles": (_spindles, 0.14),
    "swimmers": (_swimmers, 0.02),
    "flowing": (_flowing, 0.05),
    "lattice": (_lattice, 0.02),
    "epithelium": (_epithelium, 0.16),
    "embryo": (_embryo, 0.07),
    "channels": (_channels, 0.04),
    "colony": (_colony, 0.05),
    "yeast": (_yeast, 0.05),
}
SCENES = {name: share for name, (_, share) in _SCENES.items()}
"""The scenes that `random_simulation` draws from, and the share of each."""


def random_simulation(seed: int, scene: str | None = None, frames: int = 40, ndim: int | None = None) -> Simulation:
    """A small simulation, of some thousand objects, from the whole range of cells, motions and densities.

    Parameters
    ----------
    seed : decides everything that is not given.
    scene : one of `SCENES`; by default any, each with its share.
    frames : the movie's length. Cells that multiply without bound get a cycle that suits it.
    ndim : 2 or 3; by default 3 for about a fifth of the seeds.

    Examples
    --------
    >>> settings = random_simulation(7, "embryo", ndim=3)
    >>> settings.kind, len(settings.shape)
    ('embryo', 3)
    """
    dice = Dice(seed, frames, ndim)
    drawn = str(dice.rng.choice(list(SCENES), p=list(SCENES.values())))
    if scene is not None and scene not in SCENES:
        raise InputError(f"there is no scene {scene!r}; choose from {', '.join(SCENES)}")
    make, _ = _SCENES[scene or drawn]
    return make(dice)
