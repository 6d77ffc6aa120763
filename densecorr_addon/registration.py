"""Everything that the add-on adds to Blender. Registering loads neither the core nor scipy."""

import atexit

import bpy

from .cli.main import run
from .operators.bake import Bake, StoreMeasures
from .operators.models import AddModelMesh, DeleteModel, LoadModel, SaveModel, Train
from .operators.warp import Warp
from .ui.panels import MarkersPanel, MeshesPanel, ModelPanel, RegionsPanel, ResultPanel, WarpPanel
from .ui.settings import SceneSettings, StoredResult

_OPERATORS = (Train, LoadModel, SaveModel, DeleteModel, AddModelMesh, Warp, Bake, StoreMeasures)
_PANELS = (MeshesPanel, ModelPanel, MarkersPanel, RegionsPanel, WarpPanel, ResultPanel)
_CLASSES = (StoredResult, SceneSettings, *_OPERATORS, *_PANELS)
_commands: list[object] = []


def register() -> None:
    for cls in _CLASSES:
        bpy.utils.register_class(cls)
    bpy.types.Scene.densecorr = bpy.props.PointerProperty(type=SceneSettings)  # type: ignore[attr-defined]
    _commands.append(bpy.utils.register_cli_command("densecorr", run))
    if not bpy.app.binary_path:  # as a Python module, Blender 4.5 hangs at exit with operators registered
        atexit.register(unregister)


def unregister() -> None:
    atexit.unregister(unregister)
    if _commands:
        bpy.utils.unregister_cli_command(_commands.pop())
        del bpy.types.Scene.densecorr  # type: ignore[attr-defined]
        for cls in reversed(_CLASSES):
            bpy.utils.unregister_class(cls)
