"""Meshes of the core, values per vertex and shape keys, as Blender data."""

from collections.abc import Mapping
from typing import Any

import bpy
import numpy as np
from numpy.typing import ArrayLike, NDArray

from ...core import InputError, Mesh
from ...core.arrays import Floats, Ints, length
from ..runtime.steps import Steps
from . import bulk
from .nodes import default_material, drive

MOST_UV_MAPS = 8  # Blender's limit


def add_object(mesh: Mesh, name: str, collection: bpy.types.Collection) -> bpy.types.Object:
    """A new object with the mesh's polygons, UVs, colours and vertex groups."""
    data = bpy.data.meshes.new(name)
    data.vertices.add(len(mesh.vertices))
    data.loops.add(len(mesh.corners))
    data.polygons.add(len(mesh.face_sizes))
    bulk.put(data.vertices, "co", mesh.vertices)
    bulk.put(data.loops, "vertex_index", mesh.corners, np.int32)
    bulk.put(data.polygons, "loop_start", np.cumsum(mesh.face_sizes) - mesh.face_sizes, np.int32)
    data.update(calc_edges=True)
    if mesh.uvs is not None:
        bulk.put(data.uv_layers.new().uv, "vector", mesh.uvs)
    if mesh.colours is not None:
        add_colours(data, "Color", mesh.colours)
        data.color_attributes.default_color_name = data.color_attributes.active_color_name = "Color"
    obj = bpy.data.objects.new(name, data)
    for group_name, weights in mesh.groups.items():
        set_weights(obj.vertex_groups.new(name=group_name), np.arange(len(weights)), weights)
    collection.objects.link(obj)
    return obj


def add_colours(data: bpy.types.Mesh, name: str, colours: ArrayLike, opacity: ArrayLike = 1) -> str:
    """A colour attribute of (n, 3) sRGB. Returns the name that it was given."""
    layer: Any = data.color_attributes.new(name, "FLOAT_COLOR", "POINT")
    bulk.put(layer.data, "color_srgb", np.c_[colours, np.broadcast_to(opacity, len(layer.data))])
    return layer.name


def set_weights(group: bpy.types.VertexGroup, vertices: Ints, weights: Floats) -> None:
    """Adds the vertices whose weight is not 0. Blender takes one weight a call."""
    for index, weight in zip(vertices[weights != 0].tolist(), weights[weights != 0].tolist(), strict=True):
        group.add((index,), weight, "REPLACE")


def require_writable(obj: bpy.types.Object) -> None:
    """Refuses a mesh that cannot take new data, or would pass it on to other objects."""
    data = obj.data
    if data.library or data.override_library or obj.library:
        raise InputError(f"'{obj.name}' is linked from another file; make it local first")
    if obj.mode != "OBJECT":
        mode = obj.mode.replace("_", " ").title()
        raise InputError(f"'{obj.name}' is in {mode} Mode; switch to Object Mode first")
    if others := [f"'{other.name}'" for other in bpy.data.objects if other.data == data and other != obj]:
        raise InputError(f"'{obj.name}' shares its mesh with {', '.join(others)}; make it single-user first")


def set_attributes(obj: bpy.types.Object, values: Mapping[str, NDArray[Any]]) -> None:
    """One number per vertex under each name, in place of any attribute of that name."""
    require_writable(obj)
    attributes = obj.data.attributes
    for name, column in values.items():
        if name in attributes:
            attributes.remove(attributes[name])
        bulk.put(attributes.new(name, "FLOAT", "POINT").data, "value", column)
    obj.data.update()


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


def set_shapes(data: bpy.types.Mesh, basis: Floats, keys: dict[str, Floats], linear: Floats) -> Steps[None]:
    """Gives the mesh a new basis, and its keys new offsets under the 3 x 3 matrix."""
    bulk.put(data.vertices, "co", basis)
    if data.shape_keys:
        bulk.put(data.shape_keys.reference_key.points, "co", basis)
    for name, offsets in keys.items():
        bulk.put(data.shape_keys.key_blocks[name].points, "co", basis + offsets @ linear.T)
        yield None
    data.update()


def add_keys(obj: bpy.types.Object, keys: Mapping[str, Floats]) -> None:
    for name, offsets in keys.items():
        add_shape_key(obj, name, offsets)


def add_attachment(mesh: Mesh, parent: bpy.types.Object) -> bpy.types.Object:
    """A child whose shape keys follow those of the parent that have their names."""
    obj = add_object(mesh, f"{parent.name} {mesh.name}", parent.users_collection[0])
    obj.parent = parent
    obj.data.shade_smooth()
    if mesh.colours is not None:
        obj.data.materials.append(default_material(obj))
    for name, offsets in mesh.keys.items():
        key, leader = add_shape_key(obj, name, offsets), parent.data.shape_keys.key_blocks[name]
        key.slider_min, key.slider_max = (-10, 10) if leader.slider_min < 0 else (0, 1)
        drive(key.driver_add("value"), leader, "value * (1 - mute)")
    return obj
