"""What a model knows about its cells and images, besides its weights."""

import math
from dataclasses import dataclass

import numpy as np

from cellpipe.base.neighbours import norm
from cellpipe.masks.annotated import Annotated
from cellpipe.nets.intensity import levels

# The radius, in pixels, that binning brings large cells down to. A CPU cannot afford more.
CPU_RADIUS = 10
GPU_RADIUS = 24
# By the number of axes: a crop's side in cell radii, so that it holds several cells, and its least on a GPU.
CROP_RADII = {2: 9, 3: 6}
LEAST_GPU_CROP = {2: 256, 3: 96}  # binned pixels
LEAST_CPU_CROP = 48  # binned pixels
CROP_MULTIPLE = 16  # binned pixels: the coarsest stride of any network
NEARLY_ALL = 0.999  # a quantile that passes over the odd wrong outline or link
CONTRAST_FRAMES = 4  # of each movie are measured
HIGHEST_CONTRAST = 1000  # stands in for that of images without noise


@dataclass(frozen=True)
class Spec:
    """Lengths are in voxel widths of the input. The fields' names are part of the model format.

    Attributes
    ----------
    scale
        The voxels' sides, which the layers are built for and the maps are measured in.
    shrink
        How many voxels along each axis the network bins into one.
    crop
        The side, in y and x, of the training crops.
    radius
        Of the typical cell.
    extent
        How far nearly all pixels lie from their cell's centre.
    step
        How far nearly all cells lie from their predecessor.
    smallest
        The fewest voxels of a predicted cell: half the annotated ones' first percentile; more in 3D.
    contrast
        The least ratio of a frame's intensity range to its noise (`intensity.normalised`).
    shift
        How many pixels in y and x the outlines lie off the images. Flipped crops cannot teach that.
    width
        The channels of the first layer, for a network that has a choice; else 0.
    voxel_shapes
        The true sides of the voxels in the movies that it last learnt from; empty if unknown. They differ from
        `scale` after fine-tuning, and where the movies differ.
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
    voxel_shapes: tuple[tuple[float, ...], ...] = ()

    @property
    def ndim(self) -> int:
        return len(self.scale)

    @classmethod
    def of(cls, movies: list[Annotated], gpu: bool, crop: int | None = None, shrink: int | None = None) -> "Spec":
        """Measure the cells of movies on one spacing. Without a `crop` or a `shrink`, choose them for the device."""
        scale = movies[0].cells.grid.scale
        ndim = len(scale)
        radius = float(np.median(np.concatenate([movie.cells.radius for movie in movies])))
        shrink = shrink or max(1, round(radius / (GPU_RADIUS if gpu else CPU_RADIUS)))
        binned_side = max(CROP_RADII[ndim] * radius / shrink, LEAST_GPU_CROP[ndim] if gpu else LEAST_CPU_CROP)
        return cls(
            scale=tuple(scale.tolist()),
            shrink=tuple(max(1, int(shrink / side + 0.01)) for side in scale),  # deep voxels are binned less
            crop=crop or CROP_MULTIPLE * round(binned_side / CROP_MULTIPLE) * shrink,
            radius=radius,
            extent=float(np.quantile(np.concatenate([_extents(movie) for movie in movies]), NEARLY_ALL)),
            step=float(np.quantile(np.concatenate([[0], *(_steps(movie) for movie in movies)]), NEARLY_ALL)),
            smallest=_smallest(np.concatenate([movie.cells.area for movie in movies]), ndim),
            contrast=min(_least_contrast(movie) for movie in movies) / 2,
        )


def _extents(movie: Annotated) -> np.ndarray:
    """Half the longest side of each cell's box."""
    low, high = movie.cells.box
    return ((high - low) * movie.cells.grid.scale).max(axis=1) / 2


def _steps(movie: Annotated) -> np.ndarray:
    """The distance to the predecessor, for each cell that has one."""
    linked = movie.before >= 0
    position = movie.cells.position
    return norm(position[linked] - position[movie.before[linked]])


def _smallest(areas: np.ndarray, ndim: int) -> int:
    rare, typical = np.quantile(areas, [0.01, 0.5])
    smallest = max(1, int(rare / 2))
    if ndim == 3:  # stray voxels form many small clusters there
        return max(smallest, int(typical / 10))
    return smallest


def _least_contrast(movie: Annotated) -> float:
    """The least ratio of the intensity range to the noise, over a few annotated frames."""
    stride = math.ceil(len(movie.frames) / CONTRAST_FRAMES)
    measured = [levels(movie.image(t)) for t in set(movie.frames[::stride] // movie.depth)]
    return min(span / max(noise, span / HIGHEST_CONTRAST, 1e-30) for _, span, noise in measured)
