"""Images as microscopes and other programs save them: their pixels, channels, series and units."""

import json
import shutil
import uuid
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
import tifffile
import zarr
from PIL import Image

from cellpipe import InputError
from cellpipe.io import Reading, calibrated, images_for, open_images, open_source, read_sequence, read_truth
from cellpipe.io import write_sequence as write
from cellpipe.io.faults import blame
from cellpipe.io.training import read_material
from cellpipe.io.units import parse_interval, parse_spacing
from cellpipe.model import Sequence
from movies import base, save

PLATE = np.random.default_rng(0).integers(1, 250, (3, 6, 2, 20, 24), np.uint16)  # position, t, channel, y, x
MOVIE = PLATE[0]
GREY = {"photometric": "minisblack"}
UNITS = {"PhysicalSizeX": 0.5, "PhysicalSizeY": 0.5, "TimeIncrement": 2, "TimeIncrementUnit": "min"}


def opened(path, **reading):
    return open_source(path, Reading(masks=False, **reading))


def pixels(path, **reading):
    source = opened(path, **reading)
    return np.array([source.frame(t) for t in range(source.grid.frames)])


def assert_pixels(path, wanted, **reading):
    np.testing.assert_array_equal(pixels(path, **reading), wanted)


def assert_refused(path, message, **reading):
    with pytest.raises(InputError, match=message):
        pixels(path, **reading)


def assert_all_channels(path, wanted, **reading):
    source = opened(path, every_channel=True, **reading)
    np.testing.assert_array_equal([source.all_channels(t) for t in range(source.grid.frames)], wanted)
    return source


def units_of(source):
    return source.grid.spacing, source.grid.unit, source.grid.interval


def ome_set(folder, images, file_of, companion=False, **options):
    """TCYX images as one OME-TIFF whose plane (image, t, channel) lies in the file `file_of` it."""
    Path(folder).mkdir()
    planes, xml = {}, ""
    for number, image in enumerate(images):
        sizes = " ".join(f'Size{axis}="{size}"' for axis, size in zip("TCYXZ", (*image.shape, 1)))
        stated = " ".join(f'{key}="{value}"' for key, value in UNITS.items())
        xml += f'<Image ID="Image:{number}" Name="Pos{number}">'
        xml += (
            f'<Pixels DimensionOrder="XYZCT" Type="uint16" {sizes} {stated}><Channel Name="DAPI"/><Channel Name="GFP"/>'
        )
        for t, c in np.ndindex(image.shape[:2]):
            name = file_of(number, t, c)
            own = planes.setdefault(name, [])
            xml += f'<TiffData FirstT="{t}" FirstC="{c}" IFD="{len(own)}" PlaneCount="1">'
            xml += f'<UUID FileName="{name}">{uuid.uuid5(uuid.NAMESPACE_OID, name).urn}</UUID></TiffData>'
            own.append(image[t, c])
        xml += "</Pixels></Image>"

    def document(name, body):
        return f'<?xml version="1.0"?><OME xmlns="ome" UUID="{uuid.uuid5(uuid.NAMESPACE_OID, name).urn}">{body}</OME>'

    if companion:
        Path(folder, "all.companion.ome").write_text(document("all", xml))
        xml = '<BinaryOnly MetadataFile="all.companion.ome"/>'
    for name, own in planes.items():
        description = document(name, xml)
        tifffile.imwrite(Path(folder, name), np.array(own), description=description, metadata=None, **GREY, **options)
    return [Path(folder, name) for name in planes]


@pytest.mark.parametrize("options", [{}, {"compression": "zlib"}, {"companion": True}])
@pytest.mark.parametrize("part", [lambda t, c: t, lambda t, c: t // 3, lambda t, c: c], ids=["time", "half", "channel"])
def test_an_ome_tiff_in_several_files(part, options):
    files = ome_set("in", [MOVIE], lambda _, t, c: f"m{part(t, c)}.ome.tif", **options)
    for path in (files[0], files[-1], "in"):
        assert_pixels(path, MOVIE[:, 1], channel="GFP")
    assert units_of(assert_all_channels(files[0], MOVIE)) == ((0.5, 0.5), "micrometer", 120)
    files[-1].unlink()
    assert_refused(files[0], "one file of several", channel=0)


def test_a_file_for_each_position_that_lists_them_all():
    files = ome_set("in", PLATE, lambda position, t, c: f"x_MMStack_Pos{position}{'_1' * (t > 3)}.ome.tif")
    assert_refused("in", r"3 series; choose with --series from 0 \(Pos0\)", channel=0)
    assert_pixels("in", PLATE[2, :, 0], series="Pos2", channel=0)
    assert_pixels(files[2], PLATE[1, :, 0], channel=0)
    for path in files[2:4]:
        path.unlink()
    assert_pixels("in", PLATE[2, :, 0], series=2, channel=0)
    assert_refused("in", "missing", series=1, channel=0)


def plate_file(path="plate.ome.tif"):
    with tifffile.TiffWriter(path) as file:
        for name, movie in zip(["A1", "A2", "B1"], PLATE):
            file.write(movie, metadata={"axes": "TCYX", "Name": name, "Channel": {"Name": ["DAPI", "GFP"]}, **UNITS})
    return path


def test_several_series_in_a_file():
    plate_file()
    assert_refused("plate.ome.tif", r"--series from 0 \(A1\), 1 \(A2\), 2 \(B1\)")
    assert_refused("plate.ome.tif", "--series C9 is not in it", series="C9")
    assert_refused("plate.ome.tif", r"--channel from 0 \(DAPI\), 1 \(GFP\)", series=1)
    for series in (2, "2", "B1", "b1"):
        assert_pixels("plate.ome.tif", PLATE[2, :, 1], series=series, channel="gfp")


@pytest.mark.parametrize("name", ["out", "out.tif", "out.zarr"])
def test_a_result_remembers_its_series_and_units(name):
    images = open_images(plate_file(), Reading(series=1, channel=0))
    write(calibrated(Sequence.from_array(MOVIE[:, 0] > 240), images), name)
    grid = read_sequence(name).grid
    assert (grid.series, grid.spacing, grid.unit, grid.interval) == ("A2", (0.5, 0.5), "micrometer", 120)
    for series, movie in ((None, PLATE[1]), ("B1", PLATE[2])):
        paired = images_for(open_images("plate.ome.tif", Reading(series=series), every_channel=True), grid)
        np.testing.assert_array_equal(paired.all_channels(4), movie[4])
    with pytest.raises(InputError, match="--series"):
        images_for(open_images("plate.ome.tif"), replace(grid, series=None))


def test_a_choice_that_the_only_input_lacks_is_refused():
    tifffile.imwrite("in.tif", MOVIE[:, 0])
    assert_refused("in.tif", "only one series", series=3)
    assert_refused("in.tif", "only one channel", channel=1)
    assert_pixels("in.tif", MOVIE[:, 0], series=0, channel=0)
    assert len(read_sequence(save("masks", base()), Reading(series=3, channel=1)).objects) == 12


@pytest.mark.parametrize("options", [{"ome": True, "metadata": {"axes": "TYX"}}, {}])
def test_a_movie_for_each_position_is_never_read_as_time(options):
    Path("in").mkdir()
    for position, movie in enumerate(PLATE, 1):
        tifffile.imwrite(f"in/day1_pos{position}.tif", movie[:, 0], **options)
    assert_refused("in", r"--series from 0 \(pos1\)")
    assert_pixels("in", PLATE[1, :, 0], series="pos2")
    assert_pixels("in", PLATE[2, :, 0], pattern="*pos3*")


@pytest.mark.parametrize(
    ("name", "series", "channel"),
    [
        ("img_channel{c:03}_position{s:03}_time{t:09}_z000.tif", "position001", "1"),
        ("exp 2_w{c}{dye}_s{s}_t{t}.TIF", "s1", "GFP"),
        ("{well}_{dye}_{t:04}.png", "B02", "GFP"),
        ("xy{s}c{c}t{t:02}.tif", "1", "c1"),
        ("r01c0{s}f01p01-ch{c}sk{t}fk1fl1.tiff", "r01c01f01", "ch1"),
    ],
)
def test_a_file_for_each_position_channel_and_frame(name, series, channel):
    Path("in").mkdir()
    for s, t, c in np.ndindex(PLATE.shape[:3]):
        path = Path("in", name.format(s=s, t=t + 1, c=c, dye=["DAPI", "GFP"][c], well=["A02", "B02", "C02"][s]))
        Image.fromarray(PLATE[s, t, c]).save(path)
    assert_refused("in", "3 series")
    assert_refused("in", "2 channels", series=series)
    assert_pixels("in", PLATE[1, :, 1], series=series, channel=channel)
    assert assert_all_channels("in", PLATE[2], series=2).grid.numbers == range(1, 7)


def test_a_micro_manager_folder():
    volumes = PLATE.transpose(1, 2, 0, 3, 4)  # t, channel, z, y, x
    summary = {"ChNames": ["Phase", "Cy5"], "PixelSize_um": 0.65, "z-step_um": -2, "Interval_ms": 1000}
    times = {f"FrameKey-{t}-0-0": {"ElapsedTime-ms": 40 + 2500 * t} for t in range(6)}
    for position in range(2):
        folder = Path(f"in/Pos{position}")
        folder.mkdir(parents=True)
        (folder / "metadata.txt").write_text(json.dumps({"Summary": summary, **times})[:-1])  # as after a stop
        for t, c, z in np.ndindex(volumes.shape[:3]):
            tifffile.imwrite(folder / f"img_{t:09}_{summary['ChNames'][c]}_{z:03}.tif", volumes[t, c, z] + position)
    source = assert_all_channels("in", volumes + 1, series="Pos1")
    assert (source.channels, source.grid.series) == (("Phase", "Cy5"), "Pos1")
    assert units_of(source) == ((2, 0.65, 0.65), "micrometer", 2.5)
    Path("in/Pos0/img_000000005_Cy5_002.tif").unlink()
    assert_refused("in/Pos0", "slice 2 of frame 5 is missing", channel="Cy5")


@pytest.mark.parametrize("planar", [False, True])
def test_rgb_frames_are_channels(planar):
    colours = PLATE[:, :, 0].astype(np.uint8).transpose(1, 0, 2, 3)
    Path("in").mkdir()
    for t, frame in enumerate(colours):
        layout = {"data": frame, "planarconfig": "separate"} if planar else {"data": frame.transpose(1, 2, 0)}
        tifffile.imwrite(f"in/t{t}.tif", photometric="rgb", **layout)
    assert_refused("in", "RGB.*--channel")
    assert_pixels("in", colours[:, 1], channel="green")
    if planar:
        assert_pixels("in", colours, axes="TZYX")


@pytest.mark.parametrize(
    ("suffix", "mode"), [("png", "L"), ("png", "RGB"), ("png", "RGBA"), ("jpg", "L"), ("jpg", "RGB")]
)
def test_png_and_jpeg_frames(suffix, mode):
    Path("in").mkdir()
    for t, frame in enumerate(MOVIE[:, 0].astype(np.uint8)):
        Image.fromarray(frame).convert(mode).save(f"in/frame{t}.{suffix}")
    wanted = np.array([np.asarray(Image.open(f"in/frame{t}.{suffix}").convert("L")) for t in range(6)])
    assert_pixels("in", wanted)
    assert_pixels(f"in/frame3.{suffix}", wanted[3:4])
    path = Path(f"in/frame3.{suffix}")
    path.write_bytes(path.read_bytes()[:-60])
    assert_refused("in", "frame 3.*cut short")


def test_masks_with_a_palette_and_as_jpeg():
    Path("in").mkdir()
    for t, frame in enumerate(base()):
        picture = Image.fromarray(frame.astype(np.uint8))
        picture.save(f"{t}.jpg")
        picture.putpalette([0, 0, 0, 255, 0, 0, 0, 90, 200])
        picture.save(f"in/{t}.png")
    np.testing.assert_array_equal(read_sequence("in").to_array(), base())
    with pytest.raises(InputError, match="JPEG"):
        read_sequence("0.jpg")


@pytest.mark.parametrize("suffix", ["png", "tif"])
def test_cellposes_output_where_it_lies(suffix):
    images = np.random.default_rng(0).poisson(100 + 50 * base()).astype(np.uint16)
    save("in", images, name="hela_t{:02}.tif")
    for t in range(6):
        Path(f"in/hela_t{t:02}_seg.npy").write_bytes(b"never opened")
    for path in ("in", "in/hela_t00_seg.npy"):
        with pytest.raises(InputError, match="--save_tif"):
            read_sequence(path)
    for t, frame in enumerate(base()):
        Image.fromarray(frame).save(f"in/hela_t{t:02}_cp_masks.{suffix}")
        Path(f"in/hela_t{t:02}_cp_output.png").write_bytes(b"a figure")
        Path(f"in/hela_t{t:02}_flows_cp.tif").write_bytes(b"flows")
    np.testing.assert_array_equal(read_sequence("in").to_array(), base())
    assert_pixels("in", images)


def test_a_pattern_for_the_masks_leaves_the_other_files_to_the_images():
    save("in", base(), name="a{}_out.tif")
    shutil.copytree(save("raw", base() + 7, name="a{}.tif"), "in", dirs_exist_ok=True)
    reading = Reading(pattern="*_out.tif", main_input="in")
    np.testing.assert_array_equal(read_sequence("in", reading).to_array(), base())
    for path in ("in", "raw"):
        np.testing.assert_array_equal(open_images(path, reading).frame(2), base()[2] + 7)
    assert_refused("in", "no image matches", pattern="*.png")


@pytest.mark.parametrize(
    ("old", "new"),
    [(5, "mask005_corrected.tif"), (5, "Mask_5.tif"), (5, "fixed 005.tif"), (5, "mask005.png"), (1, "mask001 (2).tif")],
)
def test_a_renamed_first_or_last_frame_is_named(old, new):
    save("in", base(5), numbers=range(1, 6))
    Path(f"in/mask{old:03}.tif").rename(Path("in", new))
    with pytest.raises(InputError, match="looks like frame") as refusal:
        read_sequence("in")
    assert new in str(refusal.value)
    assert read_sequence("in", Reading(pattern="mask???.tif")).grid.frames == 4


@pytest.mark.parametrize("append", [True, False])
def test_a_stack_that_a_loop_wrote(append):
    with tifffile.TiffWriter("volumes.tif") as file:
        for volume in PLATE[:, :, 0]:
            file.write(volume, compression="zlib" if append else None)
    for frame in MOVIE[:, 0]:
        tifffile.imwrite("in.tif", frame, append=True, compression="zlib" if append else None)
    for axes in (None, "TYX"):
        assert_pixels("in.tif", MOVIE[:, 0], axes=axes)
    assert_refused("volumes.tif", "3 series")
    assert_pixels("volumes.tif", PLATE[:, :, 0], axes="TZYX")
    assert_pixels("volumes.tif", PLATE[1, :, 0], series=1)


def test_a_jpeg_compressed_stack():
    for name, save_all in (("a.tif", tifffile.imwrite), ("b.tif", None)):
        frames = MOVIE[:, 0].astype(np.uint8)
        if save_all:
            save_all(name, frames, compression="jpeg")
        else:  # libtiff keeps the tables apart from the strips
            first, *others = map(Image.fromarray, frames)
            first.save(name, compression="jpeg", save_all=True, append_images=others)
        assert_pixels(name, tifffile.imread(name))


def test_a_metamorph_stack():
    """One page, whose further planes follow its pixels; a private tag has a row for each plane."""
    frames = MOVIE[:, 0]
    rows = [[0, 1, 2_460_000, 30_000 * t, 2_460_000, 0] for t in range(6)]  # the z step, and two dates with times
    tags = [(33628, 4, 2, (0, 0), True), (33629, 4, 36, np.ravel(rows).tolist(), True)]
    tifffile.imwrite("in.stk", frames, truncate=True, extratags=tags)
    with tifffile.TiffFile("in.stk", mode="r+") as file:
        page = file.pages.first
        for code, kind_and_count in ((33628, (4, 1)), (33629, (5, 6))):
            file.filehandle.seek(page.tags[code].offset + 2)
            file.filehandle.write(
                np.array(kind_and_count[0], "<u2").tobytes() + np.array(kind_and_count[1], "<u4").tobytes()
            )
        page.tags["ImageDescription"].overwrite("")
    assert_pixels("in.stk", frames)
    assert opened("in.stk").grid.interval == 30


def test_a_single_image_and_an_unknown_format():
    tifffile.imwrite("in.tif", MOVIE[0, 0])
    assert_pixels("in.tif", MOVIE[:1, 0])
    Path("in.ims").write_bytes(b"\x89HDF" * 300)
    assert_refused("in.ims", r"\.ims files are not read.*OME-TIFF")


@pytest.mark.parametrize(
    ("depth", "wanted"),
    [
        ({"PhysicalSizeZ": 20_000, "PhysicalSizeZUnit": "Å"}, ((2, 0.5, 0.5), "micrometer", 120)),
        ({}, ((1, 1, 1), None, 120)),
        ({"PhysicalSizeZ": 2, "PhysicalSizeZUnit": "thou"}, None),
    ],
)
def test_ome_sizes_in_other_units(depth, wanted):
    tifffile.imwrite("in.ome.tif", MOVIE, metadata={"axes": "TZYX", **UNITS, **depth})
    if wanted:
        assert units_of(opened("in.ome.tif")) == wanted
        assert opened("in.ome.tif").grid.spacing_known == bool(depth)
    else:
        assert_refused("in.ome.tif", "z in thou.*--spacing")
        assert opened("in.ome.tif", spacing=(3, 1, 1)).grid.spacing == (3, 1, 1)


def test_imagejs_interval_and_print_size():
    metadata = {"axes": "TYX", "finterval": 5, "tunit": "min", "unit": "inch"}
    tifffile.imwrite("in.tif", MOVIE[:, 0], imagej=True, resolution=(72, 72), metadata=metadata)
    assert units_of(opened("in.tif")) == ((1, 1), None, 300)


@pytest.mark.parametrize("name", ["out", "out.tif", "out.zarr"])
def test_a_spacing_of_ones_is_honoured(name):
    volumes = save("in", np.stack([base()] * 5, axis=1))
    assert not read_sequence(volumes).grid.spacing_known
    write(read_sequence(volumes, Reading(spacing=(1, 1, 1))), name)
    assert read_sequence(name).grid.spacing_known


def test_units_in_options():
    assert parse_spacing("2,0.65,0.65 µm") == ((2, 0.65, 0.65), "micrometer")
    assert [parse_interval(text) for text in ("1.5h", "500 ms", "2 days")] == [5400, 0.5, 172_800]
    for parse, text in (
        (parse_interval, "30"),
        (parse_interval, "5m"),
        (parse_spacing, "1um,1"),
        (parse_spacing, "1,1s"),
    ):
        with pytest.raises(InputError, match="unit"):
            parse(text)


def ome_zarr(group, movie):
    axes = [{"name": "t", "type": "time", "unit": "minute"}, {"name": "c", "type": "channel"}]
    axes += [{"name": name, "type": "space", "unit": "micrometer"} for name in "yx"]
    levels = []
    for level in (0, 1):
        group.create_array(str(level), data=movie[..., :: 1 + level, :: 1 + level])
        scale = [2, 1, 0.5 * (1 + level), 0.5 * (1 + level)]
        levels.append({"path": str(level), "coordinateTransformations": [{"type": "scale", "scale": scale}]})
    omero = {"channels": [{"label": "DAPI"}, {"label": "GFP"}]}
    group.attrs["ome"] = {"version": "0.5", "multiscales": [{"axes": axes, "datasets": levels}], "omero": omero}


def test_an_array_of_a_store_has_its_parents_units():
    ome_zarr(zarr.open_group("in.zarr", mode="w"), MOVIE)
    assert units_of(opened("in.zarr/0", channel="GFP")) == ((0.5, 0.5), "micrometer", 120)
    assert units_of(opened("in.zarr/1", channel="GFP")) == ((1, 1), "micrometer", 120)
    reading = Reading(spacing=(2, 3), unit="micrometer", interval=60)
    write(masks := read_sequence(save("masks", base(), numbers=range(10, 16)), reading), "out.zarr")
    assert read_sequence("out.zarr/0").grid == masks.grid


def test_a_plate_and_zip_files():
    plate = zarr.open_group("in.zarr", mode="w")
    wells = ["A/1", "A/2", "B/1"]
    plate.attrs["ome"] = {"version": "0.5", "plate": {"wells": [{"path": well} for well in wells]}}
    for well, movie in zip(wells, PLATE):
        plate.require_group(well).attrs["ome"] = {"well": {"images": [{"path": "0"}]}}
        ome_zarr(plate.require_group(f"{well}/0"), movie)
    for path in ("in.zarr", shutil.make_archive("in.zarr", "zip", "in.zarr")):
        assert_refused(path, r"2 \(B1\)")
        assert assert_all_channels(path, PLATE[2], series="B1").channels == ("DAPI", "GFP")
    write(Sequence.from_array(base()), "ours.zarr")
    for folder in ("ours.zarr", save("frames", base())):
        np.testing.assert_array_equal(read_sequence(shutil.make_archive(folder, "zip", ".", folder)).to_array(), base())


@pytest.mark.parametrize("kind", ["numpy", "dask", "zarr"])
def test_arrays(kind):
    array = MOVIE
    if kind == "dask":
        array = pytest.importorskip("dask.array").from_array(MOVIE)
    if kind == "zarr":
        array = zarr.create_array("in.zarr", data=MOVIE)
    assert_refused(array, "ambiguous.*axes=TCYX")
    assert_refused(array, "channel=", axes="TCYX")
    assert_pixels(array, MOVIE[:, 1], axes="TCYX", channel=1)
    assert_pixels(array, MOVIE, spacing=(3, 1, 1))


def paired(masks, images, **reading):
    """The index of the image that each mask gets; each image is filled with its index."""
    grid = (masks if isinstance(masks, Sequence) else read_sequence(masks)).grid
    source = images_for(open_images(images, Reading(**reading)), grid)
    return [int(source.frame(t)[0, 0]) for t in range(grid.frames)]


def test_masks_and_images_are_never_paired_by_guess():
    images = np.arange(9, dtype=np.uint8)[:, None, None] + np.zeros((64, 64), np.uint8)
    tifffile.imwrite("images.tif", images)
    tifffile.imwrite("masks.tif", base())
    save("images", images, name="t{:03}.tif", numbers=range(1, 10))
    save("masks", base(), numbers=range(3, 9))
    assert paired("masks", "images") == [2, 3, 4, 5, 6, 7]
    for masks, path, first in (("masks.tif", "images", 3), ("masks", "images.tif", 2), ("masks.tif", "images.tif", 2)):
        with pytest.raises(InputError, match="--first-image"):
            paired(masks, path)
        assert paired(masks, path, first_image=first) == [2, 3, 4, 5, 6, 7]
    with pytest.raises(InputError, match="lacks frame 9"):
        paired("masks.tif", "images.tif", first_image=4)


@pytest.mark.parametrize("name", ["out", "out.zarr"])
def test_a_part_of_a_result_finds_its_images(name):
    tifffile.imwrite("images.tif", np.arange(6, dtype=np.uint8)[:, None, None] + np.zeros((64, 64), np.uint8))
    write(read_sequence(save("masks", base(), numbers=range(1, 7))).stretch(0, 5, 2), name)
    assert paired(name, "images.tif") == [0, 2, 4]


@pytest.mark.parametrize("numbers", [[2, 7], [1, 2, 9]])
def test_a_folder_of_a_few_outlined_frames(numbers):
    movie = base(12)
    save("outlined", movie[numbers], numbers=numbers)
    truth = read_truth("outlined", Sequence.from_array(movie).grid)
    (material,) = read_material("outlined", movie + 9, ["GT"], Reading())
    for outlines in (truth.outlines, material.outlines[0]):
        np.testing.assert_array_equal(outlines.masks.to_array(), movie * np.isin(range(12), numbers)[:, None, None])


@pytest.mark.parametrize("mistake", [TypeError, AttributeError, IndexError, NameError, ZeroDivisionError])
def test_a_mistake_in_our_code_is_not_blamed_on_the_file(mistake):
    with pytest.raises(mistake), blame("in.tif"):
        raise mistake("ours")
    with pytest.raises(InputError, match=r"in\.tif.*damaged"), blame("in.tif"):
        json.loads("{")


def test_a_numpy_file():
    np.save("in.npy", MOVIE)
    assert_refused("in.npy", "--axes TCYX")
    assert_all_channels("in.npy", MOVIE, axes="TCYX")
    np.save("pickled.npy", {"masks": MOVIE})
    assert_refused("pickled.npy", "never opened")


@pytest.mark.parametrize(
    ("times", "interval"),
    [([0, 121, 239, 361, 480, 600], 120), ([0, 200, 400, 600, 800, 1000], 200), ([0, 120, 240, 360, 960, 1560], None)],
)
def test_time_stamps_overrule_the_planned_interval(times, interval):
    tifffile.imwrite("in.ome.tif", MOVIE[:, 0], metadata={"axes": "TYX", "Plane": {"DeltaT": times}, **UNITS})
    assert opened("in.ome.tif").grid.interval == interval


def test_frames_that_were_saved_as_channels_beside_masks():
    tifffile.imwrite("in.tif", MOVIE[:, 0], imagej=True)
    assert open_images("in.tif", Reading(axes="TYX"), every_channel=True).grid.frames == 6


def test_stacks_named_as_wells_are_series_unless_axes_say_otherwise():
    save("in", PLATE[:, :, 0], name="B{:02}.tif")
    assert_pixels("in", PLATE[1, :, 0], series="B01")
    assert_pixels("in", PLATE[:, :, 0], axes="ZYX")
    save("frames", MOVIE[:, 0], name="well{}.tif")
    assert_refused("frames", "6 series")
    assert_pixels("frames", MOVIE[:, 0], axes="TYX")


def test_a_loop_that_wrote_ome_images_or_changed_its_type():
    with tifffile.TiffWriter("in.ome.tif") as images, tifffile.TiffWriter("in.tif") as pages:
        for t, frame in enumerate(MOVIE[:, 0]):
            images.write(frame)
            pages.write(frame.astype(np.uint8 if t == 2 else np.uint16), metadata=None)
    assert_refused("in.ome.tif", "--series.*--axes TYX")
    assert_pixels("in.ome.tif", MOVIE[:, 0], axes="TYX")
    assert_pixels("in.tif", MOVIE[:, 0])


def test_names_that_give_times():
    Path("in").mkdir()
    for well, t in np.ndindex(2, 6):
        day, hour = divmod(18 + 2 * t, 24)
        tifffile.imwrite(f"in/VID7_B{well + 2}_1_{day:02}d{hour:02}h00m.tif", PLATE[well, t, 0])
    assert_pixels("in", PLATE[1, :, 0], series="B3")
    assert opened("in", series=0).grid.interval == 7200


def test_a_lone_stack_in_a_folder_is_the_movie():
    save("in", base()[None], name="day 01_cp_masks.tif")
    np.testing.assert_array_equal(read_sequence("in").to_array(), base())
    assert read_sequence(save("volume", base()[None])).grid.ndim == 3
