"""A steady current that carries all cells: shear, rotation, expansion, or the push of cells that grow in a channel.

Where it carries a cell past its neighbours, neither overlap nor nearness finds the cell again. So it is estimated
before any link: as a quadratic function of the place, from many frames at once, by soft matching (Chui and Rangarajan,
Computer Vision and Image Understanding 2003).
"""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from cellpipe.base.neighbours import Finder, norm
from cellpipe.link.graph.scene import Scene

STEADY_FRAMES = 20  # for which the current is taken to stay the same
MOST_PROBES = 500  # objects of those frames that it is estimated from,
FEWEST_PROBES = 60  # and the fewest that could not be matched by chance
TOLERANCE = 0.5  # median radii by which a cell may miss the place that it is carried to
WIDENING = (3, 3, 2.5, 2, 2, 1.5, 1.5, 1, 1, 1)  # of that tolerance, in each round of matching
MATCHES = 3  # the nearest objects, which a probe is matched with
LIKE_SIZE = 0.1  # the change of log area,
LIKE_SHAPE = 0.07  # and of the stretch tensor, that halves the weight of a match
UNMATCHED = 0.02  # the weight of having no match
RIDGE = 0.05  # draws the coefficients to 0, with the weight of so many probes

WEAK = 0.2  # tolerances; a current that is slower than this after a round is given up
MOSTLY_FOUND = 0.6  # the share of probes found again, below which far matches are tried as well
FAR_MATCHES = 10  # for each probe
VOTE_RANGE = 0.2  # of the half view: places this far apart differ as much as steps that are a tolerance apart
VOTES = 6  # like steps nearby, whose distance says how well a step is supported
VOTE_WIDENING = (20, 10, 6, 4, 3, 2)  # of the tolerance, in each round of fitting to the best supported steps
LEAST_GAIN = 0.06  # a current must find this share of the probes more than the stage's jumps do


@dataclass(frozen=True, eq=False)
class Probes:
    """Some objects `ids` of a few successive frames."""

    scene: Scene
    ids: np.ndarray

    @cached_property
    def tolerance(self) -> float:
        return TOLERANCE * float(np.median(self.scene.radius[self.ids]))

    @cached_property
    def terms(self) -> np.ndarray:
        return _terms(self.scene, self.ids)

    def matches(self, step: np.ndarray, count: int) -> tuple[np.ndarray, np.ndarray]:
        """The ways to the `count` objects nearest to where each probe's `step` leads, and their likeness, 0 to 1."""
        scene = self.scene
        own = self.ids[:, None]
        near, _ = scene.finder.nearest(scene.place[self.ids] + step, scene.frame[self.ids] + 1, count)
        size_change = (scene.log_area[near] - scene.log_area[own]) / LIKE_SIZE
        shape_change = norm(scene.shape.stretch[near] - scene.shape.stretch[own]) / LIKE_SHAPE
        return scene.way(own, near), (near >= 0) / (1 + size_change**2 + shape_change**2)

    def found(self, step: np.ndarray) -> float:
        """About the share of the probes that their `step` carries onto an object."""
        ways, _ = self.matches(step, 1)
        return float(_bell(ways[:, 0] - step, self.tolerance).mean())

    def fitted(self, step: np.ndarray, weight: np.ndarray) -> np.ndarray:
        """The coefficients of the current that is nearest to these steps, by weighted least squares."""
        weighted = self.terms.T * weight
        return np.linalg.solve(weighted @ self.terms + RIDGE * np.eye(len(weighted)), weighted @ step)

    def refined(self, coefficients: np.ndarray) -> np.ndarray:
        """Match and fit in turn, with a narrowing tolerance."""
        for widening in WIDENING:
            step = self.terms @ coefficients
            ways, likeness = self.matches(step, MATCHES)
            weight = likeness * _bell(ways - step[:, None], widening * self.tolerance)
            matched = weight.sum(axis=1)
            mean_way = np.einsum("nk,nki->ni", weight, ways) / (matched[:, None] + 1e-12)
            coefficients = self.fitted(mean_way, matched / (matched + UNMATCHED))
            if norm(self.terms @ coefficients).mean() < WEAK * self.tolerance:
                break
        return coefficients

    def voted(self) -> np.ndarray:
        """A first guess at a fast current: each probe takes the step that most others around its place could take."""
        ways, likeness = self.matches(np.zeros_like(self.scene.place[self.ids]), FAR_MATCHES)
        place = np.repeat(self.terms[:, 1:3], FAR_MATCHES, axis=0)
        ballots = np.hstack([place / VOTE_RANGE, ways.reshape(len(place), -1) / self.tolerance])
        voter, distance = Finder(ballots, np.zeros(len(ballots))).around(VOTES)
        support = likeness * (likeness.ravel()[voter] / (1 + distance**2)).sum(axis=1).reshape(likeness.shape)
        step = ways[np.arange(len(ways)), support.argmax(axis=1)]
        weight = support.max(axis=1) / (support.max() + 1e-12)
        coefficients = self.fitted(step, weight)
        for widening in VOTE_WIDENING:
            miss = norm(step - self.terms @ coefficients) / (widening * self.tolerance)
            coefficients = self.fitted(step, weight / (1 + miss**2) ** 2)
        return coefficients


def find_current(scene: Scene, jumps: np.ndarray) -> np.ndarray:
    """Each object's step with the current to the next frame, in voxel widths; 0 in frames that have none.

    Parameters
    ----------
    scene
        With no jumps taken out.
    jumps
        The shift of the view after each frame. A current counts only where it explains more than these do.
    """
    bounds = scene.objects.bounds
    current = np.zeros_like(scene.place)
    periods = max(round(scene.frames / STEADY_FRAMES), 1)
    for frames in np.array_split(np.arange(scene.frames), periods):
        ids = np.arange(bounds[frames[0]], bounds[frames[-1] + 1])
        has_next = ids[np.diff(bounds, append=bounds[-1])[scene.frame[ids] + 1] > 0]
        if len(has_next) < FEWEST_PROBES:
            continue
        probes = Probes(scene, np.random.default_rng(0).permutation(has_next)[:MOST_PROBES])
        to_beat = probes.found(jumps[scene.frame[probes.ids]]) + LEAST_GAIN
        if to_beat > 1:
            continue
        guesses = [probes.refined(np.zeros((probes.terms.shape[1], jumps.shape[1])))]
        if probes.found(probes.terms @ guesses[0]) < MOSTLY_FOUND:
            guesses.append(probes.refined(probes.voted()))
        found = [probes.found(probes.terms @ guess) for guess in guesses]
        if max(found) > to_beat:
            current[ids] = _terms(scene, ids) @ guesses[int(np.argmax(found))]
    return current


def _terms(scene: Scene, ids: np.ndarray) -> np.ndarray:
    """1, y, x and their products, where y and x run from -1 to 1 across the view."""
    grid = scene.objects.grid
    y, x = (2 * scene.objects.centroid[ids, -2:] / grid.shape[-2:] - 1).T
    return np.column_stack([np.ones(len(ids)), y, x, y * y, y * x, x * x])


def _bell(miss: np.ndarray, width: float) -> np.ndarray:
    return np.exp(-((norm(miss) / width) ** 2) / 2)
