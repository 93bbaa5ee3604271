"""The CPU time of reading a file frame by frame, beside that of its format's own reader.

Usage: python benchmarks/reading.py [FILE ...]. Without a file, it writes TIFF movies to time.
"""

import sys
import tempfile
import time
from pathlib import Path

import czifile
import liffile
import nd2
import numpy as np
import tifffile
from cellpipe_tools.entry import _reuse_large_blocks

from cellpipe.io import Reading, open_source
from cellpipe.io.faults import SeriesNeeded


def by_nd2(path):
    with nd2.ND2File(path) as file:
        facts = file.voxel_size(), file.experiment, file.frame_metadata(0)
        return file.asarray(), facts


def by_liffile(path):
    with liffile.LifFile(path) as file:
        return file.images[-1].asarray(), file.images[-1].coords


def by_czifile(path):
    with czifile.CziFile(path) as file:
        return file.scenes[max(file.scenes)].asarray(maxworkers=1), file.metadata()


OWN_READERS = {".nd2": by_nd2, ".lif": by_liffile, ".czi": by_czifile, ".tif": tifffile.imread}


def last_series(path):
    try:
        open_source(path, Reading(masks=False, every_channel=True))
    except SeriesNeeded as refusal:
        return len(refusal.names) - 1
    return 0


def by_cellpipe(path, series):
    source = open_source(path, Reading(masks=False, every_channel=True, series=series))
    for t in range(source.grid.frames):
        source.all_channels(t)


def least_time(read, *arguments):
    times = []
    for _ in range(5):
        start = time.process_time()
        read(*arguments)
        times.append(time.process_time() - start)
    return min(times)


def written_movies(folder):
    movie = np.random.default_rng(0).integers(100, 140, (20, 2, 1024, 1024), np.uint16)
    for name, compression in (("plain.ome.tif", None), ("deflated.ome.tif", "zlib")):
        tifffile.imwrite(folder / name, movie, compression=compression, metadata={"axes": "TCYX"})
    return sorted(folder.iterdir())


if __name__ == "__main__":
    _reuse_large_blocks()  # as every command does
    with tempfile.TemporaryDirectory() as scratch:
        print("| File | MB | Own reader, ms | cellpipe, ms | Ratio |\n| --- | --- | --- | --- | --- |")
        for path in list(map(Path, sys.argv[1:])) or written_movies(Path(scratch)):
            own = least_time(OWN_READERS[path.suffix], path)
            ours = least_time(by_cellpipe, path, last_series(path))
            size = path.stat().st_size / 1e6
            print(f"| {path.name} | {size:.1f} | {own * 1e3:.1f} | {ours * 1e3:.1f} | {ours / own:.2f} |")
