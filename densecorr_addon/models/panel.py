"""The Model panel."""

import bpy

from ..runtime.operators import settings_of
from ..runtime.panels import Sidebar, job_button


class ModelPanel(Sidebar):
    bl_idname = "DENSECORR_PT_model"
    bl_label = "Model"
    bl_order = 1

    def draw(self, context: bpy.types.Context) -> None:
        layout, settings = self.layout, settings_of(context)
        layout.row().prop(settings, "model_source", expand=True)
        if settings.model_source == "OWN":
            self.form().prop(settings, "collection")
            self.form().prop(settings.sliders, "labels")
            row = layout.row(align=True)
            job_button(row, "train")
            job_button(row, "bootstrap")
            self.form().prop(settings, "model")
            row = layout.row(align=True)
            row.operator("densecorr.load_model", text="Load")
            row.operator("densecorr.save_model", text="Save")
            row.operator("densecorr.delete_model", text="Delete")
        if settings.model_source != "NONE":
            job_button(layout, "add_model_mesh", icon="ADD")
