"""Settings."""

import bpy


class MarkerSettings(bpy.types.PropertyGroup):
    pass


CLASSES: tuple[type, ...] = (MarkerSettings,)
