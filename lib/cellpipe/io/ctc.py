"""Cell Tracking Challenge folders: one TIFF for each frame, and a text table of tracks."""

import io
import re
from collections import Counter, defaultdict
from collections.abc import Callable, Iterator
from dataclasses import replace
from itertools import pairwise

import imagecodecs
import numpy as np
import tifffile

from cellpipe.base.errors import InputError
from cellpipe.base.parallel import ordered_map
from cellpipe.io import tiff
from cellpipe.io.axes import Layout, Sizes, layout
from cellpipe.io.source import Reading, Source, blame
from cellpipe.io.tree import Tree
from cellpipe.model import Grid, Sequence

HIGHEST_LABEL = 65_535
TRACK_FILES = ("res_track.txt", "man_track.txt")


def is_tiff(name: str) -> bool:
    return name.lower().endswith((".tif", ".tiff")) and "/" not in name and not name.startswith(".")


def frame_files(tree: Tree, masks: bool) -> tuple[dict[int, str], int]:
    """The frames' files by rising number, and the numbers' width. The number is the one that varies in the names."""
    series: dict[tuple[str, ...], list[tuple[str, list[str]]]] = defaultdict(list)
    for name in filter(is_tiff, tree.names):
        parts = re.split(r"([0-9]+)", name.rpartition(".")[0])
        if len(parts) > 1:
            series[tuple(parts[::2])].append((name, parts[1::2]))
    if not series:
        inner = " or ".join(f"{tree.name}/{name}" for name in ("TRA", "SEG") if name in tree.names)
        raise InputError(f"{tree.name}: holds no numbered TIFF files; give {inner or 'the folder with the frames'}")
    usual: set[tuple[str, ...]] = {("mask", ""), ("man_track", ""), ("man_seg", "")} if masks else {("t", "")}
    patterns = [pattern for pattern in series if pattern in usual] or list(series)
    patterns = [pattern for pattern in patterns if len(series[pattern]) > 1] or patterns
    files = series[patterns[0]]
    varying = [i for i, column in enumerate(zip(*(digits for _, digits in files))) if len(set(map(int, column))) > 1]
    if len(patterns) > 1 or len(varying) > 1:
        other = series[patterns[1]][0][0] if len(patterns) > 1 else files[-1][0]
        raise InputError(
            f"{tree.name}: {files[0][0]} and {other} differ in more than a frame number; "
            "give a folder with one movie, and one file for each frame"
        )
    place = varying[0] if varying else -1
    frames: dict[int, str] = {}
    for name, digits in files:
        if (twin := frames.setdefault(number := int(digits[place]), name)) != name:
            raise InputError(f"{tree.name}: frame {number} is there twice, as {twin} and {name}; remove one")
    return dict(sorted(frames.items())), min(len(digits[place]) for _, digits in files)


def frame_layout(data: bytes, reading: Reading) -> tuple[Layout, Sizes]:
    with tifffile.TiffFile(io.BytesIO(data)) as file:
        return layout(tiff.stated_axes(file), file.series[0].shape, reading, movie=False), tiff.voxel_sizes(file)


def decode_frame(data: bytes, expected: Layout, like: str) -> np.ndarray:
    """One file's pixels, through libtiff: the challenge's files have hundreds of strips, which slow tifffile."""
    pixels = imagecodecs.tiff_decode(data, index=None)
    if pixels.size != np.prod(expected.shape) or pixels.squeeze().shape[-1:] != _last_long_axis(expected.shape):
        raise InputError(f"its shape is {pixels.shape}, not {expected.shape} as in {like}; one is cut short or foreign")
    return expected.upright(pixels.reshape(expected.shape)[expected.index(0)])


def _last_long_axis(shape: tuple[int, ...]) -> tuple[int, ...]:
    return tuple(size for size in shape if size > 1)[-1:]


def open_folder(tree: Tree, reading: Reading) -> Source:
    files, digits = frame_files(tree, reading.masks)
    found = list(files)
    steps = Counter(later - earlier for earlier, later in pairwise(found))
    numbers = range(found[0], found[-1] + 1, int(np.gcd.reduce(list(steps))) if steps else 1)
    if len(numbers) > len(found):
        missing = next(number for number in numbers if number not in files)
        raise InputError(f"{tree.name}: frame {missing} is missing between {files[found[0]]} and {files[found[-1]]}")
    with blame(f"{tree.name}, frame {found[0]} ({files[found[0]]})"):
        first, sizes = frame_layout(tree.read(files[found[0]]), reading)
        grid = first.grid(sizes, numbers, digits)

    def slabs(t: int) -> list[np.ndarray]:
        with blame(files[numbers[t]]):
            return [decode_frame(tree.read(files[numbers[t]]), first, f"frame {found[0]}")]

    source = Source(tree.name, grid, slabs)
    tables = [name for name in tree.names if name.lower() in TRACK_FILES]
    if not (tables and reading.masks):
        return source
    name = min(tables, key=lambda name: name.lower().startswith("man") != files[found[0]].startswith("man"))
    with blame(f"{tree.name}/{name}"):
        return replace(source, tracks=parse_tracks(tree.read(name).decode("utf-8-sig")))


def parse_tracks(text: str) -> np.ndarray:
    rows = []
    for number, line in enumerate(text.splitlines(), 1):
        if fields := line.split():
            if len(fields) != 4 or not all(re.fullmatch(r"-?[0-9]{1,18}(\.0*)?", field) for field in fields):
                raise InputError(f"line {number} is {line[:60]!r}, not 'label first-frame last-frame parent'; mend it")
            rows.append([int(field.partition(".")[0]) for field in fields])
    return np.array(rows, np.int64).reshape(-1, 4)


def frame_members(
    grid: Grid, frame: Callable[[int], np.ndarray], prefix: str, workers: int
) -> Iterator[tuple[str, bytes]]:
    """The files of a movie of images or masks."""
    digits = grid.digits or max(3, len(str(grid.numbers[-1])))
    files = ordered_map(lambda t: tiff.encode_frame(frame(t), grid), range(grid.frames), grid.threads(workers))
    return zip((f"{prefix}{number:0{digits}}.tif" for number in grid.numbers), files)


def members(
    sequence: Sequence, workers: int, prefix: str = "mask", track_file: str = "res_track.txt"
) -> Iterator[tuple[str, bytes]]:
    """The files of a sequence whose labels fit in 16 bits."""
    labels = sequence.labels.astype(np.uint16)
    yield from frame_members(sequence.grid, lambda t: sequence.objects.paint(labels, t), prefix, workers)
    if sequence.lineage is not None:
        rows = sequence.lineage.table(sequence.numbers).tolist()
        yield track_file, "".join("{} {} {} {}\n".format(*row) for row in rows).encode()
