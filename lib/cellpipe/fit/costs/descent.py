"""Fitting one network, by Adam on the cross-entropy."""

from itertools import pairwise

import numpy as np

from cellpipe.link.graph.learned.network import chance, run

BATCH = 256
ROUNDS = 4
RATE = 4e-3
DECAY = 0.5
DROPOUT = 0.1  # the share of features hidden from each row


def fit_network(
    features: np.ndarray,
    answers: np.ndarray,
    hidden: tuple[int, ...],
    blur: float,
    steps: int,
    rng: np.random.Generator,
) -> list[np.ndarray]:
    """Layers for `run` that give calibrated log-odds of the `answers`.

    Nearly all rows are easy, so each round draws rows by their present error, and weights them to undo that bias.
    Features get noise of `blur` standard deviations, so that the network is less sure on movies unlike these.
    """
    count, sample = len(features), features[:: 1 + len(features) // 100_000]
    mean, spread = sample.mean(axis=0, dtype=float), sample.std(axis=0, dtype=float)
    # A feature that never varied in the examples must not move the answer when it does later.
    gain = np.where(spread > 1e-4, 1 / (spread + 0.05), 0).astype(np.float32)
    mean, sizes = mean.astype(np.float32), (features.shape[1], *hidden, answers.shape[1])
    layers = [rng.normal(0, np.sqrt(1 / n), (n + 1, m)).astype(np.float32) for n, m in pairwise(sizes)]
    share = (answers.sum(axis=0) + 0.5) / (count + 1)
    layers[-1][:-1] *= 0.3
    layers[-1][-1] = np.log(share / (1 - share))
    moments = [np.zeros((2, *layer.shape), np.float32) for layer in layers]

    noise = np.float32(blur) * rng.standard_normal((16 * BATCH, sizes[0]), np.float32)
    kept = ((rng.random(noise.shape) >= DROPOUT) / (1 - DROPOUT)).astype(np.float32)

    def on_raw_features() -> list[np.ndarray]:
        weights = layers[0][:-1] * gain[:, None]
        return [np.vstack([weights, layers[0][-1] - mean @ weights]), *layers[1:]]

    for first in range(0, steps, per_round := -(-steps // ROUNDS)):
        error = np.abs(chance(run(on_raw_features(), features)) - answers).max(axis=1).astype(float)
        urge = np.sqrt(error) + 0.03
        drawn = rng.choice(count, (per_round, BATCH), p=urge / urge.sum())
        weight = (urge.mean() / urge / BATCH).astype(np.float32)
        for step, rows in enumerate(drawn, first + 1):
            x = (features[rows] - mean) * gain
            at = rng.integers(len(noise) - BATCH)
            x = x * kept[at : at + BATCH] + noise[at : at + BATCH]
            gradients = _gradients(layers, x, answers[rows], weight[rows])
            rate = np.float32(RATE * min(step / 100, 1) * (1 - step / (steps + ROUNDS)))
            for layer, (speed, power), gradient in zip(layers, moments, gradients):
                speed += np.float32(0.1) * (gradient - speed)
                power += np.float32(0.003) * (gradient**2 - power)
                layer[:-1] *= 1 - rate * np.float32(DECAY)
                layer -= rate * speed / (np.sqrt(power / np.float32(1 - 0.997**step)) + np.float32(1e-8))
    return on_raw_features()


def averaged(networks: list[list[np.ndarray]]) -> list[np.ndarray]:
    """One wider network that gives the mean log-odds of several of one shape."""
    from scipy.linalg import block_diag

    first, *inner, last = zip(*networks)
    apart = [
        np.vstack([block_diag(*(each[:-1] for each in level)), np.hstack([each[-1] for each in level])])
        for level in inner
    ]
    mean = np.vstack([*(each[:-1] for each in last), sum(each[-1] for each in last)]) / np.float32(len(networks))
    return [np.hstack(first), *apart, mean]


def _gradients(layers: list[np.ndarray], x: np.ndarray, answers: np.ndarray, weight: np.ndarray) -> list[np.ndarray]:
    inputs = [x]
    for layer in layers[:-1]:
        inputs.append(np.maximum(inputs[-1] @ layer[:-1] + layer[-1], 0))
    logit = np.clip(inputs[-1] @ layers[-1][:-1] + layers[-1][-1], -30, 30)
    slope, gradients = (chance(logit) - answers) * weight[:, None], []
    for depth in reversed(range(len(layers))):
        gradients.append(np.vstack([inputs[depth].T @ slope, slope.sum(axis=0)]))
        if depth:
            slope = (slope @ layers[depth][:-1].T) * (inputs[depth] > 0)
    return gradients[::-1]
