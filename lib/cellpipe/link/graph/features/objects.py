"""Features of each object on its own."""

import numpy as np

from cellpipe.base.groups import take
from cellpipe.base.neighbours import norm
from cellpipe.link.graph.features.scales import soft_log
from cellpipe.link.graph.features.table import Features, shared
from cellpipe.link.graph.scene import Scene

OBJECT = Features("object")

WIDEST_EMPTY_MARGIN = 3  # typical radii along the sides that a segmenter may have left out
ENOUGH_TO_SEE_A_MARGIN = 200  # objects; fewer may avoid the sides by chance
FAR_FROM_BORDER = 8  # typical radii
BORDER_FLOOR = 0.2  # typical radii
CLEAR_OF_BORDER = 2  # half widths of the object
FAR_FROM_NEIGHBOUR = 4  # sums of both radii


@OBJECT.add
def relative_size(scene: Scene) -> np.ndarray:
    """The logarithm of the area over that of a typical cell at its time."""
    return scene.objects.grid.ndim * np.log(scene.radius / scene.typical_radius)


@OBJECT.add
@shared
def elongation(scene: Scene) -> np.ndarray:
    """The size of the stretch tensor: 0 for a disc, and 0.71 for a line in 2D."""
    return norm(scene.shape.stretch)


@OBJECT.add
def relative_elongation(scene: Scene) -> np.ndarray:
    """The elongation less the mean one at its time."""
    return elongation(scene) - scene.trend(slice(None), elongation(scene))


@OBJECT.add
def hollowness(scene: Scene) -> np.ndarray:
    """How much less the mask fills than its ellipse, as a logarithm. Clumps have waists, and so are hollow."""
    return scene.shape.hollowness


@OBJECT.add
def relative_hollowness(scene: Scene) -> np.ndarray:
    """The hollowness less the mean one at its time."""
    return scene.shape.hollowness - scene.trend(slice(None), scene.shape.hollowness)


@shared
def _to_border(scene: Scene) -> np.ndarray:
    """The distance to the nearer side along y and along x.

    Annotations and segmenters often stop short of the frame's sides, so it is measured to where cells are ever seen.
    """
    grid = scene.objects.grid
    position = scene.objects.position[:, -2:]
    extent = (np.array(grid.shape[-2:]) - 1) * grid.scale[-2:]
    distance = np.minimum(position, extent - position)
    empty_margin = 0.0
    if len(scene) > ENOUGH_TO_SEE_A_MARGIN:
        empty_margin = min(distance.min(), WIDEST_EMPTY_MARGIN * float(scene.typical_radius.mean()))
    return distance - scene.statistics.settle("empty_margin", empty_margin)


@OBJECT.add
def border_distance(scene: Scene) -> np.ndarray:
    """The logarithm of the distance to the nearest side, in typical radii."""
    nearest = np.minimum(*_to_border(scene).T)
    return soft_log(np.minimum(nearest / scene.typical_radius, FAR_FROM_BORDER), BORDER_FLOOR)


@OBJECT.add
def border_clearance(scene: Scene) -> np.ndarray:
    """The distance to the nearest side in the object's own half widths: below 1 where the side cuts it."""
    half_width = 2 * np.sqrt(np.einsum("nii->ni", scene.objects.covariance))[:, -2:]
    nearest = np.minimum(*(_to_border(scene) / half_width).T)
    return np.minimum(nearest, CLEAR_OF_BORDER)


@OBJECT.add
def neighbour_distance(scene: Scene) -> np.ndarray:
    """The logarithm of the distance to the nearest object over the sum of their radii: about 0 where they touch."""
    radii = scene.radius + take(scene.radius, scene.neighbours.index[:, 0], 0)
    return soft_log(np.minimum(scene.neighbours.distance[:, 0] / radii, FAR_FROM_NEIGHBOUR))


@OBJECT.add
def room(scene: Scene) -> np.ndarray:
    """The logarithm of the distance to the third nearest object, in typical radii: about 0.7 in a tissue."""
    return soft_log(np.minimum(scene.neighbours.distance[:, 2] / scene.typical_radius, FAR_FROM_BORDER))


@OBJECT.add
def relative_width(scene: Scene) -> np.ndarray:
    """The logarithm of its width over the mean one at its time. Rods grow only in length."""
    return scene.log_width - scene.trend(slice(None), scene.log_width)


@OBJECT.add
def brightness(scene: Scene) -> np.ndarray:
    """The mean intensity against that of the frame's other objects; 0 without images."""
    return scene.brightness


@OBJECT.add
def contrast(scene: Scene) -> np.ndarray:
    """The logarithm of the intensity's spread within the object over the typical one; 0 without images."""
    return scene.contrast
