"""What we write: round trips, and other people's readers."""

import io
import json
import tarfile
import tempfile
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
import tifffile
import zarr
from hypothesis import given
from hypothesis import strategies as st

from cellpipe import InputError
from cellpipe.io import read_sequence, store, stream, write_sequence
from cellpipe.model import Lineage, Objects, Sequence
from movies import assert_same, base, random_sequence
from shell import refusal, run

FORMATS = ["out", "out.zarr", "out.tif", "out.tar"]


@given(
    seed=st.integers(0, 10**6),
    ndim=st.sampled_from([2, 3]),
    frames=st.integers(1, 7),
    fill=st.sampled_from([0, 0.1, 0.7, 1]),
    first=st.sampled_from([0, 1, 150]),
    step=st.sampled_from([1, 5]),
    unit=st.sampled_from([None, "micrometer"]),
)
def test_any_lineage_survives_every_format(seed, ndim, frames, fill, first, step, unit):
    sequence = random_sequence(seed, ndim, frames, fill)
    numbers = range(first, first + frames * step, step)
    grid = replace(sequence.grid, numbers=numbers, digits=4, spacing=(2.03, 0.645, 0.645)[-ndim:], unit=unit)
    sequence = back = replace(sequence, objects=Objects(grid, sequence.objects.runs))
    with tempfile.TemporaryDirectory() as folder:
        for name in FORMATS:
            write_sequence(back, Path(folder, name))
            back = read_sequence(Path(folder, name))
            assert_same(back, sequence)
            assert back.grid == grid


def test_the_pipe_keeps_the_lineage_and_records_the_commands():
    write_sequence(sequence := random_sequence(1, 3), "in")
    run("convert-tracks in --spacing 5,1,1 | convert-tracks | convert-tracks -o out.zarr")
    back = read_sequence("out.zarr")
    assert_same(back, sequence)
    assert back.grid.spacing == (5, 1, 1)
    assert back.history == ("convert-tracks in --spacing 5,1,1", "convert-tracks", "convert-tracks -o out.zarr")
    run("mkdir x.zarr && convert-tracks in | tar x -C x.zarr")
    assert_same(read_sequence("x.zarr"), sequence)


@pytest.mark.parametrize("name", FORMATS)
def test_masks_without_lineage_stay_so(name):
    write_sequence(masks := Sequence.from_array(base() * 7), name)
    assert_same(read_sequence(name), masks)


def test_columns_travel():
    sequence = random_sequence(2)
    values = np.random.default_rng(0).random((len(sequence.objects), 2)).astype(np.float32)
    links = np.where(sequence.lineage.parent >= 0, values[:, 0], np.nan)
    lineage = replace(sequence.lineage, columns={"confidence": links})
    for name, own in (("a.tar", lineage), ("b.tar", None)):
        write_sequence(Sequence(sequence.objects.with_columns(intensity=values), own), name)
        np.testing.assert_array_equal(read_sequence(name).objects.columns["intensity"], values)
    np.testing.assert_array_equal(read_sequence("a.tar").lineage.columns["confidence"], links)


@pytest.mark.filterwarnings("ignore::DeprecationWarning")
@pytest.mark.parametrize("ndim", [2, 3])
def test_other_readers_open_our_store(ndim, monkeypatch):
    import geff
    from ome_zarr.io import parse_url
    from ome_zarr.reader import Reader
    from ome_zarr_models.v05.image import Image

    monkeypatch.setattr(store, "SLAB_VOXELS", 75 if ndim == 2 else 720)  # slabs that do not divide the frame
    write_sequence(sequence := random_sequence(3, ndim), "out.zarr")
    assert_same(read_sequence("out.zarr"), sequence)
    root = zarr.open_group("out.zarr", mode="r")
    Image.from_zarr(root)
    assert root["0"].chunks[1] < root["0"].shape[1]
    np.testing.assert_array_equal(root["0"][:], sequence.to_array())
    np.testing.assert_array_equal(next(Reader(parse_url("out.zarr"))()).data[0], sequence.to_array())
    geff.validate_structure("out.zarr/tracks.geff")
    graph, _ = geff.read("out.zarr/tracks.geff")
    assert set(graph.edges) == {(parent, child) for child, parent in enumerate(sequence.lineage.parent) if parent >= 0}
    assert [graph.nodes[node]["label"] for node in sorted(graph)] == sequence.labels.tolist()


def test_tifffile_opens_our_stack():
    write_sequence(sequence := random_sequence(3, 3), "out.tif")
    np.testing.assert_array_equal(tifffile.imread("out.tif"), sequence.to_array())


def test_a_stream_cut_anywhere_before_its_manifest_ends_is_an_error():
    write_sequence(random_sequence(4, frames=2), "whole.tar")
    data = Path("whole.tar").read_bytes()
    with tarfile.open("whole.tar") as tar:
        members = tar.getmembers()
    end = members[-1].offset_data + members[-1].size
    assert members[-1].name == store.MANIFEST
    for cut in {*range(0, end, 211), *(member.offset for member in members), end - 1}:
        with pytest.raises(InputError, match="cut short"):
            stream.read(io.BytesIO(data[:cut]), "stream")
    assert "cut short" in refusal("track-graph -o out", input=data[: members[5].offset])
    assert [path.name for path in Path().iterdir()] == ["whole.tar"]


@pytest.mark.parametrize(
    ("damage", "message"),
    [
        ("rm -r out.zarr/manifest", "incomplete"),
        ("rm -r out.zarr/0/c/2", "frame 2: the chunk 0/c/2/0/0 is missing"),
        ("cp out.zarr/0/c/1/0/0 out.zarr/0/c/2/0/0", "frame 2: .* damaged or edited"),
        ("rm -r out.zarr/tracks.geff", "incomplete"),
    ],
)
def test_a_damaged_store_is_never_a_shorter_movie(damage, message):
    write_sequence(random_sequence(5), "out.zarr")
    run(damage)
    with pytest.raises(InputError, match=message):
        read_sequence("out.zarr")


def test_a_later_format_version_is_refused():
    write_sequence(random_sequence(5), "out.zarr")
    root = json.loads(Path("out.zarr/zarr.json").read_text())
    root["attributes"]["cellpipe"]["format_version"] += 1
    Path("out.zarr/zarr.json").write_text(json.dumps(root))
    with pytest.raises(InputError, match="upgrade cellpipe"):
        read_sequence("out.zarr")


def test_more_than_65535_tracks_never_wrap():
    movie = np.kron(np.arange(1, 36_001).reshape(200, 180), np.ones((4, 4), int))
    objects = Sequence.from_array(np.stack([movie, movie])).objects
    sequence = Sequence(objects, Lineage.from_parents(np.full(len(objects), -1), objects.frame))
    for name in ("out.zarr", "out.tif"):
        write_sequence(sequence, name)
        assert len(read_sequence(name).lineage.tracks) == 72_000
    assert ".zarr" in refusal("convert-tracks out.zarr -o out")
    assert not Path("out").exists()


@pytest.mark.parametrize("name", ["out.zarr", "out.tar", "out.tif"])
def test_our_own_masks_are_read_however_noisy(name):
    noise = Sequence.from_array(np.random.default_rng(0).integers(1, 50, (2, 64, 64)), check=False)
    write_sequence(noise, name)
    assert_same(read_sequence(name), noise)
