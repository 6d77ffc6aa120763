"""Gives objects their markers, keeps those up to date, and draws them. numpy loads with the first marker."""

from contextlib import ExitStack
from functools import partial
from typing import Any

import bpy

from .. import markers
from ..runtime.interface import draw_in_status_bar, draw_in_viewport, listen
from .properties import Marker, markers_of, next_step, sides, state, tool_settings

_KEYS = (
    ("MOUSE_LMB_DRAG", "Move"),
    ("EVENT_X", "Delete"),
    ("EVENT_M", "Mirror"),
    ("EVENT_F2", "Rename"),
    ("EVENT_ESC", "Finish"),
)


def _follow_edits(_: bpy.types.Scene, graph: bpy.types.Depsgraph) -> None:
    for update in graph.updates:
        obj = update.id.original
        if update.is_updated_geometry and isinstance(obj, bpy.types.Object) and markers_of(obj):
            state.places.pop(obj.session_uid, None)
            if obj.mode == "OBJECT" and obj.type in ("MESH", "POINTCLOUD"):
                markers.objects.settle(obj)
                if obj.modifiers and not bpy.app.background:
                    bpy.app.timers.register(partial(_follow_modifiers, obj.name))


def _follow_modifiers(name: str) -> None:
    """From a timer, as it may add an object for a moment, which a handler must not."""
    if (obj := bpy.data.objects.get(name)) and obj.mode == "OBJECT":
        markers.objects.tie_to_display(obj)


def _forget_places(*_: object) -> None:
    state.places.clear()


def _draw() -> None:
    wanted = tool_settings().show and bpy.context.space_data.overlay.show_overlays
    wanted &= not bpy.context.screen.is_animation_playing  # finding them anew would slow each frame
    if state.placing or (wanted and any(map(markers_of, sides()))):
        markers.viewport.draw(bpy.context)


def _draw_keys(status_bar: bpy.types.Header, context: bpy.types.Context) -> None:
    if state.placing:
        row: Any = status_bar.layout.row(align=True)
        for icon, text in (("MOUSE_LMB", next_step()), *_KEYS):
            row.label(icon=icon)
            row.separator(factor=3 if icon == "EVENT_ESC" else 0.5)  # its icon is wider than the others
            row.label(text=text, translate=False)
            row.separator(factor=2)


def register(undo: ExitStack) -> None:
    bpy.types.Object.densecorr_markers = bpy.props.CollectionProperty(  # type: ignore[attr-defined]
        type=Marker, name="DenseCorr Markers", description="Named points on the surface, which lead the warp"
    )
    undo.callback(delattr, bpy.types.Object, "densecorr_markers")
    undo.callback(setattr, state, "placing", False)
    listen(undo, _follow_edits, "depsgraph_update_post")
    listen(undo, _forget_places, "load_post", "undo_post", "redo_post", "frame_change_post")
    draw_in_status_bar(undo, _draw_keys)
    draw_in_viewport(undo, _draw, "POST_PIXEL")
