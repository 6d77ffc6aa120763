"""Copies of a rig's objects, and their places in the copied hierarchy."""

from typing import Any

import bpy
import numpy as np
from bpy.types import Object
from mathutils import Matrix

from ...core.arrays import Floats
from .rig_family import socket
from .rig_links import places_itself


def duplicate(
    obj: Object, name: str, blocks: dict[Any, Any], added: list[bpy.types.ID], *, own_data: bool
) -> None:
    """Notes in `blocks` what stands for each original, and in `added` all that is new."""
    actions = set(bpy.data.actions)
    copy = blocks[obj] = obj.copy()
    added.append(copy)
    copy.name = name
    if own_data:
        copy.data = blocks[obj.data] = obj.data.copy()
        added.append(copy.data)
        copy.data.name = name
        if keys := getattr(obj.data, "shape_keys", None):
            blocks[keys] = copy.data.shape_keys
            added.append(blocks[keys])
    added += set(bpy.data.actions) - actions  # the preferences say whether actions are copied along


def place(
    obj: Object,
    copies: dict[Object, Object],
    places: dict[Object, Floats],
    rests: dict[Object, Floats],
    added: list[bpy.types.ID],
) -> None:
    """A child keeps its own location, rotation and scale, which may be animated."""
    copy, inverse = copies[obj], obj.matrix_parent_inverse.copy()
    if obj.parent in copies:
        copy.parent = copies[obj.parent]
        copy.parent_type, copy.parent_bone, copy.matrix_parent_inverse = (
            obj.parent_type,
            obj.parent_bone,
            inverse,
        )
        if obj in places:
            frame = np.linalg.solve(places[obj.parent] @ socket(copy), places[obj])
            copy.matrix_parent_inverse = Matrix(frame @ np.linalg.inv(obj.matrix_basis))
    elif obj in places:
        copy.parent = None
        copy.matrix_world = Matrix(places[obj])
        kept = np.allclose(
            np.array(copy.matrix_basis), places[obj], atol=1e-4 * np.abs(places[obj][:3, :3]).max()
        )
        if places_itself(obj) or not kept:  # an object alone cannot hold a shear
            stand = bpy.data.objects.new(f"{copy.name} Place", None)
            added.append(stand)
            bpy.context.scene.collection.objects.link(stand)
            change = places[obj] @ np.linalg.inv(rests[obj])
            stand.matrix_world = Matrix(change)
            copy.parent, copy.parent_type = stand, "OBJECT"
            for name in ("location", "rotation_euler", "rotation_quaternion", "rotation_axis_angle", "scale"):
                setattr(copy, name, getattr(obj, name))
            copy.matrix_parent_inverse = Matrix(rests[obj] @ np.linalg.inv(obj.matrix_basis))
