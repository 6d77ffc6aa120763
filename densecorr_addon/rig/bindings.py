"""Modifiers and constraints that remember where things stood when they were set up, renewed on a copy."""

from collections.abc import Iterator, Mapping
from contextlib import ExitStack, contextmanager
from typing import Any

import bpy
import numpy as np
from bpy.types import Object
from mathutils import Matrix

from ...core.arrays import Floats, length
from ..scene import bulk
from ..scene.read import stand_in
from .family import constraints_of

# By a modifier's type: the operator that binds and unbinds it, and the property that says which it is.
_BINDERS = {
    "SURFACE_DEFORM": ("surfacedeform_bind", "is_bound"),
    "MESH_DEFORM": ("meshdeform_bind", "is_bound"),
    "LAPLACIANDEFORM": ("laplaciandeform_bind", "is_bind"),
    "CORRECTIVE_SMOOTH": ("correctivesmooth_bind", "is_bind"),
}


def renew_inverses(
    copies: Mapping[Object, Any], rests: Mapping[Object, Floats], places: Mapping[Object, Floats]
) -> None:
    """Of hooks and Child Of constraints, so that at rest they do to a copy what they do to its original.

    `rests` and `places` have each original's world matrix at rest, and that of its copy.
    """

    def renewed(inverse: Matrix, target: Object, bone: str, pose: Floats) -> Floats:
        old, new = _frame(target, rests[target], bone), _frame(copies[target], places[target], bone)
        return np.linalg.solve(new, pose @ old @ np.array(inverse))

    obj: Any
    for obj, place in places.items():
        copy, pose = copies[obj], place @ np.linalg.inv(rests[obj])
        for old, new in zip(obj.modifiers, copy.modifiers, strict=True):
            if old.type == "HOOK" and old.object in places:
                new.matrix_inverse = Matrix(
                    renewed(old.matrix_inverse, old.object, old.subtarget, pose).tolist()
                )
                if obj.type == "MESH":
                    before, after = bulk.rest_positions(obj.data), bulk.rest_positions(copy.data)
                    new.center = old.center[:] + (after - before)[length(before - old.center).argmin()]
        for old, new in zip(constraints_of(obj), constraints_of(copy), strict=True):
            if old.type == "CHILD_OF" and old.target in places:
                inverse = renewed(old.inverse_matrix, old.target, old.subtarget, pose)
                if old in obj.constraints[:]:  # an object's acts in world space, and a bone's in its rig's
                    inverse = inverse @ np.linalg.inv(pose)
                new.inverse_matrix, new.set_inverse_pending = Matrix(inverse.tolist()), False


def _frame(obj: Any, matrix: Floats, bone: str) -> Floats:  # noqa: ANN401
    return (
        matrix @ np.array(obj.data.bones[bone].matrix_local)
        if obj.pose and bone in obj.data.bones
        else matrix
    )


def bind_again(copies: list[Any]) -> None:
    """Each modifier that is bound, to the new shapes at rest."""
    bound = [m for obj in copies for m in obj.modifiers if m.type in _BINDERS and _is_bound(m)]
    if not bound:
        return
    with _at_rest(copies):
        for modifier in bound:
            # A surface with a dented polygon takes no binding, and the old one is better than none.
            if modifier.type != "SURFACE_DEFORM" or _would_bind(modifier):
                _rebind(modifier)


def _is_bound(modifier: Any) -> bool:  # noqa: ANN401
    return bool(getattr(modifier, _BINDERS[modifier.type][1]))


def _rebind(modifier: Any) -> None:  # noqa: ANN401
    with bpy.context.temp_override(object=modifier.id_data, active_object=modifier.id_data):
        for _ in ("unbind", "bind"):
            getattr(bpy.ops.object, _BINDERS[modifier.type][0])(modifier=modifier.name)


def _would_bind(modifier: Any) -> bool:  # noqa: ANN401
    with stand_in(modifier.id_data) as twin:
        _rebind(twin.modifiers[modifier.name])
        return _is_bound(twin.modifiers[modifier.name])


@contextmanager
def _at_rest(copies: list[Any]) -> Iterator[None]:
    with ExitStack() as undo:
        for obj in copies:
            settings: list[tuple[object, str, object]] = [(obj, "hide_viewport", False)]
            if obj.type == "ARMATURE":
                settings += [(obj.data, "pose_position", "REST")]
            elif getattr(obj.data, "shape_keys", None):
                settings += [(obj, "active_shape_key_index", 0), (obj, "show_only_shape_key", True)]
            for owner, name, value in settings:
                undo.callback(setattr, owner, name, getattr(owner, name))
                setattr(owner, name, value)
        yield
