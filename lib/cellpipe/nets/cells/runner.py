"""Running the network through torch, for a GPU."""

import threading

import numpy as np
import torch

from cellpipe.nets.cells.onnx_file import network_of
from cellpipe.nets.device import memory_explained
from cellpipe.segment.cells import CellModel


class TorchRunner:
    """A `segment.cells.Network` on a torch device. Threads take turns at it, so one tile is on the GPU at a time."""

    def __init__(self, model: CellModel, device: torch.device) -> None:
        self._network = network_of(model).to(device).eval()
        self._device = device
        self._turn = threading.Lock()

    def __call__(self, channels: np.ndarray) -> np.ndarray:
        with self._turn, torch.inference_mode(), memory_explained("free the GPU, or add --device cpu"):
            return self._network(torch.from_numpy(channels)[None].to(self._device))[0].cpu().numpy()
