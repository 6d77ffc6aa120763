"""Lets go of objects that the user has deleted. A pointer of ours would keep a whole scan in the file."""

from collections.abc import Collection, Iterable, Iterator
from contextlib import ExitStack
from typing import Any

import bpy

from ..runtime.interface import listen

_released: set[int] = set()  # by session_uid


def remove_data(blocks: Iterable[bpy.types.ID]) -> None:
    # Shape keys go with their mesh.
    bpy.data.batch_remove([block for block in blocks if not isinstance(block, bpy.types.Key)])


def _remove_with_own_data(blocks: Collection[bpy.types.ID]) -> None:
    """With all that only they use, such as a mesh, its materials and their images."""
    users, doomed = bpy.data.user_map(), set(blocks)
    candidates = {block for block, own in users.items() if own and not block.use_fake_user}
    while more := {
        block for block in candidates - doomed if users[block] - {block} <= doomed and users[block] & doomed
    }:
        doomed |= more
    remove_data(doomed)


def _pointers(group: Any) -> Iterator[tuple[Any, str]]:  # noqa: ANN401
    """The settings that hold an object, at any depth."""
    for name, declared in group.bl_rna.properties.items():
        if declared.type in ("POINTER", "COLLECTION") and declared.is_runtime and group.is_property_set(name):
            value = getattr(group, name)
            if isinstance(value, bpy.types.Object):
                yield group, name
            elif declared.type == "COLLECTION" or isinstance(value, bpy.types.PropertyGroup):
                for inner in value if declared.type == "COLLECTION" else [value]:
                    yield from _pointers(inner)


def _release() -> None:
    scenes: list[Any] = [scene for scene in bpy.data.scenes if not scene.library]
    if not (held := [pointer for scene in scenes for pointer in _pointers(scene.densecorr)]):
        return
    collections = (*bpy.data.collections, *(scene.collection for scene in bpy.data.scenes))
    linked = {obj for collection in collections for obj in collection.objects}
    for group, name in held:
        if (obj := getattr(group, name)) not in linked:
            _released.add(obj.session_uid)
            setattr(group, name, None)


def _on_change(_: object, depsgraph: bpy.types.Depsgraph) -> None:
    if depsgraph.id_type_updated("COLLECTION"):
        _release()


def _before_saving(*_: object) -> None:
    """A purge may have come while we still held one. Blender would drop the object, but save its mesh."""
    _release()
    if orphans := [obj for obj in bpy.data.objects if obj.session_uid in _released and not obj.users]:
        _remove_with_own_data(orphans)
    _released.clear()


def register(undo: ExitStack) -> None:
    listen(undo, _on_change, "depsgraph_update_post")
    listen(undo, _before_saving, "save_pre")
