"""Colour that follows the sliders, summed by geometry nodes into the mesh's one colour attribute.

A material could not sum them, as graphics cards give it only a dozen attributes. Stock nodes and plain
drivers need neither the add-on nor Python.
"""

from typing import Any

import bpy

from ...core.arrays import Floats
from . import bulk
from .morph_blend import ATTRIBUTE_PREFIX, add_node, drive, feed

NAME = "Slider Colour"


def add_colour_sum(obj: bpy.types.Object, mean: Floats, tints: dict[str, Floats]) -> None:
    """`mean` and the `tints`, by shape key, are (n, 3) sRGB."""
    tree: Any = bpy.data.node_groups.new(NAME, "GeometryNodeTree")
    for side in ("INPUT", "OUTPUT"):
        tree.interface.new_socket("Geometry", in_out=side, socket_type="NodeSocketGeometry")
    inputs = [tree.interface.new_socket(key, in_out="INPUT", socket_type="NodeSocketFloat") for key in tints]
    given = add_node(tree, "NodeGroupInput", (-700, 0))

    def stored(index: int, values: Floats) -> Any:  # noqa: ANN401
        layer = obj.data.attributes.new(f"{ATTRIBUTE_PREFIX}tint_{index}", "FLOAT_VECTOR", "POINT")
        bulk.put(layer.data, "vector", values)
        node = add_node(
            tree, "GeometryNodeInputNamedAttribute", (-450, -200 * index), data_type="FLOAT_VECTOR"
        )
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
    feed(tree, add_node(tree, "NodeGroupOutput", (1200, 0)), store.outputs[0])

    modifier: Any = obj.modifiers.new(NAME, "NODES")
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
    apart, joined = (
        add_node(tree, "ShaderNodeSeparateXYZ", (200, -200)),
        add_node(tree, "ShaderNodeCombineXYZ", (800, -200)),
    )
    feed(tree, apart, lifted.outputs[0])
    for channel in range(3):
        power = add_node(tree, "ShaderNodeMath", (500, -200 * channel), operation="POWER")
        power.use_clamp = True
        feed(tree, power, apart.outputs[channel], 2.4)
        tree.links.new(power.outputs[0], joined.inputs[channel])
    return joined.outputs[0]
