"""A person's decisions about masks and links, which a tracker obeys."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace

from cellpipe.base.errors import InputError

ACTIONS = ("link", "cut", "start", "end", "remove", "merge", "split", "add")
ACROSS_FRAMES = ("link", "cut")  # the actions with a second place in a later frame
WITHIN_A_FRAME = ("merge", "split")  # the actions with a second place in the same frame


@dataclass(frozen=True)
class Correction:
    """One decision. A place names the mask under it, so a correction outlives relabelling and a new segmentation.

    Attributes
    ----------
    action
        One of `ACTIONS`.
    frame, to_frame
        Frame numbers as in the files (`Grid.numbers`), not indices.
    place, to_place
        ([z,] y, x) in pixels. Only link, cut, merge and split have a second frame and place.
    line
        Its line in the file that it was just read from, for messages; 0 for one that a result has kept.

    Examples
    --------
    >>> str(Correction("link", 3, (10, 12), 4, (11, 12.5), line=2))
    'line 2 (link in frame 3 at y=10, x=12)'
    """

    action: str
    frame: int
    place: tuple[float, ...]
    to_frame: int | None = None
    to_place: tuple[float, ...] | None = None
    line: int = field(default=0, compare=False)

    def __post_init__(self) -> None:
        if self.action not in ACTIONS:
            raise InputError(f"{self.action[:30]!r} is no action; choose from {', '.join(ACTIONS)}")
        needs_two = self.action in ACROSS_FRAMES + WITHIN_A_FRAME
        if needs_two and (self.to_frame is None or self.to_place is None):
            raise InputError(f"{self.action} needs a second frame and place; fill to_frame, to_y and to_x")
        if not needs_two and (self.to_frame is not None or self.to_place is not None):
            raise InputError(f"{self.action} takes one place; leave to_frame, to_y and to_x empty")
        if self.action in WITHIN_A_FRAME and self.to_frame != self.frame:
            raise InputError(f"{self.action} takes two places in one frame, not in {self.frame} and {self.to_frame}")
        if self.action in ACROSS_FRAMES and self.to_frame is not None and self.to_frame <= self.frame:
            raise InputError(f"{self.action} goes to a later frame, not from {self.frame} to {self.to_frame}")

    def __str__(self) -> str:
        """The correction in words, to begin a message with."""
        where = ", ".join(f"{axis}={value:g}" for axis, value in zip("zyx"[-len(self.place) :], self.place))
        origin = f"line {self.line}" if self.line else "an earlier correction"
        return f"{origin} ({self.action} in frame {self.frame} at {where})"

    @property
    def ends(self) -> list[tuple[int, tuple[float, ...]]]:
        """The one or two (frame, place) that it names."""
        if self.to_frame is None or self.to_place is None:
            return [(self.frame, self.place)]
        return [(self.frame, self.place), (self.to_frame, self.to_place)]

    def lies_in(self, numbers: range) -> bool:
        """Whether all the frames that it names are among these."""
        return all(frame in numbers for frame, _ in self.ends)

    def renumbered(self, new_number: Mapping[int, int]) -> "Correction":
        """The same decision in a movie whose frames have other numbers."""
        to_frame = None if self.to_frame is None else new_number[self.to_frame]
        return replace(self, frame=new_number[self.frame], to_frame=to_frame)
