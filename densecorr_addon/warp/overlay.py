"""Which view of a result is on. It is no part of the file, so nothing of the user's needs restoring."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from typing import TYPE_CHECKING

import bpy

from .. import warp
from ..runtime import background
from ..runtime.interface import draw_in_viewport, listen, redraw

if TYPE_CHECKING:
    from ...core import Mesh
    from ...core.arrays import Floats
    from ...core.views.painting import Legend


@dataclass
class _Shown:
    view: str = ""
    feature: str = "ball 3%"
    layers: Sequence["warp.drawing.Layer"] = ()
    legend: "Legend | None" = None
    preview: "warp.drawing.Layer | None" = None  # a fit under way, which hides the view


shown = _Shown()


def show(view: str, feature: str, layers: Sequence["warp.drawing.Layer"], legend: "Legend | None") -> None:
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
        if background.now.run and background.now.run.title != "Show View":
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

    def preview(mesh: "Mesh", vertices: "Floats") -> None:
        shown.preview = shown.preview or warp.drawing.Layer(mesh)
        shown.preview.move(vertices)
        redraw()

    try:
        yield preview
    finally:
        shown.preview = None
        redraw()


def _draw_layers() -> None:
    if layers := [shown.preview] if shown.preview else shown.layers:
        warp.drawing.draw_layers(layers)


def _draw_legend() -> None:
    if shown.legend and not shown.preview:
        warp.drawing.draw_legend(shown.legend)


def _on_change(_: object, depsgraph: bpy.types.Depsgraph) -> None:
    for layer in shown.layers:
        layer.follow(depsgraph)


def register(undo: ExitStack) -> None:
    undo.callback(restore)
    listen(undo, lambda *_: restore(), "load_pre")
    listen(undo, lambda *_: follow_result(), "undo_post", "redo_post")
    listen(undo, _on_change, "depsgraph_update_post", "frame_change_post")
    draw_in_viewport(undo, _draw_layers, "POST_VIEW")
    draw_in_viewport(undo, _draw_legend, "POST_PIXEL")
