"""Finding the landmark file that belongs to a mesh file."""

import re
from functools import cache
from pathlib import Path

from ...core import InputError
from ...core.formats.landmarks.reading import SUFFIXES
from ..controls import BESIDE

_INFIXES = ("", ".mrk", ".lm", ".landmarks")


def marker_file(pattern: str | None, mesh: Path) -> Path | None:
    """The file that a `--target-markers` pattern names. Asked for what lies beside, there may be none."""
    if pattern == BESIDE:
        return _beside(mesh)
    parts = {"{dir}": str(mesh.parent), "{stem}": mesh.stem}
    return Path(re.sub(r"\{dir\}|\{stem\}", lambda found: parts[found[0]], pattern)) if pattern else None


def _beside(mesh: Path) -> Path | None:
    names = (f"{mesh.stem}{infix}{suffix}".casefold() for infix in _INFIXES for suffix in SUFFIXES)
    found = [path for name in names if (path := _files(mesh.parent).get(name))]
    if len(found) > 1:
        listed = " and ".join(path.name for path in found)
        raise InputError(f"{mesh}: {listed} both lie beside it; give --target-markers a pattern")
    return found[0] if found else None


@cache
def _files(folder: Path) -> dict[str, Path]:
    return {path.name.casefold(): path for path in folder.glob("*")}
