"""Keyframes that take an object through its morphs, or through a take."""

from collections.abc import Mapping, Sequence
from typing import Any

import bpy

from ...core import InputError
from ..scene.nodes import action_curves


def animate(keys: Sequence[bpy.types.ShapeKey], start: int, end: int, back: bool = False) -> None:
    """From the basis at `start` through each key in turn, and with `back` to the basis again at `end`."""
    steps = len(keys) + back
    if end - start < steps:
        raise InputError(
            f"The morph needs its end at frame {start + steps} or later, as it starts at {start}"
        )
    frames = [start + round(step * (end - start) / steps) for step in range(steps + 1)]
    values = {
        key.name: {
            frames[step]: float(step == turn)
            for step in sorted({0, turn - 1, turn, min(turn + 1, steps), steps})
        }
        for turn, key in enumerate(keys, 1)
    }
    _keyframe(keys[0].id_data, values, start, end)


def key_frames(obj: bpy.types.Object, keys: Mapping[int, str]) -> None:
    """Each of the named keys alone at its frame, fading into the next."""
    frames = sorted(keys)
    values = {
        keys[frame]: {each: float(each == frame) for each in frames[max(index - 1, 0) : index + 2]}
        for index, frame in enumerate(frames)
    }
    _keyframe(obj.data.shape_keys, values, frames[0], frames[-1])


def key_weights(obj: bpy.types.Object, weights: Mapping[int, Mapping[str, float]]) -> None:
    """The keys that any frame has a weight on, at every frame."""
    used = dict.fromkeys(name for each in weights.values() for name, weight in each.items() if weight)
    values = {name: {frame: each.get(name, 0.0) for frame, each in weights.items()} for name in used}
    _keyframe(obj.data.shape_keys, values, min(weights), max(weights))


def _keyframe(owner: Any, values: Mapping[str, Mapping[int, float]], start: int, end: int) -> None:  # noqa: ANN401
    """`values` are by key and frame. Only these keys' own keyframes within the range are replaced."""
    keys = [owner.key_blocks[name] for name in values]
    _check(owner, keys)
    animation = owner.animation_data
    if animation and (action := animation.action) and _is_shared(action, animation):
        animation.action = action.copy()
    curves = {curve.data_path: curve for curve in _curves(owner.animation_data)}
    for key in keys:
        if curve := curves.get(key.path_from_id("value")):
            for point in reversed(curve.keyframe_points):
                if start <= point.co.x <= end:
                    curve.keyframe_points.remove(point)
        before = key.value
        for frame, value in values[key.name].items():
            key.value = value
            key.keyframe_insert("value", frame=frame)
        key.value = before
    owner.update_tag()


def _check(owner: Any, keys: Sequence[bpy.types.ShapeKey]) -> None:  # noqa: ANN401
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
