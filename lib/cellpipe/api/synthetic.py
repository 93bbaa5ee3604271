"""Simulated movies and damaged masks, as functions."""

import warnings
from typing import TYPE_CHECKING, Any

from cellpipe.api.inputs import Masks, Spacing, reading_of, sequence_of
from cellpipe.model import Sequence

if TYPE_CHECKING:
    from cellpipe.simulate import Movie


def simulate_cells(*, spacing: Spacing = (), interval: str | float | None = None, **options: Any) -> "Movie":
    """Simulate a movie with its full truth, as `simulate-cells` does.

    Parameters
    ----------
    spacing, interval
        As for `read`.
    **options
        The command's: `shape`, `frames`, `cells`, `seed`, `kind`, `radius` (pixels), `speed` (radii a frame) and
        `cycle` (frames); and the other fields of `cellpipe.simulate.Simulation`.

    Returns
    -------
    Movie
        Its `truth` is a `Sequence`, `image(t)` draws one frame, and `images()` all.

    Examples
    --------
    >>> simulate_cells(shape=(64, 64), frames=3, cells=4).images().shape
    (3, 64, 64)
    """
    from cellpipe.simulate import Simulation, simulate

    reading = reading_of({"spacing": spacing, "interval": interval})
    return simulate(Simulation(spacing=reading.spacing or (), unit=reading.unit, interval=reading.interval, **options))


def degrade(masks: Masks, error: Any = "mixed", fraction: float = 0.1, seed: int = 0, **options: Any) -> Sequence:
    """Put segmentation errors into true masks, as the command `degrade` does.

    Parameters
    ----------
    masks
        A `Sequence`, a path or a label array.
    error
        "missing", "merge", "split" or "mixed".
    fraction
        The share of all masks to change. A warning says so if the movie has too few that can be.
    seed
        Of the random choices.
    **options
        Those of `read`.

    Returns
    -------
    Sequence
        Without a lineage, and with its labels shuffled in every frame.

    Examples
    --------
    >>> len(degrade([[[1, 0, 2, 0, 3, 0, 4]]], "missing", 0.25).objects)
    3
    """
    from cellpipe.synthetic.degrade import degrade as with_errors

    sequence = sequence_of(masks, reading_of(options))
    degraded, damage = with_errors(sequence, error, fraction, seed)
    if damage.changed < damage.wanted:
        warnings.warn(f"only {damage.changed} of the {damage.wanted} masks wanted could be changed", stacklevel=2)
    return degraded
