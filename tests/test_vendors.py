"""Nikon's, Zeiss's and Leica's files, against each format's own reader."""

import json
import struct
import sys
from pathlib import Path

import numpy as np
import pytest
from cellpipe_tools import check_tracks

from czi_writer import write_czi
from test_images import MOVIE, PLATE, assert_all_channels, assert_pixels, assert_refused, opened, units_of


@pytest.fixture
def vendor():
    folder = Path(__file__).parents[2] / "shared/data/vendor"
    if not folder.is_dir():
        pytest.skip("the microscopes' own files are not beside the checkout")
    return folder


def test_nd2(vendor, monkeypatch):
    nd2 = pytest.importorskip("nd2")
    monkeypatch.setattr("cellpipe.io.nikon.MAPPED_BYTES", 1000)
    with nd2.ND2File(vendor / "cluster.nd2") as file:
        movie = file.asarray()
        spacing = file.voxel_size()[::-1]
        names = tuple(each.channel.name for each in file.metadata.channels)
        times = [event["Time [s]"] for event in file.events() if event.get("Z Index") == 0]
    source = assert_all_channels(vendor / "cluster.nd2", movie.transpose(0, 2, 1, 3, 4))
    assert (source.channels, source.grid.unit) == (names, "micrometer")
    assert source.grid.spacing == pytest.approx(spacing)
    assert source.grid.interval == pytest.approx(np.median(np.diff(times)))
    assert_pixels(vendor / "cluster.nd2", movie[:, :, 1], channel=names[1])


def test_nd2_positions_and_a_stopped_acquisition(vendor, monkeypatch):
    """No library writes ND2, so the sample's slices are made to pass for positions."""
    nd2 = pytest.importorskip("nd2")
    movie = nd2.imread(vendor / "cluster.nd2")
    with nd2.ND2File(vendor / "cluster.nd2") as file:
        attributes = file.attributes._replace(sequenceCount=25)
    monkeypatch.setattr(nd2.ND2File, "sizes", {"T": 3, "P": 10, "C": 2, "Y": 31, "X": 38})
    monkeypatch.setattr(nd2.ND2File, "attributes", attributes)
    assert_refused(vendor / "cluster.nd2", "10 series")
    assert_pixels(vendor / "cluster.nd2", movie[:, 4, 1], series=4, channel=1)
    assert_all_channels(vendor / "cluster.nd2", movie[:2, 5], series=5)


def test_lif(vendor):
    liffile = pytest.importorskip("liffile")
    with liffile.LifFile(vendor / "sweeps.lif") as file:
        for number, image in enumerate(file.images):
            movie = image.asarray()
            source = assert_all_channels(vendor / "sweeps.lif", movie if movie.ndim > 3 else movie[None], series=number)
            steps = {axis: along[1] - along[0] for axis, along in image.coords.items()}
            assert source.grid.series == image.name
            assert source.grid.spacing == pytest.approx([steps[axis] * 1e6 for axis in "ZYX" if axis in steps])
            assert source.grid.interval == steps.get("T")
    assert_pixels(vendor / "sweeps.lif", movie[:, 2], series=image.name, channel="560nm")


def write_lif(path, tiles):
    """A tile scan of shape (m, t, c, y, x), laid out as LAS X does."""
    channels = "".join(
        f'<ChannelDescription DataType="0" ChannelTag="0" Resolution="16" NameOfMeasuredQuantity="" Min="0" Max="1" '
        f'Unit="" LUTName="{name}" IsLUTInverted="0" BytesInc="{c * tiles.strides[2]}" BitInc="0"/>'
        for c, name in enumerate(["Blue", "Green"])
    )
    dimensions = "".join(
        f'<DimensionDescription DimID="{number}" NumberOfElements="{tiles.shape[axis]}" Origin="0" Unit="{unit}" '
        f'Length="{step * (tiles.shape[axis] - 1)}" BitInc="0" BytesInc="{tiles.strides[axis]}"/>'
        for number, axis, step, unit in ((1, 4, 5e-7, "m"), (2, 3, 5e-7, "m"), (4, 1, 120, "s"), (10, 0, 0, ""))
    )
    xml = (
        '<LMSDataContainerHeader Version="2"><Element Name="project"><Data><Experiment/></Data><Children>'
        f'<Element Name="scan"><Data><Image><ImageDescription><Channels>{channels}</Channels>'
        f"<Dimensions>{dimensions}</Dimensions></ImageDescription></Image></Data>"
        f'<Memory Size="{tiles.nbytes}" MemoryBlockID="M1"/></Element></Children></Element></LMSDataContainerHeader>'
    )
    header = struct.pack("<IIBI", 0x70, 2 * len(xml) + 5, 0x2A, len(xml)) + xml.encode("utf-16-le")
    block = struct.pack("<IIBQBI", 0x70, 18, 0x2A, tiles.nbytes, 0x2A, 2) + "M1".encode("utf-16-le")
    Path(path).write_bytes(header + block + tiles.tobytes())


def test_lif_tiles_are_series():
    liffile = pytest.importorskip("liffile")
    write_lif("in.lif", PLATE)
    np.testing.assert_array_equal(liffile.imread("in.lif"), PLATE)
    assert units_of(assert_all_channels("in.lif", PLATE[1], series="scan/M1")) == ((0.5, 0.5), "micrometer", 120)
    assert_pixels("in.lif", PLATE[2, :, 1], series=2, channel="Green")


@pytest.mark.parametrize("compression", [False, True])
def test_czi(compression):
    write_czi("in.czi", PLATE, compressed=compression)
    source = assert_all_channels("in.czi", PLATE[1], series="B3")
    assert (source.channels, source.series) == (("DAPI", "GFP"), ("B2", "B3", "B4"))
    assert units_of(source) == ((0.5, 0.5), "micrometer", 120)
    assert_pixels("in.czi", PLATE[2, :, 1], series=2, channel="GFP")


def test_czi_in_colour():
    colours = PLATE[:, :, :1].transpose(1, 2, 3, 4, 0).astype(np.uint8, order="C")
    write_czi("in.czi", colours[None])
    assert_pixels("in.czi", colours[:, 0, ..., 2], channel="red")


def test_a_mosaic_is_joined():
    write_czi("in.czi", MOVIE[None], tiles=2)
    assert_all_channels("in.czi", MOVIE)


def test_a_czi_in_several_files_is_refused():
    write_czi("in.czi", MOVIE[None], frames_per_file=3)
    assert_refused("in.czi", "several files", channel=0)


def test_planes_that_a_czi_lacks_are_never_black_frames():
    write_czi("stopped.czi", MOVIE[None], skipped={(0, 5, 1)})
    assert_all_channels("stopped.czi", MOVIE[:5])
    write_czi("sparse.czi", MOVIE[None], skipped={(0, t, 1) for t in (1, 3, 5)})
    assert_pixels("sparse.czi", MOVIE[:, 0], channel=0)
    assert_refused("sparse.czi", "frame 1: channel 1 was not taken", channel=1)


@pytest.mark.parametrize("name", ["cluster.nd2", "sweeps.lif", "in.czi"])
def test_a_cut_file_is_refused(name, request):
    if name == "in.czi":
        write_czi(name, PLATE)
    whole = Path(name) if name == "in.czi" else request.getfixturevalue("vendor") / name
    Path(f"cut-{name}").write_bytes(whole.read_bytes()[: whole.stat().st_size * 4 // 5])
    assert_refused(f"cut-{name}", "cut short", series=0 if name == "cluster.nd2" else 2, channel=0)


def test_without_the_extra_the_message_names_it(monkeypatch):
    monkeypatch.delitem(sys.modules, "cellpipe.io.nikon", raising=False)
    monkeypatch.setitem(sys.modules, "nd2", None)
    Path("in.nd2").touch()
    assert_refused("in.nd2", r"cellpipe\[vendor\]")


def test_check_tracks_lists_what_a_file_holds():
    write_czi("in.czi", PLATE)
    check_tracks.run(check_tracks.Options(input="in.czi", output="facts.json", json=True))
    wanted = {"series": ["B2", "B3", "B4"], "channels": ["DAPI", "GFP"], "spacing": [0.5, 0.5], "interval_s": 120}
    assert json.loads(Path("facts.json").read_text()).items() >= wanted.items()
    check_tracks.run(check_tracks.Options(input="in.czi", output="facts.json", series="B3", force=True))
    assert "0 (DAPI), 1 (GFP)" in Path("facts.json").read_text()
    assert opened("in.czi", series=1, channel=0).grid.series in Path("facts.json").read_text()
