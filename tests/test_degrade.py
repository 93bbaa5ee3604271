import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import array_shapes, arrays
from scipy import ndimage
from scipy.ndimage import distance_transform_edt

from cellpipe import InputError
from cellpipe.masks import morphology
from cellpipe.metrics import Evaluation
from cellpipe.model import Sequence, Truth
from cellpipe.model.runs import overlaps
from cellpipe.model.spool import RunFile
from cellpipe.simulate import Simulation, simulate
from cellpipe.synthetic.degrade import degrade


@pytest.fixture(scope="module", params=[{}, {"shape": (10, 128, 128), "spacing": (4, 1, 1)}], ids=["2D", "3D"])
def truth(request):
    return simulate(Simulation(frames=8, cells=30, **request.param)).truth


def fates(truth, degraded):
    """For each true mask: the number of its pieces, and of the true masks in its first piece."""
    true, found, _ = overlaps(truth.objects.runs, degraded.objects.runs)
    company = np.zeros(len(truth.objects), int)
    company[true] = np.bincount(found)[found]
    return np.bincount(true, minlength=len(truth.objects)), company


@pytest.mark.parametrize("error", ["missing", "merge", "split", "mixed"])
def test_the_fraction_is_counted_over_the_whole_movie(truth, error):
    degraded, damage = degrade(truth, error, 0.2, seed=3)
    pieces, company = fates(truth, degraded)
    counts = np.count_nonzero([company > 1, pieces > 1, pieces == 0], axis=1).tolist()
    assert counts == [damage.merged, damage.split, damage.removed]
    assert sum(counts) == round(0.2 * len(truth.objects))
    assert (
        np.ptp(counts) <= 2 if error == "mixed" else counts[["merge", "split", "missing"].index(error)] == sum(counts)
    )
    assert pieces.max() <= 4 and not ((pieces > 1) & (company > 1)).any()
    assert degraded.lineage is None and degraded.grid == truth.grid


def test_splitting_keeps_the_foreground_and_merging_connects(truth):
    np.testing.assert_array_equal(degrade(truth, "split", 0.5)[0].to_array() > 0, truth.to_array() > 0)
    merged, _ = degrade(truth, "merge", 0.2)
    pieces = [ndimage.label(frame == label)[1] for frame in merged.to_array() for label in np.unique(frame)[1:]]
    assert np.mean(np.array(pieces) == 1) > 0.97


def test_labels_give_nothing_away_and_the_seed_decides(truth):
    shuffled, _ = degrade(truth, "mixed", 0, seed=1)
    np.testing.assert_array_equal(shuffled.objects.area, truth.objects.area)
    assert all(set(frame.ravel()) == set(range(frame.max() + 1)) for frame in shuffled.to_array())
    linked = truth.lineage.parent >= 0
    assert np.mean((shuffled.labels == shuffled.labels[truth.lineage.parent])[linked]) < 0.15
    one, same, other = (degrade(truth, "mixed", 0.2, seed)[0].to_array() for seed in (1, 1, 2))
    assert np.array_equal(one, same) and not np.array_equal(one > 0, other > 0)


@given(arrays(np.uint8, array_shapes(min_dims=3, max_dims=4, max_side=7), elements=st.integers(0, 2)), st.floats(0, 4))
def test_morphology_on_runs_is_scipys(movie, radius):
    objects = Sequence.from_array(movie, (1.5, 1, 1)[4 - movie.ndim :]).objects
    grid, radii = objects.grid, radius + np.arange(len(objects)) % 2
    found = [operation(objects.runs, radii, grid) for operation in (morphology.eroded, morphology.closed)]
    for own, (t, size) in enumerate(zip(objects.frame, radii + 1e-9)):
        mask, inner = np.pad(objects.paint(np.arange(len(objects)) == own, t), 7), (slice(7, -7),) * grid.ndim
        for runs, wider in zip(found, (mask, distance_transform_edt(~mask, grid.scale) <= size)):
            expected = np.flatnonzero(distance_transform_edt(wider, grid.scale)[inner] > size) + t * grid.voxels
            np.testing.assert_array_equal(runs.rows(runs.owner == own).pixels()[0], expected)


def test_a_movie_in_scratch_space_gets_the_same_errors_and_scores(monkeypatch):
    def outcome():
        movie = simulate(Simulation(frames=8, cells=20, shape=(128, 128)))
        degraded, damage = degrade(movie.truth, "mixed", 0.3, seed=1, persistence=0.5)
        scores = Evaluation(degraded, Truth.complete(movie.truth)).scores()
        return degraded.to_array().tobytes(), damage, scores, movie.image(7).tobytes()

    expected = outcome()
    monkeypatch.setattr("cellpipe.model.spool.RUNS_IN_MEMORY", 500)
    monkeypatch.setattr("cellpipe.model.objects.SPAN_RUNS", 500)
    monkeypatch.setattr("cellpipe.metrics.matching.SPAN_RUNS", 500)
    monkeypatch.setattr("cellpipe.synthetic.degrade.RUNS_AT_ONCE", 500)
    longest = []
    read = RunFile.read
    monkeypatch.setattr(
        RunFile, "read", lambda file, first, stop: longest.append(stop - first) or read(file, first, stop)
    )
    assert outcome() == expected
    assert 0 < max(longest) < 1200  # of about 2,500 runs


@pytest.mark.parametrize(
    ("request_", "message"),
    [(("merged", 0.1), "no error 'merged'"), (("mixed", 10), "from 0 to 1"), (("mixed", 0.1, 0, 0.5), "have none")],
)
def test_a_request_that_cannot_be_met_is_refused(truth, request_, message):
    with pytest.raises(InputError, match=message):
        degrade(Sequence(truth.objects), *request_)
