"""One mesh from one file, with refusals that name it."""

from collections.abc import Callable, Mapping
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import TypeAlias

from ..errors import InputError
from ..geometry.mesh import Mesh
from .atomic import naming
from .obj import Decoder, read_obj
from .ply import read_ply

OWN_SUFFIXES = (".obj", ".ply")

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
    own: dict[str, Importer] = {".obj": partial(read_obj, groups=groups, decode=decode), ".ply": read_ply}
    importers = {**own, **others}
    with naming(path):
        if not path.is_file():
            raise InputError("is a folder, not a mesh file" if path.is_dir() else "no such file")
        if path.suffix.lower() not in importers:
            raise InputError(f"not a mesh format that can be read; use one of {' '.join(importers)}")
        return replace(importers[path.suffix.lower()](path), name=path.name)
