"""Objects whose shape keys are a model's sliders.

Geometry nodes sum their colour, as graphics cards give a material only a dozen attributes. Stock nodes and
plain drivers need neither the add-on nor Python.
"""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace
from typing import Any, cast

import bpy
import numpy as np
from mathutils import Matrix

from ...core import InputError, Mesh
from ...core.arrays import Floats
from ...core.formats.packed import PackedModel
from ...core.geometry.mesh import transformed
from ...core.geometry.similarity import Similarity
from ...core.morphable.face import Face
from ...core.morphable.sliders import (
    FittedFace,
    Slider,
    all_sliders,
    attached_sliders,
    fit_face,
    sliders_of_region,
)
from ..runtime.steps import Status, Steps, part, remote
from ..scene import bulk
from ..scene.keys import mark
from ..scene.nodes import ATTRIBUTE_PREFIX, add_node, default_material, drive, feed
from ..scene.read import GEOMETRY_TYPES, bare_mesh, in_scene, reading, world_matrix
from ..scene.write import (
    add_attachment,
    add_keys,
    add_object,
    add_shape_key,
    require_relative_keys,
    set_attributes,
)
from .interface import Entry, Record, keep_record, record_of
from .values import RANGE, face_values, set_values, sliders_of

_NAME = "Slider Colour"


def add_sliders(
    model: PackedModel, name: str, collection: bpy.types.Collection, face: Face | None = None
) -> Steps[bpy.types.Object]:
    """A new object with a slider for each attribute, component and expression, set to `face` if given."""
    mean, attributes, sliders = yield from part(remote(all_sliders, model), "", 0, 0.5)
    inside = yield from remote(attached_sliders, model)
    labels = {a.name: (a.name, a.mean, a.deviation, a.evidence.tolist()) for a in attributes}
    with _new_object(mean, name, collection) as obj:
        entries, tints = [], {}
        for index, slider in enumerate(sliders):
            yield Status("Adding sliders", 0.5 + 0.5 * index / len(sliders))
            entry = _add_key(obj, slider)
            entries.append(entry._replace(label=labels[slider.name]) if slider.kind == "attribute" else entry)
            if slider.tint is not None:
                tints[entry.key] = slider.tint
        record = Record(model.digest, tuple(entries))
        keep_record(obj, record)
        yield None
        if tints and mean.colours is not None:
            _add_colour_sum(obj, mean.colours, tints)
        add_keys(obj, mean.keys)
        set_values(obj, face_values(record, face) if face else {})
        if inside:
            add_attachment(inside, obj)
    return obj


def made_from(obj: bpy.types.Object | None, model: PackedModel) -> bool:
    return (record := record_of(obj)) is not None and record.model == model.digest


def add_region(obj: bpy.types.Object, model: PackedModel, group: str) -> Steps[None]:
    """More sliders, which move only one of the object's vertex groups."""
    if not made_from(obj, model):
        raise InputError(f"'{obj.name}' was made from another model; choose that one in the Model panel")
    if any(entry.region == group for entry in sliders_of(obj).entries):
        raise InputError(f"'{obj.name}' has sliders for '{group}' already")
    require_relative_keys(obj)
    weights = _groups(obj, [group])[group]
    sliders = yield from remote(sliders_of_region, model, group, weights)
    require_relative_keys(obj)
    record = sliders_of(obj)
    keep_record(obj, record._replace(entries=(*record.entries, *(_add_key(obj, each) for each in sliders))))


def fitted_face(
    model: PackedModel, scan: bpy.types.Object, obj: bpy.types.Object | None = None
) -> Steps[FittedFace]:
    """The model's fit to the scan in world space, under the regions that `obj` has sliders for."""
    if scan.type not in GEOMETRY_TYPES or not in_scene(scan):
        raise InputError(f"'{scan.name}' is not a mesh in a scene")
    regions = {}
    if obj:
        require_relative_keys(obj)
        named = dict.fromkeys(entry.region for entry in sliders_of(obj).of_kind("region"))
        regions = _groups(obj, [name for name in named if name in obj.vertex_groups])
    mesh = transformed((yield from reading(scan)), world_matrix(scan))
    return (yield from remote(fit_face, model, mesh, regions))


def place(obj: bpy.types.Object, pose: Similarity) -> None:
    obj.matrix_world = Matrix(pose.matrix.tolist())


def add_completed(fit: FittedFace, name: str, collection: bpy.types.Collection) -> bpy.types.Object:
    """The completed scan, with its uncertainty in world units."""
    local = replace(fit.completed, vertices=fit.pose.inverse()(fit.completed.vertices))
    with _new_object(local, name, collection) as obj:
        place(obj, fit.pose)
        set_attributes(obj, {"densecorr_uncertainty": fit.uncertainty, "densecorr_unseen": fit.unseen})
    return obj


@contextmanager
def _new_object(mesh: Mesh, name: str, collection: bpy.types.Collection) -> Iterator[bpy.types.Object]:
    """It is removed again unless the block runs to its end."""
    obj = add_object(mesh, name, collection)
    data = cast(bpy.types.Mesh, obj.data)
    try:
        data.shade_smooth()
        yield obj
        if mesh.colours is not None:
            data.materials.append(default_material(obj))
    except BaseException:
        bpy.data.meshes.remove(data)
        raise


def _add_key(obj: bpy.types.Object, slider: Slider) -> Entry:
    offsets = np.zeros(3, np.float32) if slider.offsets is None else slider.offsets
    key = add_shape_key(obj, slider.name, offsets)
    key.slider_min, key.slider_max = -RANGE, RANGE
    mark(key)
    direction = [] if slider.kind in ("shape", "colour") else slider.direction.weights.tolist()
    return Entry(key.name, slider.kind, direction, slider.region)


def _groups(obj: bpy.types.Object, names: Sequence[str]) -> dict[str, Floats]:
    if not names:
        return {}
    mesh = bare_mesh(obj, groups=True)
    return {name: weights for name in names if (weights := mesh.union([name])) is not None}


def _add_colour_sum(obj: bpy.types.Object, mean: Floats, tints: dict[str, Floats]) -> None:
    """`mean` and the `tints`, by shape key, are (n, 3) sRGB."""
    tree: Any = bpy.data.node_groups.new(_NAME, "GeometryNodeTree")
    for side in ("INPUT", "OUTPUT"):
        tree.interface.new_socket("Geometry", in_out=side, socket_type="NodeSocketGeometry")
    inputs = [tree.interface.new_socket(key, in_out="INPUT", socket_type="NodeSocketFloat") for key in tints]
    given = add_node(tree, "NodeGroupInput", (-700, 0))

    def stored(index: int, values: Floats) -> Any:  # noqa: ANN401
        layer = obj.data.attributes.new(f"{ATTRIBUTE_PREFIX}tint_{index}", "FLOAT_VECTOR", "POINT")
        bulk.put(layer.data, "vector", values)
        location = -450, -200 * index
        node = add_node(tree, "GeometryNodeInputNamedAttribute", location, data_type="FLOAT_VECTOR")
        node.inputs["Name"].default_value = layer.name
        return node.outputs["Attribute"]

    total = stored(0, mean)
    for index, tint in enumerate(tints.values(), 1):
        summed = add_node(tree, "ShaderNodeVectorMath", (-200, -200 * index), operation="MULTIPLY_ADD")
        feed(tree, summed, stored(index, tint), given.outputs[index], total)
        total = summed.outputs[0]
    store = add_node(tree, "GeometryNodeStoreNamedAttribute", (1000, 0), data_type="FLOAT_COLOR")
    store.inputs["Name"].default_value = obj.data.color_attributes.default_color_name
    tree.links.new(given.outputs[0], store.inputs["Geometry"])
    tree.links.new(_linear(tree, total), store.inputs["Value"])
    add_node(tree, "NodeGroupOutput", (1200, 0), store.outputs[0])

    modifier: Any = obj.modifiers.new(_NAME, "NODES")
    modifier.node_group, modifier.show_expanded = tree, False
    # Drivers on the object, unlike those in the nodes, go with a duplicate to its own keys.
    for key, socket in zip(tints, inputs, strict=True):
        if hasattr(modifier, "properties"):
            curve = getattr(modifier.properties.inputs, socket.identifier).driver_add("value")
        else:
            curve = modifier.driver_add(f'["{socket.identifier}"]')
        drive(curve, obj.data.shape_keys.key_blocks[key], "value * (1 - mute)")


def _linear(tree: Any, srgb: Any) -> Any:  # noqa: ANN401
    """By sRGB's power law. Its straight foot is left out, which lifts black by under 3 in 255."""
    lifted = add_node(tree, "ShaderNodeVectorMath", (0, -200), operation="MULTIPLY_ADD")
    feed(tree, lifted, srgb, (1 / 1.055,) * 3, (0.055 / 1.055,) * 3)
    apart = add_node(tree, "ShaderNodeSeparateXYZ", (200, -200), lifted.outputs[0])
    joined = add_node(tree, "ShaderNodeCombineXYZ", (800, -200))
    for channel in range(3):
        power = add_node(tree, "ShaderNodeMath", (500, -200 * channel), operation="POWER", use_clamp=True)
        feed(tree, power, apart.outputs[channel], 2.4)
        tree.links.new(power.outputs[0], joined.inputs[channel])
    return joined.outputs[0]
