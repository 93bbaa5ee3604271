from itertools import pairwise

import numpy as np
import pytest
from cellpipe_tools import simulate_cells

from cellpipe import InputError
from cellpipe.io import read_sequence
from cellpipe.model import Sequence
from cellpipe.model.track_table import violations
from cellpipe.simulate import SCENES, Flow, Look, Rods, Simulation, Tissue, Yeast, random_simulation, simulate

RELEASED = [("nuclei", 174, 15580, 6), ("tissue", 167, 87589, 2), ("rods", 186, 19052, 7)]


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


def truth_of(**settings):
    return simulate(Simulation(**settings)).truth


def daughters_share(truth):
    """The size of each mother's daughters together, over her own."""
    lineage, area = truth.lineage, truth.objects.area
    linked = lineage.parent >= 0
    return (np.bincount(lineage.parent[linked], area[linked], len(area)) / area)[lineage.children > 1]


def in_mid_field(truth, radii=2):
    objects = truth.objects
    to_side = np.minimum(objects.centroid, objects.grid.shape - objects.centroid)[:, -2:].min(axis=1)
    return to_side > radii * np.median(objects.radius)


def steps(truth):
    """The step to each object that goes on from another, and where that one was."""
    parent, position = truth.lineage.parent, truth.objects.position
    goes_on = (parent >= 0) & (truth.lineage.children[parent] == 1) & in_mid_field(truth)
    return (position - position[parent])[goes_on], position[parent][goes_on]


@pytest.mark.parametrize(("kind", "objects", "voxels", "divisions"), RELEASED)
def test_a_seed_keeps_the_movie_that_it_was_released_with(kind, objects, voxels, divisions):
    truth = truth_of(shape=(96, 96), frames=10, cells=12, cycle=12, seed=2, kind=kind)
    assert (len(truth.objects), truth.lineage.divisions) == (objects, divisions)
    assert truth.objects.area.sum() == pytest.approx(voxels, abs=3)  # processors round sines differently


@pytest.mark.parametrize("space", [{"shape": (180, 180)}, {"shape": (8, 90, 90), "spacing": (3, 1, 1)}])
def test_an_epithelium_stays_whole_while_its_cells_divide_and_leave(space):
    truth = truth_of(kind="epithelium", cells=100, frames=15, cycle=10, **space)
    objects, lineage, inner = truth.objects, truth.lineage, in_mid_field(truth)
    assert (truth.to_array() > 0).mean() > 0.99
    assert np.median(daughters_share(truth)) == pytest.approx(1, abs=0.2)
    leaves = inner & (lineage.children == 0) & (objects.frame < 14)
    assert leaves.sum() > 10 and np.median(objects.area[leaves]) < 0.6 * np.median(objects.area[inner])
    assert (inner & (lineage.parent < 0) & (objects.frame > 0)).sum() <= 2


@pytest.mark.parametrize("space", [{"shape": (90, 120)}, {"shape": (16, 50, 60), "spacing": (3, 1, 1)}])
def test_an_embryo_cleaves_without_growing(space):
    truth = truth_of(kind="embryo", cells=2, frames=20, cycle=5, own_look=Tissue(grows=False), **space)
    volume = np.bincount(truth.objects.frame, truth.objects.area)
    assert np.diff(truth.objects.bounds)[-1] >= 10 and np.ptp(volume) < 0.05 * volume.mean()
    assert (truth.lineage.parent < 0).sum() == 2


@pytest.mark.parametrize("ends", [1, 2])
def test_rods_in_a_channel_keep_their_order_and_leave_at_its_mouth(ends):
    look = Rods(open_ends=ends, bend=0)
    truth = truth_of(kind="channels", shape=(200, 200), cells=7, radius=7, cycle=8, own_look=look)
    position, parent, bounds = truth.objects.position, truth.lineage.parent, truth.objects.bounds
    along = position[:, position.std(axis=0).argmax()]
    for first, stop in pairwise(bounds[1:]):
        assert (parent[first:stop] >= 0).all()
        assert (np.diff(along[parent[first:stop]][np.argsort(along[first:stop])]) >= 0).all()
    assert truth.lineage.divisions > 10 and np.diff(bounds).max() < 12


def test_a_colony_doubles_in_each_cycle_and_its_rods_make_room():
    truth = truth_of(kind="colony", cells=2, radius=6, frames=21, cycle=4)
    area = np.bincount(truth.objects.frame, truth.objects.area)
    assert area[-1] / area[0] == pytest.approx(2**5, rel=0.3)
    assert (truth.lineage.parent < 0).sum() == 2


def test_a_bud_is_small_and_touches_its_mother_who_is_its_parent():
    truth = truth_of(kind="yeast", cells=4, frames=30, cycle=10, own_look=Yeast(founders=4))
    objects, lineage = truth.objects, truth.lineage
    assert (lineage.parent < 0).sum() == 4 and lineage.divisions > 10
    for before in np.flatnonzero(lineage.children > 1):
        bud, mother = sorted(np.flatnonzero(lineage.parent == before), key=lambda child: objects.area[child])
        assert objects.area[bud] < 0.3 * objects.area[mother]
        distance = np.linalg.norm(objects.position[bud] - objects.position[mother])
        assert distance < 1.3 * (objects.radius[bud] + objects.radius[mother])


@pytest.mark.parametrize(
    ("name", "shear", "curl", "divergence"), [("shear", 1, 1, 0), ("rotation", 0, 2, 0), ("expansion", 0, 0, 2)]
)
def test_flows_move_cells_as_they_are_named(name, shear, curl, divergence):
    truth = truth_of(shape=(200, 200), cells=40, radius=5, frames=4, speed=0, flow=Flow(**{name: 1}))
    step, place = steps(truth)
    gradient = np.linalg.lstsq(np.column_stack([place, np.ones(len(place))]), step)[0][:2] * 100 / 5
    found = abs(gradient[0, 1] + gradient[1, 0]), abs(gradient[0, 1] - gradient[1, 0]), np.trace(gradient)
    assert found == pytest.approx((shear, curl, divergence), abs=0.15)


def test_a_fast_flow_links_no_cell_across_the_frame():
    truth = truth_of(shape=(150, 150), cells=30, radius=4, frames=8, speed=0, flow=Flow(drift=12))
    step, _ = steps(truth)
    assert np.linalg.norm(step, axis=1) == pytest.approx(48, abs=6)


def test_a_lattice_is_even():
    objects = truth_of(cells=64, frames=1, radius=6, own_look=Look(layout="square")).objects
    whole = objects.position[in_mid_field(Sequence(objects))]
    nearest = np.sort(np.linalg.norm(whole[:, None] - whole, axis=2), axis=1)[:, 1]
    assert nearest == pytest.approx(32, abs=3)


@pytest.mark.parametrize(("kind", "look"), [("nuclei", Look(three_way=0.5)), ("epithelium", Tissue(three_way=0.5))])
def test_three_way_divisions(kind, look):
    children = truth_of(kind=kind, own_look=look, shape=(128, 128), frames=10, cycle=10).lineage.children
    assert children.max() == 3 and (children == 2).any()


def test_whole_cells_only():
    masks = truth_of(kind="epithelium", shape=(90, 90), cells=40, frames=3, whole_only=True).to_array()
    assert masks.any() and not masks[:, [0, -1]].any() and not masks[:, :, [0, -1]].any()


@pytest.mark.parametrize("ndim", [2, 3])
@pytest.mark.parametrize("scene", SCENES)
def test_every_scene_is_a_valid_movie(scene, ndim):
    settings = random_simulation(ndim, scene, frames=4, ndim=ndim)
    assert settings == random_simulation(ndim, scene, frames=4, ndim=ndim)
    movie = simulate(settings)
    truth = movie.truth
    table = truth.lineage.table(truth.numbers)
    assert not list(violations(table, truth.labels, truth.objects.frame, truth.grid.numbers))
    assert truth.grid.ndim == ndim and (truth.lineage.parent >= 0).mean() > 0.4
    assert movie.image(3).shape == truth.grid.shape


@pytest.mark.parametrize("kind", ["spindles", "epithelium", "embryo", "channels", "colony", "yeast"])
@pytest.mark.parametrize("cells", [0, 1])
def test_hardly_any_cells(kind, cells):
    truth = truth_of(kind=kind, cells=cells, frames=8, cycle=2, shape=(48, 48))
    assert bool(len(truth.objects)) == bool(cells)


def test_settings_that_contradict_each_other_are_refused():
    with pytest.raises(InputError, match="not their radius"):
        Simulation(kind="epithelium", radius=5)
    with pytest.raises(InputError, match="must be a Yeast"):
        Simulation(kind="yeast", own_look=Look())
    with pytest.raises(InputError, match="fit in channels"):
        truth_of(kind="channels", cells=300, radius=10)
    with pytest.raises(InputError, match="cycle must be above 0"):
        Simulation(cycle=0)


def test_the_command_records_the_units():
    simulate_cells.run(simulate_cells.Options(output="s.tar", frames=2, spacing=(2, 2), interval=90, workers=1))
    grid = read_sequence("s.tar").grid
    assert (grid.spacing, grid.interval) == ((2, 2), 90)
