"""Which files of a folder are its masks or its images, and which only lie beside them."""

import re
from collections import Counter, defaultdict
from collections.abc import Callable
from fnmatch import fnmatchcase

from cellpipe.base.errors import InputError
from cellpipe.io.formats import PICTURE, TIFF, Format, format_of
from cellpipe.io.reading import Reading

_MASKS = [r"(mask|man_track|man_seg)[0-9]+", r".*_cp_masks.*", r"(.*[^a-z])?(masks?|labels?|lbl|seg)([^a-z].*)?"]
"""How masks are called, the surest first."""
_BY_PRODUCTS = r".*_(cp_output|outlines(_cp)?|flows(_cp)?|dp(_cp)?|cp_flows|cp_outlines|thumb[0-9]*)([^a-z].*)?"
"""What Cellpose and MetaMorph save beside the images."""


def is_frame(name: str) -> bool:
    """Whether a file, by its path within a folder, could be a frame of the movie in that folder."""
    return _format(name) in (TIFF, PICTURE)


def is_tiff(name: str) -> bool:
    return _format(name) == TIFF


def _format(name: str) -> Format | None:
    return None if "/" in name or name.startswith(".") or name.endswith("_seg.npy") else format_of(name)


def stem(name: str) -> str:
    """A file's name without its suffix, and without ".ome"."""
    return re.sub(r"(\.ome)?\.[^.]*$", "", name, flags=re.IGNORECASE)


def natural(name: str) -> list[str | int]:
    """A key that sorts t2 before t10."""
    return [int(part) if index % 2 else part for index, part in enumerate(re.split("([0-9]+)", name))]


def candidates(names: list[str], reading: Reading) -> list[str]:
    """The files that are of the kind that is to be read, in natural order.

    >>> candidates(["t0.tif", "t0_cp_masks.png", "t0_seg.npy"], Reading())
    ['t0_cp_masks.png']
    """
    files = sorted((name for name in names if _format(name)), key=natural)
    if reading.pattern:
        chosen = matching(files, reading.pattern)
        if not chosen:
            example = f"; its files are called like {files[0]}" if files else ""
            raise InputError(f"no image matches --pattern {reading.pattern}{example}")
        return chosen
    files = _preferring(files, lambda name: not _is_called(name, _BY_PRODUCTS))
    if reading.masks:
        for pattern in _MASKS:
            if masks := [name for name in files if _is_called(name, pattern)]:
                return _of_one_type(masks if _could_be_the_movie(masks, files) else files)
        if any(name.endswith("_seg.npy") for name in names):
            raise pickled_masks()
        return _of_one_type(files)
    files = _preferring(files, lambda name: not _is_called(name, _MASKS[1]))
    images = [name for name in files if not is_called_mask(name)]
    files = images if _could_be_the_movie(images, files) else files
    return _of_one_type(_preferring(files, lambda name: _is_called(name, "t[0-9]+")))


def matching(names: list[str], pattern: str) -> list[str]:
    return [name for name in names if _format(name) and fnmatchcase(name, pattern)]


def is_called_mask(name: str) -> bool:
    return any(_is_called(name, pattern) for pattern in _MASKS)


def pickled_masks() -> InputError:
    return InputError(
        "Cellpose's _seg.npy files are pickles, which can run any code, so they are not opened; "
        "run Cellpose with --save_tif or --save_png, or choose 'Save masks as PNG/tif' in its window"
    )


def _is_called(name: str, pattern: str) -> bool:
    return re.fullmatch(pattern, stem(name).lower()) is not None


def _preferring(files: list[str], is_wanted: Callable[[str], bool]) -> list[str]:
    return [name for name in files if is_wanted(name)] or files


def _could_be_the_movie(some: list[str], files: list[str]) -> bool:
    """Whether some files are more than a stray, such as a lone mask.tif beside a hundred frames."""
    if len(some) == 1:
        return len(files) <= 2 or _is_called(some[0], f"{_MASKS[0]}|{_MASKS[1]}")
    return len(some) > 1


def _of_one_type(files: list[str]) -> list[str]:
    """The TIFF files, where PNG or JPEG files are only their copies or previews."""
    tiffs = [name for name in files if is_tiff(name)]
    pictures = [name for name in files if _format(name) == PICTURE]
    if len(tiffs) > 1 or len(tiffs) == 1 == len(pictures):
        return tiffs
    return files


def skeleton(name: str) -> tuple[str, ...]:
    """What is left of a name without its numbers.

    >>> skeleton("well3_t010")
    ('well', '_t', '')
    """
    return tuple(re.split("[0-9]+", name))


def without_strays(files: list[str]) -> list[str]:
    """The numbered files that have others like them; or all numbered ones, if none has."""
    alike = defaultdict(list)
    for name in files:
        if len(key := skeleton(stem(name))) > 1:
            alike[key].append(name)
    groups = [group for group in alike.values() if len(group) > 1] or list(alike.values())
    return [name for group in groups for name in group]


def check_renamed(frames: dict[int, str], used: set[str], names: list[str]) -> None:
    """Refuse a file that is left out although it looks like a frame that the movie lacks.

    A movie that loses its first or last frame this way would otherwise just be shorter.
    """
    numbers = sorted(frames)
    step = numbers[1] - numbers[0] if len(numbers) > 1 else 1
    example = frames[numbers[0]]
    own_words = _words(example)
    own_digits = re.findall("[0-9]+", stem(example))
    constants = set(own_digits) & set(re.findall("[0-9]+", stem(frames[numbers[-1]])))
    others = [name for name in names if is_frame(name) and name not in used]
    kinds = [skeleton(stem(name)) for name in others]
    alone = {kind for kind, count in Counter(kinds).items() if count == 1}
    for name, kind in zip(others, kinds):
        digits = next((each for each in re.findall("[0-9]+", stem(name)) if each not in constants), "")
        if not digits or int(digits) in frames or not numbers[0] - step <= int(digits) <= numbers[-1] + step:
            continue
        is_padded_alike = digits.startswith("0") and len(digits) > 1 and len(digits) in map(len, own_digits)
        is_number_first = not own_words and name.startswith(digits)
        if (own_words and own_words <= _words(name)) or ((is_padded_alike or is_number_first) and kind in alone):
            raise InputError(
                f"{name} looks like frame {int(digits)}, but is not named like {example}; "
                "rename it, or leave it out with --pattern"
            )


def _words(name: str) -> set[str]:
    return set(re.findall("[a-z]+", stem(name).lower()))
