"""What users stored with an earlier release opens whole, and gives what it gave then."""

import csv
import tarfile
from pathlib import Path

import numpy as np
import pytest
import tifffile
import zarr

from cellpipe.io import read_sequence, write_sequence
from movies import assert_same
from shell import run

ARCHIVES = {
    "small": Path(__file__).parent / "releases/release-1.tar.xz",
    "full-size": Path(__file__).parents[2] / "shared/data/release-1.tar.xz",
}
WITH_ALL_COLUMNS = ["result.zarr", "result.zarr/tracks.geff", "result.geff", "result.tar"]


@pytest.fixture(scope="module", params=ARCHIVES)
def release(request, tmp_path_factory):
    if not ARCHIVES[request.param].is_file():
        pytest.skip(f"the {request.param} archive of the first release is not beside the checkout")
    folder = tmp_path_factory.mktemp("release")
    with tarfile.open(ARCHIVES[request.param]) as archive:
        archive.extractall(folder, filter="data")
    return folder


def assert_has_columns(sequence, path, names=None):
    rows = list(csv.DictReader(path.read_text().splitlines()))
    table = sequence.to_table()
    for name in names or rows[0]:
        np.testing.assert_allclose(table[name], [float(row[name] or "nan") for row in rows], err_msg=name)


@pytest.mark.parametrize("name", [*WITH_ALL_COLUMNS, "result.xml", "result.labels.tif", "result.tif", "result_ctc"])
def test_a_result_opens_whole(release, name):
    result = read_sequence(release / name)
    np.testing.assert_array_equal(result.to_array(), tifffile.imread(release / "result.tif"))
    np.testing.assert_array_equal(
        result.lineage.table(result.numbers), np.loadtxt(release / "result_ctc/res_track.txt")
    )
    assert (result.grid.spacing, result.grid.spacing_known, result.grid.interval) == ((0.5, 0.5), True, None)
    lineage_alone = ["track", "frame", "y", "x", "size", "parent", "previous_id", "x_scaled"]
    assert_has_columns(result, release / "result.csv", None if name in WITH_ALL_COLUMNS else lineage_alone)
    assert name == "result_ctc" or result.history[1].startswith("track-graph masks.zarr")


def test_masks_and_a_table_open_whole(release):
    masks = read_sequence(release / "masks.zarr")
    np.testing.assert_array_equal(masks.to_array(), zarr.open_array(release / "masks.zarr/0", mode="r"))
    assert masks.lineage is None and not masks.grid.spacing_known
    names = ["track", "frame", "y", "x", "parent", "confidence", "division_confidence", "x_scaled"]
    assert_has_columns(read_sequence(release / "result.csv"), release / "result.csv", names)


@pytest.mark.parametrize("release", ["small"], indirect=True)
@pytest.mark.parametrize("name", ["points.tar", "points.geff", "expected/points.csv"])
def test_tracked_points_open_whole(release, name):
    names = ["track", "frame", "y", "x", "parent", "speed", "confidence"] + ([] if name.endswith("csv") else ["row"])
    assert_has_columns(read_sequence(release / name), release / "expected/points.csv", names)


@pytest.mark.parametrize("release", ["small"], indirect=True)
@pytest.mark.parametrize("name", ["result.zarr", "result.geff", "result.tar", "result.xml", "result.csv", "result_ctc"])
def test_force_still_replaces_an_output(release, name):
    run(f"cp -r '{release}'/result* .")
    write_sequence(masks := read_sequence(release / "masks.zarr"), name, force=True)
    assert len(read_sequence(name).objects) == len(masks.objects)


@pytest.mark.parametrize("model", ["params", "costs", "distance"])
def test_a_model_gives_its_expected_output(release, model):
    expected = read_sequence(release / f"expected/{model}.tif")
    command = expected.history[-1].partition(" -o ")[0]
    run(f"{command} --workers 1 -o '{Path.cwd()}/now.tif'", cwd=release)
    if model != "distance":
        assert_same(read_sequence("now.tif"), expected)
        return
    # A network's arithmetic may differ in its last digits, and so move a pixel of an outline.
    found = read_sequence("now.tif")
    assert len(found.objects) == len(expected.objects) > 0
    assert np.mean(found.to_array() == expected.to_array()) > 0.999
