"""An object's markers to and from files and models, in the object's own coordinates."""

from pathlib import Path

import bpy
import numpy as np

from ...core import InputError, Mesh
from ...core.formats.landmarks import read_landmarks, write_landmarks
from ...core.geometry.landmarks import Landmarks
from ...core.jobs import Subject
from ...core.warp.pairing import pair_markers
from .marker_names import has, names_on, other_side
from .marker_shapes import Shapes
from .marker_ties import Anchorage
from .markers import add_markers, by_name, object_landmarks


def import_markers(obj: bpy.types.Object, path: Path) -> tuple[int, tuple[str, ...]]:
    """Adds a file's points. Returns how many there were, and notes for the user.

    Points without names take those of the other side's markers if there are as many, and so pair in order.
    """
    mesh = _as_warped(obj)
    found, partners = read_landmarks(path, mesh), names_on(other_side(obj))
    if not found.names and len(partners) == len(found.points):
        found = Landmarks(found.points, tuple(partners))
    # Pairing the points with themselves refuses those in another unit or space, and names the strays.
    names = tuple(name or str(row) for row, name in enumerate(found.names or [""] * len(found.points), 1))
    named = Landmarks(found.points, names)
    checked, notes = pair_markers(named, named, mesh, mesh)
    notes = tuple(dict.fromkeys(notes))
    if replaced := len(set(names_on(obj)) & set(checked.names)):
        notes += (f"Markers with the same names were replaced: {replaced}.",)
    add_markers(obj, Landmarks(checked.reference, checked.names))
    return len(checked.names), notes


def export_markers(obj: bpy.types.Object, path: Path) -> None:
    landmarks = object_landmarks(obj, _as_warped(obj))
    if landmarks is None:
        raise InputError(f"'{obj.name}' has no markers")
    write_landmarks(path, landmarks, obj.name)


def add_model_landmarks(obj: bpy.types.Object, mean: Subject) -> int:
    """Returns how many were added. Markers that the object has under the same names stay as they are."""
    own = Shapes(obj).at_rest.mesh
    if mean.landmarks is None:
        raise InputError("This model has no landmarks")
    if len(own.vertices) != len(mean.mesh.vertices) or not np.array_equal(own.corners, mean.mesh.corners):
        raise InputError(f"'{obj.name}' is not the model's own mesh; use Add as Reference first")
    surface = Anchorage(mean.mesh)
    new = {
        name: surface.nearest(point, carried_to=own)
        for name, point in by_name(mean.landmarks).items()
        if not has(obj, name)
    }
    return len(add_markers(obj, Landmarks(np.array(list(new.values())), tuple(new))))


def _as_warped(obj: bpy.types.Object) -> Mesh:
    """The shape that a warp reads: the reference at rest, and a target as displayed."""
    shapes = Shapes(obj)
    return (shapes.at_rest if obj == bpy.context.scene.densecorr.reference else shapes.displayed).mesh
