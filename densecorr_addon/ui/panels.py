"""The top of the DenseCorr tab in the 3D viewport's sidebar: what goes into a warp."""

from functools import cache

import bpy

from .. import running, worker
from .layout import Sidebar, big, job_button, progress_bar
from .settings import settings_of


@cache
def _warm_up_once() -> None:
    """Whoever opens the tab is about to need the worker and the core."""
    portions = worker.warm_up()
    bpy.app.timers.register(lambda: 0.02 if next(portions, True) is None else None)


def draw_progress(header: bpy.types.Header, context: bpy.types.Context) -> None:
    """In the status bar, where it shows whichever panels are open."""
    if run := running.now.run:
        row = header.layout.row()
        row.ui_units_x = 12
        progress_bar(row, run)


class MeshesPanel(Sidebar):
    bl_idname = "DENSECORR_PT_meshes"
    bl_label = "Meshes"

    def draw(self, context: bpy.types.Context) -> None:
        _warm_up_once()
        layout, settings = self.form(), settings_of(context)
        layout.prop(settings, "reference")
        row = layout.row(align=True)
        row.prop(settings, "target" if settings.target_kind == "OBJECT" else "targets")
        kinds = row.row(align=True)
        kinds.use_property_split = False
        kinds.prop(settings, "target_kind", icon_only=True)
        if not settings.reference:
            job_button(self.layout, "load_example", icon="MONKEY")


class ModelPanel(Sidebar):
    bl_idname = "DENSECORR_PT_model"
    bl_label = "Model"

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


class WarpPanel(Sidebar):
    bl_idname = "DENSECORR_PT_warp"
    bl_label = "Warp"

    def draw(self, context: bpy.types.Context) -> None:
        layout, settings = self.form(), settings_of(context)
        layout.prop(settings, "stiffness")
        layout.prop(settings, "detail", slider=True)
        target = settings.target if settings.target_kind == "OBJECT" else settings.targets
        # The operator's poll cannot ask for these, since scripts may name them as arguments.
        lacking = "a reference" if not settings.reference else "" if target else "a target"
        row = big(self.layout)
        row.enabled = not lacking
        job_button(row, "warp", icon="MOD_SHRINKWRAP", text=f"Choose {lacking} first" if lacking else "Warp")


class AdvancedPanel(Sidebar):
    bl_idname = "DENSECORR_PT_warp_advanced"
    bl_parent_id = WarpPanel.bl_idname
    bl_label = "Advanced"
    bl_options = {"DEFAULT_CLOSED"}

    def draw(self, context: bpy.types.Context) -> None:
        layout, settings = self.form(), settings_of(context)
        layout.prop(settings, "method")
        layout.prop(settings, "keep_placement")
        layout.prop(settings, "two_way")
        owners = {"exclude": settings.reference, "pin": settings.reference, "target_exclude": settings.target}
        for name, owner in owners.items():
            if owner:
                layout.prop_search(settings, name, owner, "vertex_groups")
            else:
                layout.prop(settings, name, icon="GROUP_VERTEX")


INPUTS = (MeshesPanel, ModelPanel)
WARP = (WarpPanel, AdvancedPanel)
