"""The node group that blends a surface's own colour with those of its morphs, by the keys' values.

It holds stock nodes and simple drivers only, so it plays without the add-on and without Python.
"""

from typing import Any

import bpy

from .morph_paint import Paint, paint_node, place_node

MOST_COLOURS = 12  # graphics cards allow a material only so many images and attributes
ATTRIBUTE_PREFIX = "densecorr_"

_MEAN = "DenseCorr Mean"  # the node that divides the sum of colours by the sum of their weights
_ROW = 320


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


def drive(curve: Any, key: bpy.types.ShapeKey, expression: str) -> None:  # noqa: ANN401
    """Makes a driver an expression of the key's `value` and `mute`."""
    for name in ("value", "mute"):
        variable = curve.driver.variables.new()
        variable.name, target = name, variable.targets[0]
        target.id_type = "KEY"
        target.id, target.data_path, target.use_fallback_value = key.id_data, key.path_from_id(name), True
    curve.driver.expression = expression


def add_node(tree: bpy.types.NodeTree, kind: str, place: tuple[float, float], **settings: str) -> Any:  # noqa: ANN401
    node = tree.nodes.new(kind)
    node.location = place
    for name, value in settings.items():
        setattr(node, name, value)
    return node


def feed(tree: bpy.types.NodeTree, node: Any, *sources: object) -> None:  # noqa: ANN401
    """Links a socket, or sets a value, for each of the node's first inputs."""
    for inlet, source in zip(node.inputs, sources, strict=False):
        if isinstance(source, bpy.types.NodeSocket):
            tree.links.new(source, inlet)
        else:
            inlet.default_value = source
