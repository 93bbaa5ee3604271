"""Drawing masks into the frames that a link skips."""

from typing import NamedTuple

import numpy as np

from cellpipe.base.groups import batches, expand, heads, rank, roots, take
from cellpipe.base.neighbours import norm
from cellpipe.masks.edit import Repair, substitute
from cellpipe.model import Objects, Runs
from cellpipe.model.runs import shifted

# A segmenter often loses a cell bit by bit, so the mask next to a gap may be a poor model.
MODEL_FRAMES = 3  # how far from the gap a better one is looked for
FULLER = 1.25  # how many times larger it must be
PIXELS_AT_ONCE = 1 << 18  # that are drawn in one step


class Slots(NamedTuple):
    """A row for each frame that a link skips, by link and then by frame.

    Attributes
    ----------
    before, after
        The objects at the link's ends.
    step, span
        The frames from `before` to this one, and to `after`.
    undivided, daughter
        On a link of a division: whether the cell is still the mother here, or already the daughter.
    mask
        The row whose mask serves this one. That is itself, except that sisters share their mother's masks.
    """

    before: np.ndarray
    after: np.ndarray
    step: np.ndarray
    span: np.ndarray
    undivided: np.ndarray
    daughter: np.ndarray
    mask: np.ndarray


class Blends(NamedTuple):
    """Masks to draw: the two objects whose shapes each blends, its frame, its centre in voxel widths, its pixels."""

    earlier: np.ndarray
    later: np.ndarray
    frame: np.ndarray
    centre: np.ndarray
    area: np.ndarray


def fill_gaps(objects: Objects, parent: np.ndarray, stage: np.ndarray) -> tuple[Objects, np.ndarray, np.ndarray]:
    """Give every cell a mask in each frame between it and its parent.

    A mask moves on a straight line and blends the shapes at both ends. It is clipped to the frame and takes only
    background; where none is left, the gap stays. Frames missing between a mother and both daughters go to the mother
    for the first half, rounded down.

    Parameters
    ----------
    parent
        Each object's predecessor, or -1.
    stage
        How far the view has jumped by each frame, in voxel widths. Masks move with it.

    Returns
    -------
    objects
        The old ones, and the new ones marked as added.
    parent
        Of each of those.
    link
        For each, the old object at which its link ended; for an old one, itself.

    Examples
    --------
    >>> from cellpipe.model import Sequence
    >>> masks = Sequence.from_array(np.array([[[1, 0, 0]], [[0, 0, 0]], [[0, 0, 1]]])).objects
    >>> filled, parent, link = fill_gaps(masks, np.array([-1, 0]), np.zeros((3, 2)))
    >>> filled.centroid[:, 1], parent, link
    (array([0., 1., 2.]), array([-1,  0,  1]), array([0, 1, 1]))
    """
    size = len(objects)
    slots = _slots(objects.frame, parent)
    drawn = np.flatnonzero(slots.mask == np.arange(len(slots.mask)))
    runs = _draw(objects, Blends(*(column[drawn] for column in _blends(objects, parent, stage, slots))))
    runs = runs._replace(owner=drawn[runs.owner])
    filled, was = substitute(objects, np.zeros(0, int), runs, slots.after, Repair.ADDED)

    # Chain the old objects and the slots, which are numbered after them. Then pass over the slots that got no pixel.
    slot_before = size + np.roll(slots.mask, 1)
    chain = np.append(parent, np.where(slots.step == 1, slots.before, slot_before))
    is_last = slots.step == slots.span - 1
    chain[slots.after[is_last]] = size + slots.mask[is_last]
    now = np.full(len(chain), -1)
    now[was] = np.arange(len(was))
    nearest_with_mask = roots(np.where(now < 0, chain, -1))
    return filled, take(now[nearest_with_mask], chain[was]), np.append(np.arange(size), slots.after)[was]


def _slots(frame: np.ndarray, parent: np.ndarray) -> Slots:
    size = len(frame)
    target = np.flatnonzero(parent >= 0)
    source = parent[target]
    span = frame[target] - frame[source]
    divides = np.bincount(source, minlength=size)[source] > 1
    shortest_span = np.full(size, span.max(initial=0))
    np.minimum.at(shortest_span, source, span)
    mothers_frames = np.where(divides, (shortest_span[source] - 1) // 2, 0)

    skipped = span - 1
    step, link = expand(np.ones_like(span), skipped)
    undivided = step <= mothers_frames[link]
    first_slot = np.cumsum(skipped) - skipped
    elders_first_slot = np.zeros(size, int)
    elders_first_slot[source[::-1]] = first_slot[::-1]  # of repeated assignments, the last one holds
    mask = np.where(undivided, elders_first_slot[source[link]] + step - 1, np.arange(len(step)))
    return Slots(source[link], target[link], step, span[link], undivided, divides[link] & ~undivided, mask)


def _blends(objects: Objects, parent: np.ndarray, stage: np.ndarray, slots: Slots) -> Blends:
    """What to draw in each slot. A mother stays as she was; daughters part fastest at first, in their own shape."""
    frame = objects.frame[slots.before] + slots.step
    progress = np.where(slots.undivided, 0, slots.step / slots.span)
    travelled = np.where(slots.daughter, (1 + progress) / 2, progress)
    place = objects.position - stage[objects.frame]
    centre = place[slots.before] + travelled[:, None] * (place[slots.after] - place[slots.before]) + stage[frame]

    previous, following = _same_cell(parent)
    past = _fullest(objects.area, slots.before, previous)
    future = _fullest(objects.area, slots.after, following)
    earlier = np.where(slots.daughter, future, past)
    later = np.where(slots.undivided, past, future)
    area = (1 - progress) * objects.area[earlier] + progress * objects.area[later]
    return Blends(earlier, later, frame, centre, area)


def _same_cell(parent: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The previous and the next object of each object's cell; the object itself where there is none."""
    children = np.bincount(parent[parent >= 0], minlength=len(parent))
    only_child = np.flatnonzero(take(children, parent, 0) == 1)
    previous = np.arange(len(parent))
    previous[only_child] = parent[only_child]
    following = np.arange(len(parent))
    following[parent[only_child]] = only_child
    return previous, following


def _fullest(area: np.ndarray, ids: np.ndarray, onward: np.ndarray) -> np.ndarray:
    """The objects `ids`, or much larger ones that lie a few steps `onward` from them."""
    model = ids
    further = ids
    for _ in range(MODEL_FRAMES):
        further = onward[further]
        model = np.where(area[further] > FULLER * area[model], further, model)
    return model


def _draw(objects: Objects, blends: Blends) -> Runs:
    """The blends' runs, owned by their rows. A pixel that several want goes to the one with the nearest centre."""
    found = []
    for part in batches(blends.area.astype(int), PIXELS_AT_ONCE):
        index, owner, distance = _wanted_pixels(objects, Blends(*(column[part] for column in blends)))
        found.append((index, owner + part.start, distance))
    index, owner, distance = map(np.concatenate, zip(*found))
    nearest = rank(index, distance) == 0
    return Runs.of_pixels(index[nearest], owner[nearest], objects.grid.shape[-1])


def _wanted_pixels(objects: Objects, blends: Blends) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """The flat index, the owner and the distance from its centre of each blend's pixels on the background.

    Both models are moved to the centre. A blend has their common pixels, and then the nearest others up to its area.
    """
    grid = objects.grid
    moved = []
    for model in (blends.earlier, blends.later):
        frames = blends.frame - objects.frame[model]
        pixels = blends.centre / grid.scale - objects.centroid[model]
        offset = np.rint(np.column_stack([frames, pixels])).astype(int)
        moved.append(shifted(objects.runs_of(model), offset, grid))
    index, owner = Runs.concatenate(moved).pixels()
    order = np.lexsort((index, owner))
    first = np.flatnonzero(heads(index[order]) | heads(owner[order]))
    common = np.diff(first, append=len(index)) > 1
    index = index[order[first]]
    owner = owner[order[first]]

    distance = norm(objects.points(index) - blends.centre[owner])
    within_area = rank(owner, np.where(common, -1, distance)) < blends.area[owner]
    wanted = (common | within_area) & (objects.at(index) < 0)
    return index[wanted], owner[wanted], distance[wanted]
