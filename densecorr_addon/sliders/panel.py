"""The Sliders panel: make the object, move its sliders, fit it to a scan."""

from typing import Any

import bpy

from .. import sliders
from ..runtime.operators import settings_of
from ..runtime.panels import Sidebar, big, job_button, paragraph
from .properties import record_of, slider_object

_NONE = {
    "attribute": "The model was trained without labels.",
    "colour": "The model was trained without colour.",
}


class SliderList(bpy.types.UIList):
    bl_idname = "DENSECORR_UL_sliders"

    def draw_item(  # type: ignore[override]
        self,
        context: bpy.types.Context,
        layout: bpy.types.UILayout,
        keys: object,
        key: bpy.types.ShapeKey,
        icon: int,
        settings: object,
        chosen: str,
    ) -> None:
        layout.prop(key, "value", text=key.name, slider=True, translate=False)

    def filter_items(self, context: bpy.types.Context, keys: Any, name: str) -> tuple[list[int], list[int]]:  # type: ignore[override]  # noqa: ANN401
        record, kind = record_of(slider_object(context)), settings_of(context).sliders.shown
        wanted = self.filter_name.casefold()
        shown = (
            {entry.key for entry in record.of_kind(kind) if wanted in entry.key.casefold()} if record else ()
        )
        return [self.bitflag_filter_item * (key.name in shown) for key in keys.key_blocks], []


class SlidersPanel(Sidebar):
    bl_idname = "DENSECORR_PT_sliders"
    bl_label = "Sliders"
    bl_options = {"DEFAULT_CLOSED"}

    def draw(self, context: bpy.types.Context) -> None:
        layout, settings, obj = self.layout, settings_of(context).sliders, slider_object(context)
        job_button(big(layout), "add_sliders", icon="ADD")
        if obj is None or (record := record_of(obj)) is None:
            return
        layout.label(text=obj.name, icon="OBJECT_DATA", translate=False)
        layout.grid_flow(columns=2, row_major=True, align=True).prop(settings, "shown", expand=True)
        if settings.shown == "region":
            row = layout.row(align=True)
            row.prop_search(settings, "region", obj, "vertex_groups", text="")
            job_button(row, "add_region", text="Add")
        if record.of_kind(settings.shown):
            layout.template_list(
                SliderList.bl_idname, "", obj.data.shape_keys, "key_blocks", settings, "row", rows=6
            )
        elif settings.shown in _NONE:
            paragraph(layout, _NONE[settings.shown], context)
        _readings(layout, obj)
        column = layout.column(align=True)
        for operator, option in (("randomise", "spread"), ("caricature", "factor")):
            row = column.row(align=True)
            row.operator(f"densecorr.{operator}")
            row.prop(settings, option)
        column.operator("densecorr.reset_sliders")
        shading = context.space_data.shading
        if record.of_kind("colour") and shading.type == "SOLID" and shading.color_type != "VERTEX":
            paragraph(layout, "Colour shows in Material Preview.", context)


def _readings(layout: bpy.types.UILayout, obj: bpy.types.Object) -> None:
    face, column = sliders.values.face_of(obj), layout.column(align=True)
    column.progress(text=f"Plausibility {face.plausibility:.0%}", factor=face.plausibility)
    column.label(text=f"Distance {face.distance:.1f}, usually {len(face.weights) ** 0.5:.1f}")
    for name, value in face.labels(sliders.values.attributes_of(sliders.values.sliders_of(obj))).items():
        column.label(text=f"{name}: {value:.3g}", translate=False)


class ScanPanel(Sidebar):
    bl_idname = "DENSECORR_PT_sliders_scan"
    bl_parent_id = SlidersPanel.bl_idname
    bl_label = "From a Scan"

    def draw(self, context: bpy.types.Context) -> None:
        form, settings = self.form(), settings_of(context)
        form.prop(settings, "target")
        self.layout.prop(settings.sliders, "move")
        column = self.layout.column(align=True)
        job_button(column, "fit_sliders")
        job_button(column, "complete_scan")
