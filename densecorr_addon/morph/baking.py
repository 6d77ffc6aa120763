"""A fit written into the scene: as a shape key that brings its colour, or as an object on the target."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any, NamedTuple, cast

import bpy
import numpy as np
from mathutils import Matrix

from ...core import InputError
from ...core.arrays import Floats
from ...core.geometry.mesh import moved, transformed
from ...core.transfer.colour_bake import bake_colour_file, has_colour
from ..runtime.steps import Steps, part, remote
from ..scene import bulk
from ..scene.colour import no_images, unread_images
from ..scene.nodes import has_look, new_material
from ..scene.read import in_scene, local_mesh, reading, rest_geometry, world_matrix
from ..scene.write import MOST_UV_MAPS, add_shape_key, require_relative_keys
from ..warp.results import Outcome
from . import material
from .interface import list_morph
from .material import MOST_COLOURS, UV_MAP, Paint


class Baked(NamedTuple):
    """What a bake has added to the scene, and remarks for the user."""

    names: list[str]  # of the new keys or objects, one an outcome
    notes: list[str]


def bake(
    outcomes: Sequence[Outcome],
    as_keys: bool,
    colour: bool,
    size: int | None,
    name: str = "",
    neutral: bool = False,
) -> Steps[Baked]:
    """Bakes outcomes of one reference, as shape keys or as objects. Nothing changes before the end."""
    reference = outcomes[0].reference
    if as_keys:
        require_relative_keys(reference)
    before = rest_geometry(reference)
    room = MOST_COLOURS - material.colour_count(reference) if as_keys else len(outcomes)
    paints: list[Paint | None] = []
    notes: list[str] = []
    for index, outcome in enumerate(outcomes):
        paint = None
        try:
            if colour:
                job = _paint(outcome, size, room, notes)
                span = index / len(outcomes), (index + 1) / len(outcomes)
                paint = yield from part(job, f"{outcome.name}: ", *span)
        except _NoColour as reason:
            notes.append(str(reason))
        except InputError as error:
            if outcome.verdict != "failed":  # such a fit may lie nowhere near the colour
                raise
            notes.append(str(error))
        room -= paint is not None
        paints.append(paint)
    if not in_scene(reference) or rest_geometry(reference) != before:
        raise InputError("The reference was changed during the bake; warp again")
    if as_keys:
        require_relative_keys(reference)
    outcomes = [each.without_expression() for each in outcomes] if neutral else outcomes
    made = [
        add_morph(reference, name or outcome.name, outcome.offsets, paint)
        if as_keys
        else _add_object(outcome, name, paint)
        for outcome, paint in zip(outcomes, paints, strict=True)
    ]
    return Baked([each.name for each in made], list(dict.fromkeys(notes)))


class _NoColour(Exception):
    """Why a shape is baked without the colour that was asked for."""


def _paint(outcome: Outcome, size: int | None, room: int, notes: list[str]) -> Steps[Paint | None]:
    if outcome.target is None:
        raise _NoColour(f"'{outcome.name}' has been deleted, so only its shape was baked")
    target = yield from reading(outcome.target)
    if lacking := unread_images(outcome.target):
        notes.append(f"The texture '{lacking[0]}' of '{outcome.name}' is missing or tiled, and was left out")
    if not has_colour(target):
        return None
    if room <= 0:
        raise _NoColour(
            f"'{outcome.name}' has only a shape, as a material blends at most {MOST_COLOURS} morphs"
        )
    # Only the colours of absent parts would be read from its images, and their materials show those anyway.
    reference = local_mesh(outcome.reference, at_rest=True, images=no_images())
    layers = outcome.reference.data.uv_layers
    if packed := layers.get(UV_MAP) if not outcome.reference.data.is_editmode else None:
        reference = replace(reference, uvs=bulk.get(packed.uv, "vector", 2))
    shapes = reference, outcome.on_target, transformed(target, outcome.matrix)
    unseen, repack = outcome.measures["unseen"] > 0.5, len(layers) < MOST_UV_MAPS
    alpha = has_look(outcome.reference)
    baked, png = yield from remote(bake_colour_file, *shapes, unseen, size=size, repack=repack, alpha=alpha)
    return Paint(baked, png, UV_MAP if packed else "")


def add_morph(obj: bpy.types.Object, name: str, offsets: Floats, paint: Paint | None) -> bpy.types.ShapeKey:
    # The blend comes first, while a deleted key of this name is still seen to be gone.
    blend = material.own_blend(obj) if paint or material.has_stale_colours(obj) else None
    key = add_shape_key(obj, name, offsets)
    list_morph(obj, key)
    if blend and paint:
        material.add_colour(blend, cast(bpy.types.Mesh, obj.data), key, paint, has_look(obj))
    return key


def _add_object(outcome: Outcome, name: str, paint: Paint | None) -> bpy.types.Object:
    """The reference's mesh as it was fitted, in the target's frame, without keys or modifiers."""
    reference, target = outcome.reference, outcome.target if in_scene(outcome.target) else None
    reference.update_from_editmode()
    data: Any = reference.data.copy()
    obj = bpy.data.objects.new(name or f"{reference.name} on {outcome.name}", data)
    data.name = obj.name
    obj.shape_key_clear()
    for own, slot in zip(obj.material_slots, reference.material_slots, strict=True):
        own.material = slot.material
    obj.matrix_basis = Matrix((world_matrix(target) if target else outcome.matrix).tolist())
    matrix = np.array(obj.matrix_basis, np.float64)  # less any shear
    positions = data.attributes["position"].data
    before, after = bulk.get(positions, "vector", 3), moved(outcome.on_target, np.linalg.inv(matrix))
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
    plain, inlet = new_material(obj.name)
    node: Any = material.paint_node(plain.node_tree, data, paint, f"{obj.name} Colour")
    material.place_node(node, inlet.node.location.x - 300, inlet.node.location.y)
    plain.node_tree.links.new(node.outputs["Color"], inlet)
    plain.node_tree.nodes.active = node
    if paint.png is None:
        data.color_attributes.default_color_name = data.color_attributes.active_color_name = node.layer_name
    else:
        for link in node.inputs["Vector"].links:
            data.uv_layers.active = data.uv_layers[link.from_node.uv_map]  # for Solid view
    sizes, corners = bulk.polygons(data)
    spared = paint.baked.absent[corners[np.cumsum(sizes) - sizes]] & spare_absent & any(data.materials)
    slots = bulk.get(data.polygons, "material_index", kind=np.int32)
    if not spared.any():
        data.materials.clear()
    bulk.put(data.polygons, "material_index", np.where(spared, slots, len(data.materials)), np.int32)
    data.materials.append(plain)
