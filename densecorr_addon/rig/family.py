"""The objects that make up a rig, where they stand at rest, and what points from one to another."""

from collections.abc import Collection, Iterator, Mapping
from typing import Any

import bpy
import numpy as np
from mathutils import Matrix

from ...core.arrays import Floats
from ..scene.nodes import action_curves
from ..scene.read import world_matrix

_PLACING = ("location", "rotation_", "scale", "delta_")


def family(reference: bpy.types.Object, strangers: Collection[bpy.types.Object]) -> list[bpy.types.Object]:
    """The reference, its armatures, what those deform, and the children of all these. Parents come first."""
    members = {reference}
    candidates = [obj for obj in reference.users_scene[0].objects if obj not in strangers]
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


def redirect(block: bpy.types.ID, copies: Mapping[bpy.types.ID, bpy.types.ID]) -> None:
    """Makes the block's drivers, modifiers and constraints use the copies in place of their originals."""
    for curve in drivers(block):
        for target in driver_targets(curve):
            if target.id and target.id in copies:
                target.id = copies[target.id]
    if isinstance(block, bpy.types.Object):
        constraints = constraints_of(block)
        targets = [one for each in constraints for one in getattr(each, "targets", ())]
        for holder in (*block.modifiers, *constraints, *targets):
            _redirect_pointers(holder, copies)
        for modifier in block.modifiers:
            if modifier.type == "NODES":
                _redirect_inputs(modifier, copies)
    elif isinstance(block, bpy.types.Curve | bpy.types.Curves):  # their bevel, or the surface of hair
        _redirect_pointers(block, copies)


def constraints_of(obj: bpy.types.Object) -> list[Any]:
    """Its own, and those of its bones."""
    return [each for owner in (obj, *(obj.pose.bones if obj.pose else ())) for each in owner.constraints]


def drivers(block: Any) -> list[bpy.types.FCurve]:  # noqa: ANN401
    animation = getattr(block, "animation_data", None)
    return list(animation.drivers) if animation else []


def driver_targets(curve: bpy.types.FCurve) -> Iterator[bpy.types.DriverTarget]:
    return (target for variable in curve.driver.variables for target in variable.targets)


def _redirect_pointers(holder: Any, copies: Mapping[bpy.types.ID, bpy.types.ID]) -> None:  # noqa: ANN401
    for entry in holder.bl_rna.properties:
        value = entry.type == "POINTER" and not entry.is_readonly and getattr(holder, entry.identifier)
        if isinstance(value, bpy.types.ID) and value in copies:
            setattr(holder, entry.identifier, copies[value])


def _redirect_inputs(modifier: Any, copies: Mapping[bpy.types.ID, bpy.types.ID]) -> None:  # noqa: ANN401
    if hasattr(modifier, "properties"):  # from Blender 5.2
        inputs = modifier.properties.inputs if modifier.node_group else None
        for entry in inputs.bl_rna.properties if inputs else ():
            if entry.type == "POINTER" and entry.identifier != "rna_type":
                _redirect_pointers(getattr(inputs, entry.identifier), copies)
        return
    for name, value in modifier.items():
        if isinstance(value, bpy.types.ID) and value in copies:
            modifier[name] = copies[value]


def places_itself(obj: bpy.types.Object) -> bool:
    """Whether animation may take the object back from where it is put."""
    animation = obj.animation_data
    if animation is None:
        return False
    actions = [animation.action, *(strip.action for track in animation.nla_tracks for strip in track.strips)]
    curves = [*animation.drivers, *(curve for action in actions if action for curve in action_curves(action))]
    return any(curve.data_path.startswith(_PLACING) for curve in curves)
