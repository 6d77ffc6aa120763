"""Baked colour in an object's materials, blended by the keys' values.

The blend holds stock nodes and simple drivers only, so it plays without the add-on and without Python. No
other object's look is touched.
"""

from dataclasses import dataclass
from typing import Any

import bpy
import numpy as np
from numpy.typing import NDArray

from ...core.transfer.colour_bake import BakedColour
from ..scene import bulk
from ..scene.nodes import (
    ATTRIBUTE_PREFIX,
    add_node,
    colour_inlets,
    default_material,
    drive,
    feed,
    packed_image,
    shaders_of,
    surface_inlets,
    tree_of,
)

UV_MAP = "DenseCorr UV"  # the reference's islands side by side, where its own UVs cannot hold one image
MOST_COLOURS = 12  # graphics cards allow a material only so many images and attributes

_MEAN = "DenseCorr Mean"  # the node that divides the sum of colours by the sum of their weights
_ROW = 320


@dataclass(frozen=True, eq=False)
class Paint:
    baked: BakedColour
    png: NDArray[np.uint8] | None  # the bytes of the image's file
    uv_map: str = ""  # that it was baked for, if not the one that renders


def paint_node(tree: bpy.types.NodeTree, data: bpy.types.Mesh, paint: Paint, name: str) -> bpy.types.Node:
    """A node with the outputs Color and Alpha. The mesh gains any colour attribute or UV map it needs."""
    if paint.png is None:
        node: Any = tree.nodes.new("ShaderNodeVertexColor")
        node.layer_name = _attribute(data, paint.baked, name)
        return node
    node = tree.nodes.new("ShaderNodeTexImage")
    node.image = packed_image(name, paint.png.tobytes())
    if uv_map := paint.uv_map if paint.baked.uvs is None else _uv_map(data, paint.baked):
        place: Any = tree.nodes.new("ShaderNodeUVMap")
        place.uv_map, place.hide = uv_map, True
        tree.links.new(place.outputs["UV"], node.inputs["Vector"])
    return node


def place_node(node: bpy.types.Node, x: float, y: float) -> None:
    """Moves a node of `paint_node`, with what feeds it."""
    node.location = x, y
    for inlet in node.inputs:
        for link in inlet.links or ():
            link.from_node.location = x - 200, y - 100


def _attribute(data: bpy.types.Mesh, baked: BakedColour, name: str) -> str:
    layers = data.color_attributes
    rendered, active = layers.default_color_name, layers.active_color_name
    layer: Any = layers.new(name, "FLOAT_COLOR", "POINT")
    bulk.put(layer.data, "color_srgb", np.c_[baked.colours, ~baked.absent])
    name = layer.name
    layers.default_color_name, layers.active_color_name = rendered, active
    return name


def _uv_map(data: bpy.types.Mesh, baked: BakedColour) -> str:
    uvs = np.asarray(baked.uvs, np.float32)
    for layer in data.uv_layers:
        if np.array_equal(bulk.get(layer.uv, "vector", 2), uvs):
            return layer.name
    layer = data.uv_layers.new(name=UV_MAP, do_init=False)
    bulk.put(layer.uv, "vector", uvs)
    return layer.name


def is_blend(tree: bpy.types.NodeTree | None) -> bool:
    return tree is not None and _MEAN in tree.nodes


def new_blend(name: str) -> bpy.types.NodeTree:
    """Color is the blend; Morphs and Amount are its two halves, for shaders without a colour input."""
    tree = bpy.data.node_groups.new(name, "ShaderNodeTree")
    tree.interface.new_socket("Color", in_out="INPUT", socket_type="NodeSocketColor")
    for socket, kind in (("Color", "Color"), ("Morphs", "Color"), ("Amount", "Float")):
        tree.interface.new_socket(socket, in_out="OUTPUT", socket_type=f"NodeSocket{kind}")
    mean = add_node(tree, "ShaderNodeVectorMath", (200, 0), name=_MEAN, operation="DIVIDE")
    amount = add_node(tree, "ShaderNodeClamp", (200, 300), name="Amount")
    amount.inputs[0].default_value = 0
    # Exporters take the first image that they find, so the surface's own colour comes first in the sum.
    rest = add_node(tree, "ShaderNodeMath", (400, 300), operation="SUBTRACT")
    share = add_node(tree, "ShaderNodeVectorMath", (400, 0), operation="MULTIPLY")
    mix = add_node(tree, "ShaderNodeVectorMath", (600, 100), operation="MULTIPLY_ADD")
    given, result = (
        add_node(tree, "NodeGroupInput", (200, 100)),
        add_node(tree, "NodeGroupOutput", (800, 100)),
    )
    feed(tree, rest, 1.0, amount.outputs[0])
    feed(tree, share, mean.outputs[0], amount.outputs[0])
    feed(tree, mix, given.outputs[0], rest.outputs[0], share.outputs[0])
    feed(tree, result, mix.outputs[0], mean.outputs[0], amount.outputs[0])
    return tree


def add_colour(
    tree: bpy.types.NodeTree, data: bpy.types.Mesh, key: bpy.types.ShapeKey, paint: Paint, spare_absent: bool
) -> None:
    """With `spare_absent`, parts that the target does not show keep their own colour."""
    mean = tree.nodes[_MEAN]
    height = min(node.location.y for node in tree.nodes) - _ROW
    name = f"{key.name} Colour" if paint.png is not None else ATTRIBUTE_PREFIX + key.name
    source = paint_node(tree, data, paint, name)
    place_node(source, -900, height)
    value = add_node(tree, "ShaderNodeValue", (-600, height), label=key.name)
    drive(value.outputs[0].driver_add("default_value"), key, "max(value, 0) * (1 - mute)")
    value.outputs[0].default_value = key.value
    weight = add_node(tree, "ShaderNodeMath", (-400, height), operation="MULTIPLY")
    feed(tree, weight, value.outputs[0], source.outputs["Alpha"] if spare_absent else 1.0)
    colours, weights = (inlet.links[0].from_socket if inlet.links else None for inlet in mean.inputs[:2])
    summed = add_node(tree, "ShaderNodeVectorMath", (-200, height), operation="MULTIPLY_ADD")
    feed(tree, summed, source.outputs["Color"], weight.outputs[0], colours or (0, 0, 0))
    total = add_node(tree, "ShaderNodeMath", (0, height), operation="ADD")
    feed(tree, total, weight.outputs[0], weights or 0.0)
    feed(tree, mean, summed.outputs[0], total.outputs[0])
    feed(tree, tree.nodes["Amount"], total.outputs[0])


def live_colours(tree: bpy.types.NodeTree, keys: bpy.types.Key | None) -> list[bpy.types.FCurve]:
    """The drivers of the colours whose shape keys are among `keys`."""
    paths = {key.path_from_id("value") for key in keys.key_blocks} if keys else set()
    return [
        curve for curve in colour_drivers(tree) if curve.driver.variables[0].targets[0].data_path in paths
    ]


def follow(tree: bpy.types.NodeTree, keys: bpy.types.Key | None) -> None:
    """Lets `keys` drive the colours, and drops those whose key is gone, lest a namesake revive them."""
    live = live_colours(tree, keys)
    for curve in colour_drivers(tree):
        if curve in live:
            for variable in curve.driver.variables:
                variable.targets[0].id = keys
            continue
        value = tree.path_resolve(curve.data_path.removesuffix(".default_value"))
        tree.animation_data.drivers.remove(curve)
        value.default_value = 0
        for weight in [link.to_node for link in value.links]:
            for summed in [
                link.to_node for link in weight.outputs[0].links if link.to_node.type == "VECT_MATH"
            ]:
                for link in summed.inputs[0].links:
                    tree.nodes.remove(link.from_node)


def colour_drivers(tree: bpy.types.NodeTree) -> list[bpy.types.FCurve]:
    curves = tree.animation_data.drivers if tree.animation_data else ()
    return [curve for curve in curves if curve.driver.variables.keys() == ["value", "mute"]]


def colour_count(obj: bpy.types.Object) -> int:
    """How many of the object's keys bring a colour."""
    nodes = _blend_nodes(obj)
    return len(live_colours(nodes[0].node_tree, obj.data.shape_keys)) if nodes else 0


def has_stale_colours(obj: bpy.types.Object) -> bool:
    """Whether its materials hold the colour of a key that has been deleted."""
    nodes = _blend_nodes(obj)
    return bool(nodes) and len(colour_drivers(nodes[0].node_tree)) > colour_count(obj)


def own_blend(obj: bpy.types.Object) -> bpy.types.NodeTree:
    """The blend that all the object's materials show, and no other object's."""
    _own_materials(obj)
    nodes = _blend_nodes(obj)
    blend = nodes[0].node_tree if nodes else new_blend(f"{obj.name} Morph")
    if blend.library or blend.users > sum(node.node_tree == blend for node in nodes):
        blend = blend.copy()
    follow(blend, obj.data.shape_keys)
    for node in nodes:
        node.node_tree = blend
    for material in _materials(obj):
        if not any(node.id_data == material.node_tree for node in nodes):
            _insert(blend, tree_of(material))
    return blend


def _materials(obj: bpy.types.Object) -> list[bpy.types.Material]:
    return list(dict.fromkeys(slot.material for slot in obj.material_slots if slot.material))


def _blend_nodes(obj: bpy.types.Object) -> list[Any]:
    trees: list[Any] = [material.node_tree for material in _materials(obj) if material.node_tree]
    return [
        node for tree in trees for node in tree.nodes if node.type == "GROUP" and is_blend(node.node_tree)
    ]


def _own_materials(obj: bpy.types.Object) -> None:
    if not obj.material_slots:
        obj.data.materials.append(None)
    for material in dict.fromkeys([slot.material for slot in obj.material_slots]):
        slots = [slot for slot in obj.material_slots if slot.material == material]
        if material is None:
            material = default_material(obj)
        elif material.library or material.override_library or material.users > len(slots):
            material = material.copy()
        for slot in slots:
            slot.material = material


def _insert(blend: bpy.types.NodeTree, tree: Any) -> None:  # noqa: ANN401
    def group_before(inlet: Any) -> Any:  # noqa: ANN401
        node = tree.nodes.new("ShaderNodeGroup")
        node.node_tree, node.location = blend, (inlet.node.location.x - 200, inlet.node.location.y + 180)
        return node

    link = tree.links.new
    for inlet in (inlets := colour_inlets(tree)):
        group = group_before(inlet)
        group.inputs[0].default_value = inlet.default_value
        if inlet.links:
            link(inlet.links[0].from_socket, group.inputs[0])
        link(group.outputs["Color"], inlet)
    # Glass and the like have no colour to change. Any other shader fades into a plain one.
    if not inlets and any(
        not node.type.startswith(("BSDF_", "MIX_SH", "ADD_SH")) for node in shaders_of(tree)
    ):
        for surface in (surface for surface in surface_inlets(tree) if surface.links):
            group = group_before(surface)
            plain, mix = (tree.nodes.new(f"ShaderNode{kind}") for kind in ("BsdfPrincipled", "MixShader"))
            x, y = group.location
            plain.location, mix.location, plain.hide = (x + 200, y + 100), (x + 200, y), True
            link(group.outputs["Morphs"], plain.inputs["Base Color"])
            link(group.outputs["Amount"], mix.inputs[0])
            link(surface.links[0].from_socket, mix.inputs[1])
            link(plain.outputs[0], mix.inputs[2])
            link(mix.outputs[0], surface)
