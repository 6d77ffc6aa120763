"""Everything that the add-on adds to Blender. Registering loads neither the core nor scipy."""

import atexit

import bpy

from . import running, worker
from .cli.main import run
from .operators import (
    bootstrap,
    example,
    job,
    landmarks,
    markers,
    models,
    morph,
    photo,
    research,
    rig,
    sliders,
    views,
    warp,
)
from .ui import (
    markers_panel,
    markers_settings,
    morph_panel,
    morph_settings,
    panels,
    photo_panel,
    photo_settings,
    research_panel,
    research_settings,
    result_panel,
    rig_panel,
    rig_settings,
    settings,
    sliders_panel,
    sliders_settings,
)
from .viewport import markers as marker_overlay
from .viewport import views as view_overlay

_SETTINGS = (
    markers_settings,
    morph_settings,
    rig_settings,
    sliders_settings,
    photo_settings,
    research_settings,
    settings,
)
_OPERATORS = (
    job,
    example,
    models,
    markers,
    warp,
    views,
    landmarks,
    morph,
    rig,
    bootstrap,
    sliders,
    photo,
    research,
)
_CLASSES = (
    *(cls for module in (*_SETTINGS, *_OPERATORS) for cls in module.CLASSES),
    *panels.INPUTS,
    *markers_panel.CLASSES,
    *panels.WARP,
    *(
        cls
        for module in (result_panel, morph_panel, rig_panel, sliders_panel, photo_panel, research_panel)
        for cls in module.CLASSES
    ),
)
_commands: list[object] = []


@bpy.app.handlers.persistent  # type: ignore[untyped-decorator]
def _interrupt(*_: object) -> None:
    """The data that a run holds does not outlive these events."""
    running.cancel()


_EVENTS = (bpy.app.handlers.load_pre, bpy.app.handlers.undo_pre, bpy.app.handlers.redo_pre)


def register() -> None:
    for cls in _CLASSES:
        bpy.utils.register_class(cls)
    bpy.types.Scene.densecorr = bpy.props.PointerProperty(type=settings.SceneSettings)  # type: ignore[attr-defined]
    for handlers in _EVENTS:
        handlers.append(_interrupt)
    bpy.types.STATUSBAR_HT_header.prepend(panels.draw_progress)
    view_overlay.register()
    marker_overlay.register()
    _commands.append(bpy.utils.register_cli_command("densecorr", run))
    if not bpy.app.binary_path:  # as a Python module, Blender 4.5 hangs at exit with operators registered
        atexit.register(unregister)


def unregister() -> None:
    atexit.unregister(unregister)
    if not _commands:
        return
    running.cancel()
    worker.stop()
    bpy.utils.unregister_cli_command(_commands.pop())
    marker_overlay.unregister()
    view_overlay.unregister()
    bpy.types.STATUSBAR_HT_header.remove(panels.draw_progress)
    for handlers in _EVENTS:
        handlers.remove(_interrupt)
    del bpy.types.Scene.densecorr  # type: ignore[attr-defined]
    for cls in reversed(_CLASSES):
        bpy.utils.unregister_class(cls)
