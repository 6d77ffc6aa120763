"""Operators that write the last warp into the reference."""

import bpy
from bpy.props import StringProperty

from ..ui.settings import settings_of
from .job import Job


class _ResultJob(Job):
    bl_options = {"UNDO"}

    @classmethod
    def poll(cls, context: bpy.types.Context) -> bool:
        return cls.needs(settings_of(context).result.verdict, "Warp first")


class Bake(_ResultJob):
    """Add the change of shape to the reference as a new shape key, named after the target"""

    bl_idname = "densecorr.bake"
    bl_label = "Bake"

    key_name: StringProperty(name="Name", description="Another name for the key", options={"SKIP_SAVE"})

    def run(self, context: bpy.types.Context) -> None:
        from ..scene.result import bake

        result = settings_of(context).result
        message = f"Added the shape key '{bake(result, self.key_name).name}' to '{result.reference.name}'"
        if result.verdict == "failed":
            self.report({"WARNING"}, f"{message}, from a fit that failed")
        else:
            self.report({"INFO"}, message)


class StoreMeasures(_ResultJob):
    """Store each vertex's distance, stretch, confidence and whether it is unseen as attributes"""

    bl_idname = "densecorr.store_measures"
    bl_label = "Store Measures"

    def run(self, context: bpy.types.Context) -> None:
        from ..scene.result import store_measures

        self.report({"INFO"}, f"Stored {', '.join(store_measures(settings_of(context).result))}")
