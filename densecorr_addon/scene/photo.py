"""A head from photographs as Blender data: the slider object, and a scene for each photo."""

from pathlib import Path
from typing import Any

import bpy
import numpy as np
from mathutils import Matrix, Vector

from ...core.arrays import Floats, length
from ...core.formats.packed import PackedModel
from ...core.photo.job import Portrait, Sitting
from ...core.photo.scene import Camera, Light
from ...core.photo.texture import Skin
from ..steps import Steps
from . import bulk
from .morph_material import new_material
from .morph_paint import packed_image
from .sliders import add_sliders

COLOURS = "Photo"  # the attribute that stands in for an image on a mesh without UVs
_SENSOR = 36  # mm, along the longer side
_SUN_ANGLE = 0.7  # radians. The texture holds the photo's cast shadows, so new ones should be faint


def add_portrait(
    model: PackedModel, portrait: Portrait, collection: bpy.types.Collection
) -> Steps[tuple[bpy.types.Object, list[bpy.types.Scene]]]:
    """The head goes into the collection. Cameras, lights and render sizes stay in scenes of their own."""
    head = yield from add_sliders(model, Path(portrait.views[0].name).stem, collection, portrait.face)
    _show_skin(head, portrait.skin)
    return head, [_add_scene(head, view, portrait.mesh.vertices) for view in portrait.views]


def look_through(area: Any) -> None:  # noqa: ANN401
    """Makes a viewport show its scene's camera, and the texture."""
    if area.type == "VIEW_3D":
        space = area.spaces[0]
        space.region_3d.view_perspective, space.shading.color_type = "CAMERA", "TEXTURE"


def add_camera(camera: Camera, name: str, points: Floats) -> bpy.types.Object:
    """It sees as `camera` does in a render of that size, and clips well clear of the points."""
    data = bpy.data.cameras.new(name)
    data.sensor_width, data.lens = _SENSOR, _SENSOR * camera.focal / max(camera.size)
    distance = float(length(camera.seen(points)).mean())
    data.clip_start, data.clip_end, data.display_size = distance / 20, distance * 100, distance / 10
    matrix = np.eye(4)
    matrix[:3] = camera.rotation.T @ np.c_[np.diag([1, -1, -1]), -camera.shift]
    obj = bpy.data.objects.new(name, data)
    obj.matrix_world = Matrix(matrix.tolist())
    return obj


def _add_scene(head: bpy.types.Object, view: Sitting, points: Floats) -> bpy.types.Scene:
    name = Path(view.name).stem
    scene: Any = bpy.data.scenes.new(f"Photo {name}")
    render = scene.render
    (render.resolution_x, render.resolution_y), render.resolution_percentage = view.camera.size, 100
    render.film_transparent, scene.view_settings.view_transform = True, "Standard"
    scene.camera = add_camera(view.camera, f"{name} Camera", points)
    background = scene.camera.data.background_images.new()
    background.image, background.alpha = packed_image(name, view.background), 1
    scene.camera.data.show_background_images = True
    sun = _add_sun(view.light, view.camera, f"{name} Light")
    sun.location = Vector(points.mean(axis=0)) + sun.rotation_euler.to_matrix().col[2] * 2 * np.ptp(points)
    scene.world = _add_world(view.light, f"{name} Ambient")
    for obj in (head, scene.camera, sun):
        scene.collection.objects.link(obj)
    scene.view_layers[0].objects.active = head
    return scene


def _add_sun(light: Light, camera: Camera, name: str) -> bpy.types.Object:
    data: Any = bpy.data.lights.new(name, "SUN")
    directed = np.maximum(light.directed * light.gain, 1e-9)
    # A matt surface that faces a sun of strength pi shows its own colour.
    data.energy, data.color, data.angle = np.pi * directed.max(), directed / directed.max(), _SUN_ANGLE
    sun = bpy.data.objects.new(name, data)
    sun.rotation_euler = (
        Vector((light.direction @ camera.rotation).tolist()).to_track_quat("Z", "Y").to_euler()
    )
    return sun


def _add_world(light: Light, name: str) -> bpy.types.World:
    world: Any = bpy.data.worlds.new(name)
    if bpy.app.version < (5, 0):
        world.use_nodes = True
    node = next(node for node in world.node_tree.nodes if node.type == "BACKGROUND")
    node.inputs[0].default_value = (*np.maximum(light.ambient * light.gain, 0), 1)
    return world


def _show_skin(head: Any, skin: Skin) -> None:  # noqa: ANN401
    """The sliders' own material stays in the next slot."""
    material, inlet = new_material(f"{head.name} Photo")
    if skin.png:
        node = material.node_tree.nodes.new("ShaderNodeTexImage")
        node.image = packed_image(f"{head.name} Texture", skin.png)
    else:
        layer = head.data.color_attributes.new(COLOURS, "FLOAT_COLOR", "POINT")
        bulk.put(layer.data, "color_srgb", np.pad(skin.colours, ((0, 0), (0, 1)), constant_values=1))
        node = material.node_tree.nodes.new("ShaderNodeVertexColor")
        node.layer_name = COLOURS
    node.location = inlet.node.location.x - 450, inlet.node.location.y
    material.node_tree.links.new(node.outputs["Color"], inlet)
    material.node_tree.nodes.active = node
    inlet.node.inputs["Specular IOR Level"].default_value = 0.1
    earlier = list(head.data.materials)
    head.data.materials.clear()
    for each in (material, *earlier):
        head.data.materials.append(each)
