"""Which of an object's shape keys are baked morphs. The panel reads this, so it needs no numpy."""

from typing import Any

import bpy

_NAMES = "densecorr_morphs"  # a custom property of the shape keys, with a name a line


def morph_keys(obj: bpy.types.Object | None) -> list[bpy.types.ShapeKey]:
    """In the order of the object's list of shape keys."""
    keys = obj.data.shape_keys if obj and obj.type == "MESH" else None
    if keys is None:
        return []
    names = set(keys.get(_NAMES, "").split("\n"))
    return [key for key in keys.key_blocks[1:] if key.name in names]


def list_morph(obj: bpy.types.Object, key: bpy.types.ShapeKey) -> None:
    keys: Any = key.id_data
    keys[_NAMES] = "\n".join(known.name for known in (*morph_keys(obj), key))
