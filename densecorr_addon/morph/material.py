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
from ..scene import bulk, nodes
from ..scene.nodes import ATTRIBUTE_PREFIX, add_node, feed
from ..scene.write import add_colours

UV_MAP = "DenseCorr UV"  # the reference's islands side by side, where its own UVs cannot hold one image
MOST_COLOURS = 12  # graphics cards allow a material only so many images and attributes

_MEAN = "DenseCorr Mean"  # the node that divides the sum of colours by the sum of their weights
_ROW = 320


@dataclass(frozen=True, eq=False)
class Paint:
    """A baked colour, ready for a material: an image, or else colours for the vertices."""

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
    node.image = nodes.packed_image(name, paint.png.tobytes())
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
    name = add_colours(data, name, baked.colours, ~baked.absent)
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


def _new_blend(name: str) -> bpy.types.NodeTree:
    """Color is the blend; Morphs and Amount are its two halves, for shaders without a colour input."""
    tree = bpy.data.node_groups.new(name, "ShaderNodeTree")
    tree.interface.new_socket("Color", in_out="INPUT", socket_type="NodeSocketColor")
    for socket, kind in (("Color", "Color"), ("Morphs", "Color"), ("Amount", "Float")):
        tree.interface.new_socket(socket, in_out="OUTPUT", socket_type=f"NodeSocket{kind}")
    own = add_node(tree, "NodeGroupInput", (200, 100)).outputs[0]
    mean = add_node(tree, "ShaderNodeVectorMath", (200, 0), name=_MEAN, operation="DIVIDE").outputs[0]
    amount = add_node(tree, "ShaderNodeClamp", (200, 300), 0.0, name="Amount").outputs[0]
    # Exporters take the first image that they find, so the surface's own colour comes first in the sum.
    rest = add_node(tree, "ShaderNodeMath", (400, 300), 1.0, amount, operation="SUBTRACT").outputs[0]
    share = add_node(tree, "ShaderNodeVectorMath", (400, 0), mean, amount, operation="MULTIPLY").outputs[0]
    mix = add_node(tree, "ShaderNodeVectorMath", (600, 100), own, rest, share, operation="MULTIPLY_ADD")
    add_node(tree, "NodeGroupOutput", (800, 100), mix.outputs[0], mean, amount)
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
    nodes.drive(value.outputs[0].driver_add("default_value"), key, "max(value, 0) * (1 - mute)")
    value.outputs[0].default_value = key.value
    present = source.outputs["Alpha"] if spare_absent else 1.0
    weight = add_node(tree, "ShaderNodeMath", (-400, height), value.outputs[0], present, operation="MULTIPLY")
    colours, weights = (inlet.links[0].from_socket if inlet.links else None for inlet in mean.inputs[:2])
    summed = add_node(tree, "ShaderNodeVectorMath", (-200, height), operation="MULTIPLY_ADD")
    feed(tree, summed, source.outputs["Color"], weight.outputs[0], colours or (0, 0, 0))
    total = add_node(tree, "ShaderNodeMath", (0, height), weight.outputs[0], weights or 0.0, operation="ADD")
    feed(tree, mean, summed.outputs[0], total.outputs[0])
    feed(tree, tree.nodes["Amount"], total.outputs[0])


def _live_colours(tree: bpy.types.NodeTree, keys: bpy.types.Key | None) -> list[bpy.types.FCurve]:
    """The drivers of the colours whose shape keys are among `keys`."""
    paths = {key.path_from_id("value") for key in keys.key_blocks} if keys else set()
    curves = _colour_drivers(tree)
    return [curve for curve in curves if curve.driver.variables[0].targets[0].data_path in paths]


def _follow(tree: bpy.types.NodeTree, keys: bpy.types.Key | None) -> None:
    """Lets `keys` drive the colours, and drops those whose key is gone, lest a namesake revive them."""
    live = _live_colours(tree, keys)
    for curve in _colour_drivers(tree):
        if curve in live:
            for variable in curve.driver.variables:
                variable.targets[0].id = keys
            continue
        value = tree.path_resolve(curve.data_path.removesuffix(".default_value"))
        tree.animation_data.drivers.remove(curve)
        value.default_value = 0
        for weight in [link.to_node for link in value.links]:
            takers = [link.to_node for link in weight.outputs[0].links]
            for summed in [node for node in takers if node.type == "VECT_MATH"]:
                for link in summed.inputs[0].links:
                    tree.nodes.remove(link.from_node)


def _colour_drivers(tree: bpy.types.NodeTree) -> list[bpy.types.FCurve]:
    curves = tree.animation_data.drivers if tree.animation_data else ()
    return [curve for curve in curves if curve.driver.variables.keys() == ["value", "mute"]]


def colour_count(obj: bpy.types.Object) -> int:
    """How many of the object's keys bring a colour."""
    groups = _blend_nodes(obj)
    return len(_live_colours(groups[0].node_tree, obj.data.shape_keys)) if groups else 0


def has_stale_colours(obj: bpy.types.Object) -> bool:
    """Whether its materials hold the colour of a key that has been deleted."""
    groups = _blend_nodes(obj)
    return bool(groups) and len(_colour_drivers(groups[0].node_tree)) > colour_count(obj)


def own_blend(obj: bpy.types.Object) -> bpy.types.NodeTree:
    """The blend that all the object's materials show, and no other object's."""
    _own_materials(obj)
    groups = _blend_nodes(obj)
    blend = groups[0].node_tree if groups else _new_blend(f"{obj.name} Morph")
    if blend.library or blend.users > sum(node.node_tree == blend for node in groups):
        blend = blend.copy()
    _follow(blend, obj.data.shape_keys)
    for node in groups:
        node.node_tree = blend
    for material in _materials(obj):
        if not any(node.id_data == material.node_tree for node in groups):
            _insert(blend, nodes.tree_of(material))
    return blend


def _materials(obj: bpy.types.Object) -> list[bpy.types.Material]:
    return list(dict.fromkeys(slot.material for slot in obj.material_slots if slot.material))


def _blend_nodes(obj: bpy.types.Object) -> list[Any]:
    trees: list[Any] = [material.node_tree for material in _materials(obj) if material.node_tree]
    groups = [node for tree in trees for node in tree.nodes if node.type == "GROUP"]
    return [group for group in groups if group.node_tree and _MEAN in group.node_tree.nodes]


def _own_materials(obj: bpy.types.Object) -> None:
    if not obj.material_slots:
        obj.data.materials.append(None)
    for material in dict.fromkeys([slot.material for slot in obj.material_slots]):
        slots = [slot for slot in obj.material_slots if slot.material == material]
        if material is None:
            material = nodes.default_material(obj)
        elif material.library or material.override_library or material.users > len(slots):
            material = material.copy()
        for slot in slots:
            slot.material = material


def _insert(blend: bpy.types.NodeTree, tree: Any) -> None:  # noqa: ANN401
    def group_before(inlet: Any) -> Any:  # noqa: ANN401
        x, y = inlet.node.location
        return add_node(tree, "ShaderNodeGroup", (x - 200, y + 180), node_tree=blend)

    link = tree.links.new
    inlets = nodes.colour_inlets(tree)
    if len(inlets) == 1 and _is_exportable(inlets[0]):
        _fade_beside(inlets[0].node, group_before(inlets[0]))
        return
    for inlet in inlets:
        group = group_before(inlet)
        group.inputs[0].default_value = inlet.default_value
        if inlet.links:
            link(inlet.links[0].from_socket, group.inputs[0])
        link(group.outputs["Color"], inlet)
    # Glass and the like have no colour to change. Any other shader fades into a plain one.
    if inlets or all(node.type.startswith(("BSDF_", "MIX_SH", "ADD_SH")) for node in nodes.shaders_of(tree)):
        return
    for surface in (surface for surface in nodes.surface_inlets(tree) if surface.links):
        group, shader = group_before(surface), surface.links[0].from_socket
        x, y = group.location
        plain = add_node(tree, "ShaderNodeBsdfPrincipled", (x + 200, y + 100), hide=True)
        link(group.outputs["Morphs"], plain.inputs["Base Color"])
        mix = add_node(tree, "ShaderNodeMixShader", (x + 200, y))
        feed(tree, mix, group.outputs["Amount"], shader, plain.outputs[0])
        link(mix.outputs[0], surface)


def _is_exportable(inlet: Any) -> bool:  # noqa: ANN401
    """Whether it is the one form in which the FBX and OBJ exporters find a texture: image, shader, output."""
    outputs = [node for node in inlet.id_data.nodes if node.type == "OUTPUT_MATERIAL"]
    takers = [link.to_node for link in inlet.node.outputs[0].links]
    textured = [link.from_node.type for link in inlet.links] == ["TEX_IMAGE"]
    return textured and inlet.node.type == "BSDF_PRINCIPLED" and len(outputs) == 1 and takers == outputs


def _fade_beside(shader: Any, group: Any) -> None:  # noqa: ANN401
    """Leaves that chain whole. A second output, which renders, fades to a twin in the morphs' colour."""
    tree, output = shader.id_data, shader.outputs[0].links[0].to_node
    x, y = output.location
    twin = _twin(shader, (x, y + 200), "distribution", "subsurface_method")
    twin.hide, group.location = True, (x - 200, y + 360)
    tree.links.new(group.outputs["Morphs"], twin.inputs["Base Color"])
    # From Blender 5, the glTF exporter takes the shader that is mixed in last.
    rest = add_node(tree, "ShaderNodeMath", (x, y + 400), 1.0, group.outputs["Amount"], operation="SUBTRACT")
    mix = add_node(tree, "ShaderNodeMixShader", (x + 200, y + 300))
    feed(tree, mix, rest.outputs[0], twin.outputs[0], shader.outputs[0])
    shown = _twin(output, (x + 400, y + 300), "target")
    tree.links.new(mix.outputs[0], shown.inputs["Surface"])
    shown.is_active_output, output.label = True, "For Exporters"


def _twin(node: Any, place: tuple[float, float], *settings: str) -> Any:  # noqa: ANN401
    twin = add_node(node.id_data, node.bl_idname, place, **{name: getattr(node, name) for name in settings})
    for own, inlet in zip(node.inputs, twin.inputs, strict=True):
        if own.links:
            node.id_data.links.new(own.links[0].from_socket, inlet)
        elif hasattr(own, "default_value"):
            inlet.default_value = own.default_value
    return twin
