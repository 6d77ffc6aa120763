"""The DenseCorr tab of the 3D viewport's sidebar."""

import textwrap
from typing import Any

import bpy

from .settings import settings_of

_VERDICT_ICONS: dict[str, Any] = {"good": "CHECKMARK", "check": "ERROR", "failed": "CANCEL"}


class _Sidebar(bpy.types.Panel):
    bl_space_type = "VIEW_3D"
    bl_region_type = "UI"
    bl_category = "DenseCorr"

    def form(self) -> bpy.types.UILayout:
        column = self.layout.column()
        column.use_property_split, column.use_property_decorate = True, False
        return column


class MeshesPanel(_Sidebar):
    bl_idname = "DENSECORR_PT_meshes"
    bl_label = "Meshes"

    def draw(self, context: bpy.types.Context) -> None:
        layout = self.form()
        layout.prop(settings_of(context), "reference")
        layout.prop(settings_of(context), "target")


class ModelPanel(_Sidebar):
    bl_idname = "DENSECORR_PT_model"
    bl_label = "Model"

    def draw(self, context: bpy.types.Context) -> None:
        layout, settings = self.layout, settings_of(context)
        layout.row().prop(settings, "model_source", expand=True)
        if settings.model_source == "OWN":
            self.form().prop(settings, "collection")
            layout.operator("densecorr.train")
            self.form().prop(settings, "model")
            row = layout.row(align=True)
            row.operator("densecorr.load_model", text="Load")
            row.operator("densecorr.save_model", text="Save")
            row.operator("densecorr.delete_model", text="Delete")
        if settings.model_source != "NONE":
            layout.operator("densecorr.add_model_mesh", icon="ADD")


class MarkersPanel(_Sidebar):
    bl_idname = "DENSECORR_PT_markers"
    bl_label = "Markers"
    bl_options = {"DEFAULT_CLOSED"}

    def draw(self, context: bpy.types.Context) -> None:
        layout = self.form()
        layout.prop(settings_of(context), "markers")
        layout.prop(settings_of(context), "target_markers")


class RegionsPanel(_Sidebar):
    bl_idname = "DENSECORR_PT_regions"
    bl_label = "Vertex Groups"
    bl_options = {"DEFAULT_CLOSED"}

    def draw(self, context: bpy.types.Context) -> None:
        layout, settings = self.form(), settings_of(context)
        owners = {"exclude": settings.reference, "pin": settings.reference, "target_exclude": settings.target}
        for name, owner in owners.items():
            if owner:
                layout.prop_search(settings, name, owner, "vertex_groups")
            else:
                layout.prop(settings, name, icon="GROUP_VERTEX")


class WarpPanel(_Sidebar):
    bl_idname = "DENSECORR_PT_warp"
    bl_label = "Warp"

    def draw(self, context: bpy.types.Context) -> None:
        layout, settings = self.form(), settings_of(context)
        column = layout.column()
        column.prop(settings, "stiffness")
        column.prop(settings, "detail", slider=True)
        column = layout.column()
        column.use_property_split = False
        column.prop(settings, "keep_placement")
        column.prop(settings, "two_way")
        row = layout.row()
        row.scale_y = 1.4
        row.operator("densecorr.warp", icon="MOD_SHRINKWRAP")


class ResultPanel(_Sidebar):
    bl_idname = "DENSECORR_PT_result"
    bl_label = "Result"

    def draw(self, context: bpy.types.Context) -> None:
        layout, result = self.layout, settings_of(context).result
        if result.verdict:
            box = layout.box()
            box.alert = result.verdict == "failed"
            title = f"{result.verdict.capitalize()}: {result.target_name}"
            box.label(text=title, icon=_VERDICT_ICONS[result.verdict], translate=False)
            for remark in (result.reason, *result.notes.splitlines()):
                _paragraph(box, remark, context)
        row = layout.row()
        row.scale_y = 1.4
        row.operator("densecorr.bake", icon="SHAPEKEY_DATA")
        keys = result.reference and result.reference.data.shape_keys
        if keys and (key := keys.key_blocks.get(result.key)):
            layout.prop(key, "value", text=key.name, slider=True, translate=False)
        layout.operator("densecorr.store_measures")


def _paragraph(layout: bpy.types.UILayout, text: str, context: bpy.types.Context) -> None:
    """Labels do not wrap by themselves."""
    letters = int((context.region.width / context.preferences.system.ui_scale - 60) / 6)
    column = layout.column(align=True)
    column.scale_y = 0.8
    for line in textwrap.wrap(text, max(letters, 16)):
        column.label(text=line, translate=False)
