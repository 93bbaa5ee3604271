"""An array that `numpy.save` wrote."""

from pathlib import Path

import numpy as np

from cellpipe.base.errors import InputError
from cellpipe.io.reading import Reading
from cellpipe.io.recording import Recording, Series


def series_in(path: Path, reading: Reading) -> list[Series]:
    """The array as one series. The file names no axes and no units."""
    try:
        array = np.load(path, mmap_mode="r", allow_pickle=False)
    except ValueError:
        raise InputError("it is cut short or holds pickled objects, which are never opened; save an array") from None
    recording = Recording("?" * array.ndim, array.shape, lambda index: np.array(array[index]))
    return [("", lambda: recording)]
