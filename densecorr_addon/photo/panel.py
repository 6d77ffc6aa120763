"""The Photo panel: list the photos, mark them, fit."""

from typing import Any

import bpy

from ..runtime.operators import settings_of
from ..runtime.panels import Sidebar, big, job_button, paragraph
from .properties import state


class PhotoList(bpy.types.UIList):
    bl_idname = "DENSECORR_UL_photos"

    def draw_item(  # type: ignore[override]
        self,
        context: bpy.types.Context,
        layout: bpy.types.UILayout,
        settings: object,
        photo: Any,  # noqa: ANN401
        icon: int,
        owner: object,
        chosen: str,
    ) -> None:
        layout.label(text=bpy.path.basename(photo.path), icon="IMAGE_DATA", translate=False)
        right = layout.row()
        right.alignment = "RIGHT"
        right.label(text="File" if photo.landmarks else str(len(photo.points)))


class PhotoPanel(Sidebar):
    bl_idname = "DENSECORR_PT_photo"
    bl_label = "Photo"
    bl_options = {"DEFAULT_CLOSED"}

    def draw(self, context: bpy.types.Context) -> None:
        layout, settings = self.layout, settings_of(context).photo
        if settings.home:
            layout.operator("densecorr.leave_photo", text=f"Back to {settings.home.name}", icon="BACK")
            _outcome(layout, settings.home, context)
            return
        if not settings.photos:
            big(layout).operator("densecorr.add_photos", icon="ADD")
            paragraph(layout, "One or several photos of one person.", context)
            return
        row = layout.row()
        row.template_list(PhotoList.bl_idname, "", settings, "photos", settings, "row", rows=2)
        buttons = row.column(align=True)
        buttons.operator("densecorr.add_photos", text="", icon="ADD")
        buttons.operator("densecorr.remove_photo", text="", icon="REMOVE")
        if photo := settings.chosen:
            form = self.form()
            form.prop(photo, "path")
            form.prop(photo, "landmarks")
            layout.operator("densecorr.click_photo", icon="RESTRICT_SELECT_OFF", depress=bool(state.tool))
        job_button(big(layout), "fit_photo", icon="USER")
        if photo and photo.verdict:
            paragraph(layout, photo.verdict, context)
        if photo and photo.scene:
            layout.operator("densecorr.show_photo", icon="VIEW_CAMERA").scene = photo.scene.name


def _outcome(layout: bpy.types.UILayout, home: Any, context: bpy.types.Context) -> None:  # noqa: ANN401
    for photo in home.densecorr.photo.photos:
        row, shown = layout.row(), photo.scene == context.scene
        row.enabled = bool(photo.scene)
        name = bpy.path.basename(photo.path)
        button = row.operator("densecorr.show_photo", text=name, icon="VIEW_CAMERA", depress=shown)
        button.scene = photo.scene.name if photo.scene else ""
        if shown or not photo.scene:
            paragraph(layout, photo.verdict, context)
