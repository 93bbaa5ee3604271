"""Train the shipped model of segment-cells anew.

    train_cells.py MODEL [STEPS]

It learns from simulated images, and from dsb2018, bbbc039 and celegans-3dmms in $CTC_DATA. It reads no challenge
data. It can be stopped at any time, and goes on where it was when it is run again.
"""

import sys
from dataclasses import replace

import numpy as np
import torch

import open_images
from cellpipe.base.parallel import allotted_cores
from cellpipe.nets.cells.examples import Outlined, outlined, simulated
from cellpipe.nets.cells.job import train_to_files
from cellpipe.nets.cells.network import CellNet
from cellpipe.nets.cells.training import Plan, Training
from cellpipe.nets.checkpoints import TrainingFiles
from cellpipe.nets.device import choose_device
from cellpipe.segment.cells.model import is_model

CPU_PLAN = Plan(steps=24_000)
GPU_PLAN = Plan(steps=50_000, batch=63, side=192, reuse=3)
SLICE_REACH = 4  # slices of the embryo in about a quarter of a cell


def membrane_planes():
    """Every fifth slice of each volume; half of them with the slices above and below."""
    for volume, labels in open_images.membranes():
        area = np.stack([np.bincount(plane.ravel(), minlength=labels.max() + 1) for plane in labels])
        centrality = np.sqrt(area / np.maximum(area.max(axis=0), 1)).astype(np.float32)
        for z in range(SLICE_REACH, len(volume) - SLICE_REACH, 5):
            if labels[z].any() and z % 2:
                yield outlined(volume[[z, z - SLICE_REACH, z + SLICE_REACH]], labels[z], centrality[z])
            elif labels[z].any():
                yield outlined(volume[[z]], labels[z])


def main(path, steps=None):
    files = TrainingFiles(path, force=True, resume=True, is_model=is_model)
    nuclei = [outlined(image[None], labels) for image, labels in open_images.nuclei()[0]]
    sources = {simulated: 0.87, Outlined(nuclei): 0.115, Outlined(list(membrane_planes())): 0.015}
    cores = allotted_cores()
    device = choose_device("auto", cores)
    plan = GPU_PLAN if device.type == "cuda" else CPU_PLAN
    torch.manual_seed(0)
    training = Training(CellNet(), sources, replace(plan, steps=int(steps or plan.steps)), device, cores)
    train_to_files(training, files, {}, lambda line: print(line, end="\r"), print)


if __name__ == "__main__":
    main(*sys.argv[1:])
