"""The one way from names, folders and patterns to the files that they stand for."""

import glob
import os
import re
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import suppress
from functools import cache
from pathlib import Path

from ...core import InputError
from ...core.errors import listed
from ..controls import BESIDE

MESH_SUFFIXES = (".obj", ".ply", ".stl", ".glb", ".gltf", ".fbx", ".usd", ".usda", ".usdc", ".usdz", ".blend")
IMAGE_SUFFIXES = (".jpg", ".jpeg", ".png", ".tif", ".tiff", ".webp", ".bmp", ".tga", ".exr", ".hdr", ".jp2")
LANDMARK_SUFFIXES = (".csv", ".tsv", ".txt", ".fcsv", ".json", ".ljson", ".pp", ".pts", ".tps")
_KINDS = {"mesh": MESH_SUFFIXES, "image": IMAGE_SUFFIXES, "landmark": LANDMARK_SUFFIXES}
# Formats that we do not read, but that must not be passed over in silence.
_UNREAD = {
    "mesh": (
        *(
            ".vtk",
            ".vtp",
            ".vtu",
            ".off",
            ".wrl",
            ".vrml",
            ".x3d",
            ".dae",
            ".3ds",
            ".3mf",
            ".abc",
            ".drc",
            ".ctm",
        ),
        *(".e57", ".las", ".laz", ".pcd", ".xyz", ".surf", ".gii", ".nrrd", ".nii", ".mha", ".mhd", ".ztl"),
        *(".ply.gz", ".obj.gz", ".stl.gz", ".nii.gz", ".step", ".stp", ".ma", ".mb", ".max", ".c4d"),
    ),
    "image": (".heic", ".heif", ".avif", ".jxl", ".gif", ".psd", ".dng", ".cr2", ".cr3", ".nef", ".arw"),
    "landmark": (".xlsx", ".xls", ".ods", ".nts", ".dta", ".landmarkascii"),
}
_INFIXES = ("", ".mrk", ".lm", ".landmarks")  # between a mesh's stem and the suffix of its landmark file


def find_files(words: Iterable[Path], *kinds: str) -> list[Path]:
    """In the order given. A name stands for itself, and a folder or pattern for its files of these kinds.

    Those in a format that we do not read count too, unless a converted namesake lies beside them. Hidden
    files, such as macOS's `._` companions, are left out. Windows' shells leave patterns to us.
    """
    found, suffixes = [], [suffix for kind in kinds for suffix in _KINDS[kind]]
    for word in words:
        if not is_many(word):
            found.append(word)
            continue
        try:
            names = map(Path, glob.glob(str(word), recursive=True)) if _is_pattern(word) else word.iterdir()  # noqa: PTH207  # may be absolute
            files = [path for path in names if not path.name.startswith((".", "~$")) and not path.is_dir()]
        except OSError as error:
            raise InputError(f"{word}: cannot be read as a folder ({error.strerror})") from error
        paths = [path for path in files if path.suffix.lower() in suffixes]
        converted = {path.with_suffix("") for path in paths}
        for path in files:
            if (end := _unread(path, kinds)) and path.with_name(path.name[: -len(end)]) not in converted:
                paths.append(path)
        if not paths:
            raise InputError(f"{word}: no {' or '.join(kinds)} file was found ({' '.join(suffixes)})")
        found += sorted(paths)
    return found


def readable_files(words: Sequence[Path], warn: Callable[[str], None], *kinds: str) -> list[Path]:
    """For a command that has no report in which the others could get a row."""
    paths = find_files(words, *kinds)
    unread = [path for path in paths if _unread(path, kinds) and path not in words]
    if not unread or unread == paths:
        return paths
    warn(f"Left out, as their format cannot be read: {listed([p.name for p in unread], most=len(unread))}")
    return [path for path in paths if path not in unread]


def _unread(path: Path, kinds: Sequence[str]) -> str:
    return next((end for kind in kinds for end in _UNREAD[kind] if path.name.lower().endswith(end)), "")


def is_many(word: Path) -> bool:
    """Whether it is a folder or a pattern."""
    return os.path.isdir(word) or _is_pattern(word)  # noqa: PTH112  # Path's own raises for too long a name


def _is_pattern(word: Path) -> bool:
    return not os.path.lexists(word) and not set("*?[").isdisjoint(str(word))


def marker_file(pattern: str | None, mesh: Path) -> Path | None:
    """The file that a `--target-markers` pattern names. Asked for what lies beside, there may be none."""
    if pattern == BESIDE:
        return _beside(mesh)
    parts = {"{dir}": str(mesh.parent), "{stem}": mesh.stem}
    return Path(re.sub(r"\{dir\}|\{stem\}", lambda found: parts[found[0]], pattern)) if pattern else None


def _beside(mesh: Path) -> Path | None:
    names = (f"{mesh.stem}{infix}{suffix}".casefold() for infix in _INFIXES for suffix in LANDMARK_SUFFIXES)
    found = [path for name in names if (path := _files(mesh.parent).get(name))]
    if len(found) > 1:
        listed = " and ".join(path.name for path in found)
        raise InputError(f"{mesh}: {listed} both lie beside it; give --target-markers a pattern")
    return found[0] if found else None


@cache
def _files(folder: Path) -> dict[str, Path]:
    return {path.name.casefold(): path for path in folder.glob("*")}


def marker_files(pattern: str | None, meshes: Sequence[Path]) -> Iterator[Path]:
    """Those that can be named. Where there is doubt, that mesh's own row will say so."""
    for mesh in meshes:
        with suppress(InputError):
            if path := marker_file(pattern, mesh):
                yield path
