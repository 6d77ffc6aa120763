"""Many markers at once: to and from files and models, and mirrored across each object's own plane."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from pathlib import Path

import bpy
import numpy as np

from ...core import InputError, Landmarks, Mesh, Subject, pair_markers, read_landmarks, write_landmarks
from ...core.arrays import Floats, length
from ...core.geometry.mesh import moved
from ...core.geometry.symmetry import Symmetry, find_symmetry
from ...core.warp.pairing import are_renumbered
from ..files.outputs import Output
from ..runtime.steps import Steps, remote
from ..scene.read import world_matrix
from .objects import add_markers, by_name, displayed_points, object_landmarks, put_marker, require_own
from .properties import has, names_on, new_name, other_side, spelling
from .ties import Shapes, TieSurface

# As shares of the mesh's diagonal:
_SAME_PLACE = 0.015
_NO_OTHER_SIDE = 0.04  # a mirror image this far from the surface has nothing to lie on


def import_markers(obj: bpy.types.Object, path: Path) -> tuple[int, tuple[str, ...]]:
    """Adds a file's points. Returns how many there were, and notes for the user.

    Points without names, or with labels that only count them, take the other side's, and so pair in order.
    """
    mesh = _as_warped(obj)
    found, other = read_landmarks(path, mesh), other_side(obj)
    partners = object_landmarks(other, _as_warped(other)) if other and names_on(other) else None
    as_many = partners and len(partners.points) == len(found.points)
    if partners and as_many and (not found.names or are_renumbered(partners, found)):
        found = Landmarks(found.points, partners.names)
    # Pairing the points with themselves refuses those in another unit or space, and names the strays.
    names = tuple(name or str(row) for row, name in enumerate(found.names or [""] * len(found.points), 1))
    named = Landmarks(found.points, names)
    checked, notes = pair_markers(named, named, mesh, mesh)
    notes = tuple(dict.fromkeys(notes))
    if replaced := len(set(names_on(obj)) & set(checked.names)):
        notes += (f"Markers with the same names were replaced: {replaced}.",)
    add_markers(obj, Landmarks(checked.reference, checked.names))
    return len(checked.names), notes


def export_markers(obj: bpy.types.Object, output: Callable[[], Output]) -> None:
    landmarks = object_landmarks(obj, _as_warped(obj))
    if landmarks is None:
        raise InputError(f"'{obj.name}' has no markers")
    with output().writing() as path:
        write_landmarks(path, landmarks, obj.name)


def add_model_landmarks(obj: bpy.types.Object, mean: Subject) -> int:
    """Returns how many were added. Markers that the object has under the same names stay as they are."""
    own = Shapes(obj).at_rest.mesh
    if mean.landmarks is None:
        raise InputError("This model has no landmarks")
    if not own.has_polygons_of(mean.mesh):
        raise InputError(f"'{obj.name}' is not the model's own mesh; use Add as Reference first")
    surface = TieSurface(mean.mesh)
    lacking = {name: point for name, point in by_name(mean.landmarks).items() if not has(obj, name)}
    points = [surface.nearest(point, carried_to=own) for point in lacking.values()]
    return len(add_markers(obj, Landmarks(np.array(points), tuple(lacking))))


def _as_warped(obj: bpy.types.Object) -> Mesh:
    """The shape that a warp reads: the reference at rest, and a target as displayed."""
    shapes = Shapes(obj)
    return (shapes.at_rest if obj == bpy.context.scene.densecorr.reference else shapes.displayed).mesh


def mirror_markers(objects: Sequence[bpy.types.Object], names: Sequence[str]) -> Steps[list[str]]:
    """Mirrors the named markers on each object that has them, and returns the names of the images.

    An image that exists already is moved only if its name says that it is one, and it alone is asked for.
    """
    planes = []
    objects = [obj for obj in objects if any(has(obj, name) for name in names)]
    for obj in objects:
        require_own(obj)
        mesh = Shapes(obj).displayed.mesh
        in_world = replace(mesh, vertices=moved(mesh.vertices, world_matrix(obj)))
        planes.append((yield from remote(find_symmetry, in_world)))
    sides = list(map(_Side, objects, planes))
    made = []
    for name in names:
        images = [(side, side.images[name.casefold()]) for side in sides if name.casefold() in side.images]
        if not images or any(side.name_at(point) == spelling(side.obj, name) for side, point in images):
            continue  # on the midline
        flipped = bpy.utils.flip_name(name)
        twins = (flipped if flipped != name else side.name_at(point) for side, point in images)
        twin = next(filter(None, twins), None) or new_name(images[0][0].obj)
        for side, point in images:
            wanted = not has(side.obj, twin) or (twin == flipped and len(names) == 1)
            if wanted and side.shapes.displayed.gap(point) <= _NO_OTHER_SIDE * side.shapes.displayed.diagonal:
                put_marker(side.obj, twin, point, side.shapes)
                made.append(twin)
    if not made:
        which = f"Marker {names[0]}" if len(names) == 1 else "Every marker"
        raise InputError(f"{which} lies on the midline, is mirrored already, or has no surface opposite it")
    return list(dict.fromkeys(made))


class _Side:
    """An object's markers as they were before the mirroring."""

    def __init__(self, obj: bpy.types.Object, plane: Symmetry) -> None:
        self.obj, self.shapes = obj, Shapes(obj)
        self._names, self._points, matrix = names_on(obj), displayed_points(self.shapes), world_matrix(obj)
        images = moved(plane.mirrored(moved(self._points, matrix)), np.linalg.pinv(matrix))
        self.images = dict(zip(map(str.casefold, self._names), images, strict=True))

    def name_at(self, point: Floats) -> str | None:
        gaps = length(self._points - point)
        near = gaps.min() <= _SAME_PLACE * self.shapes.displayed.diagonal
        return self._names[gaps.argmin()] if near else None
