"""The verdict, and the views that show how far to trust it."""

from typing import Any

import bpy

from ..controls import FEATURES, VIEWS
from ..viewport import views
from .layout import Sidebar, job_button, paragraph
from .settings import StoredResult, settings_of

_ICONS: dict[str, Any] = {"good": "CHECKMARK", "check": "ERROR", "failed": "CANCEL"}


class ResultList(bpy.types.UIList):
    bl_idname = "DENSECORR_UL_results"

    def draw_item(  # type: ignore[override]
        self,
        context: bpy.types.Context,
        layout: bpy.types.UILayout,
        data: object,
        item: StoredResult,
        icon: int,
        active_data: object,
        active_property: str,
    ) -> None:
        layout.label(text=item.target_name, icon=_ICONS[item.verdict], translate=False)
        if item.key:
            layout.label(text="", icon="SHAPEKEY_DATA")


class ResultPanel(Sidebar):
    bl_idname = "DENSECORR_PT_result"
    bl_label = "Result"

    def draw(self, context: bpy.types.Context) -> None:
        layout, settings = self.layout, settings_of(context)
        if (result := settings.result) is None:
            layout.label(text="No warp yet")
            return
        if len(settings.results) > 1:
            layout.template_list(
                ResultList.bl_idname, "", settings, "results", settings, "active_result", rows=3
            )
        box = layout.box()
        box.alert = result.verdict == "failed"
        title = f"{result.verdict.capitalize()}: {result.target_name}"
        box.label(text=title, icon=_ICONS[result.verdict], translate=False)
        for remark in (result.reason, *result.notes.splitlines()):
            paragraph(box, remark, context)
        _view_buttons(layout)
        job_button(layout, "export_landmarks", icon="EXPORT")


def _view_buttons(layout: bpy.types.UILayout) -> None:
    shown = views.shown
    grid = layout.grid_flow(row_major=True, columns=2, even_columns=True, align=True)
    for view, (label, _) in VIEWS.items():
        grid.operator("densecorr.show_view", text=label, depress=shown.view == view).view = view
    grid.operator("densecorr.restore_view", text="Restore", icon="LOOP_BACK")
    if shown.view in ("FEATURE", "IMPORTANCE"):
        grid = layout.grid_flow(row_major=True, columns=2, even_columns=True, align=True)
        for feature, label in FEATURES.items():
            button = grid.operator("densecorr.show_view", text=label, depress=shown.feature == feature)
            button.view, button.feature = shown.view, feature


CLASSES = (ResultList, ResultPanel)
