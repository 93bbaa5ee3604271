"""Fitting one network, by Adam with decoupled weight decay (Loshchilov and Hutter, 2019) on the cross-entropy."""

from dataclasses import dataclass
from itertools import pairwise

import numpy as np

from cellpipe.link.graph.network import chance, forward

BATCH = 256  # rows in a step
ROUNDS = 4  # how often the rows' errors are measured anew
RATE = 4e-3  # the learning rate at its peak; it then falls to 0
WARM_UP = 100  # steps to that peak
DECAY = 0.7  # of the weights, in learning rates a step
MEAN_RATE = 0.1  # Adam's 1 - beta1
SQUARE_RATE = 0.003  # Adam's 1 - beta2
LEAST_GRADIENT = 1e-8  # smaller ones count as this, which also keeps the slow subnormal numbers out
LEAST_PRIORITY = 0.03  # of a row that is answered right, against about 1 for a wrong one
DROPOUT = 0.08  # the share of features hidden from each row
NOISE_ROWS = 16 * BATCH  # that are drawn once, and then used at random offsets
CONSTANT = 1e-4  # a feature with a lower standard deviation never varied
LEAST_SPREAD = 0.05  # added to a feature's standard deviation before it divides


@dataclass(frozen=True, eq=False)
class Lessons:
    """Rows of standardised `features` with their right `answers`. The raw ones were ``mean + features / gain``."""

    features: np.ndarray
    answers: np.ndarray
    mean: np.ndarray
    gain: np.ndarray

    @classmethod
    def of(cls, features: np.ndarray, answers: np.ndarray) -> "Lessons":
        """Standardise the features, in place."""
        sample = features[:: 1 + len(features) // 100_000]
        mean = sample.mean(axis=0, dtype=float).astype(np.float32)
        spread = sample.std(axis=0, dtype=float)
        # A feature that never varied in the examples must not move the answer when it does later.
        gain = np.where(spread > CONSTANT, 1 / (spread + LEAST_SPREAD), 0).astype(np.float32)
        features -= mean
        features *= gain
        return cls(features, answers, mean, gain)

    def on_raw_features(self, layers: list[np.ndarray]) -> list[np.ndarray]:
        """Layers that give the same answers without the standardisation."""
        weights = layers[0][:-1] * self.gain[:, None]
        return [np.vstack([weights, layers[0][-1] - self.mean @ weights]), *layers[1:]]


class Adam:
    """The descent of one layer's weights."""

    def __init__(self, layer: np.ndarray) -> None:
        self.layer = layer
        self.mean = np.zeros_like(layer)
        self.mean_square = np.zeros_like(layer)

    def descend(self, gradient: np.ndarray, rate: float, step: int) -> None:
        gradient += LEAST_GRADIENT**2
        self.mean += MEAN_RATE * (gradient - self.mean)
        self.mean_square += SQUARE_RATE * (gradient**2 + LEAST_GRADIENT**2 - self.mean_square)
        unbiased_rate = rate * (1 - (1 - SQUARE_RATE) ** step) ** 0.5
        self.layer[:-1] *= 1 - rate * DECAY
        self.layer -= unbiased_rate * self.mean / np.sqrt(self.mean_square)


def fit_network(
    lessons: Lessons, hidden: tuple[int, ...], noise_level: np.ndarray, steps: int, rng: np.random.Generator
) -> list[np.ndarray]:
    """Layers for `forward` that give calibrated log-odds of the answers from the raw features.

    Nearly all rows are easy, so each round draws rows by their present error, and weights them to undo that bias.
    Each feature gets noise of its `noise_level`, in standard deviations, so that the network is less sure on movies
    unlike these.
    """
    features = lessons.features
    answers = lessons.answers
    layers = _first_layers((features.shape[1], *hidden, answers.shape[1]), answers, rng)
    descents = [Adam(layer) for layer in layers]
    noise = (noise_level * rng.standard_normal((NOISE_ROWS, features.shape[1]))).astype(np.float32)
    kept = ((rng.random(noise.shape) >= DROPOUT) / (1 - DROPOUT)).astype(np.float32)

    steps_a_round = -(-steps // ROUNDS)
    priority = np.sqrt(np.abs(answers.mean(axis=0) - answers).max(axis=1)) + LEAST_PRIORITY
    for first in range(0, steps, steps_a_round):
        if first:
            error = np.abs(chance(forward(layers, features)) - answers).max(axis=1)
            priority = np.sqrt(error, dtype=float) + LEAST_PRIORITY
        weight = (priority.mean() / priority / BATCH).astype(np.float32)
        times_drawn = rng.multinomial(steps_a_round * BATCH, priority / priority.sum())
        drawn = rng.permutation(np.repeat(np.arange(len(features)), times_drawn)).reshape(-1, BATCH)
        for step, rows in enumerate(drawn, first + 1):
            offset = rng.integers(NOISE_ROWS - BATCH)
            table = features.take(rows, axis=0)
            table *= kept[offset : offset + BATCH]
            table += noise[offset : offset + BATCH]
            rate = RATE * min(step / WARM_UP, 1) * (1 - step / (steps + ROUNDS))
            for descent, gradient in zip(descents, loss_gradients(layers, table, answers[rows], weight[rows])):
                descent.descend(gradient, rate, step)
    return lessons.on_raw_features(layers)


def _first_layers(sizes: tuple[int, ...], answers: np.ndarray, rng: np.random.Generator) -> list[np.ndarray]:
    """Random layers that give about each answer's share of the rows."""
    layers = [
        rng.normal(0, inputs**-0.5, (inputs + 1, outputs)).astype(np.float32) for inputs, outputs in pairwise(sizes)
    ]
    share = (answers.sum(axis=0) + 0.5) / (len(answers) + 1)
    layers[-1][:-1] *= 0.3
    layers[-1][-1] = np.log(share / (1 - share))
    return layers


def averaged(networks: list[list[np.ndarray]]) -> list[np.ndarray]:
    """One wider network that gives the mean log-odds of several of one shape."""
    from scipy.linalg import block_diag

    first, *inner, last = zip(*networks)
    layers = [np.hstack(first)]
    for level in inner:
        weights = block_diag(*(layer[:-1] for layer in level))
        layers.append(np.vstack([weights, np.hstack([layer[-1] for layer in level])]))
    summed = np.vstack([*(layer[:-1] for layer in last), sum(layer[-1] for layer in last)])
    return [*layers, summed / np.float32(len(networks))]


def loss_gradients(
    layers: list[np.ndarray], table: np.ndarray, answers: np.ndarray, weight: np.ndarray
) -> list[np.ndarray]:
    """The gradient of the weighted cross-entropy for each layer, by backpropagation."""
    inputs = [table]
    for layer in layers[:-1]:
        values = inputs[-1] @ layer[:-1]
        values += layer[-1]
        inputs.append(np.maximum(values, 0, out=values))
    log_odds = (inputs[-1] @ layers[-1][:-1] + layers[-1][-1]).clip(-30, 30)
    slope = (chance(log_odds) - answers) * weight[:, None]
    gradients = [np.empty_like(layer) for layer in layers]
    ones = np.ones(len(table), slope.dtype)
    for depth in reversed(range(len(layers))):
        np.matmul(inputs[depth].T, slope, out=gradients[depth][:-1])
        np.matmul(ones, slope, out=gradients[depth][-1])
        if depth:
            slope = slope @ layers[depth][:-1].T
            slope *= inputs[depth] > 0
    return gradients
