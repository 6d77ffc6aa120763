"""The Blender session: borrowed without a trace on the console or in its data, emptied, and saved."""

import ctypes
import io
import os
import sys
from collections.abc import Iterator
from contextlib import contextmanager, redirect_stderr, redirect_stdout
from pathlib import Path

import bpy

from ...core import InputError
from ...core.formats.atomic import atomic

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


def append_objects(blend: str) -> list[bpy.types.Object]:
    """Adds all of a file's objects to the scene."""
    with bpy.data.libraries.load(blend) as (source, appended):  # type: ignore[attr-defined]
        appended.objects = source.objects
    for obj in (objects := list(filter(None, appended.objects))):
        bpy.context.scene.collection.objects.link(obj)
    return objects


def all_data() -> set[bpy.types.ID]:
    return set(bpy.data.user_map())


@contextmanager
def scratch_data() -> Iterator[None]:
    """Removes every data-block that the block adds."""
    before = all_data()
    try:
        yield
    finally:
        # Shape keys go with their mesh.
        bpy.data.batch_remove([new for new in all_data() - before if not isinstance(new, bpy.types.Key)])


def save_scene(path: Path) -> None:
    """Writes a .blend or .glb, by the suffix. The file appears whole or not at all."""
    with atomic(path) as scratch, quiet():
        try:
            if path.suffix == ".blend":
                bpy.ops.wm.save_as_mainfile(filepath=str(scratch.absolute()), copy=True, compress=True)
            else:
                bpy.ops.export_scene.gltf(filepath=str(scratch.absolute()), export_format="GLB")
        except RuntimeError as error:
            raise InputError(f"{path}: cannot be written ({str(error).strip()})") from error
