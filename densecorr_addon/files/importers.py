"""Blender's importers, with their changes of axis and unit undone."""

import shutil
from collections.abc import Callable
from dataclasses import replace
from functools import partial
from importlib.util import find_spec
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import bpy
import numpy as np
from numpy.typing import NDArray

from ...core import InputError, Mesh
from ...core.arrays import Floats
from ...core.geometry.mesh import joined, transformed
from ..scene.colour import ImageCache, decoded
from ..scene.read import GEOMETRY_TYPES, expressions, local_mesh, world_matrix
from .session import append_displayed, displayed_since, quiet, scratch_data

_SAME_AXES = {"forward_axis": "Y", "up_axis": "Z"}
_UNCHANGED = np.eye(4)
_BACK_TO_Y_UP = np.array([[1.0, 0, 0, 0], [0, 0, 1, 0], [0, -1, 0, 0], [0, 0, 0, 1]])


def imported(path: Path, *, groups: bool = False, at_rest: bool = False) -> Mesh:
    with quiet(), scratch_data():
        before = set(bpy.context.scene.objects)
        try:
            to_file = _IMPORTERS[path.suffix.lower()](str(path.absolute()))
        except (RuntimeError, OSError) as error:
            # An importer written in Python reports a whole traceback, whose last lines name the cause.
            lines = [line for line in str(error).splitlines() if line and not line.startswith("Location:")]
            cause = lines[-1].removeprefix("Error: ").removesuffix(", see console for detail")
            raise InputError(f"Blender cannot import it ({cause})") from error
        objects = displayed_since(before, GEOMETRY_TYPES)
        objects.sort(key=lambda obj: obj.name if path.suffix.lower() == ".blend" else obj.session_uid)
        images: ImageCache = {}
        read = partial(local_mesh, at_rest=at_rest, groups=groups, images=images)
        meshes = (replace(read(obj), keys=expressions(obj)) if at_rest else read(obj) for obj in objects)
        parts = [
            transformed(mesh, to_file @ world_matrix(obj)) for mesh, obj in zip(meshes, objects, strict=True)
        ]
    if not any(len(part.vertices) for part in parts):
        raise InputError("the file holds no mesh")
    return joined(parts)


def pixels_in(path: Path) -> NDArray[np.uint8] | None:
    with quiet():
        return decoded(path)


def _call(operator: Any, path: str, **options: object) -> None:  # noqa: ANN401
    """Options that the running Blender lacks are left out, as is the behaviour they would turn off."""
    known = operator.get_rna_type().properties
    operator(filepath=path, **{name: value for name, value in options.items() if name in known})


def _scaling(factor: float) -> Floats:
    return np.diag([factor, factor, factor, 1.0])


# Each of these imports a file and returns the matrix from Blender's world back to the file's coordinates.


def _stl(path: str) -> Floats:
    _call(bpy.ops.wm.stl_import, path, use_mesh_validate=False, **_SAME_AXES)  # it would turn NaN into 0
    return _UNCHANGED


def _gltf(path: str) -> Floats:
    _call(bpy.ops.import_scene.gltf, path, disable_bone_shape=True, guess_original_bind_pose=False)
    return _scaling(bpy.context.scene.unit_settings.scale_length) @ _BACK_TO_Y_UP


def _fbx(path: str) -> Floats:
    options = {"use_manual_orientation": True, "axis_forward": "Y", "axis_up": "Z", "use_anim": False}
    _call(bpy.ops.import_scene.fbx, path, use_image_search=False, **options)
    from io_scene_fbx import fbx_utils, import_fbx, parse_fbx

    settings = import_fbx.elem_find_first(parse_fbx.parse(path)[0], b"GlobalSettings")
    properties = import_fbx.elem_find_first(settings, b"Properties70")
    centimetres = import_fbx.elem_props_get_number(properties, b"UnitScaleFactor", 1.0)
    return _scaling(fbx_utils.units_blender_to_fbx_factor(bpy.context.scene) / centimetres)


def _usd(path: str) -> Floats:
    if not bpy.app.build_options.usd:
        raise InputError("this build of Blender has no USD importer")
    if Path(path).suffix != ".usdz" == Path(path).suffix.lower():  # USD opens no archive named otherwise
        with TemporaryDirectory() as folder:
            return _usd(shutil.copyfile(path, f"{folder}/archive.usdz"))
    off = ("apply_unit_conversion_scale", "support_scene_instancing", "set_frame_range", "import_lights")
    _call(bpy.ops.wm.usd_import, path, **dict.fromkeys(off, False))
    if not find_spec("pxr"):
        bpy.utils.expose_bundled_modules()  # as a Python module, Blender hides its own copy of pxr
    from pxr import Usd, UsdGeom

    stage = Usd.Stage.Open(path, Usd.Stage.LoadNone)
    return _BACK_TO_Y_UP if UsdGeom.GetStageUpAxis(stage) == "Y" else _UNCHANGED


def _blend(path: str) -> Floats:
    append_displayed(path)
    return _UNCHANGED


_IMPORTERS: dict[str, Callable[[str], Floats]] = {
    ".stl": _stl,
    ".fbx": _fbx,
    ".blend": _blend,
    **dict.fromkeys((".glb", ".gltf"), _gltf),
    **dict.fromkeys((".usd", ".usda", ".usdc", ".usdz"), _usd),
}
