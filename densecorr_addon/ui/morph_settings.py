"""Settings."""

import bpy


class MorphSettings(bpy.types.PropertyGroup):
    pass


CLASSES: tuple[type, ...] = (MorphSettings,)
