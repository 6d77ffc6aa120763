"""The blend of colours, put into an object's materials without touching any other object's look."""

from typing import Any, cast

import bpy

from .morph_blend import ATTRIBUTE_PREFIX, colour_drivers, follow, is_blend, live_colours, new_blend

_BLANK = "densecorr_blank"  # marks a material that was made for a surface which had no look of its own


def new_material(name: str) -> tuple[Any, bpy.types.NodeSocket]:
    """A plain material, and its base colour."""
    material = bpy.data.materials.new(name)
    return material, _colour_inlets(_tree(material))[0]


def has_look(obj: bpy.types.Object) -> bool:
    """Whether the user gave the object any material or colour."""
    materials = (slot.material for slot in obj.material_slots)
    return bool(_own_colours(obj)) or any(material and not material.get(_BLANK) for material in materials)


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
            _insert(blend, _tree(material))
    return blend


def _materials(obj: bpy.types.Object) -> list[bpy.types.Material]:
    return list(dict.fromkeys(slot.material for slot in obj.material_slots if slot.material))


def _blend_nodes(obj: bpy.types.Object) -> list[Any]:
    trees: list[Any] = [material.node_tree for material in _materials(obj) if material.node_tree]
    return [
        node for tree in trees for node in tree.nodes if node.type == "GROUP" and is_blend(node.node_tree)
    ]


def _own_colours(obj: bpy.types.Object) -> str:
    """The name of the user's colour attribute, if there is one."""
    layers = obj.data.color_attributes
    names = [layer.name for layer in layers if not layer.name.startswith(ATTRIBUTE_PREFIX)]
    rendered = layers.default_color_name
    return rendered if rendered in names else next(iter(names), "")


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


def default_material(obj: bpy.types.Object) -> bpy.types.Material:
    material, inlet = new_material(obj.name)
    material[_BLANK] = True
    if name := _own_colours(obj):
        node: Any = material.node_tree.nodes.new("ShaderNodeVertexColor")
        node.layer_name, node.location = name, (inlet.node.location.x - 450, inlet.node.location.y)
        material.node_tree.links.new(node.outputs["Color"], inlet)
    return cast(bpy.types.Material, material)


def _tree(material: bpy.types.Material) -> Any:  # noqa: ANN401
    if bpy.app.version < (5, 0) and not material.use_nodes:
        material.use_nodes = True
        for inlet in _colour_inlets(material.node_tree):
            inlet.default_value = material.diffuse_color
    return material.node_tree


def _surfaces(tree: Any) -> list[Any]:  # noqa: ANN401
    outputs = dict.fromkeys(tree.get_output_node(engine) for engine in ("EEVEE", "CYCLES"))
    return [output.inputs["Surface"] for output in outputs if output]


def _shaders(tree: Any) -> list[Any]:  # noqa: ANN401
    """The nodes that reach the surface as shaders."""
    found, waiting = [], _surfaces(tree)
    while waiting:
        for link in waiting.pop().links:
            if link.from_node not in found:
                found.append(link.from_node)
                waiting += [inlet for inlet in link.from_node.inputs if inlet.type == "SHADER"]
    return found


def _colour_inlets(tree: Any) -> list[Any]:  # noqa: ANN401
    """The inputs that give the surface its colour. A glow counts only on a surface that is not lit."""
    shaders = _shaders(tree)
    lit = [node.inputs["Base Color"] for node in shaders if "Base Color" in node.inputs]
    lit += [
        node.inputs["Color"] for node in shaders if node.type in ("BSDF_DIFFUSE", "SUBSURFACE_SCATTERING")
    ]
    return lit or [node.inputs["Color"] for node in shaders if node.type == "EMISSION"]


def _insert(blend: bpy.types.NodeTree, tree: Any) -> None:  # noqa: ANN401
    def group_before(inlet: Any) -> Any:  # noqa: ANN401
        node = tree.nodes.new("ShaderNodeGroup")
        node.node_tree, node.location = blend, (inlet.node.location.x - 200, inlet.node.location.y + 180)
        return node

    link = tree.links.new
    for inlet in (inlets := _colour_inlets(tree)):
        group = group_before(inlet)
        group.inputs[0].default_value = inlet.default_value
        if inlet.links:
            link(inlet.links[0].from_socket, group.inputs[0])
        link(group.outputs["Color"], inlet)
    # Glass and the like have no colour to change. Any other shader fades into a plain one.
    if not inlets and any(not node.type.startswith(("BSDF_", "MIX_SH", "ADD_SH")) for node in _shaders(tree)):
        for surface in (surface for surface in _surfaces(tree) if surface.links):
            group = group_before(surface)
            plain, mix = (tree.nodes.new(f"ShaderNode{kind}") for kind in ("BsdfPrincipled", "MixShader"))
            x, y = group.location
            plain.location, mix.location, plain.hide = (x + 200, y + 100), (x + 200, y), True
            link(group.outputs["Morphs"], plain.inputs["Base Color"])
            link(group.outputs["Amount"], mix.inputs[0])
            link(surface.links[0].from_socket, mix.inputs[1])
            link(plain.outputs[0], mix.inputs[2])
            link(mix.outputs[0], surface)
