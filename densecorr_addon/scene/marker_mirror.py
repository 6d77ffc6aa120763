"""Markers copied to the other side of each object's own plane of symmetry."""

from collections.abc import Sequence
from dataclasses import replace

import bpy
import numpy as np

from ...core import InputError
from ...core.arrays import Floats, length
from ...core.geometry.symmetry import Symmetry, find_symmetry
from ..steps import Steps, remote
from .combine import moved
from .marker_names import has, names_on, new_name, spelling
from .marker_shapes import Shapes
from .markers import displayed_points, put_marker, require_own
from .read import world_matrix

# As shares of the mesh's diagonal:
SAME_PLACE = 0.015
NO_OTHER_SIDE = 0.04  # a mirror image this far from the surface has nothing to lie on


def mirror_markers(objects: Sequence[bpy.types.Object], names: Sequence[str]) -> Steps[list[str]]:
    """Mirrors the named markers on each object that has them, and returns the names of the images.

    An image that exists already is moved only if its name says that it is one, and it alone is asked for.
    """
    planes = []
    for obj in (objects := [obj for obj in objects if any(has(obj, name) for name in names)]):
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
            if wanted and side.shapes.displayed.gap(point) <= NO_OTHER_SIDE * side.shapes.displayed.diagonal:
                put_marker(side.shapes, twin, point)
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
        return (
            self._names[gaps.argmin()] if gaps.min() <= SAME_PLACE * self.shapes.displayed.diagonal else None
        )
