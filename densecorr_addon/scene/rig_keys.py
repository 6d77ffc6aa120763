"""All of a mesh's shape keys, to and from arrays."""

import bpy
import numpy as np

from ...core.arrays import Floats, length
from ...core.geometry.mesh import Mesh
from ..steps import Steps
from . import bulk
from .read import local_mesh


def bare_mesh(obj: bpy.types.Object, *, at_rest: bool = True, groups: bool = False) -> Mesh:
    """`local_mesh` without its colour, which spares reading the images."""
    unread = dict.fromkeys(image.name_full for image in bpy.data.images)
    mesh = local_mesh(obj, at_rest=at_rest, groups=groups, images=unread)
    return Mesh(mesh.vertices, mesh.face_sizes, mesh.corners, groups=mesh.groups, name=mesh.name)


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
