"""This very cellpipe as a wheel, with what it takes to install it on the organisers' machine."""

import base64
import hashlib
import io
import sys
import zipfile
from importlib import metadata
from importlib.util import find_spec
from pathlib import Path

from packaging.requirements import Requirement
from packaging.utils import canonicalize_name

from cellpipe.base.version import __version__

PACKAGES = ("cellpipe", "cellpipe_tools")
WHEEL = f"cellpipe-{__version__}-py3-none-any.whl"
PYTHON = f"python{sys.version_info.major}.{sys.version_info.minor}"

INSTALL = f"""#!/bin/sh
# Installs the program into the folder venv beside this file, where the entry scripts find it.
set -e
cd -- "$(dirname -- "$0")"
"${{PYTHON:-$(command -v {PYTHON} || echo python3)}}" -m venv venv
venv/bin/python -m pip install -r requirements.txt
venv/bin/python -m pip install --no-deps --force-reinstall {WHEEL}
"""
README = f"""cellpipe: an entry to the Cell Tracking Challenge

1. Install it once. This needs {PYTHON} with its venv module, and access to PyPI:

       sh install.sh

   It puts {WHEEL}, and the versions in requirements.txt, into ./venv.
   Set PYTHON to use another interpreter, from Python 3.14 on.

2. Put this folder beside the data sets' folders, and run a script without arguments:

       ./DATASET-01.sh

   It reads ../DATASET/01 and writes ../DATASET/01_RES.
"""


def program_files(extras: list[str]) -> dict[str, bytes]:
    """The wheel, its pinned requirements with those of the `extras`, and how to install them; by their names."""
    pins = "".join(f"{name}=={version}\n" for name, version in sorted(_installed_requirements(extras).items()))
    texts = {"requirements.txt": f"# The versions that the results were made with.\n{pins}"}
    texts |= {"install.sh": INSTALL, "README.txt": README}
    return {WHEEL: _wheel()} | {name: text.encode() for name, text in texts.items()}


def _installed_requirements(extras: list[str]) -> dict[str, str]:
    """The installed version of all that cellpipe needs, directly or not. PyPI knows no local tags such as "+cpu"."""
    waiting = [("cellpipe", extra) for extra in ("", *extras)]
    seen = set(waiting)
    while waiting:
        name, extra = waiting.pop()
        for requirement in map(Requirement, metadata.requires(name) or ()):
            if requirement.marker is None or requirement.marker.evaluate({"extra": extra}):
                needed = {(str(canonicalize_name(requirement.name)), each) for each in ("", *requirement.extras)}
                waiting += [(other, each) for other, each in needed - seen if _is_installed(other)]
                seen |= needed
    return {
        name: metadata.version(name).partition("+")[0] for name, _ in seen if name != "cellpipe" and _is_installed(name)
    }


def _is_installed(name: str) -> bool:
    return any(True for _ in metadata.distributions(name=name))


def _wheel() -> bytes:
    """Pack the installed files, so that neither the sources nor a build tool is needed. The bytes never vary."""
    members = {}
    for package in PACKAGES:
        spec = find_spec(package)
        assert spec is not None and spec.origin is not None
        folder = Path(spec.origin).parent
        for path in sorted(folder.rglob("*")):
            if path.is_file() and "__pycache__" not in path.parts:
                members[f"{package}/{path.relative_to(folder).as_posix()}"] = path.read_bytes()

    installed = metadata.distribution("cellpipe")
    about = {
        "METADATA": installed.read_text("METADATA") or installed.read_text("PKG-INFO") or "",
        "entry_points.txt": installed.read_text("entry_points.txt") or "",
        "WHEEL": "Wheel-Version: 1.0\nGenerator: cellpipe\nRoot-Is-Purelib: true\nTag: py3-none-any\n",
    }
    if licence := installed.read_text("licenses/LICENSE"):
        about["licenses/LICENSE"] = licence
    info = f"cellpipe-{__version__}.dist-info"
    members |= {f"{info}/{name}": text.encode() for name, text in about.items()}
    record = [f"{name},sha256={_digest(data)},{len(data)}\n" for name, data in members.items()]
    members[f"{info}/RECORD"] = "".join([*record, f"{info}/RECORD,,\n"]).encode()

    packed = io.BytesIO()
    with zipfile.ZipFile(packed, "w") as archive:
        for name, data in members.items():
            archive.writestr(zipfile.ZipInfo(name), data, zipfile.ZIP_DEFLATED)
    return packed.getvalue()


def _digest(data: bytes) -> str:
    return base64.urlsafe_b64encode(hashlib.sha256(data).digest()).decode().rstrip("=")
