"""The Markers panel."""

from typing import Any

import bpy

from ..runtime import interface as ui
from . import properties as names
from .properties import state


class MarkerList(ui.RowList):
    """The listed object's markers, and whether each has a partner."""

    bl_idname = "DENSECORR_UL_markers"

    def draw_row(self, layout: bpy.types.UILayout, marker: Any) -> None:  # noqa: ANN401
        paired = names.has(names.other_side(marker.id_data), marker.name)
        layout.prop(marker, "label", text="", emboss=False, icon="LINKED" if paired else "UNLINKED")
        if not marker.name.isdecimal():
            number = layout.row()
            number.alignment, number.active = "RIGHT", False
            number.label(text=names.numbers()[marker.name.casefold()])


class MarkerMenu(bpy.types.Menu):
    """Import, export, and actions on all markers"""

    bl_idname = "DENSECORR_MT_markers"
    bl_label = "Marker Actions"

    def draw(self, context: bpy.types.Context) -> None:
        layout = self.layout
        layout.operator("densecorr.add_model_landmarks", icon="ADD")
        layout.separator()
        layout.operator("densecorr.mirror_markers", text="Mirror All", icon="MOD_MIRROR").all = True
        layout.operator("densecorr.remove_marker", text="Delete All", icon="X").all = True


class MarkersPanel(ui.Sidebar, label="Markers"):
    bl_order = 2

    def draw(self, context: bpy.types.Context) -> None:
        layout, settings = self.layout, names.tool_settings()
        row = layout.row(align=True)
        text = "Finish Placing" if state.placing else "Place Markers"
        row.operator("densecorr.place_markers", text=text, icon="PIVOT_CURSOR", depress=state.placing)
        row.prop(settings, "show", text="", icon="HIDE_OFF" if settings.show else "HIDE_ON")
        row.menu(MarkerMenu.bl_idname, text="", icon="DOWNARROW_HLT")
        if state.placing:
            ui.paragraph(layout, names.next_step(), context)
        listed = names.listed_object()
        layout.row().prop(settings, "side", expand=True)
        if names.markers_of(listed):
            row = layout.row()
            row.template_list(MarkerList.bl_idname, "", listed, "densecorr_markers", settings, "row", rows=3)
            column = row.column(align=True)
            column.operator("densecorr.remove_marker", text="", icon="REMOVE")
            column.operator("densecorr.mirror_markers", text="", icon="MOD_MIRROR")
        row = layout.row(align=True)
        row.operator("densecorr.import_markers", text="Import", icon="IMPORT")
        row.operator("densecorr.export_markers", text="Export", icon="EXPORT")
        if any(map(names.markers_of, names.sides())):
            row = layout.row()
            row.prop(settings, "auto_warp")
            pairs = len(names.pair_names())
            count = row.row()
            count.alignment = "RIGHT"
            count.label(text="1 pair" if pairs == 1 else f"{pairs} pairs")
