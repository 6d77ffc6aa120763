"""Shape keys, to and from arrays."""

import bpy
import numpy as np

from ...core.arrays import Floats, length
from ...core.errors import InputError
from ..runtime.steps import Steps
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


def key_names(obj: bpy.types.Object) -> list[str]:
    """Those after the basis."""
    return obj.data.shape_keys.key_blocks.keys()[1:] if obj.data.shape_keys else []


def key_offsets(obj: bpy.types.Object, matrix: Floats) -> Steps[dict[str, Floats]]:
    """(n, 3) from the basis to each key, under the matrix."""
    data, offsets, linear = obj.data, {}, matrix[:3, :3].T.astype(np.float32)
    for name in key_names(obj):
        if key := data.shape_keys.key_blocks.get(name):
            basis = bulk.get(data.shape_keys.reference_key.points, "co", 3)
            offsets[name] = (bulk.get(key.points, "co", 3) - basis) @ linear
        yield None
    return offsets


def own_morphs(offsets: dict[str, Floats], morph: Floats) -> list[str]:
    """The keys that were baked from this very fit. The target has their shape already."""
    tolerance = 1e-3 * length(morph).max()
    glance = slice(None, None, 1 + len(morph) // 200)
    likely = [name for name, key in offsets.items() if length(key[glance] - morph[glance]).max() < tolerance]
    return [name for name in likely if length(offsets[name] - morph).max() < tolerance]


def set_shapes(
    data: bpy.types.Mesh, basis: Floats, offsets: dict[str, Floats], linear: Floats
) -> Steps[None]:
    """Gives the mesh a new basis, and its keys new offsets under the 3 x 3 matrix."""
    bulk.put(data.vertices, "co", basis)
    if data.shape_keys:
        bulk.put(data.shape_keys.reference_key.points, "co", basis)
    for name, key in offsets.items():
        bulk.put(data.shape_keys.key_blocks[name].points, "co", basis + key @ linear.T)
        yield None
    data.update()
