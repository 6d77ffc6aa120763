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
    copy, inverse, unbasis = (
        copies[obj],
        obj.matrix_parent_inverse.copy(),
        np.linalg.pinv(np.array(obj.matrix_basis)),
    )
    if obj.parent and obj.parent in copies:
        copy.parent = copies[obj.parent]
        copy.parent_type, copy.parent_bone, copy.matrix_parent_inverse = (
            obj.parent_type,
            obj.parent_bone,
            inverse,
        )
        if obj in places:
            frame = np.linalg.solve(places[obj.parent] @ socket(copy), places[obj])
            copy.matrix_parent_inverse = Matrix((frame @ unbasis).tolist())
    elif obj in places:
        copy.parent, wanted = None, Matrix(places[obj].tolist())
        shear = np.array(Matrix.LocRotScale(*wanted.decompose())) - places[obj]
        if not places_itself(obj) and np.abs(shear[:3, :3]).max() < 1e-4 * np.abs(places[obj][:3, :3]).max():
            copy.matrix_world = wanted
            return
        added.append(stand := bpy.data.objects.new(f"{copy.name} Place", None))
        bpy.context.scene.collection.objects.link(stand)
        stand.matrix_world = Matrix((places[obj] @ np.linalg.inv(rests[obj])).tolist())
        copy.parent, copy.parent_type = stand, "OBJECT"
        copy.matrix_parent_inverse = Matrix((rests[obj] @ unbasis).tolist())
