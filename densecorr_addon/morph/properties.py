"""The settings of Bake and Animate Morph, and which shape keys are baked morphs."""

from typing import Any

import bpy
from bpy.props import BoolProperty, EnumProperty, IntProperty

from ..runtime.operators import settings_of
from ..warp.properties import StoredResult

_NAMES = "densecorr_morphs"  # a custom property of the shape keys, with a name a line


class BakeOptions:
    """Properties that the panel and the Bake operator both have."""

    mode: EnumProperty(
        name="Bake As",
        description="What the fit becomes",
        items=(
            ("KEY", "Shape Key", "A shape key on the reference, which morphs into the target's shape"),
            ("OBJECT", "Object", "A new object with the reference's topology, lying on the target"),
        ),
        options=set(),
    )
    colour: BoolProperty(
        name="Colour",
        description="Bake the target's texture or colours too. The material blends them in with the key",
        default=True,
        options=set(),
    )
    size: EnumProperty(
        name="Size",
        description="The width and height of the baked image",
        items=(
            ("AUTO", "Automatic", "As sharp as the target, up to 4096 pixels"),
            *((str(side), str(side), f"{side} by {side} pixels") for side in (512, 1024, 2048, 4096, 8192)),
        ),
        options=set(),
    )


class AnimateOptions:
    """Properties that the panel and the Animate Morph operator both have."""

    frame_start: IntProperty(
        name="Start", description="The frame at which the morph leaves the basis", default=1, options=set()
    )
    frame_end: IntProperty(name="End", description="The frame at which it ends", default=48, options=set())
    back: BoolProperty(name="And Back", description="End on the basis again, so that it loops", options=set())
    every: BoolProperty(
        name="All Morphs",
        description="Go through every baked key in turn, rather than to the selected result's alone",
        default=True,
        options=set(),
    )


class MorphSettings(BakeOptions, AnimateOptions, bpy.types.PropertyGroup):
    pass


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


def baked_key(result: StoredResult | None) -> bpy.types.ShapeKey | None:
    keys = result and result.reference and result.reference.data.shape_keys
    return keys.key_blocks.get(result.key) if keys and result else None


def morphing(context: bpy.types.Context) -> bpy.types.Object | None:
    """The object whose morphs the panel shows."""
    settings = settings_of(context)
    warped = settings.result.reference if settings.result else None
    return warped if morph_keys(warped) else settings.reference
