"""The settings of Bake and Animate Morph."""

import bpy
from bpy.props import BoolProperty, EnumProperty, IntProperty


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


CLASSES: tuple[type, ...] = (MorphSettings,)
