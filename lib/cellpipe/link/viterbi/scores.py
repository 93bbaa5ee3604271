"""The gains of the events, from the regions' places and the priors (description, 3.1)."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from cellpipe.base.groups import distinct, take
from cellpipe.base.neighbours import Finder
from cellpipe.link.viterbi.settings import Linking
from cellpipe.link.viterbi.trellis import Gains
from cellpipe.model import Objects

FLOOR = -1e6  # in place of the logarithm of 0, where a count must stay possible


def log(chance: np.ndarray | float) -> np.ndarray:
    with np.errstate(divide="ignore"):
        return np.log(chance)


def logit(chance: np.ndarray | float) -> np.ndarray:
    return log(chance) - log(np.maximum(1 - chance, 1e-9))


def count_gains(log_chances: np.ndarray, tail: float) -> np.ndarray:
    """From the logarithms of p0, p1 and p2 in each row, the gains of a first, a second and each further cell."""
    none, one, more = np.maximum(log_chances, FLOOR).T
    return np.stack([one - none, more + np.log1p(-tail) - one, np.full(len(one), log(tail))], axis=1)


def nearest_links(
    ahead: np.ndarray, here: np.ndarray, frame: np.ndarray, count: int, gap: int = 1
) -> tuple[np.ndarray, np.ndarray]:
    """Links from each point to the `count` nearest its place `ahead`, `gap` frames on, and the same in reverse."""
    size, own = len(frame), np.arange(len(frame))[:, None]
    after = Finder(here, frame).nearest(ahead, frame + gap, count)[0]
    before = Finder(ahead, frame).nearest(here, frame - gap, count)[0]
    key = distinct(np.concatenate([(own * size + after)[after >= 0], (before * size + own)[before >= 0]]))
    return key // size, key % size


@dataclass(frozen=True, eq=False)
class Brownian:
    """Regions under the motion model. `stage` is the view's offset in each frame."""

    objects: Objects
    stage: np.ndarray
    settings: Linking

    @cached_property
    def sigma(self) -> np.ndarray:
        """For each frame and axis."""
        frames, flat = self.objects.grid.frames, self.settings.sigma
        along = [self.settings.sigma_z or flat, flat, flat][-self.objects.grid.ndim :]
        first, last = np.array([np.broadcast_to(ends or 0, 2) for ends in along]).T
        return np.linspace(first, last, frames)

    @cached_property
    def place(self) -> np.ndarray:
        return self.objects.position - self.stage[self.objects.frame]

    def links(self, ids: np.ndarray | None = None, gap: int = 1) -> tuple[np.ndarray, np.ndarray]:
        """The candidates, among the regions `ids` or all."""
        ids = np.arange(len(self.objects)) if ids is None else ids
        place = self.place[ids] / self.sigma[0]
        source, target = nearest_links(place, place, self.objects.frame[ids], self.settings.candidates, gap)
        return ids[source], ids[target]

    def migration(self, source: np.ndarray, target: np.ndarray) -> np.ndarray:
        """The log-odds of "the same cell, after a Gaussian step" against "another cell, anywhere"; not capped."""
        grid, frame = self.objects.grid, self.objects.frame
        sigma = self.sigma[frame[source]] * np.sqrt(frame[target] - frame[source])[:, None]
        density = -0.5 * ((self.place[target] - self.place[source]) / sigma) ** 2 - np.log(np.sqrt(2 * np.pi) * sigma)
        prior = self.settings.at(0, 1).migration_prior or 0.8 / np.diff(self.objects.bounds)[frame[target]]
        return logit(prior) + density.sum(axis=1) + np.log(grid.voxels * grid.scale.prod())

    @cached_property
    def ends(self) -> tuple[np.ndarray, np.ndarray]:
        """The gains of appearing and of vanishing. At a side, the whole region must have crossed it."""
        from scipy.special import ndtr

        objects, settings, stays = self.objects, self.settings.at(0, 1), np.ones(len(self.objects))
        if settings.border:
            (low, high), grid = (side[:, -2:] for side in objects.box), objects.grid
            margin = self._unseen_margin()
            far = (np.hstack([high, grid.shape[-2:] - low]) - margin) * np.tile(grid.scale[-2:], 2)
            stays = ndtr(far / self.sigma[objects.frame, -1:]).prod(axis=1)
        appear, vanish = (logit(1 - (1 - chance) * stays) for chance in (settings.p_appear, settings.p_vanish))
        return appear, np.maximum(vanish, logit(settings.p_death))

    def _unseen_margin(self) -> float:
        """Masks that were cut to a field of interest enter and leave there, and not at the frame's sides."""
        (low, high), sides = (side[:, -2:] for side in self.objects.box), np.array(self.objects.grid.shape[-2:])
        return min(np.minimum(high, sides - low).min() - 1, 50) if len(self.objects) > 1000 else 0

    def gains(self, log_counts: np.ndarray, divide: np.ndarray) -> Gains:
        source, target = self.links()
        move, counts = (
            np.minimum(self.migration(source, target), 0),
            count_gains(log_counts, self.settings.at(0, 1).tail),
        )
        return Gains(self.objects.bounds, source, target, move, counts, *self.ends, divide)


def typical_sigma(objects: Objects, stage: np.ndarray) -> float:
    """A step's standard deviation: wide enough for nearly all steps between mutual neighbours, and for daughters."""
    place, frame = objects.position - stage[objects.frame], objects.frame
    finder = Finder(place, frame)
    (after, step), (before, _) = (finder.nearest(place, frame + way, 1) for way in (1, -1))
    mutual = take(before[:, 0], after[:, 0]) == np.arange(len(objects))
    steps = float(np.quantile(step[mutual], 0.9)) if mutual.any() else 0
    return float(f"{max(0.5, 0.45 * float(np.median(objects.radius)), 0.8 * steps):.3g}")
