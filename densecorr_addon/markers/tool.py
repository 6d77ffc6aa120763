"""The marker tool. Between events it holds only names, so undo and deleting objects are safe."""

from typing import Any

import bpy
from mathutils import Vector

from ...core import InputError
from .. import markers
from ..runtime.interface import BaseOperator, redraw
from . import properties as names
from .operators import warp_again
from .properties import Spot, state

_COMMANDS = {"X": "remove_marker", "DEL": "remove_marker", "M": "mirror_markers", "F2": "rename_marker"}


class PlaceMarkers(BaseOperator, label="Place Markers"):
    """Click a point on one mesh, then its partner on the other. The status bar shows the other keys"""

    @classmethod
    def poll(cls, context: bpy.types.Context) -> bool:
        return state.placing or (
            cls.needs(names.sides(), "Choose a reference or a target first")
            and cls.needs(context.mode == "OBJECT", "Switch to Object Mode first")
        )

    def run(self, context: bpy.types.Context) -> None:
        raise InputError("The marker tool needs a window; a script can call densecorr.add_marker")

    def invoke(self, context: bpy.types.Context, event: bpy.types.Event) -> set[Any]:
        state.placing = not state.placing  # the button also ends the tool
        redraw()
        if not state.placing:
            return {"FINISHED"}
        self.waiting: list[str] = []  # markers placed here that lack a partner, oldest first
        self.pressed_at = Vector((0, 0))
        self.held: Spot | None = None
        _show_keys(context)
        context.window_manager.modal_handler_add(self)
        return {"RUNNING_MODAL"}

    def cancel(self, context: bpy.types.Context) -> None:
        state.placing, state.hovered, state.dragged = False, None, None
        if context.window:
            context.workspace.status_text_set(None)
            context.window.cursor_modal_restore()
        redraw()

    def modal(self, context: bpy.types.Context, event: bpy.types.Event) -> set[Any]:
        if not state.placing or context.mode != "OBJECT" or not names.sides():
            self.cancel(context)
            return {"FINISHED", "PASS_THROUGH"}
        if event.type.startswith("TIMER") or event.type == "INBETWEEN_MOUSEMOVE":
            return {"PASS_THROUGH"}
        if event.type in ("ESC", "RET", "NUMPAD_ENTER") and event.value == "PRESS" and not self.held:
            self.cancel(context)
            return {"FINISHED"}
        try:
            used = self._drag(context, event) if self.held else self._point(context, event)
        except InputError as error:
            self.report({"ERROR"}, str(error))
            used = True
        _show_keys(context)  # other operators clear the status bar
        return {"RUNNING_MODAL" if used else "PASS_THROUGH"}

    def _point(self, context: bpy.types.Context, event: bpy.types.Event) -> bool:
        """Returns whether the event was used up."""
        view = markers.viewport.view_under(context.window, event)
        hovered = view.marker_at(view.pixel(event)) if view else None
        if hovered != state.hovered:
            state.hovered = hovered
            redraw()
        if view is None:
            context.window.cursor_modal_restore()
            return False
        context.window.cursor_modal_set("SCROLL_XY" if hovered else "CROSSHAIR")
        if event.value != "PRESS" or event.ctrl or event.alt or event.shift or event.oskey:
            return False
        if event.type in _COMMANDS:  # even with no marker, as X would otherwise delete the user's object
            if not event.is_repeat:
                self._command(_COMMANDS[event.type])
            return True
        if event.type != "LEFTMOUSE":
            return False
        self.held, self.pressed_at = hovered or view.surface_at(view.pixel(event)), view.pixel(event)
        if hovered:
            names.tool_settings().active = hovered.name
        elif self.held:
            state.dragged = self.held = self.held._replace(name=_next_name(bpy.data.objects[self.held.owner]))
        redraw()
        return self.held is not None

    def _command(self, name: str) -> None:
        if state.hovered:
            names.tool_settings().active = state.hovered.name
        command = getattr(bpy.ops.densecorr, name)  # type: ignore[attr-defined]
        try:
            if command.poll():
                command("INVOKE_DEFAULT", True)
        except RuntimeError as refusal:
            self.report({"WARNING"}, str(refusal).removeprefix("Error: ").strip())

    def _drag(self, context: bpy.types.Context, event: bpy.types.Event) -> bool:
        assert self.held
        view = markers.viewport.view_under(context.window, event)
        if event.type == "MOUSEMOVE" and view:
            threshold = context.preferences.inputs.drag_threshold_mouse
            moved = (view.pixel(event) - self.pressed_at).length > threshold
            if (moved or state.dragged) and (spot := view.surface_at(view.pixel(event), self.held.owner)):
                state.dragged = spot._replace(name=self.held.name)
        elif event.type in ("LEFTMOUSE", "RIGHTMOUSE", "ESC"):
            spot, state.dragged, self.held = state.dragged, None, None
            if spot and event.type == "LEFTMOUSE":
                self._drop(context, spot)
        redraw()
        return True

    def _drop(self, context: bpy.types.Context, spot: Spot) -> None:
        obj = bpy.data.objects[spot.owner]
        markers.objects.put_marker(obj, spot.name, spot.point[:])
        self.waiting = [name for name in (*self.waiting, spot.name) if names.is_single(name)]
        names.tool_settings().active = self.waiting[0] if self.waiting else spot.name
        bpy.ops.ed.undo_push(message="Place Marker")
        if names.is_pair(spot.name):
            warp_again(context)


def _show_keys(context: bpy.types.Context) -> None:
    """A blank text hides Blender's own hints, and redraws the tool's."""
    context.workspace.status_text_set(" ")


def _next_name(obj: bpy.types.Object) -> str:
    """The active marker's, if the object lacks its partner."""
    active = names.tool_settings().active
    return active if names.is_single(active) and not names.has(obj, active) else names.new_name(obj)
