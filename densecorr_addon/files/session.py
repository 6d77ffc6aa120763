"""The Blender session: borrowed without a trace on the console or in its data, emptied, and saved."""

import ctypes
import io
import os
import sys
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, redirect_stderr, redirect_stdout
from pathlib import Path

import bpy
from blend_render_info import read_blend_rend_chunk

from ...core import InputError
from ...core.formats.atomic import atomic
from ..scene.deleted import remove_data
from ..scene.read import GEOMETRY_TYPES

_C_LIBRARY = ctypes.CDLL("ucrtbase" if sys.platform == "win32" else None)


def _flush() -> None:
    sys.stdout.flush()
    sys.stderr.flush()
    _C_LIBRARY.fflush(None)


@contextmanager
def quiet() -> Iterator[None]:
    """Discards what is printed, from Python and from C."""
    _flush()
    saved = {stream: os.dup(stream) for stream in (1, 2)}
    try:
        with Path(os.devnull).open("wb") as nowhere:
            for stream in saved:
                os.dup2(nowhere.fileno(), stream)
        with redirect_stdout(io.StringIO()), redirect_stderr(io.StringIO()):
            yield
    finally:
        _flush()
        for stream, copy in saved.items():
            os.dup2(copy, stream)
            os.close(copy)


def start_afresh() -> None:
    with quiet():
        bpy.ops.wm.read_homefile(use_empty=True, use_factory_startup=True)


def append_displayed(blend: str) -> None:
    """Adds the objects that the file's scene shows, at its frame. If it shows no mesh, all are added."""
    active = [name for *_, name in read_blend_rend_chunk(blend)]  # type: ignore[attr-defined]
    with bpy.data.libraries.load(blend) as (source, appended):  # type: ignore[attr-defined]
        appended.scenes = [name for name in (*active, *source.scenes) if name in source.scenes][:1]
        appended.objects = source.objects
    shown, every = [], list(filter(None, appended.objects))
    for scene in filter(None, appended.scenes):
        layer = scene.view_layers[0]
        shown = [obj for obj in layer.objects if obj.visible_get(view_layer=layer)]
        bpy.context.scene.frame_current = scene.frame_current
        bpy.data.scenes.remove(scene)
    if not any(obj.type in GEOMETRY_TYPES or obj.instance_type != "NONE" for obj in shown):
        shown = every
    for obj in shown:
        bpy.context.scene.collection.objects.link(obj)
    _make_real([obj for obj in shown if obj.instance_type != "NONE"])


def _make_real(instancers: list[bpy.types.Object]) -> None:
    """Each instance becomes an object. One that is instanced on its parent's vertices is not shown itself."""
    if not instancers:
        return
    patterns = [obj for each in instancers if each.instance_type != "COLLECTION" for obj in each.children]
    bpy.context.view_layer.update()
    for obj in bpy.context.view_layer.objects:
        obj.hide_select = obj.hide_select and obj not in instancers
        obj.select_set(obj in instancers)
    bpy.ops.object.duplicates_make_real()
    bpy.data.batch_remove(patterns)


def displayed_since(before: set[bpy.types.Object], types: Sequence[str]) -> list[bpy.types.Object]:
    """The scene's new objects of these types, without the hidden ones unless there are no others."""
    bpy.context.view_layer.update()
    added = [obj for obj in bpy.context.scene.objects if obj not in before and obj.type in types]
    return [obj for obj in added if obj.visible_get()] or added


def all_data() -> set[bpy.types.ID]:
    return set(bpy.data.user_map())


@contextmanager
def scratch_data() -> Iterator[None]:
    """Removes every data-block that the block adds."""
    before = all_data()
    try:
        yield
    finally:
        remove_data(all_data() - before)


def save_scene(path: Path, *, frame_step: int = 1) -> None:
    """Writes a .blend or .glb, by the suffix. The file appears whole or not at all.

    glTF's animation is sampled every `frame_step` frames.
    """
    with atomic(path) as scratch, quiet():
        try:
            if path.suffix == ".blend":
                bpy.ops.wm.save_as_mainfile(filepath=str(scratch.absolute()), copy=True, compress=True)
            else:
                bpy.ops.export_scene.gltf(
                    filepath=str(scratch.absolute()), export_format="GLB", export_frame_step=frame_step
                )
        except RuntimeError as error:
            raise InputError(f"{path}: cannot be written ({str(error).strip()})") from error
