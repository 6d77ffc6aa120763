"""The panels of a warp: its meshes, its controls, and the verdict with its views."""

from functools import cache
from typing import Any

import bpy

from ..controls import FEATURES, VIEWS
from ..runtime import background, interface as ui
from ..runtime.interface import settings_of
from . import overlay
from .properties import StoredResult

_ICONS: dict[str, Any] = {"good": "CHECKMARK", "check": "ERROR", "failed": "CANCEL"}


@cache
def _warm_up_once() -> None:
    """Whoever opens the tab is about to need the worker and the core."""
    portions = background.warm_up()
    bpy.app.timers.register(lambda: 0.02 if next(portions, True) is None else None)


class MeshesPanel(ui.Sidebar, label="Meshes"):
    bl_order = 0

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
            ui.job_button(self.layout, "load_example", icon="MONKEY")


class WarpPanel(ui.Sidebar, label="Warp"):
    def draw(self, context: bpy.types.Context) -> None:
        layout, settings = self.form(), settings_of(context)
        layout.prop(settings, "stiffness")
        layout.prop(settings, "detail", slider=True)
        if settings.target_kind == "COLLECTION":
            layout.prop(settings, "sequence")
        target = settings.target if settings.target_kind == "OBJECT" else settings.targets
        # The operator's poll cannot ask for these, since scripts may name them as arguments.
        lacking = "a reference" if not settings.reference else "" if target else "a target"
        row = ui.big(self.layout)
        row.enabled = not lacking
        text = f"Choose {lacking} first" if lacking else "Warp"
        ui.job_button(row, "warp", icon="MOD_SHRINKWRAP", text=text)


class WarpAdvancedPanel(ui.Sidebar, label="Advanced", parent=WarpPanel, closed=True):
    def draw(self, context: bpy.types.Context) -> None:
        layout, settings = self.form(), settings_of(context)
        layout.prop(settings, "method")
        layout.prop(settings, "expressions")
        layout.prop(settings, "keep_placement")
        layout.prop(settings, "two_way")
        owners = {"exclude": settings.reference, "pin": settings.reference, "target_exclude": settings.target}
        for name, owner in owners.items():
            if owner:
                layout.prop_search(settings, name, owner, "vertex_groups")
            else:
                layout.prop(settings, name, icon="GROUP_VERTEX")


class ResultList(ui.RowList):
    """The results of all warps, the worst first."""

    bl_idname = "DENSECORR_UL_results"

    def draw_row(self, layout: bpy.types.UILayout, item: StoredResult) -> None:
        layout.label(text=item.name, icon=_ICONS[item.verdict], translate=False)
        if item.key:
            layout.label(text="", icon="SHAPEKEY_DATA")


class ResultPanel(ui.Sidebar, label="Result"):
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
        title = f"{result.verdict.capitalize()}: {result.name}"
        row = box.row()
        row.label(text=title, icon=_ICONS[result.verdict], translate=False)
        row.operator("densecorr.remove_result", text="", icon="X", emboss=False)
        for remark in (result.reason, *result.notes.splitlines()):
            ui.paragraph(box, remark, context)
        if result.place >= 0:
            box.operator("densecorr.show_place", icon="VIEWZOOM")
        _view_buttons(layout)
        ui.job_button(layout, "export_landmarks", {"all": True}, icon="EXPORT")


def _view_buttons(layout: bpy.types.UILayout) -> None:
    shown = overlay.shown
    grid = layout.grid_flow(row_major=True, columns=2, even_columns=True, align=True)
    for view, (label, _) in VIEWS.items():
        grid.operator("densecorr.show_view", text=label, depress=shown.view == view).view = view
    grid.operator("densecorr.restore_view", text="Restore", icon="LOOP_BACK")
    if shown.view in ("FEATURE", "IMPORTANCE"):
        grid = layout.grid_flow(row_major=True, columns=2, even_columns=True, align=True)
        for feature, label in FEATURES.items():
            button = grid.operator("densecorr.show_view", text=label, depress=shown.feature == feature)
            button.view, button.feature = shown.view, feature
