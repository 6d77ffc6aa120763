"""A fit written into the scene: as a shape key that brings its colour, or as an object on the target."""

from typing import Any, cast

import bpy
import numpy as np
from mathutils import Matrix

from ...core.arrays import Floats
from . import bulk
from .combine import moved
from .keys import add_shape_key
from .morph_blend import add_colour
from .morph_list import list_morph
from .morph_material import has_look, has_stale_colours, new_material, own_blend
from .morph_paint import Paint, paint_node, place_node
from .read import world_matrix


def add_morph(obj: bpy.types.Object, name: str, offsets: Floats, paint: Paint | None) -> bpy.types.ShapeKey:
    # The blend comes first, while a deleted key of this name is still seen to be gone.
    blend = own_blend(obj) if paint or has_stale_colours(obj) else None
    key = add_shape_key(obj, name, offsets)
    list_morph(obj, key)
    if blend and paint:
        add_colour(blend, cast(bpy.types.Mesh, obj.data), key, paint, has_look(obj))
    return key


def add_fitted_object(
    reference: bpy.types.Object,
    target: bpy.types.Object | None,
    name: str,
    points: Floats,
    paint: Paint | None,
) -> bpy.types.Object:
    """The reference's mesh at `points` in the world, in the target's frame, without keys or modifiers."""
    reference.update_from_editmode()
    data: Any = reference.data.copy()
    obj = bpy.data.objects.new(name, data)
    data.name = obj.name
    obj.shape_key_clear()
    for own, slot in zip(obj.material_slots, reference.material_slots, strict=True):
        own.material = slot.material
    obj.matrix_basis = Matrix(world_matrix(target or reference).tolist())
    matrix = np.array(obj.matrix_basis, np.float64)  # less any shear
    positions = data.attributes["position"].data
    before, after = bulk.get(positions, "vector", 3), moved(points, np.linalg.inv(matrix))
    bulk.put(positions, "vector", after)
    if paint:
        show_paint(obj, paint, spare_absent=has_look(reference))
    if np.linalg.det((before - before.mean(axis=0)).T @ (after - after.mean(axis=0))) < 0:  # a mirror image
        data.flip_normals()
    data.update()
    bpy.context.collection.objects.link(obj)
    return obj


def show_paint(obj: bpy.types.Object, paint: Paint, spare_absent: bool) -> None:
    """Gives the object a plain material of that colour, which any exporter can follow."""
    data: Any = obj.data
    material, inlet = new_material(obj.name)
    node: Any = paint_node(material.node_tree, data, paint, f"{obj.name} Colour")
    place_node(node, inlet.node.location.x - 300, inlet.node.location.y)
    material.node_tree.links.new(node.outputs["Color"], inlet)
    material.node_tree.nodes.active = node
    if paint.png is None:
        data.color_attributes.default_color_name = data.color_attributes.active_color_name = node.layer_name
    else:
        for link in node.inputs["Vector"].links:
            data.uv_layers.active = data.uv_layers[link.from_node.uv_map]  # for Solid view
    first = bulk.get(data.loops, "vertex_index", kind=np.int32)[
        bulk.get(data.polygons, "loop_start", kind=np.int32)
    ]
    spared = paint.baked.absent[first] & spare_absent & any(data.materials)
    slots = bulk.get(data.polygons, "material_index", kind=np.int32)
    if not spared.any():
        data.materials.clear()
    bulk.put(data.polygons, "material_index", np.where(spared, slots, len(data.materials)), np.int32)
    data.materials.append(material)
