"""Whole files in and out of the scene, with their rigs and materials, as Blender's own import gives them."""

from collections.abc import Collection
from pathlib import Path
from typing import Any

import bpy
from bpy.types import Object

from ...core import InputError
from ..files.read import read_mesh
from ..files.session import quiet
from ..scene.write import add_object

_IMPORTERS: dict[str, Any] = {
    ".obj": bpy.ops.wm.obj_import,
    ".ply": lambda filepath: _add_ply(Path(filepath)),
    ".stl": bpy.ops.wm.stl_import,
    ".fbx": bpy.ops.import_scene.fbx,
    **dict.fromkeys(
        (".glb", ".gltf"),
        lambda filepath: bpy.ops.import_scene.gltf(filepath=filepath, disable_bone_shape=True),
    ),
    **dict.fromkeys((".usd", ".usda", ".usdc", ".usdz"), bpy.ops.wm.usd_import),
}


def meshes_in(path: Path, *, afresh: bool = False) -> list[Object]:
    """Adds the file to the scene or, `afresh`, puts it in the scene's place. Its scripts are not run."""
    suffix, name = path.suffix.lower(), str(path.absolute())
    if not path.is_file():
        raise InputError(f"{path}: no such file")
    if suffix not in (*_IMPORTERS, ".blend"):
        raise InputError(f"{path}: not a format that can be read; use one of {' '.join(_IMPORTERS)} .blend")
    before = set() if afresh else set(bpy.data.objects)
    try:
        with quiet():
            if afresh and suffix == ".blend":
                bpy.ops.wm.open_mainfile(filepath=name, load_ui=False, use_scripts=False)
            elif afresh:
                bpy.ops.wm.read_homefile(use_empty=True, use_factory_startup=True)
            if suffix != ".blend":
                _IMPORTERS[suffix](filepath=name)
            elif not afresh:
                _append(name)
    except (RuntimeError, OSError) as error:
        raise InputError(f"{path}: Blender cannot read it") from error
    if bpy.context.mode != "OBJECT":
        bpy.ops.object.mode_set(mode="OBJECT")
    objects = [obj for obj in bpy.context.scene.objects if obj not in before]
    if not (meshes := [obj for obj in objects if obj.type == "MESH" and obj.data.vertices]):
        raise InputError(f"{path}: the file holds no mesh")
    return meshes


def _add_ply(path: Path) -> None:
    add_object(read_mesh(path), path.stem, bpy.context.scene.collection).data.validate()


def _append(path: str) -> None:
    with bpy.data.libraries.load(path) as (source, appended):  # type: ignore[attr-defined]
        appended.objects = source.objects
    for obj in filter(None, appended.objects):
        bpy.context.scene.collection.objects.link(obj)


def as_one(meshes: list[Object]) -> Object:
    largest = max(meshes, key=lambda obj: len(obj.data.vertices))
    if largest.data.users > 1:
        largest.data = largest.data.copy()
    if len(meshes) > 1:
        with quiet(), bpy.context.temp_override(active_object=largest, selected_editable_objects=meshes):
            bpy.ops.object.join()
    return largest


def keep_only(objects: Collection[Object]) -> None:
    """Removes all other objects, but for those that these use, such as the controls of their drivers."""
    users, needed = bpy.data.user_map(), set[bpy.types.ID](objects)
    candidates = {block for block in users if not isinstance(block, bpy.types.Scene)}
    while more := {block for block in candidates - needed if users[block] & needed}:
        needed |= more
    bpy.data.batch_remove([obj for obj in bpy.data.objects if obj not in needed])
    bpy.data.batch_remove([data for data in (*bpy.data.meshes, *bpy.data.armatures) if not data.users])
