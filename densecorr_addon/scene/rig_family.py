"""The objects that make up a rig, and where they stand at rest."""

from collections.abc import Collection

import bpy
import numpy as np
from mathutils import Matrix

from ...core.arrays import Floats
from .read import world_matrix


def family(reference: bpy.types.Object, strangers: Collection[bpy.types.Object]) -> list[bpy.types.Object]:
    """The reference, its armatures, what those deform, and the children of all these. Parents come first."""
    members, candidates = (
        {reference},
        [obj for obj in reference.users_scene[0].objects if obj not in strangers],
    )
    while True:
        more = {rig for obj in members for rig in _armatures(obj)}
        more |= {obj for obj in candidates if obj.parent in members or members & _armatures(obj)}
        if more <= members:
            return sorted(members, key=lambda obj: (len(_ancestors(obj)), obj.name))
        members |= more


def _ancestors(obj: bpy.types.Object) -> list[bpy.types.Object]:
    return [obj.parent, *_ancestors(obj.parent)] if obj.parent else []


def _armatures(obj: bpy.types.Object) -> set[bpy.types.Object]:
    deforming = {m.object for m in obj.modifiers if isinstance(m, bpy.types.ArmatureModifier) and m.object}
    return deforming | ({obj.parent} if obj.parent and obj.parent.type == "ARMATURE" else set())


def rides_on_vertices(obj: bpy.types.Object, members: Collection[bpy.types.Object]) -> bool:
    """Whether it follows its parent's change of shape by itself."""
    line = [obj, *_ancestors(obj)]
    return any(each.parent in members and each.parent_type.startswith("VERTEX") for each in line)


def rest_matrix(obj: bpy.types.Object, members: Collection[bpy.types.Object]) -> Floats:
    """Its world matrix with the rig's bones at rest, and without the constraints of children."""
    if obj.parent is None or obj.parent not in members:
        return world_matrix(obj)
    above = rest_matrix(obj.parent, members) @ socket(obj)
    return above @ np.array(obj.matrix_parent_inverse) @ np.array(obj.matrix_basis)


def socket(obj: bpy.types.Object) -> Floats:
    """The frame that the object hangs in at rest, in its parent's coordinates."""
    on_bone = obj.parent_type == "BONE" and obj.parent.type == "ARMATURE"
    bone = obj.parent.data.bones.get(obj.parent_bone) if on_bone else None
    if bone is None or bone.use_relative_parent:
        return np.eye(4)
    return np.array(bone.matrix_local @ Matrix.Translation((0, bone.length, 0)))
