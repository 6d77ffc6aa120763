"""One mesh from one file of any supported format."""

from dataclasses import replace
from pathlib import Path

from ...core.errors import InputError
from ...core.formats.ply import read_ply
from ...core.geometry.mesh import Mesh
from . import obj

SUFFIXES = (".obj", ".ply", ".stl", ".glb", ".gltf", ".fbx", ".usd", ".usda", ".usdc", ".usdz", ".blend")


def read_mesh(path: Path, *, groups: bool = False, as_reference: bool = False) -> Mesh:
    """All objects in the file as one mesh. Call it on the main thread only, as Blender requires.

    A reference is read at rest, without shape keys or modifiers; anything else as it is displayed.
    """
    suffix = path.suffix.lower()
    try:
        if not path.is_file():
            raise InputError("is a folder, not a mesh file" if path.is_dir() else "no such file")
        if suffix not in SUFFIXES:
            raise InputError(f"not a mesh format that can be read; use one of {' '.join(SUFFIXES)}")
        mesh = _read(path, suffix, groups, as_reference)
    except OSError as error:
        raise InputError(f"{path}: cannot be read ({error.strerror or error})") from error
    except InputError as error:
        raise InputError(f"{path}: {error}") from error
    return replace(mesh, name=path.name)


def mesh_files(folder: Path) -> list[Path]:
    """The mesh files in a folder, by name. Hidden files, such as macOS's `._` companions, are left out."""
    try:
        found = [path for path in folder.iterdir() if path.suffix.lower() in SUFFIXES]
    except OSError as error:
        raise InputError(f"{folder}: cannot be read as a folder ({error.strerror})") from error
    return sorted(path for path in found if not path.name.startswith("."))


def _read(path: Path, suffix: str, groups: bool, as_reference: bool) -> Mesh:
    if suffix == ".ply":
        return read_ply(path)

    from .importers import imported  # late, since loading bpy takes a second

    mesh = imported(path, groups=groups, at_rest=as_reference)
    # Blender rounds coordinates to single precision and turns NaN into 0, so they come from the file.
    if suffix == ".obj":
        vertices = obj.stated_vertices(path)
        if len(vertices) == len(mesh.vertices):
            return replace(mesh, vertices=vertices)
        with obj.numbered_copy(path) as copy:
            kept = obj.vertex_numbers(imported(copy).vertices)
        return obj.with_loose_vertices(mesh, kept, vertices)
    return mesh
