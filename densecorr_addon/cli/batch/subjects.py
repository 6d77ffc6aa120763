"""A scan with what the options say is marked on it."""

from collections.abc import Iterator, Sequence
from contextlib import suppress
from pathlib import Path

from ....core import InputError
from ....core.formats.landmarks import read_landmarks
from ....core.jobs import Subject
from ...files.read import read_mesh
from ...inputs import group_weights
from ..marker_files import marker_file


def read_subject(path: Path, marks: Path | None, exclude: list[str], as_reference: bool = False) -> Subject:
    mesh = read_mesh(path, groups=as_reference or bool(exclude), as_reference=as_reference)
    return Subject(mesh, read_landmarks(marks, mesh) if marks else None, group_weights(mesh, exclude))


def marker_files(pattern: str | None, meshes: Sequence[Path]) -> Iterator[Path]:
    """Those that can be named. Where there is doubt, that mesh's own row will say so."""
    for mesh in meshes:
        with suppress(InputError):
            if path := marker_file(pattern, mesh):
                yield path
