"""Gives objects their markers, keeps those up to date, and draws them. numpy loads with the first marker."""

from functools import partial
from typing import Any

import bpy
from bpy.app.handlers import persistent

from ..scene.marker_names import markers_of, next_step, sides, tool_settings
from ..ui.markers_settings import Marker
from .marker_state import state

_KEYS = (
    ("MOUSE_LMB_DRAG", "Move"),
    ("EVENT_X", "Delete"),
    ("EVENT_M", "Mirror"),
    ("EVENT_F2", "Rename"),
    ("EVENT_ESC", "Finish"),
)
_drawers: list[Any] = []


@persistent  # type: ignore[untyped-decorator]
def _follow_edits(_: bpy.types.Scene, graph: bpy.types.Depsgraph) -> None:
    for update in graph.updates:
        obj = update.id.original
        if update.is_updated_geometry and isinstance(obj, bpy.types.Object) and markers_of(obj):
            state.places.pop(obj.session_uid, None)
            if obj.mode == "OBJECT" and obj.type in ("MESH", "POINTCLOUD"):
                from ..scene.markers import settle

                settle(obj)
                if obj.modifiers and not bpy.app.background:
                    bpy.app.timers.register(partial(_follow_modifiers, obj.name))


def _follow_modifiers(name: str) -> None:
    """From a timer, as it may add an object for a moment, which a handler must not."""
    from ..scene.markers import tie_to_display

    if (obj := bpy.data.objects.get(name)) and obj.mode == "OBJECT":
        tie_to_display(obj)


@persistent  # type: ignore[untyped-decorator]
def _forget_places(*_: object) -> None:
    state.places.clear()


def _handlers() -> list[tuple[Any, Any]]:
    on = bpy.app.handlers
    forgetting = (on.load_post, on.undo_post, on.redo_post, on.frame_change_post)
    return [(on.depsgraph_update_post, _follow_edits), *((event, _forget_places) for event in forgetting)]


def _draw() -> None:
    wanted = tool_settings().show and bpy.context.space_data.overlay.show_overlays
    wanted &= not bpy.context.screen.is_animation_playing  # finding them anew would slow each frame
    if state.placing or (wanted and any(map(markers_of, sides()))):
        from .marker_drawing import draw

        draw(bpy.context)


def _draw_keys(status_bar: bpy.types.Header, context: bpy.types.Context) -> None:
    if state.placing:
        row: Any = status_bar.layout.row(align=True)
        for icon, text in (("MOUSE_LMB", next_step()), *_KEYS):
            row.label(icon=icon)
            row.separator(factor=3 if icon == "EVENT_ESC" else 0.5)  # its icon is wider than the others
            row.label(text=text, translate=False)
            row.separator(factor=2)


def register() -> None:
    bpy.types.Object.densecorr_markers = bpy.props.CollectionProperty(  # type: ignore[attr-defined]
        type=Marker, name="DenseCorr Markers", description="Named points on the surface, which lead the warp"
    )
    for event, handler in _handlers():
        event.append(handler)
    bpy.types.STATUSBAR_HT_header.prepend(_draw_keys)
    _drawers.append(bpy.types.SpaceView3D.draw_handler_add(_draw, (), "WINDOW", "POST_PIXEL"))


def unregister() -> None:
    state.placing = False
    bpy.types.STATUSBAR_HT_header.remove(_draw_keys)
    bpy.types.SpaceView3D.draw_handler_remove(_drawers.pop(), "WINDOW")
    for event, handler in _handlers():
        event.remove(handler)
    del bpy.types.Object.densecorr_markers  # type: ignore[attr-defined]
