"""What all panels and overlays share."""

import textwrap
from collections.abc import Callable
from contextlib import ExitStack
from typing import TYPE_CHECKING

import bpy

from . import background


class Sidebar(bpy.types.Panel):
    bl_space_type = "VIEW_3D"
    bl_region_type = "UI"
    bl_category = "DenseCorr"
    bl_order = 3  # after the meshes, the model and the markers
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
    run = background.now.run
    if run and run.title == getattr(bpy.ops.densecorr, operator).get_rna_type().name:  # type: ignore[attr-defined]
        progress_bar(layout, run)
    else:
        layout.operator(f"densecorr.{operator}", **look)  # type: ignore[arg-type]


def progress_bar(layout: bpy.types.UILayout, run: background.Run) -> None:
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


def draw_progress(header: bpy.types.Header, context: bpy.types.Context) -> None:
    """In the status bar, where it shows whichever panels are open."""
    if run := background.now.run:
        row = header.layout.row()
        row.ui_units_x = 12
        progress_bar(row, run)


def listen(undo: ExitStack, handler: Callable[..., None], *events: str) -> None:
    """Until `undo` is closed, as for the two below."""
    for handlers in (getattr(bpy.app.handlers, event) for event in events):
        handlers.append(bpy.app.handlers.persistent(handler))
        undo.callback(handlers.remove, handler)


def draw_in_status_bar(undo: ExitStack, draw: Callable[[bpy.types.Header, bpy.types.Context], None]) -> None:
    bpy.types.STATUSBAR_HT_header.prepend(draw)
    undo.callback(bpy.types.STATUSBAR_HT_header.remove, draw)


def draw_in_viewport(undo: ExitStack, draw: Callable[[], None], stage: str) -> None:
    space = bpy.types.SpaceView3D
    undo.callback(space.draw_handler_remove, space.draw_handler_add(draw, (), "WINDOW", stage), "WINDOW")
