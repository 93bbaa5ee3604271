"""The distance-map segmenter's targets and post-processing."""

from dataclasses import replace

import numpy as np
import pytest
from scipy.ndimage import distance_transform_edt

from cellpipe.metrics import Evaluation
from cellpipe.model import Sequence, Truth
from cellpipe.nets.distance import DistanceNet
from cellpipe.nets.distance.targets import distance_maps
from cellpipe.segment.seeds import masks_of
from cellpipe.simulate import Simulation, simulate
from test_embedtrack import SPEC


def test_the_targets_are_the_plain_ones():
    labels = simulate(Simulation(shape=(96, 96), frames=1, cells=14, radius=9)).truth.to_array()[0]
    (cell, neighbour), checked = distance_maps(labels[None], (1, 1))[0], 0
    for label in np.unique(labels)[1:]:
        inside = labels == label
        depth, way = distance_transform_edt(inside)[inside], distance_transform_edt(inside | (labels == 0))[inside]
        near = np.where(way < 1.5, 1, np.maximum(1 - way / (depth.max() + 3), 0))
        steep = np.clip((0.65 + 0.5 * np.exp(-11 * (near - 0.75))) ** -0.5 - 0.19, 0, 1)
        np.testing.assert_allclose(cell[inside], depth / depth.max(), 1e-5)
        np.testing.assert_allclose(neighbour[inside], steep, atol=1e-5)
        checked += steep.max() > 0.9
    assert checked > 3 and not cell[labels == 0].any()


@pytest.mark.parametrize(
    ("movie", "least"),
    [
        ({"kind": "tissue", "cells": 60}, 0.9),
        ({"kind": "rods"}, 0.95),
        ({"shape": (20, 96, 96), "spacing": (3, 1, 1)}, 0.85),
    ],
)
def test_true_maps_give_the_true_masks(movie, least):
    truth = simulate(Simulation(frames=1, **movie)).truth
    labels = truth.to_array()[0]
    slices = labels.reshape(-1, *labels.shape[-2:])
    own = np.where(slices, slices + slices.max() * np.arange(len(slices))[:, None, None], 0)
    cell, neighbour = (each.reshape(labels.shape) for each in distance_maps(own, (1, 1)).swapaxes(0, 1))
    found = Sequence.from_array(masks_of(1.0 * (labels > 0), cell, neighbour, 3)[None])
    assert Evaluation(found, Truth.complete(truth)).scores(["SEG"])["SEG"] > least


@pytest.mark.parametrize(("valley", "cells"), [(0.6, 2), (0.9, 1)])
def test_a_seed_is_split_at_a_deep_valley_only(valley, cells):
    cell = np.tile(np.interp(np.arange(41), [0, 10, 20, 30, 40], [0.1, 1, valley, 1, 0.1]), (8, 1))
    assert masks_of(np.ones_like(cell), cell, np.zeros_like(cell), 3).max() == cells


def test_a_sliver_is_a_cell_only_at_the_frames_side():
    foreground = np.zeros((30, 30))
    foreground[10:18, [0, 1, 14, 15]] = 1
    found = masks_of(foreground, foreground, 0 * foreground, 40)
    assert found[10:18, :2].all() and not found[:, 2:].any()


def test_the_full_width_has_the_published_size():
    assert round(sum(weights.numel() for weights in DistanceNet(replace(SPEC, width=64)).parameters()), -5) == 46.4e6
