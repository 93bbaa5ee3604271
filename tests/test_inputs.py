"""Files as users save them: the same result as from clean ones, or a message that names the cause."""

import io
import tarfile
from pathlib import Path

import numpy as np
import pytest
import tifffile
import zarr

from cellpipe import InputError
from cellpipe.io import Reading, open_images, read_sequence, write_sequence
from movies import BASE_TRACKS, base, save
from shell import refusal, run


def pixels(path, **reading):
    return read_sequence(path, Reading(**reading)).to_array()


def assert_refused(path, message, **reading):
    with pytest.raises(InputError, match=message):
        read_sequence(path, Reading(**reading))


@pytest.mark.parametrize(
    ("name", "numbers", "written"),
    [
        ("mask{:03}.tif", range(1, 13), "mask001.tif"),
        ("mask{:03}.TIF", range(150, 162), "mask150.tif"),
        ("t{}.tif", range(1, 13), "mask1.tif"),
        ("well 3_{:06}.tiff", range(12), "mask000000.tif"),
        ("exp2_t{:03}_c1_masks.tif", range(0, 60, 5), "mask055.tif"),
    ],
)
def test_frame_names(name, numbers, written):
    sequence = read_sequence(save("in", base(12), name=name, numbers=numbers))
    np.testing.assert_array_equal(sequence.to_array(), base(12))
    write_sequence(sequence, "out")
    assert Path("out", written).exists()
    assert read_sequence("out").grid.numbers == numbers


@pytest.mark.parametrize(
    "damage",
    [
        "rm in/mask003.tif",
        "cp in/mask003.tif in/mask3.tif",
        "cp in/mask003.tif in/mask003.tiff",
        "truncate -s 3000 in/mask003.tif",
        "truncate -s 0 in/mask003.tif",
        "cp other.tif in/mask003.tif",
    ],
)
def test_a_bad_frame_is_named(damage):
    save("in", base())
    tifffile.imwrite("other.tif", np.zeros((32, 128), np.uint16))
    run(damage)
    assert "frame 3" in refusal("track-overlap in -o out")


def test_a_first_frame_of_another_shape_is_named():
    save("in", base())
    tifffile.imwrite("in/mask000.tif", np.zeros((32, 32), np.uint16))
    assert_refused("in", "as in frame 0")


def test_a_missing_last_frame_is_noticed_through_the_track_file():
    save("in", base(5), BASE_TRACKS)
    assert "frame 5" in refusal("degrade in -o out")


def test_a_3d_frame_that_lost_planes_is_named():
    save("in", np.repeat(base()[:, None], 5, axis=1))
    run("truncate -s 20000 in/mask003.tif")
    assert_refused("in", "frame 3")


def test_other_files_in_the_folder_are_ignored():
    save("in", base(), BASE_TRACKS, name="m{:03}.tif")
    for name in ("._m000.tif", ".DS_Store", "Thumbs.db", "TRA_log.txt", "notes 2.txt", "overview.tif", "max2.tif"):
        Path("in", name).write_text("junk")
    np.testing.assert_array_equal(pixels("in"), base())


def test_two_movies_in_one_folder_are_refused():
    save("in", base(), name="a{}_c1.tif")
    run("for t in 0 1 2 3 4 5; do cp in/a${t}_c1.tif in/a${t}_c2.tif; done")
    assert_refused("in", "2 channels.*--channel")


@pytest.mark.parametrize(
    "text",
    ["1 0 5 0\r\n2 0 5 0\r\n", "1\t0\t5\t0\n2\t0\t5\t0", "\ufeff1 0 5 0\n2 0 5 0\n", "\n2 0 5 0  \n\n 1  0 5 0 \n\n"],
)
def test_track_files_as_editors_save_them(text):
    sequence = read_sequence(save("in", base(), text))
    assert sequence.lineage.table(sequence.numbers).tolist() == [[1, 0, 5, 0], [2, 0, 5, 0]]


def test_track_files_with_one_line_and_with_none():
    assert len(read_sequence(save("one", base() == 1, "1 0 5 0")).lineage.tracks) == 1
    assert len(read_sequence(save("none", 0 * base(), "")).lineage.tracks) == 0


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("1 0 5 0\n2 0 4 0\n", "track 2 .* frame 5"),
        ("1 0 5 0\n2 0 5 7\n", "track 2.* frame 0.* parent 7"),
        ("1 0 5 0\n2 0 2 0\n2 3 5 0\n", "track 2 .* frames 3 to 5"),
        ("1 0 5 0\n2,0,5,0\n", "line 2"),
    ],
)
def test_wrong_track_files(text, message):
    assert_refused(save("in", base(), text), message)


@pytest.mark.parametrize("dtype", ["uint32", "int64", "uint64", "float64", ">i8"])
def test_large_labels(dtype):
    movie = np.array([0, 65_536, 2**31 + 5])[base()]
    movie[:, 0, 0] = 1
    save("in", movie.astype(dtype), f"1 0 5 0\n65536 0 5 0\n{2**31 + 5} 0 5 0\n")
    write_sequence(read_sequence("in"), "out.zarr")
    np.testing.assert_array_equal(pixels("out.zarr"), movie)
    write_sequence(read_sequence("in"), "out")
    np.testing.assert_array_equal(pixels("out"), np.searchsorted(np.unique(movie), movie))


@pytest.mark.parametrize("dtype", ["int8", "int16", "float32", "uint8"])
def test_pixel_types(dtype):
    np.testing.assert_array_equal(pixels(save("in", base().astype(dtype))), base())


@pytest.mark.parametrize(
    ("movie", "message"),
    [
        (base() / 4, "fractions"),
        (np.where(base() == 1, np.nan, 0), "NaN"),
        (-base().astype(np.int16), "negative"),
        (np.random.default_rng(0).poisson(100 + 200 * (base() > 0)).astype(np.uint16), "raw image"),
    ],
)
def test_pixels_that_are_no_labels(movie, message):
    assert_refused(save("in", movie), f"frame 0.*{message}")


def test_rgb_masks():
    Path("in").mkdir()
    for t, frame in enumerate(base()):
        tifffile.imwrite(f"in/mask{t}.tif", np.stack([frame, 0 * frame, frame], axis=-1).astype(np.uint8))
    assert_refused("in", "RGB")
    np.testing.assert_array_equal(pixels("in", channel=2), base())


def test_an_object_is_a_frame_and_a_label():
    movie = base()
    movie[1] = np.array([0, 2, 1])[movie[1]]
    movie[2][movie[2] == 2] = 1
    assert np.diff(read_sequence(save("in", movie)).objects.bounds).tolist() == [2, 2, 1, 2, 2, 2]


@pytest.mark.parametrize(
    "layout", [{}, {"compression": "lzw", "rowsperstrip": 7}, {"tile": (48, 48)}, {"byteorder": ">"}]
)
@pytest.mark.parametrize("flavour", [{}, {"metadata": None}, {"ome": True, "metadata": {"axes": "TYX"}}])
def test_stacks(flavour, layout):
    tifffile.imwrite("in.tif", base(), **flavour, **layout)
    np.testing.assert_array_equal(pixels("in.tif"), base())
    run("truncate -s $(( $(stat -c %s in.tif) * 2 / 3 )) in.tif")
    assert_refused("in.tif", "cut short")


@pytest.mark.parametrize("compression", [None, "zlib"])
@pytest.mark.parametrize("flavour", ["imagej", "ome"])
def test_hyperstacks_give_axes_and_spacing(flavour, compression):
    volume = np.stack([base(), 0 * base(), base()], axis=1)
    metadata = {"axes": "TZCYX", "spacing": 2.5, "unit": "micron"}
    if flavour == "ome":
        metadata = {"axes": "TZCYX", "PhysicalSizeX": 0.5, "PhysicalSizeY": 0.5}
        metadata |= {"PhysicalSizeZ": 2500, "PhysicalSizeZUnit": "nm"}
    stack = np.stack([0 * volume, volume], axis=2)
    tifffile.imwrite("in.tif", stack, metadata=metadata, resolution=(2, 2), compression=compression, **{flavour: True})
    assert_refused("in.tif", "--channel")
    assert_refused("in.tif", "from 0 to 1", channel=2)
    sequence = read_sequence("in.tif", Reading(channel=1))
    np.testing.assert_array_equal(sequence.to_array(), volume)
    assert (sequence.grid.spacing, sequence.grid.unit) == ((2.5, 0.5, 0.5), "micrometer")


@pytest.mark.parametrize(
    ("movie", "options", "axes"),
    [
        (base(), {"imagej": True, "metadata": {"axes": "ZYX"}}, "TYX"),
        (base(), {"imagej": True}, "TYX"),
        (base().transpose(1, 2, 0), {"photometric": "minisblack"}, "YXT"),
        (base().transpose(1, 2, 0), {"photometric": "minisblack", "compression": "zlib"}, "YXT"),
    ],
)
def test_ambiguous_stacks_ask_for_axes(movie, options, axes):
    tifffile.imwrite("in.tif", movie, **options)
    assert_refused("in.tif", "--axes")
    assert_refused("in.tif", "does not fit", axes="TZYX")
    np.testing.assert_array_equal(pixels("in.tif", axes=axes), base())


@pytest.mark.filterwarnings("ignore")
@pytest.mark.parametrize("version", ["0.4", "0.5"])
def test_ome_zarr_as_its_library_writes_it(version):
    from ome_zarr.format import FormatV04, FormatV05
    from ome_zarr.writer import write_image, write_labels

    fmt, root = (
        (FormatV04(), FormatV05())[version == "0.5"],
        zarr.open_group("in.zarr", mode="w", zarr_format=2 + (version == "0.5")),
    )
    image = np.stack([base() + 5, base() * 9], axis=1)
    write_image(image, root, axes="tcyx", fmt=fmt, scale_factors=[2], scale={"t": 1, "c": 1, "y": 0.25, "x": 0.5})
    write_labels(base(), root, "cells", axes="tyx", fmt=fmt, scale_factors=[2], scale={"t": 1, "y": 0.25, "x": 0.5})
    for path in ("in.zarr", "in.zarr/labels", "in.zarr/labels/cells"):
        np.testing.assert_array_equal(pixels(path), base())
    assert read_sequence("in.zarr").grid.spacing == (0.25, 0.5)
    np.testing.assert_array_equal(open_images("in.zarr", Reading(channel=1)).frame(2), image[2, 1])
    run("tar cf in.tar in.zarr")
    np.testing.assert_array_equal(pixels("in.tar"), base())
    write_labels(base(), root, "nuclei", axes="tyx", fmt=fmt, scale_factors=[2])
    assert_refused("in.zarr", "labels/cells, labels/nuclei")


@pytest.mark.parametrize("zarr_format", [2, 3])
def test_bare_zarr_arrays(zarr_format):
    zarr.create_array("in.zarr", data=base(), chunks=(4, 20, 20), zarr_format=zarr_format)
    np.testing.assert_array_equal(pixels("in.zarr"), base())


def test_oversized_input_is_refused_before_it_is_read():
    zarr.create_array("in.zarr", shape=(2, 10**6, 10**6), chunks=(1, 64, 64), dtype="u2")
    assert "limit" in refusal("track-graph in.zarr -o out")


@pytest.mark.parametrize("command", ["tar cf in.tar $(ls -r in/*)", "tar czf in.tar -C in .", "tar cf in.tar in"])
def test_a_tar_of_a_folder_in_any_order(command):
    save("in", base(), BASE_TRACKS)
    run(command)
    np.testing.assert_array_equal(pixels("in.tar"), base())
    assert read_sequence("in.tar").lineage is not None


def test_a_tar_of_a_folder_cut_between_members_is_refused():
    save("in", base())
    run("tar cf in.tar in/*")
    with tarfile.open("in.tar") as tar:
        run(f"truncate -s {tar.getmembers()[4].offset} in.tar")
    assert_refused("in.tar", "cut short")


def test_tar_members_are_never_written_under_their_names(tmp_path):
    save("work/in", base())
    with tarfile.open("work/in.tar", "w") as tar:
        tar.add("work/in", "in")
        for name in ("../escaped", str(tmp_path / "absolute")):
            member = tarfile.TarInfo(name)
            member.size = 1
            tar.addfile(member, io.BytesIO(b"x"))
    run("cd work && TMPDIR=$PWD convert-tracks -o out < in.tar")
    assert sorted(path.name for path in tmp_path.glob("*")) == ["work"]
    assert sorted(path.name for path in tmp_path.glob("work/*")) == ["in", "in.tar", "out"]
