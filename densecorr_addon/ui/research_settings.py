"""Settings."""

import bpy


class ResearchSettings(bpy.types.PropertyGroup):
    pass


CLASSES: tuple[type, ...] = (ResearchSettings,)
