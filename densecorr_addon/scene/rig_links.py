"""What points from one data-block of a rig to another."""

from collections.abc import Iterator, Mapping
from typing import Any

import bpy

_PLACING = ("location", "rotation_", "scale", "delta_")


def redirect(block: bpy.types.ID, copies: Mapping[bpy.types.ID, bpy.types.ID]) -> None:
    """Makes the block's drivers, modifiers and constraints use the copies in place of their originals."""
    for curve in drivers(block):
        for target in driver_targets(curve):
            if target.id and target.id in copies:
                target.id = copies[target.id]
    if isinstance(block, bpy.types.Object):
        bones = block.pose.bones if block.pose else ()
        constraints = [each for owner in (block, *bones) for each in owner.constraints]
        targets = [one for each in constraints for one in getattr(each, "targets", ())]
        for holder in (*block.modifiers, *constraints, *targets):
            _redirect_pointers(holder, copies)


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


def places_itself(obj: bpy.types.Object) -> bool:
    """Whether animation may take the object back from where it is put."""
    animation = obj.animation_data
    if animation is None:
        return False
    actions = [animation.action, *(strip.action for track in animation.nla_tracks for strip in track.strips)]
    curves = [*animation.drivers, *(curve for action in actions if action for curve in _curves(action))]
    return any(curve.data_path.startswith(_PLACING) for curve in curves)


def _curves(action: Any) -> list[bpy.types.FCurve]:  # noqa: ANN401
    if hasattr(action, "fcurves") and not getattr(action, "layers", None):  # before layered actions
        return list(action.fcurves)
    bags = (bag for layer in action.layers for strip in layer.strips for bag in strip.channelbags)
    return [curve for bag in bags for curve in bag.fcurves]
