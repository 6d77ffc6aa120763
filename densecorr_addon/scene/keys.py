"""Shape keys."""

import bpy

from ...core.arrays import Floats
from ...core.errors import InputError
from . import bulk
from .write import require_writable


def require_relative_keys(obj: bpy.types.Object) -> None:
    """Refuses an object that cannot take another shape key."""
    require_writable(obj)
    if obj.data.shape_keys and not obj.data.shape_keys.use_relative:
        raise InputError(f"'{obj.name}' has absolute shape keys; a morph needs relative ones")


def add_shape_key(obj: bpy.types.Object, name: str, offsets: Floats) -> bpy.types.ShapeKey:
    """A new key at value 0, `offsets` (n, 3) from the basis. Blender numbers a name that is taken."""
    require_relative_keys(obj)
    if obj.data.shape_keys is None:
        obj.shape_key_add(name="Basis", from_mix=False)
    basis = obj.data.shape_keys.reference_key
    key = obj.shape_key_add(name=name, from_mix=False)
    key.relative_key = basis
    key.value = 0.0
    bulk.put(key.points, "co", bulk.get(basis.points, "co", 3) + offsets)
    obj.data.update()
    return key
