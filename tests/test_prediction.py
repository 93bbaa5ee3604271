"""Running the networks: tiles and their memory, devices, compiling, voxel shapes and clusters.

Nothing here needs a GPU. Memory is counted on torch's meta device, and a GPU's failures are mocked.
"""

import weakref
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
import torch
from torch.utils._python_dispatch import TorchDispatchMode
from torch.utils._pytree import tree_leaves

from cellpipe import InputError
from cellpipe.base.parallel import connected
from cellpipe.io import Reading, open_source
from cellpipe.model.objects import MOTION
from cellpipe.nets import storage
from cellpipe.nets.device import choose_device
from cellpipe.nets.distance import DistanceNet
from cellpipe.nets.embedtrack import EmbedTrack
from cellpipe.nets.intensity import normalised
from cellpipe.nets.prediction import predict_masks
from cellpipe.nets.tiling import GPU_SHARE, Mapper, fitting_voxels, tiles
from cellpipe.nets.views import VIEWS
from movies import base
from test_embedtrack import SPEC

both = pytest.mark.parametrize("kind", [EmbedTrack, DistanceNet])
GB = 2**30
DEEP = {"scale": (5, 1, 1), "shrink": (1, 1, 1)}


def shaken(kind, **spec):
    """A network whose maps depend on the image, as a new one's do not."""
    torch.manual_seed(0)
    network = kind(replace(SPEC, **{"width": 4} | spec))
    for each in network.parameters():
        each.data += 0.02 * torch.randn_like(each)
    return network


def saved(network):
    Path("model.pt").write_bytes(storage.to_bytes(network))
    return "model.pt"


def movie(images, spacing=None):
    return open_source(images, Reading(axes="TYX" if images.ndim == 3 else "TZYX", spacing=spacing, masks=False))


def fail_above(monkeypatch, kind, most_voxels):
    """Let the network run out of memory on tiles larger than `most_voxels`."""
    advance = kind.advance

    def limited(self, image, memory):
        if image.numel() > most_voxels:
            raise torch.OutOfMemoryError("CUDA out of memory.")
        return advance(self, image, memory)

    monkeypatch.setattr(kind, "advance", limited)


@both
def test_tiles_have_no_seams_also_when_memory_runs_out_in_mid_movie(kind, monkeypatch):
    network = shaken(kind, crop=96)
    frames = np.random.default_rng(0).random((2, 301, 333), np.float32)
    assert len(tiles(network, network.rounded(frames[0].shape), 200**2)) >= 4
    whole = np.stack(list(map(Mapper(network).maps, frames)))
    assert whole.shape[2:] == frames.shape[1:]

    mapper = Mapper(network)
    mapper.maps(frames[0])
    fail_above(monkeypatch, kind, 200**2)
    np.testing.assert_allclose(mapper.maps(frames[1]), whole[1], atol=0.02 * whole.std())


def test_one_line_tells_that_even_the_smallest_tiles_do_not_fit(monkeypatch):
    fail_above(monkeypatch, DistanceNet, 10)
    with pytest.raises(InputError, match="out of memory; even the smallest tiles"):
        predict_masks(movie(np.zeros((1, 200, 200))), saved(shaken(DistanceNet, crop=16)))


class PeakMemory(TorchDispatchMode):
    """Counts the bytes of the tensors that are made within it and still alive."""

    def __init__(self):
        super().__init__()
        self.alive = {}
        self.peak = 0

    def __torch_dispatch__(self, function, types, args=(), kwargs=None):
        result = function(*args, **(kwargs or {}))
        for data in (each.untyped_storage() for each in tree_leaves(result) if torch.is_tensor(each)):
            if id(data) not in self.alive:
                self.alive[id(data)] = data.nbytes()
                weakref.finalize(data, self.alive.pop, id(data))
        self.peak = max(self.peak, sum(self.alive.values()))
        return result


@pytest.mark.parametrize(
    ("kind", "spec", "views_at_once"),
    [
        (DistanceNet, {}, 4),
        (DistanceNet, {"width": 64}, 1),
        (DistanceNet, {"shrink": (4, 4)}, 1),
        (EmbedTrack, {"shrink": (4, 4)}, 2),
        (EmbedTrack, DEEP, 1),
    ],
)
def test_a_tile_fills_the_free_memory_of_a_gpu_and_no_more(kind, spec, views_at_once, monkeypatch):
    monkeypatch.setattr(torch.cuda, "mem_get_info", lambda device: (10 * GB, 80 * GB))
    with torch.device("meta"):
        network = kind(replace(SPEC, **spec))
    voxels = fitting_voxels(network, torch.device("cuda"))
    side = (voxels / views_at_once) ** (1 / network.spec.ndim)
    shape = [int(side // stride) * stride for stride in network.stride]
    mapper = Mapper(network, VIEWS[: 2 * views_at_once], voxels)
    with torch.no_grad(), PeakMemory() as memory:
        mapper.tile_maps(torch.empty(shape, device="meta"))
    assert 0.4 < memory.peak / (GPU_SHARE * 10 * GB) < 1


@pytest.mark.parametrize("name", ["auto", "cuda"])
@pytest.mark.parametrize(
    ("failure", "remedy"),
    [
        ("The NVIDIA driver on your system is too old (found version 12040). Please update", "driver 580 or later"),
        ("CUDA error: no kernel image is available for execution on the device\nSearch for", "built for it"),
    ],
)
def test_a_gpu_that_torch_cannot_use_is_refused(name, failure, remedy, monkeypatch):
    def fail(*_, **__):
        raise RuntimeError(failure)

    monkeypatch.setattr(torch.cuda, "device_count", lambda: 1)
    monkeypatch.setattr(torch.version, "cuda", "13.0")
    monkeypatch.setattr(torch, "ones", fail)
    with pytest.raises(InputError, match=f"^torch for CUDA 13.0 .*{remedy}.*--device cpu$"):
        choose_device(name, 1)
    assert choose_device("cpu", 1).type == "cpu"


def test_embedtrack_compiles_into_three_graphs_that_hold_all_its_layers(monkeypatch):
    monkeypatch.setattr("cellpipe.nets.embedtrack.network.DILATIONS", (2, 4))  # tracing takes time for each block
    monkeypatch.setattr("cellpipe.nets.embedtrack.erfnet.MIDDLE_BLOCKS", 0)
    monkeypatch.setattr("cellpipe.nets.embedtrack.erfnet.DECODER_BLOCKS", 0)
    graphs = []

    def eager(graph, inputs):
        graphs.append([each for each in inputs if isinstance(each, torch.nn.Parameter)])
        return graph.forward

    network = EmbedTrack(SPEC)
    network.compile_layers(eager)
    mapper = Mapper(network)
    for frame in np.zeros((3, 16, 16), np.float32):
        mapper.maps(frame)
    assert len(graphs) == 3
    assert sum(map(len, graphs)) == len(list(network.parameters()))


@pytest.fixture
def thresholding(monkeypatch):
    """EmbedTrack takes all bright voxels for one cell that came from 8 voxel widths deeper. Gives the shapes seen."""
    seen = []

    def advance(self, image, memory):
        seen.append(image.shape[2:])
        bright = image[0, 0] > 0.5
        place = torch.tensor(np.indices(bright.shape).T * self.spec.scale).permute(3, 2, 1, 0).float()
        inwards = place[:, bright].mean(1)[:, None, None, None] - place
        backwards = inwards + torch.tensor([8.0, 0, 0])[:, None, None, None]
        return torch.cat([inwards, 0 * inwards + 0.7, image[0], backwards])[None], None

    monkeypatch.setattr(EmbedTrack, "advance", advance)
    monkeypatch.setattr(EmbedTrack, "activate", lambda self, raw: raw)
    return seen


@pytest.mark.parametrize(
    ("learnt", "spacing", "slices_seen"),
    [([4], (2, 1, 1), 8), ([4], (8, 1, 1), 32), ([4], (1, 1, 1), 4), ([4], None, 16), ([2, 4], (2, 1, 1), 16)],
)
def test_frames_are_resampled_to_the_voxels_that_the_model_learnt(learnt, spacing, slices_seen, thresholding):
    shapes = tuple((depth, 1, 1) for depth in learnt)
    model = saved(EmbedTrack(replace(SPEC, scale=(4, 1, 1), shrink=(1, 1, 1), voxel_shapes=shapes)))
    images = np.zeros((2, 16, 16, 16), np.uint8)
    images[:, 4:12, 4:12, 4:12] = 100
    found = predict_masks(movie(images, spacing), model)
    assert thresholding[0] == (slices_seen, 16, 16)
    np.testing.assert_array_equal(found.to_array() > 0, images > 0)
    np.testing.assert_allclose(found.objects.columns[MOTION][1], [2 * 16 / slices_seen, 0, 0], atol=1e-4)


@pytest.mark.parametrize("blank", [0, np.nan])
def test_padding_beside_a_cameras_offset_does_not_flatten_the_cells(blank):
    image = np.random.default_rng(0).normal(33000, 5, (64, 64)) + 200 * (base()[0] > 0)
    padded = normalised(np.pad(image, ((0, 0), (20, 0)), constant_values=blank), contrast=5)
    assert not padded[:, :20].any()
    np.testing.assert_allclose(padded[:, 24:], normalised(image, contrast=5)[:, 4:], atol=0.02)


def test_a_cluster_gives_the_same_masks_links_and_motion():
    from distributed import LocalCluster

    network = shaken(EmbedTrack, radius=15)
    network.seeder[-1].bias.data += 2
    images = movie(100 * (base(10)[:, :32, :32] > 0))
    here = predict_masks(images, saved(network))
    local = {"processes": False, "n_workers": 2, "threads_per_worker": 1, "dashboard_address": "127.0.0.1:0"}
    with (
        LocalCluster(host="127.0.0.1", protocol="tcp", **local) as dask,
        connected(dask.scheduler_address, 1) as workers,
    ):
        there = predict_masks(images, "model.pt", workers=workers)
    assert (here.lineage.parent >= 0).sum() >= 9
    np.testing.assert_array_equal(there.to_array(), here.to_array())
    np.testing.assert_array_equal(there.objects.columns[MOTION], here.objects.columns[MOTION])
