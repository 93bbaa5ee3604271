"""From regions to a lineage: count the cells in each, mend the regions, and match the cells."""

from dataclasses import replace

import numpy as np

from cellpipe.base.errors import InputError
from cellpipe.base.neighbours import Finder
from cellpipe.link.stage import Stage
from cellpipe.link.viterbi.classifiers import Image
from cellpipe.link.viterbi.counting import count_cells
from cellpipe.link.viterbi.mending import mended
from cellpipe.link.viterbi.scores import Brownian, typical_sigma
from cellpipe.link.viterbi.seeds import seeded
from cellpipe.link.viterbi.settings import Linking
from cellpipe.link.viterbi.specks import are_specks, for_specks, together
from cellpipe.masks.edit import repaired_sequence
from cellpipe.masks.fill import fill_gaps
from cellpipe.masks.shape import measuring_grid
from cellpipe.measure.filter import in_field
from cellpipe.model import Lineage, Objects, Sequence

FASTEST = 5  # radii a frame; the most that the GM-PHD filter expects of a new cell, however far apart the cells are
SLOWEST = 0.1  # pixel widths a frame


def track_viterbi(
    sequence: Sequence,
    settings: Linking = Linking(),  # noqa: B008
    image: Image | None = None,
    keep_masks: bool = False,
    seeds: Objects | None = None,
    workers: int = 1,
) -> Sequence:
    """Link a sequence's masks into a lineage. Its labels and its own lineage are ignored.

    Parameters
    ----------
    image : gives the raw frame for each index. Only classifiers of texture need it.
    keep_masks : change, add and drop no mask, except that `seeds` select lineages.
    seeds : markers in the first frame. Only the lineages that start at them are kept.

    Returns
    -------
    The tracked sequence. Its objects have a "repair" column, which keeps the marks of earlier repairs.

    Examples
    --------
    >>> track_viterbi(Sequence.from_array(np.array([[[1, 1, 0]], [[0, 7, 7]]]))).lineage.parent
    array([-1,  0])
    """
    if seeds is not None and not len(seeds):
        raise InputError("--seeds marks nothing in the first frame, so no lineage would be kept; check the path")
    keep_masks = keep_masks or sequence.is_points
    if keep_masks:
        settings = replace(settings, merge_fragments=False, merge_overlapping=0, keep_false_positives=True, foi=0)
    objects = _measured(sequence.objects, settings)
    parent = np.zeros(0, int)
    if len(objects):
        objects, parent = _linked(objects, settings, image, keep_masks, workers)

    result = repaired_sequence(sequence, objects, Lineage.from_parents(parent, objects.frame))
    if seeds is not None:
        result = seeded(result, seeds, settings.extend_seeded)
    return in_field(result, settings.foi) if settings.foi else result


def completed(settings: Linking, objects: Objects) -> Linking:
    """The settings, with the motion estimated from the objects where it is not set."""
    if not len(objects):
        return settings
    objects = _measured(objects, settings)
    cells = objects.select(~are_specks(objects))
    return _with_motion(settings, cells, Stage.of(cells).offset)


def _linked(
    objects: Objects, settings: Linking, image: Image | None, keep_masks: bool, workers: int
) -> tuple[Objects, np.ndarray]:
    """The mended objects and their parents. Specks are linked among themselves, and never repaired."""
    speck = are_specks(objects)
    regions = objects.select(~speck) if speck.any() else objects
    stage = Stage.of(regions).offset
    settings = _with_motion(settings, regions, stage)
    model = Brownian(regions, stage, settings)
    linked = mended(model, count_cells(model, image, keep_masks, workers), split=not keep_masks)

    if speck.any():
        model = Brownian(objects.select(speck), stage, for_specks(settings))
        linked = together(linked, mended(model, count_cells(model, None, True, workers), split=False))
    objects, parent = linked
    if len(objects) and not keep_masks:
        objects, parent, _ = fill_gaps(objects, parent, stage)
    return objects, parent


def _measured(objects: Objects, settings: Linking) -> Objects:
    """The bare masks, on the grid that distances are measured on."""
    grid = measuring_grid(objects)
    depth = settings.at(0, 1).voxel_depth
    if depth and grid.ndim == 3:
        grid = grid.with_spacing((depth, 1, 1))
    return Objects(grid, objects.runs)


def _with_motion(settings: Linking, objects: Objects, stage: np.ndarray) -> Linking:
    if settings.phd and not settings.phd_speed:
        _, apart = Finder(objects.position, objects.frame).around(1)
        speed = np.median(np.minimum(apart[:, 0] / 2, FASTEST * objects.radius)) + SLOWEST
        settings = replace(settings, phd_speed=float(f"{speed:.3g}"))
    return replace(settings, sigma=settings.sigma or typical_sigma(objects, stage))
