"""Raw images that another process can read for itself."""

import os
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy as np

from cellpipe.io import Reading, frames_for, open_images
from cellpipe.model import Grid


@dataclass
class ImageFile:
    """Gives the raw frame for each index of the masks on `grid`. A copy in another process opens the file anew.

    `frame` does the same in this process, once the file is open. A relative `path` counts from `folder`.
    """

    path: str
    reading: Reading
    grid: Grid
    frame: Any = field(default=None, repr=False)
    folder: str = field(default_factory=os.getcwd, repr=False)

    def __call__(self, t: int) -> np.ndarray:
        if self.frame is None:
            place = Path(self.folder, self.path)
            path = self.path if self.folder == os.getcwd() or not place.exists() else str(place)
            self.frame = frames_for(open_images(path, self.reading), self.grid)
        return self.frame(t)

    def __getstate__(self) -> dict[str, Any]:
        return vars(self) | {"frame": None}
