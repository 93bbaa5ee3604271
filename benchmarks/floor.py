"""A bare script that only reads CTC folders and, with -o, writes the first again: floor.py FOLDER... [-o OUTPUT]"""

import argparse
import os
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import tifffile

parser = argparse.ArgumentParser()
parser.add_argument("folders", nargs="+", type=Path)
parser.add_argument("-o", type=Path)
options = parser.parse_args()


def copy(file):
    pixels = tifffile.imread(file, maxworkers=1)
    if options.o and file.parent == options.folders[0]:
        tifffile.imwrite(options.o / file.name, pixels, compression="zlib", compressionargs={"level": 1}, maxworkers=1)


if options.o:
    options.o.mkdir()
with ThreadPoolExecutor(len(os.sched_getaffinity(0))) as pool:
    list(pool.map(copy, [file for folder in options.folders for file in sorted(folder.glob("*.tif"))]))
