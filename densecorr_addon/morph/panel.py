"""The Morph panel: bake, try the key, animate."""

import bpy

from ..runtime import background
from ..runtime.operators import settings_of
from ..runtime.panels import Sidebar, big, job_button, paragraph
from .properties import baked_key, morph_keys, morphing

_MOST_SLIDERS = 6


class MorphPanel(Sidebar):
    bl_idname = "DENSECORR_PT_morph"
    bl_label = "Morph"

    def draw(self, context: bpy.types.Context) -> None:
        settings = settings_of(context)
        layout, morph, many = self.layout, settings.morph, len(settings.results) > 1
        layout.row().prop(morph, "mode", expand=True)
        row = layout.row()
        row.prop(morph, "colour")
        size = row.row()
        size.active = morph.colour
        size.prop(morph, "size", text="")
        icon = "SHAPEKEY_DATA" if morph.mode == "KEY" else "OUTLINER_OB_MESH"
        job_button(big(layout), "bake", text="Bake All" if many else "Bake", icon=icon)
        if many and settings.result and not background.now.run:
            layout.operator("densecorr.bake", text="Bake Selected").target = settings.result.name

        keys = morph_keys(morphing(context))
        selected = baked_key(settings.result)
        shown = keys if len(keys) <= _MOST_SLIDERS else [selected or keys[-1]]
        column = layout.column(align=True)
        for key in shown:
            column.prop(key, "value", text=key.name, slider=True, translate=False)

        if keys and morph.colour and context.space_data.shading.type == "SOLID":
            paragraph(layout, "Colour shows in Material Preview.", context)

        layout.separator()
        column = layout.column()
        column.active = bool(keys)
        row = column.row(align=True)
        row.prop(morph, "frame_start")
        row.prop(morph, "frame_end")
        row = column.row()
        row.prop(morph, "back")
        if len(keys) > 1:
            row.prop(morph, "every")
        layout.operator("densecorr.animate", icon="ANIM")


class MeasuresPanel(Sidebar):
    bl_idname = "DENSECORR_PT_measures"
    bl_parent_id = MorphPanel.bl_idname
    bl_label = "Measures"
    bl_options = {"DEFAULT_CLOSED"}

    def draw(self, context: bpy.types.Context) -> None:
        self.layout.operator("densecorr.store_measures")
