"""Directed motion: a GM-PHD filter (Vo and Ma, 2006) whose components are linked (Magnusson and Jaldén, 2015).

A component is one guess at a region's velocity. Unobserved components are not kept: with the published detection
probability of 0.999 they would be pruned at once.
"""

from typing import NamedTuple

import numpy as np

from cellpipe.base.groups import best, rank, total
from cellpipe.base.neighbours import Finder
from cellpipe.link.viterbi.scores import logit, nearest_links
from cellpipe.link.viterbi.settings import Linking
from cellpipe.link.viterbi.trellis import FIRST_CELL, Gains
from cellpipe.model import Objects

SURVIVES_AND_IS_SEEN = 0.9999 * 0.999
LIGHTEST = 1e-3  # a component's weight
ALIKE = 1.0  # the divergence up to which two components are merged
NEAREST = 12  # regions that update a component
MOST = 6  # components of a region
BIRTHS = 0.01  # of the clutter's density, after the first frame
FIRST_BIRTHS = 1e3  # with nothing to go on, as in the first frame, every region is taken for a new cell
ANY_SPEED = 2.5  # the spread of an unrelated cell's velocity, over that of a new cell
WORST_MOVE = -100  # log probability
COUNT_SLOPE, COUNT_OFFSET = 6.727, -3.649  # the published classifier of weights


class Components(NamedTuple):
    """Gaussians over (position, velocity), each from one region."""

    region: np.ndarray
    weight: np.ndarray
    mean: np.ndarray
    covariance: np.ndarray

    def rows(self, index: np.ndarray) -> "Components":
        return Components(*(column[index] for column in self))

    @staticmethod
    def joined(parts: list["Components"]) -> "Components":
        return Components(*map(np.concatenate, zip(*parts)))


def _predicted(known: Components, settings: Linking) -> Components:
    axes = np.eye(known.mean.shape[1] // 2)
    step = np.kron([[1, 1], [0, 1]], axes)
    noise = np.kron([[1 / 3, 1 / 2], [1 / 2, 1]], axes)  # of a white acceleration over one frame
    return known._replace(
        mean=known.mean @ step.T, covariance=step @ known.covariance @ step.T + settings.phd_acceleration * noise
    )


def _log_normal(offset: np.ndarray, covariance: np.ndarray) -> np.ndarray:
    squared = np.einsum("ni,ni->n", offset, np.linalg.solve(covariance, offset[..., None])[..., 0])
    return -0.5 * (squared + np.linalg.slogdet(2 * np.pi * covariance)[1])


def filtered(objects: Objects, place: np.ndarray, settings: Linking) -> Components:
    """The components of all frames, in the order of their regions."""
    state = 2 * objects.grid.ndim
    clutter = settings.phd_clutter / objects.grid.scale.prod()
    frames = [Components(np.zeros(0, int), np.zeros(0), np.zeros((0, state)), np.zeros((0, state, state)))]
    for t in range(objects.grid.frames):
        regions = np.arange(*objects.bounds[t : t + 2])
        found = _reduced(_updated(_predicted(frames[-1], settings), place[regions], clutter, settings))
        frames.append(found._replace(region=regions[found.region]))
    return Components.joined(frames)


def _updated(prior: Components, place: np.ndarray, clutter: float, settings: Linking) -> Components:
    """A Kalman update of each prior by each region near it, and a new cell at each region. Regions count from 0."""
    count, ndim = place.shape
    near, _ = Finder(place, np.zeros(count)).nearest(prior.mean[:, :ndim], np.zeros(len(prior.mean)), NEAREST)
    row = np.nonzero(near >= 0)[0]
    region = near[near >= 0]
    innovation = place[region] - prior.mean[row, :ndim]
    innovation_covariance = prior.covariance[:, :ndim, :ndim] + settings.phd_noise**2 * np.eye(ndim)
    kalman_gain = prior.covariance[:, :, :ndim] @ np.linalg.inv(innovation_covariance)

    weight = SURVIVES_AND_IS_SEEN * prior.weight[row] * np.exp(_log_normal(innovation, innovation_covariance[row]))
    births = clutter * (BIRTHS if len(prior.region) else FIRST_BIRTHS)
    evidence = clutter + births + np.bincount(region, weight, count)
    weight /= evidence[region]

    heavy = weight > LIGHTEST
    row = row[heavy]
    mean = prior.mean[row] + np.einsum("nij,nj->ni", kalman_gain[row], innovation[heavy])
    covariance = prior.covariance - kalman_gain @ prior.covariance[:, :ndim]
    updated = Components(region[heavy], weight[heavy], mean, covariance[row])

    at_rest = np.pad(place, ((0, 0), (0, ndim)))
    unknown = np.diag(np.repeat([settings.phd_noise, settings.phd_speed or 1], ndim) ** 2.0)
    born = Components(np.arange(count), births / evidence, at_rest, np.tile(unknown, (count, 1, 1)))
    return Components.joined([updated, born.rows(born.weight > LIGHTEST)])


def _reduced(rest: Components) -> Components:
    """Merge into each region's heaviest component those that are like it, by their moments, and go on with the rest."""
    merged = [rest.rows(np.zeros(0, int))]
    while len(rest.region) and len(merged) <= MOST:
        regions, group = np.unique(rest.region, return_inverse=True)
        lead = rest.rows(best(group, rest.weight, len(regions))[group])
        alike = np.maximum(_divergence(rest, lead), _divergence(lead, rest)) <= ALIKE
        _, weight, mean, covariance = rest.rows(alike)
        group = group[alike]
        share = weight / np.bincount(group, weight)[group]
        middle = total(group, share[:, None] * mean, len(regions))
        offset = mean - middle[group]
        spread = total(group, share[:, None, None] * (covariance + offset[:, :, None] * offset[:, None]), len(regions))
        merged.append(Components(regions, np.bincount(group, weight), middle, spread))
        rest = rest.rows(~alike)
    joined = Components.joined(merged)
    return joined.rows(np.argsort(joined.region, kind="stable"))


def _divergence(one: Components, other: Components) -> np.ndarray:
    """Kullback and Leibler's."""
    ratio = np.linalg.solve(other.covariance, one.covariance)
    offset = one.mean - other.mean
    entropy = 0.5 * (np.einsum("nii->n", ratio) - ratio.shape[1] - np.linalg.slogdet(2 * np.pi * one.covariance)[1])
    return entropy - _log_normal(offset, other.covariance)


def gains(found: Components, objects: Objects, settings: Linking, ends: tuple[np.ndarray, np.ndarray]) -> Gains:
    """Each component holds at most one cell. A link's gain is the log probability that it is right."""
    grid = objects.grid
    frame = objects.frame[found.region]
    ahead = _predicted(found, settings)
    source, target = nearest_links(ahead.mean, found.mean, frame, 2 * settings.candidates + 2)

    # Log densities of the target's state, if it is the same cell, and if it is any other.
    same = _log_normal(found.mean[target] - ahead.mean[source], ahead.covariance[source] + found.covariance[target])
    speed = ANY_SPEED * (settings.phd_speed or 1)
    velocity = found.mean[target, grid.ndim :]
    other = -0.5 * ((velocity / speed) ** 2).sum(axis=1) - grid.ndim * np.log(np.sqrt(2 * np.pi) * speed)
    prior = logit(1 / (np.diff(objects.bounds)[frame[target]] + 1))
    odds = prior + same - other + np.log(grid.voxels * grid.scale.prod())
    move = -np.logaddexp(0, -odds)
    kept = (np.minimum(rank(source, -odds), rank(target, -odds)) < settings.candidates) & (move > WORST_MOVE)

    count = np.full((len(frame), 3), -np.inf)
    count[:, FIRST_CELL] = COUNT_SLOPE * found.weight + COUNT_OFFSET
    bounds = np.searchsorted(frame, np.arange(grid.frames + 1))
    appear, vanish = (end[found.region] for end in ends)
    divide = np.full(len(frame), logit(settings.p_divide))
    return Gains(bounds, source[kept], target[kept], move[kept], count, appear, vanish, divide)
