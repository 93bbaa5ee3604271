import numpy as np
import pytest

from cellpipe.simulate import Simulation, simulate


@pytest.mark.parametrize("kind", ["nuclei", "tissue", "rods"])
@pytest.mark.parametrize(
    "space", [{"shape": (200, 200)}, {"shape": (10, 100, 100), "spacing": (5, 1, 1)}], ids=["2D", "3D"]
)
def test_cells_live_a_life(kind, space):
    movie = simulate(Simulation(frames=40, cells=40, cycle=20, kind=kind, **space))
    objects, lineage = movie.truth.objects, movie.truth.lineage
    assert 30 <= objects.bounds[1] <= 70
    assert lineage.divisions > 10 and lineage.children.max() == 2
    assert ((lineage.parent < 0) & (objects.frame > 0)).any() and ((lineage.children == 0) & (objects.frame < 39)).any()
    goes_on = (lineage.parent >= 0) & (lineage.children[lineage.parent] == 1)
    step = np.linalg.norm(objects.position - objects.position[lineage.parent], axis=1)[goes_on]
    assert 0.05 < np.median(step) / np.median(objects.radius) < 0.6
    image, masks = movie.image(5), movie.truth.to_array()[5]
    assert image.shape == masks.shape and image[masks > 0].mean() > 1.3 * image[masks == 0].mean()


def test_the_seed_decides():
    one, same, other = (simulate(Simulation(frames=3, seed=seed)).image(2) for seed in (1, 1, 2))
    assert np.array_equal(one, same) and not np.array_equal(one, other)


def test_a_long_movie_neither_overflows_nor_dies_out():
    counts = np.diff(simulate(Simulation(shape=(96, 96), frames=400, cells=15, cycle=10)).truth.objects.bounds)
    assert counts.min() > 5 and counts.max() < 60


def test_no_cells():
    assert len(simulate(Simulation(frames=2, cells=0)).truth.objects) == 0
