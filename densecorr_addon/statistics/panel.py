"""The Statistics panel."""

import bpy

from ..runtime.operators import settings_of
from ..runtime.panels import Sidebar, job_button


class StatisticsPanel(Sidebar):
    bl_idname = "DENSECORR_PT_statistics"
    bl_label = "Statistics"
    bl_options = {"DEFAULT_CLOSED"}

    def draw(self, context: bpy.types.Context) -> None:
        settings, form = settings_of(context).research, self.form()
        for name in ("limit", settings.limit.lower(), "collection", "normalised"):
            form.prop(settings, name)

        column = self.layout.column(align=True)
        column.label(text="Model")
        job_button(column, "model_summary", text="Show Summary", icon="INFO")
        job_button(column, "model_page", text="Write Page...", icon="FILE_IMAGE")
        job_button(column, "project", text="Project Specimens...", icon="SPREADSHEET")

        self.layout.label(text="Procrustes Analysis of the Specimens")
        form = self.form()
        for name in ("points", "keep_size", *(["common"] if settings.points == "MARKERS" else [])):
            form.prop(settings, name)
        column = self.layout.column(align=True)
        job_button(column, "procrustes", text="Write Scores...", icon="SPREADSHEET")
        job_button(column, "procrustes_page", text="Write Page...", icon="FILE_IMAGE")

        if settings.summary:
            subject, *facts = settings.summary.splitlines()
            column = self.layout.box().column(align=True)
            column.label(text=subject, translate=False)
            for fact in facts:
                row = column.split(factor=0.56)
                for cell in fact.split("\t", 1):
                    row.label(text=cell, translate=False)
