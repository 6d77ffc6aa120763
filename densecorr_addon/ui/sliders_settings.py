"""Settings."""

import bpy


class SliderSettings(bpy.types.PropertyGroup):
    pass


CLASSES: tuple[type, ...] = (SliderSettings,)
