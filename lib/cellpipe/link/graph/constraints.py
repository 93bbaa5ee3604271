"""What a lineage must obey, whatever the costs say."""

from dataclasses import dataclass, field

import numpy as np

from cellpipe.base.errors import InputError

MOST_CHILDREN = 2  # of one object

_OF_LINKS = ("fixed", "forbidden")
_OF_OBJECTS = ("starts", "ends", "kept", "settled")


def _no_links() -> np.ndarray:
    return np.zeros((0, 2), int)


def _no_objects() -> np.ndarray:
    return np.zeros(0, int)


@dataclass(frozen=True, eq=False)
class Constraints:
    """Decisions about objects, which are given by their indices. No repair changes an object that is named here.

    Attributes
    ----------
    fixed
        Rows (source, target): the target is the source, later, or its daughter. Two from one source are a division.
    forbidden
        Rows (source, target) that are no link.
    starts, ends
        Objects without a predecessor, and without a successor.
    kept
        Further objects whose masks are right.
    settled
        Objects between which there is no link but the fixed ones.

    Examples
    --------
    >>> constraints = Constraints(fixed=np.array([[0, 2]]), ends=np.array([1]))
    >>> constraints.allows(np.array([0, 0, 1]), np.array([2, 3, 3]), size=4)
    array([ True,  True, False])
    """

    fixed: np.ndarray = field(default_factory=_no_links)
    forbidden: np.ndarray = field(default_factory=_no_links)
    starts: np.ndarray = field(default_factory=_no_objects)
    ends: np.ndarray = field(default_factory=_no_objects)
    kept: np.ndarray = field(default_factory=_no_objects)
    settled: np.ndarray = field(default_factory=_no_objects)

    def __post_init__(self) -> None:
        for name in _OF_LINKS:
            object.__setattr__(self, name, np.unique(np.asarray(getattr(self, name), int).reshape(-1, 2), axis=0))
        for name in _OF_OBJECTS:
            object.__setattr__(self, name, np.asarray(getattr(self, name), int))

    def __bool__(self) -> bool:
        return len(self.named) > 0

    @property
    def named(self) -> np.ndarray:
        """All objects that it says anything about, perhaps repeated."""
        return np.concatenate([getattr(self, name).ravel() for name in _OF_LINKS + _OF_OBJECTS])

    def protected(self, size: int) -> np.ndarray:
        """Mark the objects that a stage must not merge, split or drop."""
        return np.bincount(self.named, minlength=size) > 0

    def fixed_parent(self, size: int) -> np.ndarray:
        """Each object's fixed parent, or -1."""
        parent = np.full(size, -1)
        parent[self.fixed[:, 1]] = self.fixed[:, 0]
        return parent

    def fixed_children(self, size: int) -> np.ndarray:
        """The number of each object's fixed children."""
        return np.bincount(self.fixed[:, 0], minlength=size)

    def allows(self, source: np.ndarray, target: np.ndarray, size: int) -> np.ndarray:
        """Mark the links that a lineage of `size` objects may hold."""
        forbidden = np.isin(source * size + target, self.forbidden[:, 0] * size + self.forbidden[:, 1])
        past_an_end = np.isin(source, self.ends) | np.isin(target, self.starts)
        parent = self.fixed_parent(size)[target]
        has_room = (parent < 0) & (self.fixed_children(size)[source] < MOST_CHILDREN)
        has_room &= ~(np.isin(source, self.settled) & np.isin(target, self.settled))
        return ~forbidden & ~past_an_end & ((parent == source) | has_room)

    def check(self, number: np.ndarray, divisions: bool) -> None:
        """Refuse fixed links that no lineage can hold, given the `number` of each object's frame."""
        size = len(number)
        source, target = self.fixed.T
        children = self.fixed_children(size)[source]
        faults = {
            "does not lead to a later frame": number[target] <= number[source],
            "leads to an object with another fixed parent": np.bincount(target, minlength=size)[target] > 1,
            f"is one of more than {MOST_CHILDREN} from its object": children > MOST_CHILDREN,
            "makes a division, and divisions are turned off": (children > 1) & (not divisions),
            "is also forbidden, or passes a fixed start or end": ~self.allows(source, target, size),
        }
        for fault, links in faults.items():
            if links.any():
                raise InputError(f"a fixed link from frame {number[source[links][0]]} {fault}")

    def between(self, first: int, stop: int) -> "Constraints":
        """What it says about the objects from `first` up to `stop`, counted from `first`.

        An object whose fixed links all lead out of those becomes a start or an end.
        """

        def inside(ids: np.ndarray) -> np.ndarray:
            return (ids >= first) & (ids < stop)

        links = {name: getattr(self, name)[inside(getattr(self, name)).all(axis=1)] for name in _OF_LINKS}
        objects = {name: getattr(self, name) for name in _OF_OBJECTS}
        source, target = self.fixed.T
        objects["starts"] = np.append(self.starts, target[source < first])
        objects["ends"] = np.append(self.ends, np.setdiff1d(source[inside(source)], links["fixed"][:, 0]))
        objects["kept"] = np.append(self.kept, self.forbidden)
        return Constraints(
            **{name: rows - first for name, rows in links.items()},
            **{name: ids[inside(ids)] - first for name, ids in objects.items()},
        )

    def carried(self, now: np.ndarray) -> "Constraints":
        """The same after a repair. `now` gives each object's new index, or -1 if it changed; those are forgotten."""

        def links(rows: np.ndarray) -> np.ndarray:
            return now[rows][(now[rows] >= 0).all(axis=1)]

        def objects(ids: np.ndarray) -> np.ndarray:
            return now[ids][now[ids] >= 0]

        return Constraints(
            **{name: links(getattr(self, name)) for name in _OF_LINKS},
            **{name: objects(getattr(self, name)) for name in _OF_OBJECTS},
        )
