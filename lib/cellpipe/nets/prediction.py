"""From a movie's images to its objects, with reading and post-processing on threads beside the network."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import TypeVar

import numpy as np

from cellpipe.base.parallel import ordered_map
from cellpipe.measure.filter import inside_field
from cellpipe.model import Grid, Objects
from cellpipe.nets.intensity import normalised
from cellpipe.nets.network import Network
from cellpipe.nets.tiling import predict_maps
from cellpipe.nets.views import VIEWS, View

Result = TypeVar("Result")


@dataclass(frozen=True, eq=False)
class Prediction:
    """A network and the movie to run it on.

    Attributes
    ----------
    voxels : the most in a tile; by default what fits the device.
    margin : objects wholly within this many pixels of a side are dropped.
    """

    network: Network
    image: Callable[[int], np.ndarray]
    grid: Grid
    views: tuple[View, ...] = VIEWS[:1]
    voxels: int | None = None
    margin: int = 0
    workers: int = 1

    def objects(self) -> Iterator[Objects]:
        """Each frame's objects with their "intensity", as a movie of one frame."""
        return self.each(lambda t, cells, maps: cells)

    def each(self, then: Callable[[int, Objects, np.ndarray], Result]) -> Iterator[Result]:
        """What `then` makes of each frame's index, objects and maps."""
        network, raw = self.network, {}

        def read(t: int) -> np.ndarray:
            raw[t] = self.image(t)
            return normalised(raw[t], network.spec.contrast)

        def masks(item: tuple[int, np.ndarray]) -> Result:
            t, maps = item
            cells = Objects.of_frame(network.segment(maps), self.grid)
            cells = cells.select(inside_field(cells, self.margin)) if self.margin else cells
            return then(t, cells.with_columns(intensity=cells.intensity(0, raw.pop(t)).astype(np.float32)), maps)

        # On a CPU the network has the cores, and one thread keeps up with it.
        workers = min(self.workers, 4) if network.device.type == "cuda" and self.grid.voxels < 1 << 24 else 1
        frames = ordered_map(read, range(self.grid.frames), workers)
        return ordered_map(masks, enumerate(predict_maps(network, frames, self.views, self.voxels)), workers)
