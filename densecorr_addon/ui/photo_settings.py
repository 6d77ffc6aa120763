"""Settings."""

import bpy


class PhotoSettings(bpy.types.PropertyGroup):
    pass


CLASSES: tuple[type, ...] = (PhotoSettings,)
