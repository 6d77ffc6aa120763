"""The current scene as a file."""

from pathlib import Path

import bpy

from ...core.errors import InputError
from ...core.formats.atomic import atomic
from .session import quiet

SUFFIXES = (".blend", ".glb")  # in small letters only, or Blender adds one of its own


def save_scene(path: Path) -> None:
    """Writes a .blend or .glb, by the suffix. The file appears whole or not at all."""
    if path.suffix not in SUFFIXES:
        raise InputError(f"{path}: the name must end in {' or '.join(SUFFIXES)}")
    with atomic(path) as scratch, quiet():
        try:
            if path.suffix == ".blend":
                bpy.ops.wm.save_as_mainfile(filepath=str(scratch.absolute()), copy=True, compress=True)
            else:
                bpy.ops.export_scene.gltf(filepath=str(scratch.absolute()), export_format="GLB")
        except RuntimeError as error:
            raise InputError(f"{path}: cannot be written ({str(error).strip()})") from error
