"""An object with its markers, each of which is tied both to its own mesh and to what is displayed."""

from collections.abc import Sequence
from dataclasses import replace
from itertools import repeat
from typing import Any

import bpy
import numpy as np
from numpy.typing import ArrayLike

from ...core import InputError, Landmarks, Mesh, Subject
from ...core.arrays import Floats, length
from ...core.geometry.mesh import moved, transformed
from ..runtime.steps import Steps
from ..scene.read import expressions, reading, world_matrix
from .properties import markers_of, names_on, spelling
from .ties import Shapes, TieSurface, copy_tie

_MAX_MARKERS = 2000
_NEAR = 0.01  # of the diagonal: how far a marker goes to meet a surface that was edited


def object_landmarks(obj: bpy.types.Object, mesh: Mesh) -> Landmarks | None:
    """The markers in the object's own coordinates, on `mesh`: the object at rest or as displayed."""
    if not markers_of(obj):
        return None
    shapes, surface = Shapes(obj), TieSurface(mesh)
    return Landmarks(np.array([_located(m, shapes, surface) for m in markers_of(obj)]), tuple(names_on(obj)))


def add_markers(obj: bpy.types.Object, landmarks: Landmarks) -> list[str]:
    """Adds or moves markers, on the object at rest or as displayed, whichever the points lie nearer to."""
    require_own(obj)
    if len(landmarks.points) > _MAX_MARKERS:
        raise InputError(f"{len(landmarks.points):,} markers are more than the limit of {_MAX_MARKERS:,}")
    points = by_name(landmarks)
    shapes, some = Shapes(obj), list(points.values())[:: 1 + len(points) // 10]
    at_rest = sum(map(shapes.at_rest.gap, some)) <= sum(map(shapes.displayed.gap, some))
    for name, point in points.items():
        _tie(_named(obj, name), shapes, point, at_rest)
    return list(points)


def by_name(landmarks: Landmarks) -> dict[str, Floats]:
    """Points without a name are numbered, and missing ones are left out."""
    given = enumerate(zip(landmarks.names or repeat(""), landmarks.points, strict=False), 1)
    return {name or str(row): point for row, (name, point) in given if np.isfinite(point).all()}


def put_in_world(obj: bpy.types.Object, name: str, point: ArrayLike) -> None:
    put_marker(obj, name, moved(np.array(point), np.linalg.pinv(world_matrix(obj))))


def put_marker(obj: bpy.types.Object, name: str, point: ArrayLike, shapes: Shapes | None = None) -> None:
    """Adds the marker, or moves it, to the displayed surface's nearest place."""
    require_own(obj)
    shapes = shapes or Shapes(obj)
    on_surface = shapes.displayed.nearest(np.array(point))
    _tie(_named(obj, spelling(obj, name)), shapes, on_surface, at_rest=False)


def displayed_points(shapes: Shapes) -> Floats:
    """(k, 3) in the object's own coordinates."""
    return np.array([_located(m, shapes, shapes.displayed) for m in markers_of(shapes.obj)]).reshape(-1, 3)


def settle(obj: bpy.types.Object) -> None:
    """After an edit: notes where the markers are now, and ties again those whose triangle is gone."""
    shapes = Shapes(obj, read_only=True)
    rest = shapes.at_rest
    for marker in markers_of(obj) if rest.diagonal else ():
        alike = not _on_modified(marker)
        if rest.holds(marker.at_rest):
            marker.at_rest.point = rest.point_of(marker.at_rest)
        else:
            rest.tie(marker.at_rest, _located(marker, shapes, rest))
        if alike:
            copy_tie(marker.at_rest, marker.displayed)


def tie_to_display(obj: bpy.types.Object) -> None:
    """After a modifier has changed the displayed polygons, so that drawing need not search them."""
    shapes = Shapes(obj)
    shown = shapes.displayed
    for marker in markers_of(obj) if shown.diagonal else ():
        if not shown.holds(marker.at_rest) and not shown.holds(marker.displayed):
            shown.tie(marker.displayed, _located(marker, shapes, shown))


def require_own(obj: bpy.types.Object) -> None:
    if obj.library or obj.override_library:
        raise InputError(f"'{obj.name}' is linked from another file; make it local to give it markers")


def _named(obj: bpy.types.Object, name: str) -> Any:  # noqa: ANN401
    marker = markers_of(obj).get(name) or markers_of(obj).add()
    marker.name = name
    return marker


def _tie(marker: Any, shapes: Shapes, point: Floats, at_rest: bool) -> None:  # noqa: ANN401
    if at_rest:
        shapes.at_rest.tie(marker.at_rest, point)
        copy_tie(marker.at_rest, marker.displayed)
        if not shapes.displayed.holds(marker.at_rest):
            shown = shapes.displayed.nearest(shapes.cage.point_of(marker.at_rest))
            shapes.displayed.tie(marker.displayed, shown)
    else:
        shapes.displayed.tie(marker.displayed, point)
        copy_tie(marker.displayed, marker.at_rest)
        if not shapes.at_rest.holds(marker.displayed):
            shapes.cage.tie(marker.at_rest, shapes.cage.nearest(point))
        marker.at_rest.point = shapes.at_rest.point_of(marker.at_rest)


def _on_modified(marker: Any) -> bool:  # noqa: ANN401
    return bool(marker.displayed.counts[:] != marker.at_rest.counts[:])


def _located(marker: Any, shapes: Shapes, surface: TieSurface) -> Floats:  # noqa: ANN401
    for tie in (marker.at_rest, marker.displayed):
        if surface.holds(tie):
            return surface.point_of(tie)
    if not (near := _NEAR * surface.diagonal):
        return np.array(marker.at_rest.point)
    if _on_modified(marker) and surface.gap(point := np.array(marker.displayed.point)) <= near:
        return surface.nearest(point)  # perhaps on a mirrored half, which the object's own mesh lacks
    if shapes.obj.mode != "EDIT" and shapes.at_rest.holds(marker.at_rest):  # only the modifiers changed
        return surface.nearest(shapes.cage.point_of(marker.at_rest))
    # Where the surface was cut away, the marker stays in the air, and does not jump to a wrong place.
    nearest = surface.nearest(point := np.array(marker.at_rest.point))
    return nearest if length(nearest - point) <= near else point


def subject(
    obj: bpy.types.Object,
    exclude: Sequence[str] = (),
    pin: Sequence[str] = (),
    *,
    at_rest: bool = False,
    keep_groups: bool = False,
    keys: bool = False,
) -> Steps[Subject]:
    """The object in world space, with its markers, the named vertex groups and perhaps its `keys`."""
    mesh = yield from reading(obj, at_rest=at_rest, groups=any([keep_groups, *exclude, *pin]))
    mesh = replace(mesh, keys=expressions(obj)) if keys else mesh
    matrix, marks = world_matrix(obj), object_landmarks(obj, mesh)
    in_world = transformed(mesh if keep_groups else replace(mesh, groups={}), matrix)
    marks = marks and Landmarks(moved(marks.points, matrix), marks.names)
    return Subject(in_world, marks, mesh.union(exclude), mesh.union(pin))
