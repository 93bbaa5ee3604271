"""Features by name: how they are declared, looked up and laid side by side for a network."""

from collections.abc import Callable, Hashable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property, wraps
from typing import Any, cast

import numpy as np

CHUNK = 8192  # rows in one table; more would only take memory, and fewer would take more Python calls


Column = np.ndarray | Callable[[slice], np.ndarray]
"""A value for each row. A function makes the values of a few rows at a time, which saves memory."""


class Rows:
    """What features describe: objects, links, divisions. It keeps what has been computed about it."""

    @cached_property
    def computed(self) -> dict[Hashable, Any]:
        return {}


def shared[Function: Callable[..., Any]](function: Function) -> Function:
    """Compute ``function(rows, ...)`` only once for the same rows, however many features need it."""

    @wraps(function)
    def once(rows: Rows, *arguments: Hashable) -> Any:
        key = (function, *arguments)
        if key not in rows.computed:
            rows.computed[key] = function(rows, *arguments)
        return rows.computed[key]

    return cast(Function, once)


def picked(values: np.ndarray, index: np.ndarray) -> Column:
    """``values[index]``, made on demand."""
    return lambda part: values.take(index[part])


@dataclass(frozen=True)
class Feature:
    """A named column about one kind of rows."""

    kind: str
    name: str
    meaning: str
    compute: Callable[[Any], Column]

    def column(self, rows: Rows) -> Column:
        """Its column, computed at the first call."""
        key = (self.kind, self.name)
        if key not in rows.computed:
            column = self.compute(rows)
            rows.computed[key] = column if callable(column) else np.ascontiguousarray(column, np.float32)
        return rows.computed[key]

    def values(self, rows: Rows) -> np.ndarray:
        """Its column as an array, in single precision."""
        column = self.column(rows)
        return column(slice(None)) if callable(column) else column


class Features:
    """All features of one kind of rows. A feature is a function of the rows, and its docstring is its meaning.

    Parameters
    ----------
    kind
        What a row is.
    base, base_rows
        These rows also have all features of `base`, which describes ``base_rows(rows)``.

    Examples
    --------
    >>> class Squares(Rows):
    ...     side = np.array([1, 3])
    >>> SQUARE = Features("square")
    >>> @SQUARE.add
    ... def area(squares):
    ...     "The area in pixels."
    ...     return squares.side**2
    >>> SQUARE["area"].values(Squares())
    array([1., 9.], dtype=float32)
    """

    def __init__(
        self, kind: str, base: "Features | None" = None, base_rows: Callable[[Any], Rows] = lambda rows: rows
    ) -> None:
        self.kind = kind
        self._base = base
        self._base_rows = base_rows
        self._own: dict[str, Feature] = {}
        self._found: dict[str, Feature] = {}
        self._families: list[tuple[Callable[[Any, Feature], Column], Features]] = []

    def add[Function: Callable[..., Any]](self, function: Function) -> Function:
        """Declare ``function(rows)`` as a feature of the function's name."""
        self._declare(function.__name__, _meaning(function), function)
        return function

    def add_for[Function: Callable[..., Any]](self, variants: Mapping[str, Any]) -> Callable[[Function], Function]:
        """Declare ``function(rows, value)`` for each of the `variants`, as the feature "VARIANT_FUNCTION"."""

        def declare(function: Function) -> Function:
            for variant, value in variants.items():
                meaning = f"({variant}) {_meaning(function)}"
                self._declare(f"{variant}_{function.__name__}", meaning, _with_argument(function, value))
            return function

        return declare

    def add_all[Function: Callable[..., Any]](self, *others: "Features") -> Callable[[Function], Function]:
        """Declare ``function(rows, feature)`` for each feature of the `others`, as "FUNCTION.FEATURE".

        This is how a link gets the features of its objects, including any that are added later.
        """

        def declare(function: Function) -> Function:
            self._families += [(function, other) for other in others]
            return function

        return declare

    def _declare(self, name: str, meaning: str, compute: Callable[[Any], Column]) -> None:
        if self.get(name):
            raise ValueError(f"the {self.kind} feature {name!r} is declared twice")
        self._own[name] = Feature(self.kind, name, meaning, compute)

    def names(self) -> list[str]:
        """All that a new network reads."""
        inherited = self._base.names() if self._base else []
        borrowed = [f"{function.__name__}.{name}" for function, other in self._families for name in other.names()]
        return [*inherited, *self._own, *borrowed]

    def get(self, name: str) -> Feature | None:
        """The feature of this name, if there is one."""
        if name not in self._found and (feature := self._find(name)):
            self._found[name] = feature
        return self._found.get(name)

    def _find(self, name: str) -> Feature | None:
        if name in self._own:
            return self._own[name]
        prefix, _, rest = name.partition(".")
        for function, other in self._families:
            if function.__name__ == prefix and (borrowed := other.get(rest)):
                meaning = f"{_meaning(function)} {borrowed.meaning}"
                return Feature(self.kind, name, meaning, _with_argument(function, borrowed))
        if self._base and (inherited := self._base.get(name)):
            return Feature(self.kind, name, inherited.meaning, lambda rows: inherited.column(self._base_rows(rows)))
        return None

    def __getitem__(self, name: str) -> Feature:
        if feature := self.get(name):
            return feature
        raise KeyError(f"there is no {self.kind} feature {name!r}")

    def tables(self, rows: Any, names: Sequence[str]) -> Iterator[np.ndarray]:
        """The named features side by side, `CHUNK` rows at a time. No other feature is computed."""
        count = len(rows)
        if not count:
            yield np.zeros((0, len(names)), np.float32)
            return
        columns = [self[name].column(rows) for name in names]
        for start in range(0, count, CHUNK):
            part = slice(start, min(start + CHUNK, count))
            by_feature = np.empty((len(names), part.stop - start), np.float32)
            for place, column in enumerate(columns):
                by_feature[place] = column(part) if callable(column) else column[part]
            yield by_feature.T


def _meaning(function: Callable[..., Any]) -> str:
    return (function.__doc__ or "").partition("\n")[0]


def _with_argument(function: Callable[[Any, Any], Column], argument: Any) -> Callable[[Any], Column]:
    return lambda rows: function(rows, argument)
