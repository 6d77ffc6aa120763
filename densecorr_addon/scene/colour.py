"""Surface colour, from a colour attribute or from the images that materials show."""

from pathlib import Path
from typing import Any, TypeAlias

import bpy
import numpy as np
from numpy.typing import NDArray

from ...core import Texture
from ...core.arrays import Floats, Ints, batches, mean_by, to_srgb
from ..runtime.steps import Steps, finish
from . import bulk
from .nodes import own_colours

# Pixels by image name, so that objects which share an image share one array.
ImageCache: TypeAlias = dict[str, NDArray[np.uint8] | None]

_LARGEST_SIDE = 4096  # Blender hands pixels over as floats, 268 MB at this size


def vertex_colours(data: bpy.types.Mesh | bpy.types.PointCloud, corners: Ints | None) -> Floats | None:
    """(n, 3) sRGB from the colour attribute that renders."""
    layer: Any = data.color_attributes.get(own_colours(data))
    if layer is None or not len(layer.data):
        return None
    colours = bulk.get(layer.data, "color_srgb", 4)[:, :3].clip(0, 1)
    if layer.domain == "POINT" or corners is None:
        return colours
    return mean_by(corners, colours, len(data.vertices))


def images_of(obj: bpy.types.Object) -> Steps[ImageCache]:
    """The pixels that `textures` will ask for."""
    cache: ImageCache = {}
    for image in _shown_images(obj):
        cache[image.name_full] = yield from _pixels(image)
    return cache


def unread_images(obj: bpy.types.Object) -> list[str]:
    return [image.name for image in _shown_images(obj) if not _is_readable(image)]


def _shown_images(obj: bpy.types.Object) -> list[bpy.types.Image]:
    shown = (_base_colour_image(slot.material) for slot in obj.material_slots if slot.material)
    return list(filter(None, dict.fromkeys(shown)))


def _is_readable(image: bpy.types.Image) -> bool:
    return bool(image.size[0]) and image.source != "TILED"


def no_images() -> ImageCache:
    """A cache that has every image as missing, so that none is read."""
    return dict.fromkeys(image.name_full for image in bpy.data.images)


def textures(obj: bpy.types.Object, data: bpy.types.Mesh, cache: ImageCache) -> tuple[Texture, ...]:
    """The base colour image of each material. An image whose file is missing is left out."""
    indices = data.attributes.get("material_index")
    slots = bulk.get(indices.data, "value", kind=np.int32) if indices else np.zeros(len(data.polygons), int)
    found = []
    for index, slot in enumerate(obj.material_slots):
        polygons = slots == index
        image = _base_colour_image(slot.material) if slot.material and polygons.any() else None
        if image is None:
            continue
        if image.name_full not in cache:
            cache[image.name_full] = finish(_pixels(image))
        if (pixels := cache[image.name_full]) is not None:
            found.append(Texture(pixels, polygons))
    return tuple(found)


def _base_colour_image(material: bpy.types.Material) -> bpy.types.Image | None:
    """The first image that reaches the output as colour, rather than as normals, roughness or a mask."""
    tree = material.node_tree
    output = tree and (tree.get_output_node("EEVEE") or tree.get_output_node("CYCLES"))
    waiting: list[Any] = [output] if output else []
    seen = set()
    while waiting:
        node = waiting.pop()
        if isinstance(node, bpy.types.ShaderNodeTexImage):
            return node.image
        if node not in seen:
            seen.add(node)
            inlets = [i for i in node.inputs if i.type in ("SHADER", "RGBA") and not i.name.endswith("Tint")]
            waiting += [link.from_node for inlet in reversed(inlets) for link in inlet.links or ()]
    return None


def _pixels(image: bpy.types.Image) -> Steps[NDArray[np.uint8] | None]:
    width, height = image.size
    if not _is_readable(image):
        return None
    if max(width, height) > _LARGEST_SIDE:
        smaller = image.copy()
        try:
            smaller.scale(min(width, _LARGEST_SIDE), min(height, _LARGEST_SIDE))
            return (yield from _pixels(smaller))
        finally:
            bpy.data.images.remove(smaller)
    return (yield from image_bytes(image))


def decoded(path: Path) -> NDArray[np.uint8] | None:
    """The pixels of an image file, as a material's would be read."""
    try:
        image = bpy.data.images.load(str(path.absolute()))
    except RuntimeError:
        return None
    try:
        return finish(_pixels(image))
    finally:
        bpy.data.images.remove(image)


def image_bytes(image: bpy.types.Image, channels: int = 3) -> Steps[NDArray[np.uint8]]:
    """(height, width, channels) sRGB, bottom row first. A fourth channel is opacity."""
    width, height = image.size
    yield None
    values, linear = np.empty((height, width, image.channels), np.float32), image.is_float
    for rows in batches(height, 256):  # the system hands memory over when it is first written, and slowly
        values[rows] = 0
        yield None
    image.pixels.foreach_get(values.ravel())  # type: ignore[attr-defined]
    pixels = np.full((height, width, channels), 255, np.uint8)
    for rows in batches(height, 64):
        yield None
        rgb = (values[rows] if values.shape[2] >= 3 else values[rows, :, [0, 0, 0]]).clip(0, 1)
        if channels == 4 == rgb.shape[2]:
            pixels[rows, :, 3] = rgb[..., 3] * 255 + 0.5
        if linear:  # byte images come as they are stored
            rgb = to_srgb(rgb)
        pixels[rows, :, :3] = (rgb * 255 + 0.5).astype(np.uint8)[..., :3]
    return pixels
