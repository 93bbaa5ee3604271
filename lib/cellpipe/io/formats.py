"""The table of the formats in which one file holds images or masks. docs/adding-a-format.md tells how to add one."""

from importlib import import_module
from pathlib import Path
from typing import NamedTuple

from cellpipe.base.errors import InputError
from cellpipe.io.reading import Reading
from cellpipe.io.recording import Series


class Format(NamedTuple):
    """A format of files.

    Attributes
    ----------
    module
        In `cellpipe.io`, with a function ``series_in(path, reading)``. It is imported only for such a file.
    extra
        The extra of cellpipe that installs its reader, if it needs one.
    """

    name: str
    suffixes: tuple[str, ...]
    module: str
    extra: str | None = None

    def series_in(self, path: Path, reading: Reading) -> list[Series]:
        try:
            module = import_module(f"cellpipe.io.{self.module}")
        except ModuleNotFoundError as error:
            if self.extra is None:
                raise
            remedy = f'install it with: pip install "cellpipe[{self.extra}]"'
            raise InputError(f"{self.name} files need the package {error.name}; {remedy}") from None
        return module.series_in(path, reading)


TIFF = Format("TIFF", (".tif", ".tiff", ".btf", ".tf8", ".stk", ".lsm"), "tiff_series")
PICTURE = Format("PNG and JPEG", (".png", ".jpg", ".jpeg"), "pictures")
FORMATS = (
    TIFF,
    PICTURE,
    Format("ND2", (".nd2",), "nikon", "vendor"),
    Format("CZI", (".czi",), "zeiss", "vendor"),
    Format("LIF", (".lif",), "leica", "vendor"),
    Format("NumPy", (".npy",), "numpy_file"),
)


def format_of(name: str) -> Format | None:
    """The format that a file's name shows.

    >>> format_of("Plate 1.ND2").name
    'ND2'
    """
    return next((each for each in FORMATS if name.lower().endswith(each.suffixes)), None)
