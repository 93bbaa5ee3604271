"""EmbedTrack's batched loss and compiled clustering, against plain transcriptions of the equations."""

import numpy as np
import pytest
import torch
from scipy import ndimage

from cellpipe.masks.annotated import NEW, UNKNOWN, UNSURE
from cellpipe.model import Sequence
from cellpipe.nets.embedtrack import EmbedTrack, loss
from cellpipe.nets.embedtrack.cluster import cluster
from cellpipe.nets.embedtrack.linking import lineage_of
from cellpipe.nets.spec import Spec
from cellpipe.nets.views import VIEWS

SPEC = Spec(scale=(1, 1), shrink=(1, 1), crop=256, radius=5, extent=8, step=4, smallest=5, contrast=1)
SHAPES = [((20, 24), (1.0, 1.0)), ((7, 14, 16), (2.0, 1.0, 1.0))]


def positions(shape, scale):
    return np.indices(shape) * np.reshape(scale, (-1,) + (1,) * len(shape))


def plain_lovasz(nearness, inside):
    """Berman's algorithm 1, on the hinges of the scores 2 * nearness - 1."""
    error = np.maximum(1 - (2 * nearness - 1) * (2 * inside - 1), 0)
    order = np.argsort(-error)
    jaccard = 1 - (inside.sum() - inside[order].cumsum()) / (inside.sum() + (~inside[order]).cumsum())
    return error[order] @ np.diff(jaccard, prepend=0)


def plain_terms(maps, backwards, labels, before, scale, unit):
    ndim, crops = len(scale), labels.reshape(-1, *labels.shape[2:])
    place, sums = np.moveaxis(positions(crops.shape[1:], scale), 0, -1), dict.fromkeys(loss.WEIGHTS, 0.0)

    def medoid(label):
        points = place[(crops == label).any(axis=0)]
        return points[np.linalg.norm(points[:, None] - points, axis=2).sum(axis=1).argmin()]

    for number, (crop, values) in enumerate(zip(crops, np.moveaxis(maps, 1, -1))):
        offset, bandwidth, seediness, known = values[..., :ndim], values[..., ndim:-1], values[..., -1], crop != UNSURE
        sums["seed"] += (seediness[crop == 0] ** 2).mean()
        for label in np.unique(crop[crop > 0]):
            inside = crop == label
            mean = bandwidth[inside].mean(axis=0)

            def kernel(points, centre, mean=mean):
                return np.exp(-(((points - centre) / unit) ** 2 * np.exp(10 * mean)).sum(axis=-1))

            nearness = kernel(place + offset, medoid(label))
            sums["instance"] += plain_lovasz(nearness[known], inside[known])
            sums["variance"] += ((bandwidth[inside] - mean) ** 2).sum(axis=1).mean()
            sums["seed"] += ((seediness - nearness)[inside] ** 2).mean()
            if number < len(backwards) and before[label - 1] != UNKNOWN:
                earlier = medoid(label if before[label - 1] == NEW else before[label - 1] + 1)
                following = kernel(place + np.moveaxis(backwards[number], 0, -1), earlier)
                sums["track"] += plain_lovasz(following[known], inside[known])
    return {name: value / len(crops) for name, value in sums.items()}


@pytest.mark.parametrize(("shape", "scale"), SHAPES)
@pytest.mark.parametrize("seed", range(3))
def test_the_batched_loss_is_the_equations(shape, scale, seed):
    rng, ndim = np.random.default_rng(seed), len(shape)
    labels = np.zeros((4, *shape), np.int32)
    labels[..., 0] = UNSURE
    for label, (crop, left) in enumerate([(0, 1), (0, 8), (1, 2), (1, 9), (2, 1), (2, 7), (3, 4)], 1):
        corner = [*(rng.integers(0, side - 4) for side in shape[:-1]), left]
        labels[crop][tuple(slice(at, at + rng.choice([3, 5])) for at in corner)] = label
    labels, before = labels.reshape(2, 2, *shape), np.array([5, NEW, 6, UNKNOWN, *[UNKNOWN] * 3])
    maps = np.concatenate([rng.normal(0, 2, (4, ndim, *shape)), rng.uniform(0, 1, (4, ndim + 1, *shape))], axis=1)
    backwards = rng.normal(0, 3, (2, ndim, *shape))
    plain = plain_terms(maps, backwards, labels, before, scale, 40)
    for margin, tolerance in ((99, 1e-4), (6, 0.02)):
        windows = loss.windows(labels, before, np.full(ndim, margin))
        windows = {name: torch.as_tensor(v) if isinstance(v, np.ndarray) else v for name, v in windows.items()}
        ours = loss.terms(torch.tensor(maps).float(), torch.tensor(backwards).float(), scale, 40, windows)
        assert {name: value.item() for name, value in ours.items()} == pytest.approx(plain, tolerance)


def plain_cluster(offset, bandwidth, seediness, scale, unit, smallest):
    shape, foreground = seediness.shape, seediness > 0.5
    points, votes = np.moveaxis(positions(shape, scale) + offset, 0, -1), np.zeros(shape)
    np.add.at(votes, tuple(np.clip(np.rint(points[foreground] / scale).astype(int), 0, np.array(shape) - 1).T), 1)

    def around(values):
        return ndimage.convolve(values, np.ones((3,) * len(shape)), mode="constant")

    precision = np.stack([around(np.exp(10 * s)) / around(np.ones(shape)) for s in bandwidth], axis=-1) / unit**2
    weight = np.full(shape, 1 + smallest ** (1 / len(shape)))
    weight[..., 1:-1, 1:-1] = 1
    labels, best, count = np.zeros(shape, int), np.full(shape, 0.5), 0
    for seed in sorted(map(tuple, np.argwhere((around(votes) >= 5) & (seediness > 0.1))), key=lambda s: -seediness[s]):
        nearness = np.exp(-((points - points[seed]) ** 2 * precision[seed]).sum(axis=-1)) * foreground
        proposal = nearness > best
        large = weight[proposal].sum() >= smallest and proposal.sum() > 2 * ((nearness > 0.5) & (labels > 0)).sum()
        if large and not labels[seed]:
            count += 1
            labels[proposal], best[proposal] = count, nearness[proposal]
    return labels * (np.bincount(labels.ravel(), weight.ravel())[labels] >= smallest)


@pytest.mark.parametrize(("shape", "scale"), SHAPES)
@pytest.mark.parametrize("seed", range(4))
def test_the_clustering_is_the_plain_one(shape, scale, seed):
    rng, place = np.random.default_rng(seed), positions(shape, scale)
    centres = rng.uniform(0, np.multiply(shape, scale), (6, len(shape)))
    ways = centres.reshape(6, -1, *(1,) * len(shape)) - place
    offset = np.take_along_axis(ways, (ways**2).sum(axis=1).argmin(axis=0)[None, None], 0)[0]
    maps = offset + rng.normal(0, 1.2, place.shape), rng.uniform(0.3, 0.6, place.shape), rng.uniform(0.05, 1, shape)
    ours = cluster(*maps, scale, 30, 6)
    np.testing.assert_array_equal(ours, plain_cluster(*maps, scale, 30, 6))
    assert ours.max() >= 3


@pytest.mark.parametrize("view", VIEWS)
def test_views_are_undone_for_offsets_and_bandwidths(view):
    def maps_of(mask):
        """The way to the mask's centre, its spread along each axis, and the mask."""
        place = torch.tensor(np.indices(mask.shape), dtype=float)
        points = place[:, mask > 0]
        spread = points.std(1)[:, None, None].expand(place.shape)
        return torch.cat([points.mean(1)[:, None, None] - place, spread, mask[None]])

    mask = torch.zeros(9, 14, dtype=float)
    mask[1:4, 2:9] = 1
    torch.testing.assert_close(view.undo(maps_of(view.apply(mask)), (0,), (2,)), maps_of(mask))


def test_the_network_has_the_published_size_and_names_its_channels():
    network = EmbedTrack(SPEC)
    assert sum(weights.numel() for weights in network.parameters()) == 2_514_749
    assert (network.vectors, network.axial) == ((0, 5), (2,))


def test_one_claimant_continues_two_divide_and_three_start_anew():
    objects = Sequence.from_array(np.array([[[1, 2, 3, 0, 0, 0, 0]], [[1, 2, 3, 4, 5, 6, 7]]])).objects
    lineage = lineage_of(np.array([-1, -1, -1, 0, 1, 1, 2, 2, 2, -1]), objects)
    assert lineage.parent[3:].tolist() == [0, 1, 1, -1, -1, -1, -1]
