"""An armature's rest pose."""

from typing import Any

import bpy
import numpy as np

from ...core.arrays import Floats
from .combine import moved


def bone_ends(rig: bpy.types.Object, matrix: Floats) -> Floats:
    """(b, 2, 3) heads and tails at rest, under the matrix."""
    ends = [(bone.head_local, bone.tail_local) for bone in rig.data.bones]
    return moved(np.array(ends).reshape(-1, 2, 3), matrix)


def set_rest_pose(rig: bpy.types.Object, ends: Floats, turns: Floats) -> None:
    """Moves the bones to (b, 2, 3) `ends`, and rolls them by (b, 3, 3) `turns`, in the rig's coordinates.

    Bones can only be moved in Edit Mode, so the rig must be in the view layer, and nothing else selected.
    """
    data: Any = rig.data
    before = {bone.name: (bone.length, np.array(bone.matrix_local)[:3, 2]) for bone in data.bones}
    hidden, mirrored = rig.hide_viewport, data.use_mirror_x
    rig.hide_viewport = data.use_mirror_x = False
    bpy.context.view_layer.objects.active = rig
    bpy.ops.object.mode_set(mode="EDIT")
    try:
        bones = [data.edit_bones[name] for name in before]
        for bone, (head, tail) in zip(bones, ends, strict=True):
            bone.head, bone.tail = head, tail
        for bone, turn in zip(bones, turns, strict=True):
            bone.align_roll(turn @ before[bone.name][1])
    finally:
        bpy.ops.object.mode_set(mode="OBJECT")
        rig.select_set(False)
        rig.hide_viewport, data.use_mirror_x = hidden, mirrored
    for bone in rig.pose.bones:
        for constraint in bone.constraints:
            if isinstance(constraint, bpy.types.StretchToConstraint):
                constraint.rest_length *= bone.bone.length / before[bone.name][0]
