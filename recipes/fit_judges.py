"""Fit the two small networks that turn the shipped segmenter's maps into masks.

    fit_judges.py

They learn from the shipped network's maps of the kinds of image that it learnt from, and replace its judges.json.
"""

import json
from pathlib import Path

import numpy as np
import torch

import open_images
from cellpipe.nets.cells.examples import Outlined, outlined
from cellpipe.segment.cells import judges, masks, shipped_model
from cellpipe.segment.cells.predict import predict
from cellpipe.segment.cells.regions import Regions
from cellpipe.synthetic.images import KINDS, Dice, photographed, random_picture

SIMULATED, REAL = 1400, 600  # crops
FIRST_SEED = 10**6  # past those of the training
SIDE = 160  # pixels
HIDDEN = 12
WEIGHT_DECAY = 3e-4
FLAT_KINDS = {name: kind.share for name, kind in KINDS.items() if "3D" not in name}
LEAST_SHARE = 0.3  # of a cell that a region must hold to stand for it


def samples(network):
    """The maps, the true labels and the typical diameter of each crop."""
    real = Outlined([outlined(image[None], labels) for image, labels in open_images.nuclei()[0]], misfits=False)
    for number in range(SIMULATED + REAL):
        dice = Dice(FIRST_SEED + number)
        picture = random_picture(dice, SIDE, dice.pick(FLAT_KINDS)) if number < SIMULATED else real.crop(dice, SIDE)
        planes = photographed(dice, picture)[:1] if number < SIMULATED else picture.planes
        yield predict(network, planes, 1), picture.labels, picture.diameter * dice.factor(0.8, 1.25)


def overlaps(regions, truth):
    """How many pixels each region shares with the background and with each true cell."""
    table = np.zeros((len(regions.label), truth.max() + 1))
    inside = regions.values.foreground > regions.outline[regions.owner]
    np.add.at(table, (regions.owner, truth.flat[regions.pixels]), inside)
    return table


def seam_examples(maps, truth, diameter):
    """The seams as they come, and as they are after each round of right answers."""
    regions = Regions.of(maps, diameter)
    for _ in range(3):
        table = overlaps(regions, truth)
        # A shred counts with a cell if a good part of it lies there.
        cell = (table * np.append(0.5, np.ones(truth.max()))).argmax(axis=1)
        smaller, larger, features = regions.seams()
        same = cell[smaller] == cell[larger]
        # A wrong answer about two whole cells costs more than one about a shred.
        weight = np.exp(features["smaller_size"]).clip(0.05, 0.5) * (cell[larger] > 0)
        yield features, same, weight
        if not same.any():
            return
        regions = masks.joined(regions, lambda *_, same=same: same * 1.0)


def cell_examples(maps, truth, diameter):
    regions = masks.whole_regions(maps, diameter)
    table = overlaps(regions, truth)
    share = table[:, 1:] / np.maximum(np.bincount(truth.ravel())[1:], 1)
    is_cell = (share.max(axis=1, initial=0) > LEAST_SHARE) & (table[:, 0] < 0.65 * table.sum(axis=1))
    yield regions.features, is_cell, 1.0 * (regions.outline > 0)


def fit(examples):
    features, answers, weights = zip(*examples)
    names = list(features[0])
    weight = np.concatenate(weights)
    table = np.column_stack([np.concatenate([each[name] for each in features]) for name in names])[weight > 0]
    mean, spread = table.mean(axis=0), table.std(axis=0)
    rows = torch.tensor((table - mean) / spread)
    wanted = torch.tensor(np.concatenate(answers)[weight > 0] * 1.0)
    weight = torch.tensor(weight[weight > 0] / weight[weight > 0].mean())
    torch.manual_seed(0)
    hidden, output = torch.nn.Linear(len(names), HIDDEN).double(), torch.nn.Linear(HIDDEN, 1).double()
    optimiser = torch.optim.LBFGS(
        [*hidden.parameters(), *output.parameters()], max_iter=150, line_search_fn="strong_wolfe"
    )

    def loss():
        optimiser.zero_grad()
        log_odds = output(hidden(rows).tanh())[:, 0]
        total = torch.nn.functional.binary_cross_entropy_with_logits(log_odds, wanted, weight)
        total = total + WEIGHT_DECAY * (hidden.weight.square().sum() + output.weight.square().sum())
        total.backward()
        return total

    optimiser.step(loss)
    print(f"{len(rows)} examples, {wanted.mean():.2f} of them true; loss {loss().item():.3f}")
    matrix = hidden.weight.detach().numpy().T / spread[:, None]
    return judges.Judge(
        dict(zip(names, matrix.round(4).tolist())),
        (hidden.bias.detach().numpy() - mean @ matrix).round(4).tolist(),
        np.append(output.weight.detach(), output.bias.detach()).round(4).tolist(),
    )


def main(crops):
    fitted = judges.shipped_judges()  # the second is fitted on the regions that the new first one makes
    for name, examples in (("one_cell", seam_examples), ("cell", cell_examples)):
        fitted[name] = fit(example for crop in crops for example in examples(*crop))
    text = json.dumps({name: judge._asdict() for name, judge in fitted.items()})
    Path(judges.__file__).with_suffix(".json").write_text(text.replace("], ", "],\n") + "\n")


if __name__ == "__main__":
    torch.set_num_threads(1)
    main(list(samples(shipped_model())))
