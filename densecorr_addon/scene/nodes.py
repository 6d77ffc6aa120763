"""Materials, nodes and drivers, made of stock parts that play without the add-on."""

from collections.abc import Iterable
from typing import Any, cast

import bpy

ATTRIBUTE_PREFIX = "densecorr_"
_BLANK = "densecorr_blank"  # marks a material that was made for a surface which had no look of its own


def drive(curve: Any, key: bpy.types.ShapeKey, expression: str) -> None:  # noqa: ANN401
    """Makes a driver an expression of the key's `value` and `mute`."""
    for name in ("value", "mute"):
        variable = curve.driver.variables.new()
        variable.name, target = name, variable.targets[0]
        target.id_type = "KEY"
        target.id, target.data_path, target.use_fallback_value = key.id_data, key.path_from_id(name), True
    curve.driver.expression = expression


def action_curves(action: Any, slot: object = None) -> list[bpy.types.FCurve]:  # noqa: ANN401
    """Those of one slot, or of all. Before Blender 4.4, an action has no slots."""
    if bpy.app.version < (4, 4):
        return list(action.fcurves)
    bags = (bag for layer in action.layers for strip in layer.strips for bag in strip.channelbags)
    return [curve for bag in bags if slot in (None, bag.slot) for curve in bag.fcurves]


def add_node(
    tree: bpy.types.NodeTree, kind: str, place: tuple[float, float], *sources: object, **settings: object
) -> Any:  # noqa: ANN401
    """A new node with these settings, whose first inputs are fed the `sources`."""
    node = tree.nodes.new(kind)
    node.location = place
    for name, value in settings.items():
        setattr(node, name, value)
    feed(tree, node, *sources)
    return node


def feed(tree: bpy.types.NodeTree, node: Any, *sources: object) -> None:  # noqa: ANN401
    """Links a socket, or sets a value, for each of the node's first inputs."""
    for inlet, source in zip(node.inputs, sources, strict=False):
        if isinstance(source, bpy.types.NodeSocket):
            tree.links.new(source, inlet)
        else:
            inlet.default_value = source


def packed_image(name: str, png: bytes) -> bpy.types.Image:
    """An image kept inside the .blend file. Blender decodes it only when it is first shown."""
    image = bpy.data.images.new(name, 1, 1)
    image.filepath_raw = f"//textures/{bpy.path.clean_name(image.name)}.png"
    image.pack(data=png, data_len=len(png))
    image.source, image.alpha_mode = "FILE", "CHANNEL_PACKED"
    return image


def new_material(name: str) -> tuple[Any, bpy.types.NodeSocket]:
    """A plain material, and its base colour."""
    material = bpy.data.materials.new(name)
    return material, colour_inlets(tree_of(material))[0]


def new_world(name: str, colour: Iterable[float]) -> bpy.types.World:
    """An even light from all sides."""
    world: Any = bpy.data.worlds.new(name)
    if bpy.app.version < (5, 0):
        world.use_nodes = True
    node = next(node for node in world.node_tree.nodes if node.type == "BACKGROUND")
    node.inputs[0].default_value = (*colour, 1)
    return cast(bpy.types.World, world)


def add_colour_source(inlet: Any, kind: str, **settings: object) -> Any:  # noqa: ANN401
    """A new node to the left of `inlet`, which takes its colour."""
    x, y = inlet.node.location
    node = add_node(inlet.id_data, kind, (x - 450, y), **settings)
    inlet.id_data.links.new(node.outputs["Color"], inlet)
    return node


def has_look(obj: bpy.types.Object) -> bool:
    """Whether the user gave the object any material or colour."""
    materials = (slot.material for slot in obj.material_slots)
    return bool(own_colours(obj.data)) or any(material and not material.get(_BLANK) for material in materials)


def own_colours(data: Any) -> str:  # noqa: ANN401
    """The name of the colour attribute that renders, if there is one. Those of baked morphs do not count."""
    names = [layer.name for layer in data.color_attributes if not layer.name.startswith(ATTRIBUTE_PREFIX)]
    rendered = data.color_attributes.default_color_name if isinstance(data, bpy.types.Mesh) else ""
    return rendered if rendered in names else next(iter(names), "")


def default_material(obj: bpy.types.Object) -> bpy.types.Material:
    material, inlet = new_material(obj.name)
    material[_BLANK] = True
    if name := own_colours(obj.data):
        add_colour_source(inlet, "ShaderNodeVertexColor", layer_name=name)
    return cast(bpy.types.Material, material)


def tree_of(material: bpy.types.Material) -> Any:  # noqa: ANN401
    if bpy.app.version < (5, 0) and not material.use_nodes:
        material.use_nodes = True
        for inlet in colour_inlets(material.node_tree):
            inlet.default_value = material.diffuse_color
    return material.node_tree


def surface_inlets(tree: Any) -> list[Any]:  # noqa: ANN401
    outputs = dict.fromkeys(tree.get_output_node(engine) for engine in ("EEVEE", "CYCLES"))
    return [output.inputs["Surface"] for output in outputs if output]


def shaders_of(tree: Any) -> list[Any]:  # noqa: ANN401
    """The nodes that reach the surface as shaders."""
    found, waiting = [], surface_inlets(tree)
    while waiting:
        for link in waiting.pop().links:
            if link.from_node not in found:
                found.append(link.from_node)
                waiting += [inlet for inlet in link.from_node.inputs if inlet.type == "SHADER"]
    return found


def colour_inlets(tree: Any) -> list[Any]:  # noqa: ANN401
    """The inputs that give the surface its colour. A glow counts only on a surface that is not lit."""
    shaders = shaders_of(tree)
    lit = [node.inputs["Base Color"] for node in shaders if "Base Color" in node.inputs]
    matt = ("BSDF_DIFFUSE", "SUBSURFACE_SCATTERING")
    lit += [node.inputs["Color"] for node in shaders if node.type in matt]
    return lit or [node.inputs["Color"] for node in shaders if node.type == "EMISSION"]
