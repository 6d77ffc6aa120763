"""The installed add-on's state, looked up afresh each time, since undo replaces Blender's data."""

from importlib import import_module
from typing import Any

import bpy
from mathutils import Vector

from .hands import Action, Hands

PACKAGE = "bl_ext.user_default.densecorr"


def module(name: str) -> Any:  # noqa: ANN401
    return import_module(f"{PACKAGE}.densecorr_addon.{name}")


def settings() -> Any:  # noqa: ANN401
    scene: Any = bpy.context.scene
    return scene.densecorr


def running() -> str:
    """The title of the long job that runs, if any."""
    run = module("runtime.background").now.run
    return run.title if run else ""


def shown() -> Any:  # noqa: ANN401
    return module("warp.overlay").shown


def idle(hands: Hands) -> Action:
    """Waits for the job, and for the view that follows a warp."""
    yield from hands.until(lambda: not running() and (not shown().view or shown().layers), "the job's end")
    yield 0.1


def markers(obj: bpy.types.Object) -> dict[str, Vector]:
    """By name, in world space."""
    points = module("markers.objects").displayed_points(module("markers.ties").Shapes(obj))
    names = module("markers.properties").names_on(obj)
    return {name: obj.matrix_world @ Vector(point) for name, point in zip(names, points, strict=True)}


def census() -> dict[str, object]:
    """What a cancelled job must leave as it was."""
    kinds = ("objects", "meshes", "materials", "images", "texts", "shape_keys", "collections", "scenes")
    results = [(result.name, result.arrays) for result in settings().results]
    return {kind: getattr(bpy.data, kind).keys() for kind in kinds} | {"results": results}
