"""The tool that asks for a photo's landmarks one by one."""

from typing import Any

import bpy
from mathutils import Vector

from .. import photo as feature
from ..runtime.interface import BaseOperator, full_path, redraw, settings_of
from .interface import Tool, guide_for, state

_ZOOM = {"WHEELUPMOUSE": 1.25, "WHEELDOWNMOUSE": 0.8, "NUMPAD_PLUS": 1.25, "NUMPAD_MINUS": 0.8}


class ClickPhoto(BaseOperator, label="Click Points"):
    """Show the photo, and click five or more landmarks on it as they are named"""

    @classmethod
    def poll(cls, context: bpy.types.Context) -> bool:
        photo = settings_of(context).photo.chosen
        return bool(state.tool) or (
            cls.needs(photo, "Add a photo first")
            and cls.needs(not photo.landmarks, "This photo has a landmark file; clear that field to click")
            and cls.needs(context.area and context.area.type == "VIEW_3D", "It needs a 3D Viewport")
        )

    def run(self, context: bpy.types.Context) -> None:
        photo = settings_of(context).photo.chosen
        guide = guide_for(feature.portrait.landmark_names(settings_of(context)))
        pixels = feature.drawing.pixels_of(full_path(photo.path))
        low, high = feature.drawing.free_part(context.area)
        low.y += feature.drawing.BANNER * feature.drawing.radius()
        height, width = pixels.shape[:2]
        extent = Vector((width, -height)) * max(min((high - low).x / width, (high - low).y / height), 0.05)
        corner, texture = (low + high - extent) / 2, feature.drawing.texture_of(pixels)
        self.tool = state.tool = Tool(context.area.as_pointer(), photo.path, guide, texture, corner, extent)
        self.drawer = bpy.types.SpaceView3D.draw_handler_add(feature.drawing.draw, (), "WINDOW", "POST_PIXEL")
        self.held, self.panning, self.last = "", False, Vector((0, 0))
        self.gizmos, context.space_data.show_gizmo = context.space_data.show_gizmo, False
        context.window_manager.modal_handler_add(self)

    def invoke(self, context: bpy.types.Context, event: bpy.types.Event) -> set[Any]:
        redraw()
        if state.tool:  # the button also ends the tool
            state.tool = None
            return {"FINISHED"}
        return self._reported(lambda: self.run(context)) or {"RUNNING_MODAL"}

    def execute(self, context: bpy.types.Context) -> set[Any]:
        self.report({"ERROR"}, "The tool needs a window; a script can fill the photo's points itself")
        return {"CANCELLED"}

    def cancel(self, context: bpy.types.Context) -> None:
        state.tool = None if state.tool is self.tool else state.tool
        self.tool.texture = None
        bpy.types.SpaceView3D.draw_handler_remove(self.drawer, "WINDOW")
        for area in (area for screen in bpy.data.screens for area in screen.areas):
            for space in area.spaces if area.as_pointer() == self.tool.area else ():
                if isinstance(space, bpy.types.SpaceView3D):
                    space.show_gizmo = self.gizmos
        if context.window:
            context.window.cursor_modal_restore()
        redraw()

    def modal(self, context: bpy.types.Context, event: bpy.types.Event) -> set[Any]:
        area = context.area
        if state.tool is not self.tool or not self.tool.photo() or not area or area.type != "VIEW_3D":
            self.cancel(context)
            return {"FINISHED", "PASS_THROUGH"}
        if event.type in ("ESC", "RET", "NUMPAD_ENTER") and event.value == "PRESS":
            self.cancel(context)
            return {"FINISHED"}
        main = next(region for region in area.regions if region.type == "WINDOW")
        pixel = Vector((event.mouse_x - main.x, event.mouse_y - main.y))
        low, high = feature.drawing.free_part(area)
        if not (self.held or self.panning or (low.x < pixel.x < high.x and low.y < pixel.y < high.y)):
            context.window.cursor_modal_restore()
            return {"PASS_THROUGH"}
        if event.type.startswith("TIMER") or ((event.ctrl or event.oskey) and event.type in ("Z", "S")):
            return {"PASS_THROUGH"}
        self._navigate(event, pixel)
        self._edit(event, pixel)
        context.window.cursor_modal_set("CROSSHAIR")
        area.tag_redraw()
        return {"RUNNING_MODAL"}  # other keys would act on objects that the photo hides

    def _navigate(self, event: bpy.types.Event, pixel: Vector) -> None:
        swipe = Vector((event.mouse_x - event.mouse_prev_x, event.mouse_y - event.mouse_prev_y))
        if event.type == "MIDDLEMOUSE":
            self.panning = event.value != "RELEASE"
        elif event.type in _ZOOM and event.value == "PRESS":
            self.tool.zoom(_ZOOM[event.type], pixel)
        elif event.type == "TRACKPADZOOM":
            self.tool.zoom(1.005**swipe.x, pixel)
        elif event.type == "TRACKPADPAN":
            self.tool.corner += swipe
        elif self.panning:
            self.tool.corner += pixel - self.last
        self.last = pixel

    def _edit(self, event: bpy.types.Event, pixel: Vector) -> None:
        tool, points, place = self.tool, self.tool.photo().points, self.tool.place(pixel)
        inside = all(0 <= share <= 1 for share in place)
        gap, nearest = min((((tool.pixel(p.place) - pixel).length, p.name) for p in points), default=(0, ""))
        tool.hovered = self.held or (nearest if gap < feature.drawing.radius() else "")
        if self.held:
            if event.type == "MOUSEMOVE" and inside and self.held in points:
                points[self.held].place = place
            elif event.type == "LEFTMOUSE" and event.value == "RELEASE":
                self.held = ""
                bpy.ops.ed.undo_push(message="Place Point")
        elif event.value != "PRESS" or event.is_repeat:
            return
        elif event.type == "LEFTMOUSE":
            self.held = tool.hovered or (tool.wanted() if inside else "")
            if self.held and not tool.hovered:
                point = points.add()
                point.name, point.place = self.held, place
        elif event.type == "S":  # past the last point, the skipped ones come round again
            tool.skipped = tool.skipped | {tool.wanted()} if tool.wanted() else set()
        elif event.type in ("X", "DEL", "BACK_SPACE") and points:
            points.remove(points.find(tool.hovered or points[-1].name))
            bpy.ops.ed.undo_push(message="Delete Point")
