"""Which view of a result is on. It is no part of the file, so nothing of the user's needs restoring."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from typing import TYPE_CHECKING

import bpy

from .. import running
from ..ui.layout import redraw

if TYPE_CHECKING:
    from ...core import Mesh
    from ...core.arrays import Floats
    from ...core.views.legend import Legend
    from .layers import Layer


@dataclass
class _Shown:
    view: str = ""
    feature: str = "ball 3%"
    layers: Sequence["Layer"] = ()
    legend: "Legend | None" = None
    preview: "Layer | None" = None  # a fit under way, which hides the view


shown = _Shown()
_draw_handlers: list[object] = []


def show(view: str, feature: str, layers: Sequence["Layer"], legend: "Legend | None") -> None:
    shown.view, shown.feature, shown.layers, shown.legend = view, feature, layers, legend
    redraw()


def restore() -> None:
    show("", shown.feature, (), None)


def follow_result(or_else: str = "") -> None:
    """Shows the same view of the result that is chosen now, once the present operator has ended."""
    view, window = shown.view or or_else, bpy.context.window

    def again() -> float | None:
        if not shown.view or window not in bpy.context.window_manager.windows[:]:
            return None
        if running.now.run and running.now.run.title != "Show View":
            return 0.1
        with bpy.context.temp_override(window=window):
            if bpy.ops.densecorr.show_view.poll():  # type: ignore[attr-defined]
                bpy.ops.densecorr.show_view("INVOKE_DEFAULT", view=shown.view, feature=shown.feature)  # type: ignore[attr-defined]
            else:
                restore()
        return None

    if view and not bpy.app.background:
        show(view, shown.feature, (), None)
        bpy.app.timers.register(again)


@contextmanager
def previewing() -> Iterator[Callable[["Mesh", "Floats"], None]]:
    """Gives a function that shows a mesh with its vertices at other places in world space."""
    from .layers import Layer

    def preview(mesh: "Mesh", vertices: "Floats") -> None:
        shown.preview = shown.preview or Layer(mesh)
        shown.preview.move(vertices)
        redraw()

    try:
        yield preview
    finally:
        shown.preview = None
        redraw()


def _draw_layers() -> None:
    if layers := [shown.preview] if shown.preview else shown.layers:
        from .drawing import draw_layers

        draw_layers(layers)


def _draw_legend() -> None:
    if shown.legend and not shown.preview:
        from .drawing import draw_legend

        draw_legend(shown.legend)


@bpy.app.handlers.persistent  # type: ignore[untyped-decorator]
def _on_load(*_: object) -> None:
    restore()


@bpy.app.handlers.persistent  # type: ignore[untyped-decorator]
def _on_undo(*_: object) -> None:
    follow_result()


@bpy.app.handlers.persistent  # type: ignore[untyped-decorator]
def _on_change(_: object, depsgraph: bpy.types.Depsgraph) -> None:
    for layer in shown.layers:
        layer.follow(depsgraph)


_EVENTS = (
    (bpy.app.handlers.load_pre, _on_load),
    (bpy.app.handlers.undo_post, _on_undo),
    (bpy.app.handlers.redo_post, _on_undo),
    (bpy.app.handlers.depsgraph_update_post, _on_change),
    (bpy.app.handlers.frame_change_post, _on_change),
)


def register() -> None:
    for handlers, handler in _EVENTS:
        handlers.append(handler)
    for draw, stage in ((_draw_layers, "POST_VIEW"), (_draw_legend, "POST_PIXEL")):
        _draw_handlers.append(bpy.types.SpaceView3D.draw_handler_add(draw, (), "WINDOW", stage))


def unregister() -> None:
    shown.view, shown.layers, shown.legend = "", (), None
    for handlers, handler in _EVENTS:
        handlers.remove(handler)
    while _draw_handlers:
        bpy.types.SpaceView3D.draw_handler_remove(_draw_handlers.pop(), "WINDOW")
