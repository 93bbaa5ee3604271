"""The Baxter pipeline on the sequences in $CTC_DATA, and its segmenter's speed beside a plain one, on one core."""

import os
import subprocess
import tempfile
import time
from pathlib import Path

import numpy as np
from scipy import ndimage
from skimage import morphology, segmentation

from bench import headline, measure
from cellpipe.base.parameters import preset
from cellpipe.challenge.scripts import data_sets
from cellpipe.io import open_images
from cellpipe.segment.classic import Segmenting

DATA = Path(os.environ["CTC_DATA"]).resolve()
NUCLEI = ("Fluo-N2DL-HeLa", "Fluo-N2DH-SIM+")


def plain(raw, settings):
    """Band-pass and shape watershed with scipy and scikit-image."""
    image = np.minimum(raw / settings.saturation, settings.clip)
    image -= image.min()
    small, large = (ndimage.gaussian_filter(image, sigma) for sigma in (settings.sigma_small, settings.sigma_large))
    mask = ndimage.binary_fill_holes(small - settings.alpha * large > settings.threshold)
    depth = ndimage.distance_transform_edt(mask)
    seeds = ndimage.label(morphology.h_maxima(depth, settings.watershed_depth), np.ones((3, 3)))[0]
    labels = segmentation.watershed(-depth, seeds, mask=mask)
    return labels * (np.bincount(labels.ravel(), image.ravel()) >= settings.min_intensity)[labels]


def scored(line, name):
    line += f" | filter-tracks --foi {data_sets()[name]['foi']} | evaluate --truth '{DATA / name}/01_GT' --json"
    return headline(subprocess.run(line, shell=True, check=True, capture_output=True).stdout)


def main():
    for name in (name for name in data_sets() if (DATA / name / "01").is_dir()):
        images = open_images(DATA / name / "01")
        for options in (["--preset", name], [])[: 1 + (name in NUCLEI)]:
            command = ["segment-classic", images.name, *options, "--workers", "1", "--force", "-o", "masks.zarr"]
            row = [name, "preset" if options else "none", f"{measure(command)[1] / images.grid.frames:.3f} s"]
            linked = f"track-viterbi masks.zarr {' '.join(options)}"
            row += [scored(line, name) for line in (linked, f"{linked} | track-graph --images '{images.name}'")]
            print("| " + " | ".join(row) + " |", flush=True)
        if name in NUCLEI:
            settings, began = Segmenting.of(preset(name)[Segmenting.section]), time.process_time()
            frames = [plain(images.frame(t), settings) for t in range(0, images.grid.frames, 6)]
            print(f"| {name} | plain | {(time.process_time() - began) / len(frames):.3f} s | | |")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        os.chdir(scratch)
        main()
