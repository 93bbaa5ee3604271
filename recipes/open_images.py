"""The openly licensed images that the shipped segmenter learns from, and those that are kept out to score it."""

import os
from pathlib import Path

import numpy as np
import tifffile

DATA = Path(os.environ.get("CTC_DATA", ""))
HELD_OUT = 5  # every fifth of dsb2018's grey images
TWIN_CORRELATION = 0.9  # some images of bbbc039 are also in dsb2018, with other grey levels


def pairs(name):
    """Each image of a folder with images/ and masks/, and its labels."""
    for path in sorted((DATA / name / "images").glob("*.tif")):
        yield tifffile.imread(path), tifffile.imread(DATA / name / "masks" / path.name)


def nuclei():
    """The pairs to learn from, with colour images made grey, and those that are held out."""
    bowl = list(pairs("dsb2018"))
    grey = [pair for pair in bowl if pair[0].ndim == 2]
    held_out = grey[::HELD_OUT]
    learnt = [pair for number, pair in enumerate(grey) if number % HELD_OUT]
    learnt += [(image.mean(axis=-1), labels) for image, labels in bowl if image.ndim == 3]
    learnt += pairs("bbbc039")
    learnt = [(image, labels) for image, labels in learnt if labels.any()]
    return [pair for pair in learnt if not any(_twins(pair[0], other) for other, _ in held_out)], held_out


def _twins(image, other):
    if image.shape != other.shape:
        return False
    return np.corrcoef(image[::8, ::8].ravel(), other[::8, ::8].ravel())[0, 1] > TWIN_CORRELATION


def membranes():
    """Some volumes of the worm's embryo, with their labels."""
    images = sorted((DATA / "celegans-3dmms/01").glob("*.tif"))
    masks = sorted((DATA / "celegans-3dmms/01_GT/TRA").glob("*.tif"))
    for image, labels in list(zip(images, masks))[::6]:
        yield tifffile.imread(image), tifffile.imread(labels)
