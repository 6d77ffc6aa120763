"""Everything that the add-on adds to Blender. Registering loads neither numpy nor scipy."""

import atexit
from collections.abc import Callable
from contextlib import ExitStack
from importlib import import_module
from importlib.util import find_spec
from typing import Any

import bpy
from bpy.props import PointerProperty

from .markers import overlay as marker_overlay
from .markers.properties import MarkerSettings
from .models.interface import ModelSettings
from .morph.interface import MorphSettings
from .photo.interface import PhotoSettings
from .rig.interface import RigSettings
from .runtime import background
from .runtime.interface import Cancel, draw_in_status_bar, draw_progress, listen
from .scene import deleted
from .sliders.interface import SliderSettings
from .statistics.interface import ResearchSettings
from .warp import overlay as view_overlay
from .warp.properties import WarpSettings

_FEATURES = ("markers", "models", "warp", "morph", "rig", "sliders", "photo", "statistics")
# A feature's modules, as far as it has them.
_INTERFACE = ("interface", "properties", "operators", "tool", "panel")

_undo = ExitStack()


class SceneSettings(ModelSettings, WarpSettings, bpy.types.PropertyGroup):
    """`Scene.densecorr`. It is saved with the scene, so no name in it may change."""

    marker_tool: PointerProperty(type=MarkerSettings)
    morph: PointerProperty(type=MorphSettings)
    rig: PointerProperty(type=RigSettings)
    sliders: PointerProperty(type=SliderSettings)
    photo: PointerProperty(type=PhotoSettings)
    research: PointerProperty(type=ResearchSettings)


def _classes() -> list[Any]:
    """The features' property groups, and their classes that have an idname, in the order of their files."""
    names = [f".{feature}.{module}" for feature in _FEATURES for module in _INTERFACE]
    own = []
    for module in (import_module(name, __package__) for name in names if find_spec(name, __package__)):
        classes = [each for each in vars(module).values() if isinstance(each, type)]
        own += [cls for cls in classes if cls.__module__ == module.__name__]
    return [cls for cls in own if "bl_idname" in vars(cls) or issubclass(cls, bpy.types.PropertyGroup)]


def register(command: Callable[[list[str]], int] | None = None) -> None:
    """`command` becomes `blender --command densecorr`. Once the add-on is registered, this does nothing."""
    if hasattr(bpy.types.Scene, "densecorr"):
        return
    if not bpy.app.binary_path:  # as a Python module, Blender 4.5 hangs at exit with operators registered
        atexit.register(unregister)
    for cls in (Cancel, *_classes(), SceneSettings):
        bpy.utils.register_class(cls)
        _undo.callback(bpy.utils.unregister_class, cls)
    bpy.types.Scene.densecorr = PointerProperty(type=SceneSettings)  # type: ignore[attr-defined]
    _undo.callback(delattr, bpy.types.Scene, "densecorr")
    # These free a run's data.
    listen(_undo, lambda *_: background.cancel(), "load_pre", "undo_pre", "redo_pre")
    draw_in_status_bar(_undo, draw_progress)
    deleted.register(_undo)
    view_overlay.register(_undo)
    marker_overlay.register(_undo)
    if command:
        _undo.callback(bpy.utils.unregister_cli_command, bpy.utils.register_cli_command("densecorr", command))
    _undo.callback(background.stop_worker)
    _undo.callback(background.cancel)


def unregister() -> None:
    atexit.unregister(unregister)
    _undo.close()
