"""measure-tracks beside a script on scikit-image's regionprops: whole processes, from the same files to a CSV.

    python benchmarks/measure.py $CTC_DATA/Fluo-N2DL-HeLa/01_ST/SEG $CTC_DATA/Fluo-N2DL-HeLa/01

The second channel is the first, mirrored. The script computes only the shapes and intensities that regionprops has;
measure-tracks adds the ring and the background. Both run on one core, and the times are CPU seconds.
"""

import csv
import os
import subprocess
import sys
import tempfile
from pathlib import Path

import numpy as np
import tifffile

CHANNELS = 2
SHAPES = {
    "centroid-0": "y",
    "centroid-1": "x",
    "area": "size",
    "axis_major_length": "major_axis_px",
    "axis_minor_length": "minor_axis_px",
    "eccentricity": "eccentricity",
    "orientation": "orientation_deg",
    "perimeter": "perimeter_px",
    "solidity": "solidity",
}
INTENSITIES = {
    f"intensity_{name}-{c}": f"{name}_c{c}" for name in ("mean", "std", "min", "max") for c in range(CHANNELS)
}
OURS_OF = SHAPES | INTENSITIES


def with_regionprops(masks, movie, output, *left_out):
    from skimage.measure import regionprops_table

    properties = [name for name in dict.fromkeys(name.partition("-")[0] for name in OURS_OF) if name not in left_out]
    images = tifffile.memmap(movie)
    with open(output, "w", newline="") as file:
        writer = csv.writer(file)
        for t, path in enumerate(sorted(Path(masks).glob("*.tif"))):
            pixels = np.moveaxis(np.array(images[t]), 0, -1)
            table = regionprops_table(tifffile.imread(path), pixels, ["label", *properties])
            if t == 0:
                writer.writerow(["frame", *table])
            writer.writerows(zip([t] * len(table["label"]), *(column.tolist() for column in table.values())))


def cpu_seconds(*command):
    process = subprocess.Popen(command, env=os.environ | {"OMP_NUM_THREADS": "1", "OPENBLAS_NUM_THREADS": "1"})
    _, status, usage = os.wait4(process.pid, 0)
    assert status == 0
    return usage.ru_utime + usage.ru_stime


def columns_of(path):
    """By frame and label."""
    with open(path) as file:
        names, *rows = csv.reader(file)
    table = dict(zip(names, np.array([[float(cell or "nan") for cell in row] for row in rows]).T))
    order = np.lexsort((table.get("label", table.get("track")), table["frame"]))
    return {name: column[order] for name, column in table.items()}


def largest_differences(ours, theirs):
    for their_name, our_name in OURS_OF.items():
        difference = ours[our_name] - theirs[their_name]
        if their_name == "orientation":  # an axis has no sign, and a round mask no axis
            difference = np.nan_to_num(np.sin(np.radians(ours[our_name]) - theirs[their_name]))
        yield our_name, np.abs(difference).max()


def main(masks, images):
    with tempfile.TemporaryDirectory() as folder:
        movie = f"{folder}/movie.tif"
        first = tifffile.imread(sorted(Path(images).glob("*.tif")))
        tifffile.imwrite(movie, np.stack([first, first[..., ::-1]], axis=1), imagej=True, metadata={"axes": "TCYX"})
        script = [sys.executable, __file__, "--regionprops", masks, movie]
        ours = cpu_seconds("measure-tracks", masks, "--images", movie, "-o", f"{folder}/ours.csv", "--workers", "1")
        print(f"measure-tracks                {ours:6.2f} s")
        for name, left_out in (("regionprops without solidity", ["solidity"]), ("regionprops", [])):
            theirs = cpu_seconds(*script, f"{folder}/theirs.csv", *left_out)
            print(f"{name:30}{theirs:6.2f} s, {theirs / ours:.1f} times as long")
        tables = columns_of(f"{folder}/ours.csv"), columns_of(f"{folder}/theirs.csv")
        print(f"largest differences over {len(tables[0]['frame'])} objects:")
        for name, difference in largest_differences(*tables):
            print(f"  {name:18}{difference:.0e}")


if __name__ == "__main__":
    if sys.argv[1] == "--regionprops":
        with_regionprops(*sys.argv[2:])
    else:
        main(*sys.argv[1:])
