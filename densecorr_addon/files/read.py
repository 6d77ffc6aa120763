"""Meshes, models and landmarks, from the files that the user names. Blender loads only if one needs it."""

import sys
from collections.abc import Sequence
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from ...core import InputError, Landmarks, Mesh, Model, Subject, pair_markers, read_landmarks
from ...core.formats import mesh_file, model_file
from .. import files
from ..controls import HEAD
from ..runtime.worker import wait_until_alone
from .inputs import MESH_SUFFIXES


def read_mesh(path: Path, *, groups: bool = False, as_reference: bool = False) -> Mesh:
    """All objects in the file as one mesh. Call it on the main thread only, as Blender requires.

    A reference is read at rest, with its shape keys apart and no modifiers; anything else as it is displayed.
    """

    def imported(path: Path) -> Mesh:
        _prepare_to_load(path)
        return files.importers.imported(path, groups=groups, at_rest=as_reference)

    def decoded(path: Path) -> NDArray[np.uint8] | None:
        _prepare_to_load(path)
        return files.importers.pixels_in(path)

    others = {suffix: imported for suffix in MESH_SUFFIXES if suffix not in mesh_file.OWN_SUFFIXES}
    return mesh_file.read_mesh(path, groups=groups, decode=decoded, others=others)


def _prepare_to_load(path: Path) -> None:
    """USD's libraries, which come with bpy and with a USD file, must not load while numpy works.

    They take Python's lock while they hold the system loader's, and numpy takes the two in the other order.
    """
    if "bpy" not in sys.modules or path.suffix.lower().startswith(".usd"):
        wait_until_alone()


def read_subject(
    path: Path, marks: Path | None, exclude: Sequence[str], as_reference: bool = False
) -> Subject:
    mesh = read_mesh(path, groups=as_reference or bool(exclude), as_reference=as_reference)
    return Subject(mesh, read_landmarks(marks, mesh) if marks else None, mesh.union(exclude))


def model_path(name: str) -> Path:
    """The bundled model's, or a file's."""
    return model_file.HEAD if name == HEAD else Path(name)


def reference_landmarks(path: Path | None, reference: Mesh, model: Model | None, flag: str) -> Landmarks:
    """From a file or else, if the reference is a model's own mesh, from that model."""
    if path:
        landmarks = read_landmarks(path, reference)
        pair_markers(landmarks, landmarks, reference, reference)  # refuses points that lie off it
        return landmarks
    if model and model.landmarks and model.mesh.vertices.shape == reference.vertices.shape:
        tolerance = 1e-5 * np.ptp(reference.vertices, axis=0).max()
        if np.allclose(model.mesh.vertices, reference.vertices, atol=tolerance):
            return model.landmarks
    raise InputError(f"{reference.name} has no markers of its own; give a file with {flag}")
