"""Settings."""

import bpy


class RigSettings(bpy.types.PropertyGroup):
    pass


CLASSES: tuple[type, ...] = (RigSettings,)
