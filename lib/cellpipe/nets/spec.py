"""What a model knows about its cells and images, besides its weights."""

from dataclasses import dataclass

import numpy as np

from cellpipe.base.groups import take
from cellpipe.base.neighbours import norm
from cellpipe.masks.annotated import Annotated
from cellpipe.nets.intensity import levels


@dataclass(frozen=True)
class Spec:
    """Lengths are in voxel widths of the input.

    Attributes
    ----------
    scale : the voxels' sides.
    shrink : how many voxels along each axis the network bins into one.
    crop : the side, in y and x, of the training crops.
    radius : of the typical cell.
    extent, step : how far nearly all pixels lie from their cell's centre, and nearly all cells from their predecessor.
    smallest : the fewest voxels of a predicted cell: half the annotated ones' first percentile; more in 3D.
    contrast : the least ratio of a frame's intensity range to its noise (`intensity.normalised`).
    shift : how many pixels in y and x the outlines lie off the images. Flipped crops cannot teach that.
    width : the channels of the first layer, for a network that has a choice; else 0.
    """

    scale: tuple[float, ...]
    shrink: tuple[int, ...]
    crop: int
    radius: float
    extent: float
    step: float
    smallest: int
    contrast: float
    shift: tuple[int, ...] = (0, 0)
    width: int = 0

    @property
    def ndim(self) -> int:
        return len(self.scale)

    @classmethod
    def of(cls, movies: list[Annotated], gpu: bool, crop: int | None = None, shrink: int | None = None) -> "Spec":
        """Measure the cells. Large ones are binned, sooner on a CPU, and a crop holds several."""
        scale = movies[0].cells.grid.scale
        radius = float(np.median(np.concatenate([movie.cells.radius for movie in movies])))
        shrink = shrink or max(1, round(radius / (24 if gpu else 10)))
        flat = len(scale) == 2
        side = max((9 if flat else 6) * radius / shrink, (256 if flat else 96) if gpu else 48)
        extents = [((movie.cells.box[1] - movie.cells.box[0]) * scale).max(axis=1) / 2 for movie in movies]
        steps = [
            norm(m.cells.position - take(m.cells.position, np.maximum(m.before, -1)))[m.before >= 0] for m in movies
        ]
        samples = [levels(m.image(t)) for m in movies for t in set(m.frames[:: -(-len(m.frames) // 4)] // m.depth)]
        rare, typical = np.quantile(np.concatenate([movie.cells.area for movie in movies]), [0.01, 0.5])
        return cls(
            scale=tuple(scale.tolist()),
            shrink=tuple(max(1, int(shrink / size + 0.01)) for size in scale),
            crop=crop or 16 * round(side / 16) * shrink,
            radius=radius,
            extent=float(np.quantile(np.concatenate(extents), 0.999)),
            step=float(np.quantile(np.concatenate([[0], *steps]), 0.999)),
            smallest=max(1, int(rare / 2), 0 if flat else int(typical / 10)),
            contrast=min(0.5 * span / max(noise, 1e-3 * span, 1e-30) for _, span, noise in samples),
        )
