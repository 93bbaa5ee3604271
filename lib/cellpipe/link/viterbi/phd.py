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
from cellpipe.link.viterbi.trellis import Gains
from cellpipe.model import Objects

SURVIVES_AND_IS_SEEN = 0.9999 * 0.999
LIGHTEST, ALIKE = 1e-3, 1.0  # a component's weight; the divergence up to which two are merged
NEAREST, MOST = 12, 6  # regions that update a component; components of a region
BIRTHS = 0.01  # of the clutter's density, after the first frame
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
    step, noise = np.kron([[1, 1], [0, 1]], axes), np.kron([[1 / 3, 1 / 2], [1 / 2, 1]], axes)
    return known._replace(
        mean=known.mean @ step.T, covariance=step @ known.covariance @ step.T + settings.phd_acceleration * noise
    )


def _log_normal(offset: np.ndarray, covariance: np.ndarray) -> np.ndarray:
    squared = np.einsum("ni,ni->n", offset, np.linalg.solve(covariance, offset[..., None])[..., 0])
    return -0.5 * (squared + np.linalg.slogdet(2 * np.pi * covariance)[1])


def filtered(objects: Objects, place: np.ndarray, settings: Linking) -> Components:
    """The components of all frames, in the order of their regions."""
    ndim, voxel = objects.grid.ndim, objects.grid.scale.prod()
    clutter, fresh = (
        settings.phd_clutter / voxel,
        np.diag(np.repeat([settings.phd_noise, settings.phd_speed or 1], ndim) ** 2.0),
    )
    frames = [Components(np.zeros(0, int), np.zeros(0), np.zeros((0, 2 * ndim)), np.zeros((0, 2 * ndim, 2 * ndim)))]
    for t in range(objects.grid.frames):
        regions, prior = np.arange(*objects.bounds[t : t + 2]), _predicted(frames[-1], settings)
        near, _ = Finder(place[regions], 0 * regions).nearest(prior.mean[:, :ndim], 0 * prior.region, NEAREST)
        row, region = np.nonzero(near >= 0)[0], regions[near[near >= 0]]
        spread = prior.covariance[:, :ndim, :ndim] + settings.phd_noise**2 * np.eye(ndim)
        kalman = prior.covariance[:, :, :ndim] @ np.linalg.inv(spread)
        surprise = place[region] - prior.mean[row, :ndim]
        weight = SURVIVES_AND_IS_SEEN * prior.weight[row] * np.exp(_log_normal(surprise, spread[row]))
        # With nothing to go on, as in the first frame, every region is taken for a new cell.
        births = np.full(len(regions), clutter * (BIRTHS if len(prior.region) else 1e3))
        evidence = clutter + births + np.bincount(region - objects.bounds[t], weight, len(regions))
        weight /= evidence[region - objects.bounds[t]]
        row, region, surprise, weight = (column[weight > LIGHTEST] for column in (row, region, surprise, weight))
        mean = prior.mean[row] + np.einsum("nij,nj->ni", kalman[row], surprise)
        updated = Components(region, weight, mean, (prior.covariance - kalman @ prior.covariance[:, :ndim])[row])
        born = Components(
            regions,
            births / evidence,
            np.pad(place[regions], ((0, 0), (0, ndim))),
            np.tile(fresh, (len(regions), 1, 1)),
        )
        frames.append(_reduced(Components.joined([updated, born.rows(born.weight > LIGHTEST)])))
    return Components.joined(frames)


def _reduced(rest: Components) -> Components:
    """Merge into each region's heaviest component those that are like it, by their moments, and go on with the rest."""
    merged = [rest.rows(np.zeros(0, int))]
    while len(rest.region) and len(merged) <= MOST:
        regions, group = np.unique(rest.region, return_inverse=True)
        lead = rest.rows(best(group, rest.weight, len(regions))[group])
        alike = np.maximum(_divergence(rest, lead), _divergence(lead, rest)) <= ALIKE
        (_, weight, mean, covariance), group = rest.rows(alike), group[alike]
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
    ratio, offset = np.linalg.solve(other.covariance, one.covariance), one.mean - other.mean
    entropy = 0.5 * (np.einsum("nii->n", ratio) - ratio.shape[1] - np.linalg.slogdet(2 * np.pi * one.covariance)[1])
    return entropy - _log_normal(offset, other.covariance)


def gains(found: Components, objects: Objects, settings: Linking, ends: tuple[np.ndarray, np.ndarray]) -> Gains:
    """Each component holds at most one cell. A link's gain is the log probability that it is right."""
    grid, frame, ahead = objects.grid, objects.frame[found.region], _predicted(found, settings)
    ndim, size = grid.ndim, len(frame)
    source, target = nearest_links(ahead.mean, found.mean, frame, 2 * settings.candidates + 2)
    same = _log_normal(found.mean[target] - ahead.mean[source], ahead.covariance[source] + found.covariance[target])
    speed = 2.5 * (settings.phd_speed or 1)
    other = -0.5 * ((found.mean[target, ndim:] / speed) ** 2).sum(axis=1) - ndim * np.log(np.sqrt(2 * np.pi) * speed)
    odds = (
        logit(1 / (np.diff(objects.bounds)[frame[target]] + 1)) + same - other + np.log(grid.voxels * grid.scale.prod())
    )
    move = -np.logaddexp(0, -odds)
    kept = (np.minimum(rank(source, -odds), rank(target, -odds)) < settings.candidates) & (move > -100)
    count = np.full((size, 3), -np.inf)
    count[:, 0] = COUNT_SLOPE * found.weight + COUNT_OFFSET
    bounds, divide = np.searchsorted(frame, np.arange(grid.frames + 1)), np.full(size, logit(settings.p_divide))
    return Gains(
        bounds, source[kept], target[kept], move[kept], count, ends[0][found.region], ends[1][found.region], divide
    )
