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
LINKED_SHARE = 0.8  # of the regions, which continue in the next frame
WIDEST_MARGIN = 50  # pixels; the challenge's widest border outside the field of interest
MANY_REGIONS = 1000  # among fewer, a border without any may be chance
USUAL_STEPS, SIGMAS_PER_STEP = 0.9, 0.8  # a quantile of the steps, and the sigma that it asks for
DAUGHTER_SIGMA = 0.45  # cell radii; the sigma that reaches a daughter
LEAST_SIGMA = 0.5  # pixel widths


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
    size = len(frame)
    own = np.arange(size)[:, None]
    after = Finder(here, frame).nearest(ahead, frame + gap, count)[0]
    before = Finder(ahead, frame).nearest(here, frame - gap, count)[0]
    forward = (own * size + after)[after >= 0]
    backward = (before * size + own)[before >= 0]
    return np.divmod(distinct(np.append(forward, backward)), size)


@dataclass(frozen=True, eq=False)
class Brownian:
    """Regions under the motion model. `stage` is the view's offset in each frame."""

    objects: Objects
    stage: np.ndarray
    settings: Linking

    @cached_property
    def sigma(self) -> np.ndarray:
        """For each frame and axis."""
        grid = self.objects.grid
        flat = self.settings.sigma
        along = [self.settings.sigma_z or flat, flat, flat][-grid.ndim :]
        first, last = np.array([np.broadcast_to(ends or 0, 2) for ends in along]).T
        return np.linspace(first, last, grid.frames)

    @cached_property
    def place(self) -> np.ndarray:
        """The positions, less the stage's jumps."""
        return self.objects.position - self.stage[self.objects.frame]

    def links(self, ids: np.ndarray | None = None, gap: int = 1) -> tuple[np.ndarray, np.ndarray]:
        """The candidates, among the regions `ids` or all."""
        ids = np.arange(len(self.objects)) if ids is None else ids
        place = self.place[ids] / self.sigma[0]
        source, target = nearest_links(place, place, self.objects.frame[ids], self.settings.candidates, gap)
        return ids[source], ids[target]

    def migration(self, source: np.ndarray, target: np.ndarray) -> np.ndarray:
        """The log-odds of "the same cell, after a Gaussian step" against "another cell, anywhere"; not capped."""
        grid = self.objects.grid
        frame = self.objects.frame
        sigma = self.sigma[frame[source]] * np.sqrt(frame[target] - frame[source])[:, None]
        density = -0.5 * ((self.place[target] - self.place[source]) / sigma) ** 2 - np.log(np.sqrt(2 * np.pi) * sigma)
        prior = self.settings.at(0, 1).migration_prior or LINKED_SHARE / np.diff(self.objects.bounds)[frame[target]]
        return logit(prior) + density.sum(axis=1) + np.log(grid.voxels * grid.scale.prod())

    @cached_property
    def ends(self) -> tuple[np.ndarray, np.ndarray]:
        """The gains of appearing and of vanishing. At a side, the whole region must have crossed it."""
        from scipy.special import ndtr

        objects = self.objects
        settings = self.settings.at(0, 1)
        stays = np.ones(len(objects))
        if settings.border:
            way_out = (self._pixels_to_leave - self._unseen_margin()) * np.tile(objects.grid.scale[-2:], 2)
            stays = ndtr(way_out / self.sigma[objects.frame, -1:]).prod(axis=1)
        appear = logit(1 - (1 - settings.p_appear) * stays)
        vanish = logit(1 - (1 - settings.p_vanish) * stays)
        return appear, np.maximum(vanish, logit(settings.p_death))

    @cached_property
    def _pixels_to_leave(self) -> np.ndarray:
        """How far each region must move to pass wholly through each of the four sides in y and x."""
        low, high = self.objects.box
        return np.hstack([high[:, -2:], self.objects.grid.shape[-2:] - low[:, -2:]])

    def _unseen_margin(self) -> float:
        """Masks that were cut to a field of interest enter and leave there, and not at the frame's sides."""
        if len(self.objects) <= MANY_REGIONS:
            return 0
        return min(self._pixels_to_leave.min() - 1, WIDEST_MARGIN)

    def gains(self, log_counts: np.ndarray, divide: np.ndarray) -> Gains:
        """All events' gains, given each region's log chances of 0, 1 and more cells, and log-odds of dividing."""
        source, target = self.links()
        move = np.minimum(self.migration(source, target), 0)
        counts = count_gains(log_counts, self.settings.at(0, 1).tail)
        return Gains(self.objects.bounds, source, target, move, counts, *self.ends, divide)


def typical_sigma(objects: Objects, stage: np.ndarray) -> float:
    """A step's standard deviation: wide enough for nearly all steps between mutual neighbours, and for daughters."""
    frame = objects.frame
    place = objects.position - stage[frame]
    finder = Finder(place, frame)
    after, step = finder.nearest(place, frame + 1, 1)
    before, _ = finder.nearest(place, frame - 1, 1)
    mutual = take(before[:, 0], after[:, 0]) == np.arange(len(objects))
    usual_step = float(np.quantile(step[mutual], USUAL_STEPS)) if mutual.any() else 0
    sigma = max(LEAST_SIGMA, DAUGHTER_SIGMA * float(np.median(objects.radius)), SIGMAS_PER_STEP * usual_step)
    return float(f"{sigma:.3g}")
