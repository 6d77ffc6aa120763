"""Keyframes that take an object through its morphs."""

from collections.abc import Sequence
from typing import Any

import bpy

from ...core import InputError
from ..scene.nodes import action_curves


def animate(keys: Sequence[bpy.types.ShapeKey], start: int, end: int, back: bool = False) -> None:
    """From the basis at `start` through each key in turn, and with `back` to the basis again at `end`.

    Only these keys' own keyframes within the range are replaced.
    """
    owner: Any = keys[0].id_data
    steps = len(keys) + back
    _check(owner, keys, start, end, steps)
    animation = owner.animation_data
    if animation and (action := animation.action) and _is_shared(action, animation):
        animation.action = action.copy()
    frames = [start + round(step * (end - start) / steps) for step in range(steps + 1)]
    for turn, key in enumerate(keys, 1):
        path, before = key.path_from_id("value"), key.value
        for curve in _curves(owner.animation_data):
            if curve.data_path == path:
                for point in reversed(curve.keyframe_points):
                    if start <= point.co.x <= end:
                        curve.keyframe_points.remove(point)
        for step in sorted({0, turn - 1, turn, min(turn + 1, steps), steps}):
            key.value = float(step == turn)
            key.keyframe_insert("value", frame=frames[step])
        key.value = before
    owner.update_tag()


def _check(owner: Any, keys: Sequence[bpy.types.ShapeKey], start: int, end: int, steps: int) -> None:  # noqa: ANN401
    if end - start < steps:
        earliest = start + steps
        raise InputError(f"The morph needs its end at frame {earliest} or later, as it starts at {start}")
    if owner.library or owner.override_library:
        raise InputError("The shape keys are linked from another file; make the mesh local first")
    if not (animation := owner.animation_data):
        return
    if animation.use_tweak_mode:
        raise InputError("An NLA strip of the shape keys is being edited; leave Tweak Mode first")
    locked = {curve.data_path for curve in _curves(animation) if curve.lock}
    for key in keys:
        if animation.drivers.find(key.path_from_id("value")):
            raise InputError(f"The shape key '{key.name}' has a driver, which would override its keyframes")
        if key.path_from_id("value") in locked:
            raise InputError(f"The animation of the shape key '{key.name}' is locked; unlock it first")


def _is_shared(action: Any, animation: Any) -> bool:  # noqa: ANN401
    """Whether anything else plays the same curves. From Blender 4.4, other slots have their own."""
    slot = getattr(animation, "action_slot", None)
    users = len(slot.users()) if slot else action.users - action.use_fake_user
    in_strips = any(strip.action == action for track in animation.nla_tracks for strip in track.strips)
    return bool(action.library) or users > 1 or in_strips


def _curves(animation: Any) -> list[bpy.types.FCurve]:  # noqa: ANN401
    slot = getattr(animation, "action_slot", True)  # None if the action has none for these keys
    return action_curves(animation.action, slot) if animation and animation.action and slot else []
