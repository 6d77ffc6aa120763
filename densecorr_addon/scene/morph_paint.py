"""Baked colour as Blender data, and the shader nodes that show it."""

from dataclasses import dataclass
from typing import Any

import bpy
import numpy as np
from numpy.typing import NDArray

from ...core.transfer.colour_bake import BakedColour
from . import bulk

UV_MAP = "DenseCorr UV"  # the reference's islands side by side, where its own UVs cannot hold one image
MOST_UV_MAPS = 8  # Blender's limit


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


def packed_image(name: str, png: bytes) -> bpy.types.Image:
    """An image kept inside the .blend file. Blender decodes it only when it is first shown."""
    image = bpy.data.images.new(name, 1, 1)
    image.filepath_raw = f"//textures/{bpy.path.clean_name(image.name)}.png"
    image.pack(data=png, data_len=len(png))
    image.source, image.alpha_mode = "FILE", "CHANNEL_PACKED"
    return image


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
