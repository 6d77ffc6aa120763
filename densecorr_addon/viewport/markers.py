"""Gives objects their markers, keeps those up to date, and draws them. numpy loads with the first marker."""

from typing import Any

import bpy
from bpy.app.handlers import persistent

from ..scene.marker_names import markers_of, sides, tool_settings
from ..ui.markers_settings import Marker
from .marker_state import state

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


@persistent  # type: ignore[untyped-decorator]
def _forget_places(*_: object) -> None:
    state.places.clear()


def _handlers() -> list[tuple[Any, Any]]:
    on = bpy.app.handlers
    forgetting = (on.load_post, on.undo_post, on.redo_post, on.frame_change_post)
    return [(on.depsgraph_update_post, _follow_edits), *((event, _forget_places) for event in forgetting)]


def _draw() -> None:
    wanted = tool_settings().show and bpy.context.space_data.overlay.show_overlays
    if state.placing or (wanted and any(map(markers_of, sides()))):
        from .marker_drawing import draw

        draw(bpy.context)


def register() -> None:
    bpy.types.Object.densecorr_markers = bpy.props.CollectionProperty(  # type: ignore[attr-defined]
        type=Marker, name="DenseCorr Markers", description="Named points on the surface, which lead the warp"
    )
    for event, handler in _handlers():
        event.append(handler)
    _drawers.append(bpy.types.SpaceView3D.draw_handler_add(_draw, (), "WINDOW", "POST_PIXEL"))


def unregister() -> None:
    state.placing = False
    bpy.types.SpaceView3D.draw_handler_remove(_drawers.pop(), "WINDOW")
    for event, handler in _handlers():
        event.remove(handler)
    del bpy.types.Object.densecorr_markers  # type: ignore[attr-defined]
