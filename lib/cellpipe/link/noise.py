"""Telling noise from masks before it costs minutes and gigabytes."""

import numpy as np

from cellpipe.base.errors import InputError
from cellpipe.model import Sequence

SPECK = 4  # pixels, at most
MOST_SPECKS = 100_000  # in a movie; so many take a few seconds, whatever they are
DENSEST_MARKERS = 0.01  # for each pixel; cells that are marked by a dot each lie further apart


def refuse_noise(sequence: Sequence) -> None:
    """Refuse masks that are mostly specks, too many and too close together to be cells."""
    if sequence.is_points:
        return
    objects = sequence.objects
    grid = sequence.grid
    specks = np.diff(np.searchsorted(np.flatnonzero(objects.area <= SPECK), objects.bounds))
    crowded = specks[specks > DENSEST_MARKERS * grid.voxels]
    if crowded.sum() > MOST_SPECKS:
        raise InputError(
            f"frame {grid.numbers[int(specks.argmax())]} has {specks.max():,} masks of at most {SPECK} pixels, which "
            f"look like noise; drop them with filter-tracks --min-size {SPECK + 1}, or give dots as a table of points"
        )
