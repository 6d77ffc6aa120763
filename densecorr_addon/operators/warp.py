"""Warp."""

import bpy
from bpy.props import StringProperty

from ..ui.settings import WarpOptions, settings_of
from .job import Job, chosen, progress_cursor


class Warp(WarpOptions, Job):
    """Fit the reference to the target. Neither is changed until you bake"""

    bl_idname = "densecorr.warp"
    bl_label = "Warp"
    bl_options = {"UNDO"}

    reference: StringProperty(name="Reference", description="Object name", options={"SKIP_SAVE"})
    target: StringProperty(name="Target", description="Object name", options={"SKIP_SAVE"})
    model: StringProperty(
        name="Model",
        description="'none', 'head', the name of a model kept in this file, or the path of a model file",
        options={"SKIP_SAVE"},
    )

    def run(self, context: bpy.types.Context) -> None:
        from ..scene.jobs import warp_objects
        from ..scene.models import chosen_model

        settings = settings_of(context)
        reference = chosen(self.reference, bpy.data.objects, settings.reference, "reference")
        target = chosen(self.target, bpy.data.objects, settings.target, "target")
        options = {
            name: getattr(self if self.properties.is_property_set(name) else settings, name)
            for name in WarpOptions.__annotations__
        }
        result = settings.result
        with progress_cursor(context) as progress:
            warp_objects(reference, target, chosen_model(settings, self.model), options, result, progress)
        for note in result.notes.splitlines():
            self.report({"WARNING"}, note)
        verdict = f"{result.verdict.capitalize()}: {result.reason}"
        self.report({"INFO" if result.verdict == "good" else "WARNING"}, verdict)
