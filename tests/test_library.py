"""The functions on numpy arrays."""

import re
from pathlib import Path

import numpy as np
import pytest

import cellpipe
from movies import BASE_TRACKS, base, save_truth, with_gap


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


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: cellpipe.track(base()[0, 0]), "the masks: "),
        (lambda: cellpipe.track(base(), base(3)), "the images have the shape"),
        (lambda: cellpipe.track(base(), method="magic"), "no method"),
        (lambda: cellpipe.track(base(), deltat=2), "'delta_t'"),
        (lambda: cellpipe.evaluate(base(), base(3)), "lacks frame 3"),
        (lambda: cellpipe.evaluate(base(), base(), ["TAR"]), "no measure TAR"),
    ],
)
def test_mistakes_are_named(call, message):
    with pytest.raises(cellpipe.InputError, match=message):
        call()
