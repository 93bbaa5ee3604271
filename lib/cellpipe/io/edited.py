"""Results whose masks a person has edited, in place or in a copy that --labels names."""

from collections.abc import Callable
from dataclasses import replace
from pathlib import Path

from cellpipe.base.errors import InputError
from cellpipe.io.faults import blame
from cellpipe.io.reading import Reading
from cellpipe.io.source import Loaded, Source
from cellpipe.model import Sequence
from cellpipe.model.earlier import Earlier

ReadMasks = Callable[[str | Path], Sequence]
"""Reads a label image that goes with the input."""

NO_LINEAGE = "it has no tracked masks whose place --labels could take; give the label image itself as the input"


def with_labels(source: Source, reading: Reading, read_masks: ReadMasks) -> Source:
    """A tracked stack or CTC folder with the masks that --labels names. Other sources have used that option already."""
    if not reading.labels or isinstance(source, Loaded):
        return source
    if source.tracks is None:
        raise InputError(f"{source.name}: {NO_LINEAGE}")
    if Path(reading.labels).resolve() == Path(source.name).resolve():
        # Edited in place, so only the table tells how it was.
        masks = source.masks(reading.workers)
        with blame(source.name):
            earlier = Earlier.of_table(source.grid, source.tracks)
            return Loaded.of(source.name, taken_back(earlier, masks, reading.relinks))
    earlier = Earlier.of(source.tracked(source.masks(reading.workers)))
    with blame(source.name):
        return Loaded.of(source.name, from_labels(earlier, reading, read_masks))


def from_labels(earlier: Earlier, reading: Reading, read_masks: ReadMasks) -> Sequence:
    """The masks that --labels names, in the place of a result's own."""
    masks = read_masks(str(reading.labels))
    grid = earlier.grid
    if masks.is_points:
        raise InputError(f"--labels {reading.labels} holds points, and no masks; name the edited label image")
    if masks.grid.shape != grid.shape or masks.grid.frames < grid.frames:
        raise InputError(
            f"it has {grid.frames} frames of shape {grid.shape}, but {reading.labels} has {masks.grid.frames} of "
            f"{masks.grid.shape}; save all the edited frames at their full size"
        )
    numbers = range(grid.numbers.start, grid.numbers.start + masks.grid.frames * grid.numbers.step, grid.numbers.step)
    masks = Sequence(replace(masks.objects, grid=replace(grid, numbers=numbers)), given_labels=masks.labels)
    return taken_back(earlier, masks, reading.relinks)


def taken_back(earlier: Earlier, masks: Sequence, relinks: bool) -> Sequence:
    """Edited masks with the earlier lineage. Unless the caller `relinks`, no new cell may be left without links."""
    from cellpipe.model.edits import carry_over

    result, unlinked = carry_over(earlier, masks)
    if unlinked.any() and not relinks:
        first = unlinked.argmax()
        raise InputError(
            f"its masks were edited, and label {masks.labels[first]} in frame {masks.numbers[first]} belongs to no "
            "track yet; run track-graph on it first, which keeps the other links"
        )
    return result
