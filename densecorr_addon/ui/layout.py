"""What all panels share."""

import textwrap
from typing import TYPE_CHECKING

import bpy

from .. import running


class Sidebar(bpy.types.Panel):
    bl_space_type = "VIEW_3D"
    bl_region_type = "UI"
    bl_category = "DenseCorr"
    if TYPE_CHECKING:
        layout: bpy.types.UILayout  # never None while a panel draws

    def form(self) -> bpy.types.UILayout:
        column = self.layout.column()
        column.use_property_split, column.use_property_decorate = True, False
        return column


def big(layout: bpy.types.UILayout) -> bpy.types.UILayout:
    """A tall row, for a panel's main button."""
    row = layout.row(align=True)
    row.scale_y = 1.4
    return row


def job_button(layout: bpy.types.UILayout, operator: str, **look: object) -> None:
    """A long job's button, which turns into its progress bar while it runs."""
    run = running.now.run
    if run and run.title == getattr(bpy.ops.densecorr, operator).get_rna_type().name:  # type: ignore[attr-defined]
        progress_bar(layout, run)
    else:
        layout.operator(f"densecorr.{operator}", **look)  # type: ignore[arg-type]


def progress_bar(layout: bpy.types.UILayout, run: running.Run) -> None:
    row = layout.row(align=True)
    row.progress(text=run.status.step, factor=run.status.done, translate=False)
    row.operator("densecorr.cancel", text="", icon="X")


def paragraph(layout: bpy.types.UILayout, text: str, context: bpy.types.Context) -> None:
    """Labels do not wrap by themselves."""
    letters = int((context.region.width / context.preferences.system.ui_scale - 60) / 6)
    column = layout.column(align=True)
    column.scale_y = 0.8
    for line in textwrap.wrap(text, max(letters, 16)):
        column.label(text=line, translate=False)


def redraw(*, sidebar_only: bool = False) -> None:
    for window in bpy.context.window_manager.windows:
        for area in window.screen.areas:
            for region in area.regions if area.type == "VIEW_3D" else ():
                if region.type == "UI" or not sidebar_only:
                    region.tag_redraw()
