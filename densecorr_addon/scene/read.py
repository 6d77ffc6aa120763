"""Blender objects as meshes of the core. Nothing in the scene is changed."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import Any, cast

import bpy
import numpy as np

from ...core import InputError, Mesh
from ...core.arrays import Floats
from ..runtime.steps import Steps
from . import bulk
from .colour import ImageCache, images_of, no_images, textures, vertex_colours
from .keys import expression_keys

GEOMETRY_TYPES = ("MESH", "POINTCLOUD")


def in_scene(obj: bpy.types.Object | None) -> bool:
    """False for a deleted object, which a pointer of ours may be keeping alive outside every scene."""
    try:
        return bool(obj and obj.users_scene)
    except ReferenceError:
        return False


def world_matrix(obj: bpy.types.Object) -> Floats:
    if obj.evaluated_get(bpy.context.evaluated_depsgraph_get()).is_evaluated:
        return np.array(obj.matrix_world, np.float64)
    # Blender does not keep the matrix of a disabled or excluded object up to date.
    above = world_matrix(obj.parent) @ np.array(obj.matrix_parent_inverse) if obj.parent else np.eye(4)
    return above @ np.array(obj.matrix_basis)


def local_mesh(
    obj: bpy.types.Object, *, at_rest: bool = False, groups: bool = False, images: ImageCache | None = None
) -> Mesh:
    """The object in its own coordinates: as displayed, or `at_rest`, its basis without any modifier.

    Reading `groups` takes a Python call per vertex.
    """
    if isinstance(obj.data, bpy.types.PointCloud):
        return Mesh(bulk.positions(obj.data), colours=vertex_colours(obj.data, None), name=obj.name)
    with _mesh_data(obj, at_rest) as data:
        sizes, corners = bulk.polygons(data)
        layer = next((layer for layer in data.uv_layers if layer.active_render), data.uv_layers.active)
        uvs = bulk.get(layer.uv, "vector", 2) if layer and len(corners) else None
        return Mesh(
            bulk.rest_positions(data) if at_rest else bulk.positions(data),
            sizes,
            corners,
            uvs=uvs,
            colours=vertex_colours(data, corners),
            textures=() if uvs is None else textures(obj, data, {} if images is None else images),
            groups=_groups(obj, data) if groups else {},
            name=obj.name,
        )


def reading(obj: bpy.types.Object, *, at_rest: bool = False, groups: bool = False) -> Steps[Mesh]:
    """`local_mesh`, with pauses while large images are read."""
    images = yield from images_of(obj)
    mesh = local_mesh(obj, at_rest=at_rest, groups=groups, images=images)
    yield None
    return mesh


def expressions(obj: bpy.types.Object) -> dict[str, Floats]:
    """(n, 3) what each key that a warp solves for does at a value of 1, in the object's own coordinates."""
    if obj.type != "MESH" or not (keys := expression_keys(obj)):
        return {}
    with _mesh_data(obj, at_rest=True) as data:
        masks, found = _groups(obj, data) if any(key.vertex_group for key in keys) else {}, {}
        for key in (data.shape_keys.key_blocks[each.name] for each in keys):
            offsets = bulk.get(key.points, "co", 3) - bulk.get(key.relative_key.points, "co", 3)
            found[key.name] = (
                offsets * masks[key.vertex_group][:, None] if key.vertex_group in masks else offsets
            )
    return found


def displayed_positions(obj: bpy.types.Object) -> Floats:
    if isinstance(obj.data, bpy.types.PointCloud):
        return bulk.positions(obj.data)
    with _mesh_data(obj, at_rest=False) as data:
        return bulk.positions(data)


def rest_geometry(obj: bpy.types.Object) -> bytes:
    """Bytes that change whenever the object's basis or polygons are edited."""
    if isinstance(obj.data, bpy.types.PointCloud):
        return bulk.positions(obj.data).tobytes()
    with _mesh_data(obj, at_rest=True) as data:
        corners = bulk.get(data.loops, "vertex_index", kind=np.int32)
        return bulk.rest_positions(data).tobytes() + corners.tobytes()


@contextmanager
def _mesh_data(obj: bpy.types.Object, at_rest: bool) -> Iterator[bpy.types.Mesh]:
    obj.update_from_editmode()
    data = cast(bpy.types.Mesh, obj.data)
    if not at_rest and (obj.modifiers or data.shape_keys):
        with _evaluated(obj) as evaluated:
            try:
                yield evaluated.to_mesh()
            finally:
                evaluated.to_mesh_clear()
    elif data.is_editmode:
        copy = data.copy()  # a mesh in Edit Mode shows Python empty attributes; its copy does not
        try:
            yield copy
        finally:
            bpy.data.meshes.remove(copy)
    else:
        yield data


@contextmanager
def _evaluated(obj: bpy.types.Object) -> Iterator[bpy.types.Object]:
    """Blender does not evaluate a disabled or excluded object, so a twin stands in for one."""
    if (evaluated := obj.evaluated_get(bpy.context.evaluated_depsgraph_get())).is_evaluated:
        yield evaluated
        return
    with stand_in(obj) as twin:
        twin.hide_viewport = False
        yield twin.evaluated_get(bpy.context.evaluated_depsgraph_get())


@contextmanager
def stand_in(obj: bpy.types.Object) -> Iterator[Any]:
    """A copy in the present scene, which the block may change, and which is gone after it."""
    twin = obj.copy()
    try:
        bpy.context.scene.collection.objects.link(twin)
        yield twin
    finally:
        bpy.data.objects.remove(twin)


def _groups(obj: bpy.types.Object, data: bpy.types.Mesh) -> dict[str, Floats]:
    weights = np.zeros((len(obj.vertex_groups), len(data.vertices)), np.float32)
    if len(weights):
        for index, vertex in enumerate(data.vertices):
            for member in vertex.groups:
                if member.group < len(weights):  # weights can outlive their group
                    weights[member.group, index] = member.weight
    return {group.name: weights[group.index] for group in obj.vertex_groups}


def bare_mesh(obj: bpy.types.Object, *, at_rest: bool = True, groups: bool = False) -> Mesh:
    """`local_mesh` without its colour, which spares reading the images."""
    mesh = local_mesh(obj, at_rest=at_rest, groups=groups, images=no_images())
    return Mesh(mesh.vertices, mesh.face_sizes, mesh.corners, groups=mesh.groups, name=mesh.name)


def members_of(collection: bpy.types.Collection, types: Sequence[str] = ("MESH",)) -> list[bpy.types.Object]:
    """The objects in a collection and its children, by name."""
    return sorted((obj for obj in collection.all_objects if obj.type in types), key=lambda obj: obj.name)


def check_reference(reference: bpy.types.Object) -> None:
    check_object(reference, ("MESH",))
    if any(modifier.type == "MIRROR" and modifier.show_viewport for modifier in reference.modifiers):
        raise InputError(
            f"'{reference.name}' has a Mirror modifier, so a shape key would hold only one side; "
            "apply the modifier first"
        )


def check_object(obj: bpy.types.Object, types: Sequence[str]) -> None:
    if obj.type not in types:
        raise InputError(f"'{obj.name}' is not a mesh; convert it first")
    if not in_scene(obj):
        raise InputError(f"'{obj.name}' has been deleted from the scene")
    if np.linalg.matrix_rank(world_matrix(obj)[:3, :3], tol=1e-12) < 3:
        raise InputError(f"'{obj.name}' is scaled to zero along an axis")
