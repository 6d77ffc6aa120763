"""Finding our shape keys again after the user has renamed them. A key can hold no property of ours."""

from collections.abc import Iterable
from math import dist, hypot
from typing import Any

import bpy

_MARKS = "densecorr_marks"  # a custom property of the shape keys: by name, what tells each key apart
MORPHS = "densecorr_morphs"  # another, with the name of a baked key a line
_SLIDER = -3  # where the range of a model's slider starts
_PROBES = 8  # vertices


def mark(key: bpy.types.ShapeKey) -> None:
    keys: Any = key.id_data
    if _MARKS not in keys:
        keys[_MARKS] = {}
    keys[_MARKS][key.name] = _traits(key)


def find_keys(keys: Any, names: Iterable[str], but: object = None) -> dict[str, bpy.types.ShapeKey]:  # noqa: ANN401
    """By the name that each was given. Those that have been deleted are left out."""
    present, names = {key.name: key for key in keys.key_blocks[1:] if key != but}, list(names)
    found, marks = {name: present[name] for name in names if name in present}, keys.get(_MARKS, {})
    if lost := [name for name in names if name not in found and name in marks and any(marks[name])]:
        others = {name: _traits(key) for name, key in present.items() if name not in found}
        for name in lost:
            slack = 1e-3 * hypot(*(own := marks[name][:])[1:])
            if new := next((new for new, traits in others.items() if dist(traits, own) <= slack), None):
                found[name] = present[new]
                del others[new]
    return found


def morph_keys(obj: bpy.types.Object | None) -> list[bpy.types.ShapeKey]:
    """The baked ones, in the order of the object's list of shape keys."""
    keys = obj.data.shape_keys if obj and obj.type == "MESH" else None
    if keys is None:
        return []
    names = {key.name for key in find_keys(keys, keys.get(MORPHS, "").split("\n")).values()}
    return [key for key in keys.key_blocks[1:] if key.name in names]


def expression_keys(obj: bpy.types.Object) -> list[bpy.types.ShapeKey]:
    """Those that a warp solves for: not muted ones, baked morphs or a model's sliders."""
    keys = obj.data.shape_keys
    if keys is None or not keys.use_relative:
        return []
    baked = morph_keys(obj)
    return [
        key for key in keys.key_blocks[1:] if not key.mute and key.slider_min > _SLIDER and key not in baked
    ]


def _traits(key: Any) -> list[float]:  # noqa: ANN401
    """Whether it has a slider's two-sided range, as some have no offsets, and a few of its offsets."""
    basis, count = key.id_data.reference_key.points, len(key.points)
    probes = (count * (2 * probe + 1) // (2 * _PROBES) for probe in range(_PROBES))
    offsets = [value for vertex in probes for value in key.points[vertex].co - basis[vertex].co]
    return [float(key.slider_min < 0 and not any(offsets)), *offsets]
