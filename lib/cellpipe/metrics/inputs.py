"""Reading a result and its truth, and refusing a pair that cannot be meant."""

import os
import re
from collections.abc import Callable, Iterable
from pathlib import Path

from cellpipe.base.errors import InputError
from cellpipe.io import Reading, read_sequence
from cellpipe.io.dataset import open_truth, truth_parts
from cellpipe.io.outlines import outlined_frames
from cellpipe.metrics.aogm import Weights
from cellpipe.metrics.scores import Evaluation
from cellpipe.model import Sequence, Truth

_TRACKERS = ("track-", "embedtrack-predict")  # how the commands that make a result begin


def evaluation_of(
    result: Sequence | str | os.PathLike,
    truth: Sequence | str | os.PathLike,
    reading: Reading = Reading(),  # noqa: B008
    *,
    weights: Iterable[float] = (),
    partial: bool = False,
    foi: int = 0,
    distance: float | None = None,
) -> Evaluation:
    """Do what `evaluate` does, up to the choice of measures.

    Parameters
    ----------
    result : masks or points, or their path; "-" is standard input.
    truth : the same, or the path of NN_GT, NN_ST, or their TRA or SEG folder.
    reading : how to read the paths. Its spacing also says how the axes of points compare.
    weights : of NS, FN, FP, ED, EA and EC; by default the challenge's.
    partial : the truth leaves cells out, so extra ones are not penalised.
    foi : ignore the objects that lie wholly within this many pixels of a side.
    distance : below which points match, in the unit of x; by default half the typical distance between true points.

    Examples
    --------
    >>> import numpy as np
    >>> masks = Sequence.from_array(np.array([[[1, 1, 0, 2]]]))
    >>> evaluation_of(masks, masks).scores(["DET"])
    {'DET': 1.0}
    """
    if _holds(result, "man_track") and _holds(truth, "res_track"):
        raise _swapped(result, truth, "res_track.txt")
    complete = _opened(truth, reading)  # first, while an upstream tool still works on the result
    found = result if isinstance(result, Sequence) else read_sequence(result, reading)
    reference = complete(found)
    history = reference.markers.history if reference.markers else ()
    if _holds(result, "man_track") and any(line.startswith(_TRACKERS) for line in history):
        raise _swapped(result, truth, "a tracker's result")
    if distance is not None and not found.is_points:
        raise InputError("--distance is for points, and masks match by their overlap; leave it out")
    if distance is not None and not distance > 0:
        raise InputError(f"no points are less than {distance:g} apart; give a --distance above 0")
    evaluation = Evaluation(found, reference, Weights(*weights), partial, distance)
    return evaluation.in_field(foi) if foi else evaluation


def _opened(truth: Sequence | str | os.PathLike, reading: Reading) -> Callable[[Sequence], Truth]:
    """Read the truth's markers now. The function returned gives the whole truth for a result."""
    name = "the truth" if isinstance(truth, Sequence) else os.fspath(truth)
    if isinstance(truth, Sequence):
        whole: Sequence | None = truth
    else:
        markers, outlines = truth_parts(name)
        may_be_sparse = markers is not None and outlined_frames(markers, reading.secondary)
        whole = read_sequence(name, reading.secondary) if markers == outlines and not may_be_sparse else None
    truth_for = open_truth(name, reading) if whole is None else None

    def complete(result: Sequence) -> Truth:
        true_points = whole is not None and whole.is_points
        if true_points != result.is_points:
            points, masks = (name, "the result") if true_points else ("the result", name)
            raise InputError(
                f"{points} holds points, and {masks} masks; name a graph's label image with --labels, "
                "or make points of the masks with convert-tracks -o NAME.csv"
            )
        if whole is None:
            assert truth_for is not None
            return truth_for(result.grid)
        if not true_points:
            whole.grid.must_equal(name, result.grid, f"the result for {name}")
        return Truth.complete(whole)

    return complete


def _holds(place: Sequence | str | os.PathLike, stem: str) -> bool:
    """Whether a place is a folder with this track file and not the other kind, or has such a TRA folder."""
    if isinstance(place, Sequence):
        return False
    folders = [folder for folder in (Path(place), Path(place, "TRA")) if folder.is_dir()]
    return {file.stem.lower() for folder in folders for file in folder.glob("*_track.txt")} == {stem}


def _swapped(result: object, truth: object, sign: str) -> InputError:
    return InputError(
        f"the result {result} holds man_track.txt and the truth {truth} holds {sign}, so they seem swapped; "
        f"give {truth} --truth {result}"
    )


def truths_for(results: list[str], given: list[str] | None) -> list[str]:
    """The truth of each result: the one `given` for all, its own, or else NN_GT beside NN_RES.

    >>> truths_for(["HeLa/01_RES", "HeLa/02_RES"], None)
    ['HeLa/01_GT', 'HeLa/02_GT']
    """
    if given is None:
        if not all(re.match(r"[0-9]+_RES", Path(result).name) for result in results):
            raise InputError("--truth is missing; name the truth, as in --truth 01_GT")
        return [str(path.with_name(path.name.partition("_")[0] + "_GT")) for path in map(Path, results)]
    if len(given) == 1:
        return given * len(results)
    if len(given) != len(results):
        raise InputError(f"{len(results)} results have {len(given)} truths; give one, or one for each")
    return given
