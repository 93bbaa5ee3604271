"""Fitting one network, by Adam on the cross-entropy."""

from itertools import pairwise

import numpy as np

from cellpipe.link.graph.network import chance, forward

BATCH = 256  # rows in a step
ROUNDS = 4  # how often the rows' errors are measured anew
RATE = 4e-3  # the learning rate at its peak; it then falls to 0
WARM_UP = 100  # steps to that peak
DECAY = 0.5  # of the weights, in learning rates a step
MEAN_RATE = 0.1  # Adam's 1 - beta1
SQUARE_RATE = 0.003  # Adam's 1 - beta2
LEAST_PRIORITY = 0.03  # of a row that is answered right, against about 1 for a wrong one
DROPOUT = 0.1  # the share of features hidden from each row


def fit_network(
    features: np.ndarray,
    answers: np.ndarray,
    hidden: tuple[int, ...],
    noise_level: float,
    steps: int,
    rng: np.random.Generator,
) -> list[np.ndarray]:
    """Layers for `forward` that give calibrated log-odds of the `answers`.

    Nearly all rows are easy, so each round draws rows by their present error, and weights them to undo that bias.
    Features get noise of `noise_level` standard deviations, so that the network is less sure on movies unlike these.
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

    noise = np.float32(noise_level) * rng.standard_normal((16 * BATCH, sizes[0]), np.float32)
    kept = ((rng.random(noise.shape) >= DROPOUT) / (1 - DROPOUT)).astype(np.float32)

    def on_raw_features() -> list[np.ndarray]:
        weights = layers[0][:-1] * gain[:, None]
        return [np.vstack([weights, layers[0][-1] - mean @ weights]), *layers[1:]]

    for first in range(0, steps, per_round := -(-steps // ROUNDS)):
        error = np.abs(chance(forward(on_raw_features(), features)) - answers).max(axis=1).astype(float)
        priority = np.sqrt(error) + LEAST_PRIORITY
        drawn = rng.choice(count, (per_round, BATCH), p=priority / priority.sum())
        weight = (priority.mean() / priority / BATCH).astype(np.float32)
        for step, rows in enumerate(drawn, first + 1):
            x = (features[rows] - mean) * gain
            at = rng.integers(len(noise) - BATCH)
            x = x * kept[at : at + BATCH] + noise[at : at + BATCH]
            gradients = loss_gradients(layers, x, answers[rows], weight[rows])
            rate = np.float32(RATE * min(step / WARM_UP, 1) * (1 - step / (steps + ROUNDS)))
            for layer, (mean_gradient, mean_square), gradient in zip(layers, moments, gradients):
                mean_gradient += np.float32(MEAN_RATE) * (gradient - mean_gradient)
                mean_square += np.float32(SQUARE_RATE) * (gradient**2 - mean_square)
                layer[:-1] *= 1 - rate * np.float32(DECAY)
                layer -= (
                    rate
                    * mean_gradient
                    / (np.sqrt(mean_square / np.float32(1 - (1 - SQUARE_RATE) ** step)) + np.float32(1e-8))
                )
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


def loss_gradients(
    layers: list[np.ndarray], x: np.ndarray, answers: np.ndarray, weight: np.ndarray
) -> list[np.ndarray]:
    """The gradient of the weighted cross-entropy for each layer, by backpropagation."""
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
