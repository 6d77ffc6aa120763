"""One mesh from one file, with refusals that name it."""

import re
from collections.abc import Callable, Mapping
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import TypeAlias

from ..errors import InputError
from ..geometry.mesh import Mesh
from .atomic import naming
from .mesh_values import Decoder
from .obj import read_obj
from .ply import read_ply

OWN_SUFFIXES = (".obj", ".ply")
_SPACE, _HEADER_BYTES = re.compile(rb"SPACE=(LPS|RAS)\b", re.IGNORECASE), 4096

Importer: TypeAlias = Callable[[Path], Mesh]


def read_mesh(
    path: str | Path,
    *,
    groups: bool = False,
    decode: Decoder | None = None,
    others: Mapping[str, Importer] = {},
) -> Mesh:
    """An OBJ or PLY file, in its own coordinates. `groups` reads an OBJ's groups as vertex groups.

    Whoever has Blender can give it a way to `decode` textures, and importers for `others`, by suffix.
    """
    path = Path(path)
    own: dict[str, Importer] = {
        ".obj": partial(read_obj, groups=groups, decode=decode),
        ".ply": partial(read_ply, decode=decode),
    }
    importers = {**own, **others}
    with naming(path):
        if not path.is_file():
            raise InputError("is a folder, not a mesh file" if path.is_dir() else "no such file")
        if path.suffix.lower() not in importers:
            raise InputError(
                f"not a mesh format that can be read; convert it to one of {' '.join(importers)}"
            )
        return replace(importers[path.suffix.lower()](path), name=path.name, space=stated_space(path))


def stated_space(path: Path) -> str:
    """Slicer notes "lps" or "ras" in the header of a PLY, OBJ or STL file."""
    with path.open("rb") as file:
        found = _SPACE.search(file.read(_HEADER_BYTES))
    return found[1].decode().lower() if found else ""
