"""One frame's masks, changed by one correction after another."""

from dataclasses import replace

import numpy as np

from cellpipe.base.errors import InputError
from cellpipe.base.groups import take
from cellpipe.base.neighbours import norm
from cellpipe.masks.edit import REPAIR, Repair, merge, repaired_sequence, repairs, substitute
from cellpipe.model import Correction, Objects, Runs, Sequence
from cellpipe.model.objects import CELL_CHANCE
from cellpipe.model.runs import shifted

WAS = "was"  # an object column: the index that a mask had before the corrections, or -1 for a new one
OF_A_NEW_MASK = {WAS: -1, CELL_CHANCE: 1}  # its other columns are 0

Place = tuple[float, ...]


class EditedFrame:
    """The masks of a movie of one frame.

    Attributes
    ----------
    masks
        As they are now. Their marks are those of these corrections alone, and `WAS` counts within the frame.
    spare
        Masks that a place may name though they are not among these: removed and replaced ones, and candidates.
    """

    def __init__(self, given: Sequence) -> None:
        self.given = given
        self.masks = Objects(given.grid, given.objects.runs, {WAS: np.arange(len(given.objects))})
        self.spare = list(given.aside.values())
        self.is_changed = False

    def at(self, place: Place) -> int:
        """The mask under a place, or -1."""
        return _under(self.masks, place)

    def had_mask_at(self, place: Place) -> bool:
        """Whether a spare mask lies under a place."""
        return len(self._spare_pixels(place)) > 0

    def bring_back(self, place: Place) -> bool:
        """Put back the spare mask under an empty place, if there is one."""
        pixels = self._spare_pixels(place)
        if len(pixels):
            self._add(pixels, Repair(0))
        return len(pixels) > 0

    def draw_like(self, model: Objects, place: Place) -> None:
        """Draw a copy of a single mask around an empty place."""
        step = np.append(0, np.rint(place).astype(int) - model.inner_pixel[0])
        pixels, _ = shifted(model.runs, step[None], self.masks.grid).pixels()
        self._add(pixels, Repair.ADDED)

    def apply(self, row: Correction) -> None:
        """Remove, merge or split, unless the masks are already as the row wants them."""
        found = [self.at(place) for _, place in row.ends]
        if min(found) < 0:
            return
        is_first = np.arange(len(self.masks)) == found[0]
        if row.action == "remove":
            self.spare.insert(0, self.masks.select(is_first))
            self._become(self.masks.select(~is_first))
        elif row.action == "merge" and found[0] != found[1]:
            self._become(merge(self.masks, np.where(is_first, found[1], np.arange(len(self.masks))))[0])
        elif row.action == "split" and found[0] == found[1]:
            self._split(found[0], row)

    def result(self) -> Sequence:
        """The frame with its masks as they are now, their columns, and the record of what was changed."""
        given = self.given.objects
        recorded = repaired_sequence(self.given, self.masks, None)
        was = self.masks.columns[WAS]
        columns = {name: take(column, was, OF_A_NEW_MASK.get(name, 0)) for name, column in given.columns.items()}
        columns[REPAIR] = repairs(recorded.objects)
        return replace(recorded, objects=replace(recorded.objects, columns=columns))

    def _split(self, whole: int, row: Correction) -> None:
        """Part two masks that were merged as they were; cut any other mask halfway between both places."""
        assert row.to_place is not None
        grid = self.masks.grid
        first, second = np.rint([row.place, row.to_place]).astype(int)
        if (first == second).all():
            raise InputError(f"{row} names one pixel twice; give a place in each of the two cells")
        pixels, _ = self.masks.runs_of(np.array([whole])).pixels()
        earlier = self._spare_pixels(row.to_place)
        if len(earlier) and self.had_mask_at(row.place) and np.ravel_multi_index(first, grid.shape) not in earlier:
            in_second = np.isin(pixels, earlier)
        else:
            points = self.masks.points(pixels)
            in_second = norm(points - second * grid.scale) < norm(points - first * grid.scale)
        pieces = Runs.of_pixels(pixels, in_second.astype(np.int32), grid.shape[-1])
        self._become(substitute(self.masks, np.array([whole]), pieces, np.array([whole, whole]), Repair.SPLIT)[0])

    def _spare_pixels(self, place: Place) -> np.ndarray:
        """The flat indices of the first spare mask under a place; none if there is none."""
        for masks in self.spare:
            if (found := _under(masks, place)) >= 0:
                return masks.runs_of(np.array([found])).pixels()[0]
        return np.zeros(0, int)

    def _add(self, pixels: np.ndarray, mark: Repair) -> None:
        """Make a mask of those of the pixels that no other has."""
        masks = self.masks
        pixels = pixels[masks.at(pixels) < 0]
        added = Runs.of_pixels(pixels, np.full(len(pixels), len(masks), np.int32), masks.grid.shape[-1])
        grown, old = Objects.from_runs(masks.grid, Runs.concatenate([masks.runs, added]))
        was = np.append(masks.columns[WAS], -1)[old]
        marks = np.append(repairs(masks), np.uint8(mark))[old]
        self._become(grown.with_columns(**{WAS: was, REPAIR: marks}))

    def _become(self, masks: Objects) -> None:
        self.masks = masks
        self.is_changed = True


def _under(masks: Objects, place: Place) -> int:
    return int(masks.under(np.zeros(1), np.array([place]))[0])
