"""Files as users really have them, through the commands as users call them."""

import csv
import shlex
import time
from concurrent.futures import ThreadPoolExecutor
from importlib import import_module
from pathlib import Path

import geff
import networkx as nx
import numpy as np
import pytest
import tifffile
import zarr
from cellpipe_tools.entry import _parser

import cellpipe
from cellpipe import InputError
from cellpipe.io import Reading, open_source
from cellpipe.model import Sequence

CENTRES = [(8, 8), (8, 28), (28, 14)]
FRAMES = 6


def command(line):
    name, *arguments = shlex.split(line)
    tool = import_module(f"cellpipe_tools.{name.replace('-', '_')}")
    return tool.run(_parser(tool.Options).parse_args([*arguments, "--workers", "1"]))


def discs():
    t, y, x = np.ogrid[:FRAMES, :40, :48]
    inside = [(y - row) ** 2 + (x - column - t) ** 2 <= 16 for row, column in CENTRES]
    return sum(label * disc for label, disc in enumerate(inside, 1)).astype(np.uint16)


def images(channels, frames=FRAMES):
    """As TCYX, with the value 10 t + c."""
    values = 10 * np.arange(frames)[:, None] + np.arange(channels)
    return np.tile(values[:, :, None, None], (40, 48)).astype(np.uint16)


def stack(name, array, **options):
    tifffile.imwrite(name, array, photometric="minisblack", **options)


def folder(name, frames, pattern):
    Path(name).mkdir(exist_ok=True)
    for t, frame in enumerate(frames):
        stack(Path(name, pattern.format(t)), frame)


def table(header, rows):
    Path("points.csv").write_text("\n".join([header, *(",".join(map(str, row)) for row in rows)]) + "\n")
    return "points.csv"


def column(path, name):
    with open(path) as file:
        return sorted({float(row[name]) for row in csv.DictReader(file)})


@pytest.mark.parametrize(
    ("array", "options", "last_channel"),
    [
        (images(2), {}, 1),
        (images(5), {}, 4),
        (images(2).swapaxes(0, 1), {}, 1),
        (images(2), {"imagej": True}, 1),
        (images(1)[:, 0], {"imagej": True}, 0),
        (images(1)[:, 0], {"imagej": True, "metadata": {"axes": "ZYX"}}, 0),
    ],
)
def test_masks_tell_the_axes_of_their_images(array, options, last_channel):
    stack("masks.tif", discs())
    stack("images.tif", array, **options)
    command("measure-tracks masks.tif --images images.tif -o cells.csv")
    assert column("cells.csv", f"mean_c{last_channel}") == [10 * t + last_channel for t in range(FRAMES)]


def test_axes_with_a_channel_are_those_of_the_images():
    folder("masks", discs(), "mask{}.tif")
    stack("images.tif", images(FRAMES))
    line = "track-graph masks --images images.tif --channel 1 -o result.zarr"
    with pytest.raises(InputError, match="check the path and --axes"):
        command(line)
    assert "3 tracks" in command(f"{line} --axes TCYX")


def test_a_result_remembers_its_first_image():
    stack("masks.tif", discs())
    folder("images", images(1, FRAMES + 2)[:, 0], "t{:03}.tif")
    stack("images.tif", images(1, FRAMES + 2)[:, 0])
    for raw in ("images", "images.tif"):
        command(f"track-graph masks.tif --images {raw} --first-image 2 -o RES --force")
        command(f"measure-tracks RES --images {raw} -o cells.csv --force")
        assert column("cells.csv", "mean_c0") == [10 * t for t in range(2, FRAMES + 2)]


def test_a_result_among_its_frames_is_replaced_but_no_part_of_an_input():
    folder("movie", discs(), "t{}_cp_masks.tif")
    for name in ("result.zarr", "result.csv", "RES"):
        command(f"track-overlap movie -o movie/{name}")
        command(f"track-overlap movie -o movie/{name} --force")
    with pytest.raises(InputError, match="is an input"):
        command("track-overlap movie/result.zarr -o movie/result.zarr/tracks.geff --force")


def test_points_are_not_laid_over_the_masks_of_an_earlier_output():
    cellpipe.write(discs(), "result.geff")
    cellpipe.write(cellpipe.points([[0, 8, 8], [1, 8, 9]]), "result.geff", force=True)
    assert cellpipe.read("result.geff").is_points


@pytest.mark.parametrize("name", ["empty.tar", "empty.zarr", "empty.geff"])
def test_an_empty_well_with_columns_is_read_back(name):
    empty = Sequence.from_array(0 * discs())
    cellpipe.write(Sequence(empty.objects.with_columns(cell_chance=np.zeros(0, np.float32))), name)
    assert "0 objects" in command(f"track-graph {name} -o result.zarr")


def test_a_graph_in_unnamed_units_finds_its_masks():
    graph = nx.DiGraph()
    for t in range(FRAMES):
        for cell, (y, x) in enumerate(CENTRES):
            graph.add_node(3 * t + cell, t=10.0 * t, y=0.65 * y, x=0.65 * (x + t))
    graph.add_edges_from((node - 3, node) for node in range(3, 3 * FRAMES))
    geff.write(graph, "other.geff", axis_names=["t", "y", "x"])
    stack("masks.tif", discs())
    assert "3 tracks" in command("convert-tracks other.geff --labels masks.tif -o result.csv")


@pytest.mark.parametrize("shape", [(FRAMES, 1, 40, 48, 1), (FRAMES, 1, 1, 40, 48)])
def test_axes_of_length_one_leave_no_doubt(shape):
    np.save("masks.npy", discs().reshape(shape))
    assert np.array_equal(cellpipe.read("masks.npy").to_array(), discs())


@pytest.mark.parametrize("pattern", ["Pos0{:04}.tif", "scene{:05}.tif"])
def test_long_numbers_count_frames(pattern):
    folder("masks", discs(), pattern)
    assert cellpipe.read("masks").grid.frames == FRAMES


@pytest.mark.parametrize("names", [("green", "red"), ("488nm", "561nm"), ("channel_1", "channel_2")])
def test_colours_and_wavelengths_name_channels(names):
    for channel, name in enumerate(names):
        folder("images", images(2)[:, channel], f"t{{}}_{name}.tif")
    assert open_source("images", Reading(masks=False, channel=names[1])).frame(2)[0, 0] == 21


def test_a_renamed_last_frame_among_bare_numbers_is_refused():
    folder("masks", discs(), "{}.tif")
    Path("masks/5.tif").rename("masks/5_fixed.tif")
    with pytest.raises(InputError, match="5_fixed"):
        cellpipe.read("masks")


def test_volumes_written_in_a_loop_are_offered_as_frames():
    for frame in discs():
        stack("masks.tif", np.stack([frame] * 5), append=True)
    with pytest.raises(InputError, match="--axes TZYX"):
        cellpipe.read("masks.tif")
    assert cellpipe.read("masks.tif", axes="TZYX").grid.frames == FRAMES


def test_numbered_positions_are_neither_frames_nor_chosen_twice():
    Path("plate").mkdir()
    for number in (1, 2, 3):
        stack(f"plate/{number}.ome.tif", discs(), metadata={"axes": "TYX"})
    with pytest.raises(InputError, match="3 series"):
        cellpipe.read("plate", axes="ZYX")
    with pytest.raises(InputError, match="counts from 0"):
        cellpipe.read("plate", series=3)


@pytest.mark.parametrize(
    ("header", "values", "second"),
    [
        ("FileName_DNA", lambda well, t: [f"{'AB'[well]}01_t{t}.tif"], "B01"),
        ("Image_Metadata_Well", lambda well, t: ["AB"[well]], "B"),
        ("Metadata_Site", lambda well, t: [well + 2], 3),
        ("Metadata_Frame", lambda well, t: [t], 1),
        ("Metadata_Frame,Metadata_Column", lambda well, t: [t, well + 1], 2),
        ("sample", lambda well, t: ["AB"[well]], "B"),
    ],
)
def test_two_wells_of_a_table_are_told_apart(header, values, second):
    rows = [(4 * well + t + 1, *values(well, t), 50 * well + t, 9) for well in range(2) for t in range(4)]
    path = table(f"ImageNumber,{header},Nuclei_Location_Center_X,Nuclei_Location_Center_Y", rows)
    with pytest.raises(InputError, match="2 movies"):
        cellpipe.read(path)
    assert cellpipe.read(path, series=second).place[:, 1].tolist() == [50, 51, 52, 53]


def test_a_number_in_a_table_is_chosen_by_its_value():
    path = table("Frame,Ch,X,Y", [(t, channel, 10 * channel, 5) for t in (1, 2) for channel in (1, 2)])
    assert cellpipe.read(path, channel=1).place[:, 1].tolist() == [10, 10]


@pytest.mark.parametrize("times", [[0, 3, 7, 10, 13, 17], [0, 60, 140, 180, 240]])
def test_rounded_and_late_times_are_consecutive_frames(times):
    assert cellpipe.read(table("t,y,x", [(t, 5, 5) for t in times])).grid.frames == len(times)


def test_a_last_row_of_means_is_refused():
    rows = [(t, y, x + t) for t in range(FRAMES) for y, x in CENTRES]
    with pytest.raises(InputError, match="line 20 holds the means"):
        cellpipe.read(table("frame,y,x", [*rows, np.mean(rows, axis=0)]))


def test_a_few_outlined_frames_are_scored():
    stack("masks.tif", discs())
    Path("outlined").mkdir()
    for t in (1, 4):
        stack(f"outlined/mask{t}.tif", discs()[t])
    assert cellpipe.evaluate("masks.tif", "outlined", ["SEG"]) == {"SEG": 1}


def test_a_part_is_not_paired_with_images_that_count_from_one():
    cellpipe.write(cellpipe.filter_tracks(discs(), frames=(2, 4)), "part")
    Path("images").mkdir()
    for t, frame in enumerate(images(1)[:, 0], 1):
        stack(f"images/t{t}.tif", frame)
    with pytest.raises(InputError, match="--first-image"):
        cellpipe.measure_tracks("part", "images")
    assert cellpipe.measure_tracks("part", "images", first_image=3).objects["mean_c0"].min() == 20


def test_the_outlines_of_a_tissue_are_no_cells():
    def diamonds(size, period):
        y, x = np.ogrid[:size, :size]
        return np.uint8(255) * (((y + x) % period == 0) | ((y - x) % period == 0))[None]

    assert len(cellpipe.read(diamonds(32, 16)).objects) == 12
    with pytest.raises(InputError, match="--foreground 0 or 255"):
        cellpipe.read(diamonds(96, 32))
    assert len(cellpipe.read(diamonds(96, 32), foreground=0).objects) == 24


@pytest.mark.parametrize(("depth", "units"), [(1, ""), (1, "--spacing 2,1"), (5, "--spacing 2,1,1um --interval 1h")])
def test_measurements_are_replaced_unless_a_user_added_a_column(depth, units):
    stack("masks.tif", np.repeat(discs()[:, None], depth, axis=1))
    command(f"track-graph masks.tif {units} -o result.zarr")
    line = "measure-tracks result.zarr --images masks.tif -o o.csv --tracks t.csv --frames f.csv --quality q.csv"
    command(line)
    command(f"{line} --force")
    Path("t.csv").write_text(Path("t.csv").read_text().replace("\n", ",my_note\n"))
    with pytest.raises(InputError, match="does not write"):
        command(f"{line} --force")


def test_labels_with_a_default_scale_take_that_of_their_image():
    axes = [{"name": "t", "type": "time", "unit": "minute"}]
    axes += [{"name": name, "type": "space", "unit": "micrometer"} for name in "yx"]
    root = zarr.open_group("image.zarr", mode="w")
    for group, scale in [(root, [5, 0.5, 0.5]), (root.create_group("labels").create_group("cells"), [1, 1, 1])]:
        group.create_array("0", data=discs())
        level = {"path": "0", "coordinateTransformations": [{"type": "scale", "scale": scale}]}
        group.attrs["ome"] = {"version": "0.5", "multiscales": [{"axes": axes, "datasets": [level]}]}
    grid = cellpipe.read("image.zarr").grid
    assert (grid.spacing, grid.interval) == ((0.5, 0.5), 300)


def test_masks_of_only_some_positions_find_their_own_images():
    for position in (1, 2, 3):
        folder("images", images(1)[:, 0] + position, f"pos_{position}_t{{}}.tif")
    for position in (2, 3):
        folder("masks", discs(), f"pos_{position}_t{{}}_cp_masks.tif")
    assert cellpipe.measure_tracks("masks", "images", series=0).objects["mean_c0"].min() == 2
    command("track-overlap masks --series 0 -o result.zarr")
    assert cellpipe.measure_tracks("result.zarr", "images").objects["mean_c0"].min() == 2
    assert cellpipe.measure_tracks("result.zarr", "images", series=2).objects["mean_c0"].min() == 3


def test_a_spacing_with_a_depth_tells_thin_volumes_from_channels():
    folder("images", images(3), "t{}.tif")
    assert open_source("images", Reading(masks=False, spacing=(4, 1, 1))).grid.shape == (3, 40, 48)


def test_threads_do_not_read_each_others_pages(monkeypatch):
    stack("images.tif", images(1, 24)[:, 0], compression="zlib")
    source = open_source("images.tif", Reading(masks=False))
    seek = tifffile.FileHandle.seek

    def slow_seek(*arguments):
        position = seek(*arguments)
        time.sleep(0.001)  # another thread gets its turn between this seek and its read
        return position

    monkeypatch.setattr(tifffile.FileHandle, "seek", slow_seek)
    with ThreadPoolExecutor(4) as pool:
        assert [frame[0, 0] for frame in pool.map(source.frame, range(24))] == list(range(0, 240, 10))
