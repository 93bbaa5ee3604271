"""The functions on paths and arrays."""

import re
from datetime import timedelta
from pathlib import Path

import numpy as np
import pytest
import tifffile
import zarr
from cellpipe_tools import suite

import cellpipe
from movies import BASE_TRACKS, base, save, save_truth, table, with_gap


def test_the_documented_example_runs(capsys):
    (code,) = re.findall(r"```python\n(.*?)```", (Path(__file__).parents[1] / "docs/library.md").read_text(), re.DOTALL)
    exec(code, {})
    assert float(re.search(r"'TRA': ([0-9.]+)", capsys.readouterr().out)[1]) > 0.95
    assert cellpipe.read("result.zarr").lineage.divisions > 0


@pytest.mark.parametrize("method", ["graph", "viterbi"])
def test_arrays_paths_and_results_mix(method):
    result = cellpipe.track(with_gap() * np.arange(1, 7)[:, None, None], method=method)
    np.testing.assert_array_equal(result.to_array(), base())
    for truth in (base(), save_truth("gt", base(), BASE_TRACKS), result):
        assert cellpipe.evaluate(result, truth)["TRA"] == cellpipe.evaluate(result.to_array(), truth)["SEG"] == 1
    assert cellpipe.evaluate(with_gap(), base(), ["AOGM_FN"]) == {"AOGM_FN": 1}
    assert len(cellpipe.track(with_gap(), fill=False).objects) == 11


def test_points():
    table = cellpipe.track(cellpipe.points([[0, 0, 0], [0, 9, 9], [1, 9, 10], [1, 1, 0]])).to_table()
    assert (table["track"].tolist(), table["row"].tolist()) == ([1, 1, 2, 2], [1, 4, 2, 3])


def test_named_columns_of_points_are_taken_by_name():
    named = cellpipe.points({"X": [1, 2], "Y": [30, 40], "Frame": [0, 1], "area": [9, 9]})
    other = cellpipe.points({"col": [1, 2], "row": [30, 40], "T": [0, 1]}, columns="y=row,x=col")
    assert named.place.tolist() == other.place.tolist() == [[30, 1], [40, 2]]


def nuclei_and_noise():
    """(t, c, y, x), with the nuclei in channel 1."""
    noise = np.random.default_rng(0).poisson(100, (6, 2, 64, 64))
    noise[:, 1] += 400 * (base() > 0)
    return noise.astype(np.uint16)


def test_channels_are_not_segmented_as_slices():
    with pytest.raises(cellpipe.InputError, match="axes="):
        cellpipe.find_cells(nuclei_and_noise())
    masks = cellpipe.find_cells(nuclei_and_noise(), axes="TCYX", channel=1)
    assert masks.grid.shape == (64, 64) and cellpipe.evaluate(masks, base(), ["DET"]) == {"DET": 1}


@pytest.mark.parametrize("kind", ["dask", "zarr", "path"])
def test_lazy_arrays_and_paths_give_what_numpy_does(kind):
    import dask.array

    def given(array, name, axes):
        if kind == "path":
            tifffile.imwrite(name, array, imagej=True, metadata={"axes": axes})
            return Path(name)
        return dask.array.from_array(array, chunks={0: 1}) if kind == "dask" else zarr.array(array)

    images = given(nuclei_and_noise(), "images.tif", "TCYX")
    masks = given(base(), "masks.tif", "TYX")
    found = cellpipe.find_cells(images, axes="TCYX", channel=1)
    expected = cellpipe.find_cells(nuclei_and_noise()[:, 1])
    np.testing.assert_array_equal(found.to_array(), expected.to_array())
    result = cellpipe.track(masks, images, channel=1, interval=timedelta(minutes=5))
    assert table(result) == [(0, 5, False)] * 2
    objects = cellpipe.measure_tracks(result, images).objects
    assert objects["mean_c1"][0] == nuclei_and_noise()[0, 1][base()[0] == 1].mean()
    assert objects["time_min"][:2].tolist() == [0, 5]


def test_the_trackers_options_have_the_commands_names():
    assert len(cellpipe.track(with_gap(), costs="paper").objects) == 12
    assert len(cellpipe.track(with_gap(), costs="paper", keep_masks=True).objects) == 11
    Path("mine.toml").write_text("[track-graph]\nfill = false\n")
    assert len(cellpipe.track(with_gap(), params="mine.toml").objects) == 11
    assert table(cellpipe.track(base() > 0, method="overlap")) == [(0, 5, False)] * 2


def test_a_model_fitted_on_arrays_can_be_kept_and_used():
    movie = cellpipe.simulate_cells(shape=(96, 96), frames=8, cells=8, cycle=6)
    model = cellpipe.fit_costs(movie.truth, "mine.npz", images=movie.images(), simulated=0)
    assert table(cellpipe.track(base(), costs=model)) == table(cellpipe.track(base(), costs="mine.npz"))
    assert model.fitted_on.startswith("a sequence")


def test_tuning_and_sweeps_take_arrays():
    given = {"images": nuclei_and_noise(), "axes": "TCYX", "channel": 1}
    tuned = cellpipe.tune_params(base(), "mine.toml", **given, measure="SEG", min_area=9, tune="min_area", sweeps=1)
    found = cellpipe.find_cells(**given, params="mine.toml")
    assert cellpipe.evaluate(found, base(), "SEG")["SEG"] == pytest.approx(tuned.after)
    assert tuned.after > 0.6

    rows = cellpipe.sweep_errors(base(), "sweep", tracker="track-overlap", fractions=[0], repeats=1)
    assert {row["tracker"]: row["TRA"] == 1 for row in rows} == {"no tracking": False, "track-overlap": True}


def test_corrections_reach_the_tracker():
    Path("corrections.csv").write_text("action,frame,y,x,to_frame,to_y,to_x\nend,2,16,14,,,\n")
    assert table(cellpipe.track(base(), corrections="corrections.csv")) == [(0, 2, False), (0, 5, False), (3, 5, False)]


def test_checks_and_reports():
    save("broken", base(), "1 0 5 0\n")
    assert "track 2" in cellpipe.check_tracks("broken")["violations"][0]
    result = cellpipe.track(cellpipe.degrade(base(), "missing", 0.1))
    assert cellpipe.check_tracks(result)["valid"]
    cellpipe.report_tracks(result, "page.html", nuclei_and_noise(), base())
    cellpipe.report_tracks(result, "bare.html")
    assert Path("page.html").stat().st_size > Path("bare.html").stat().st_size + 10_000  # the pictures
    with pytest.raises(cellpipe.InputError, match="exists"):
        cellpipe.report_tracks(result, "page.html")


def test_every_command_has_a_documented_function():
    manual = (Path(__file__).parents[1] / "docs/library.md").read_text()
    functions = set(dir(cellpipe)) - {"InputError", "__version__"}
    listed = manual.partition("## Functions")[2].partition("## Inputs")[0]
    assert functions == set(re.findall(r"^\| `(\w+)\(", listed, re.MULTILINE))
    assert all(getattr(cellpipe, name).__doc__ for name in functions)
    for_the_shell = {"track-viterbi", "track-overlap", "ctc-package"}
    assert not [tool for tool in set(suite.TOOLS) - for_the_shell if f"`{tool}`" not in manual]


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: cellpipe.track(base()[0, 0]), "the masks: "),
        (lambda: cellpipe.track(base(), base(3)), "3 frames for 6 of masks"),
        (lambda: cellpipe.track(base(), method="magic"), "no method"),
        (lambda: cellpipe.track(base(), deltat=2), "'delta_t'"),
        (lambda: cellpipe.track(base(), nuclei_and_noise()), "channel"),
        (lambda: cellpipe.read(base(), chanel=1), "'channel'"),
        (lambda: cellpipe.read(base(), interval="30"), "no time above 0 with a unit"),
        (lambda: cellpipe.evaluate(base(), base(3)), "lacks frame 3"),
        (lambda: cellpipe.evaluate(base(), base(), ["TAR"]), "no measure TAR"),
    ],
)
def test_mistakes_are_named(call, message):
    with pytest.raises(cellpipe.InputError, match=message):
        call()
