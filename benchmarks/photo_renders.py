"""Photographs of random heads, rendered by Cycles, with the landmarks that a person would place on them."""

# mypy: disable-error-code="arg-type, attr-defined, index, union-attr"

from pathlib import Path
from typing import Any

import numpy as np
from scipy.spatial.transform import Rotation

from densecorr.core import Mesh, Model
from densecorr.core.arrays import Floats, dot, to_linear, unit
from densecorr.core.geometry.cloud import kd_tree
from densecorr.core.geometry.surface import weld
from densecorr.core.photo.scene import Camera

SIZE, SAMPLES = 448, 16
JAW = 17
FRONT = np.array([[1.0, 0, 0], [0, 0, -1], [0, 1, 0]])


def photographs(model: Model, seed: int, folder: Path) -> tuple[Mesh, list[dict[str, Any]]]:
    """A head and three pictures of it, from any side, the left and the right. The folder keeps them."""
    rng = np.random.default_rng(seed)
    head, path = model.draw(rng), folder / f"head{seed}.npz"
    if not path.exists():
        marks = kd_tree(model.mesh.vertices).query(model.landmarks.points)[1]
        shots = []
        for number, yaw in enumerate(rng.uniform([-30, -30, 15], [30, -15, 30])):
            camera = _camera(head.vertices[marks].mean(axis=0), yaw, rng)
            pixels = _render(head, camera, rng, folder / f"head{seed}-{number}.png")
            shots.append((pixels, _placed(head, marks, camera), camera.project(head.vertices[marks])))
        pictures, placed, anatomical = zip(*shots, strict=True)
        np.savez(path, pixels=pictures, placed=placed, anatomical=anatomical)
    with np.load(path) as kept:
        return head, [{name: kept[name][number] for name in kept.files} for number in range(3)]


def _camera(middle: Floats, yaw: float, rng: np.random.Generator) -> Camera:
    turn = Rotation.from_euler("yxz", [yaw, *rng.uniform(-10, 10, 2)], degrees=True).as_matrix() @ FRONT
    distance = rng.uniform(0.5, 1.5)
    place = np.r_[rng.uniform(-0.015, 0.015, 2) + np.array([0, 0.02]), distance]
    return Camera(turn, place - turn @ middle, SIZE * distance / rng.uniform(0.3, 0.36), (SIZE, SIZE))


def _placed(head: Mesh, marks: Floats, camera: Camera) -> Floats:
    """A point of the jaw that has turned away is put on the outermost part of the cheek at its height."""
    surface, flat = weld(head), camera.project(head.vertices)
    normals = surface.normals[surface.of_vertex] @ camera.rotation.T
    away = dot(normals, camera.seen(head.vertices)) > 0
    points = flat[marks]
    for number in np.flatnonzero(away[marks[:JAW]]):
        offsets = head.vertices - head.vertices[marks[number]]
        row = np.flatnonzero((np.abs(offsets[:, 2]) < 0.002) & (offsets[:, 1] <= 0))
        if number != JAW // 2:
            points[number] = flat[row[np.argmax(np.sign(number - JAW // 2) * flat[row, 0])]]
    return points


def _render(head: Mesh, camera: Camera, rng: np.random.Generator, path: Path) -> Floats:
    """Under a tinted sky, a soft key light and a weaker fill light, before a blotchy wall."""
    import bpy
    from mathutils import Matrix, Vector

    bpy.ops.wm.read_factory_settings(use_empty=True)
    scene = bpy.context.scene

    def added(data: bpy.types.ID) -> bpy.types.Object:
        scene.collection.objects.link(made := bpy.data.objects.new(data.name, data))
        return made

    mesh = bpy.data.meshes.new("head")
    mesh.from_pydata(head.vertices.tolist(), [], head.corners.reshape(-1, 4).tolist())
    mesh.shade_smooth()
    colours = np.c_[to_linear(head.colours), np.ones(len(head.colours))]
    mesh.color_attributes.new("Color", "FLOAT_COLOR", "POINT").data.foreach_set("color", colours.ravel())
    mesh.materials.append(skin := bpy.data.materials.new("skin"))
    skin.use_nodes = True
    shader, paint = skin.node_tree.nodes["Principled BSDF"], skin.node_tree.nodes.new("ShaderNodeVertexColor")
    skin.node_tree.links.new(paint.outputs["Color"], shader.inputs["Base Color"])
    shader.inputs["Roughness"].default_value = rng.uniform(0.4, 0.65)
    added(mesh)

    scene.camera = added(bpy.data.cameras.new("camera"))
    scene.camera.data.lens = 36 * camera.focal / SIZE
    placing = np.c_[camera.rotation.T * [1, -1, -1], -camera.shift @ camera.rotation]
    scene.camera.matrix_world = Matrix(np.r_[placing, [[0, 0, 0, 1]]].tolist())
    for strength in (rng.uniform(1.2, 2.8), rng.uniform(0, 0.5)):
        sun = added(bpy.data.lights.new("sun", "SUN"))
        sun.data.energy, sun.data.angle = strength, np.radians(rng.uniform(2, 30))
        sun.data.color = rng.uniform(0.85, 1, 3)
        towards = unit(np.array([rng.uniform(-1.3, 1.3), rng.uniform(-1, 0.2), -1])) @ camera.rotation
        sun.rotation_euler = Vector(towards).to_track_quat("Z", "Y").to_euler()
    scene.world = bpy.data.worlds.new("sky")
    scene.world.use_nodes = True
    sky = rng.uniform(0.15, 0.55) * rng.uniform(0.85, 1, 3)
    scene.world.node_tree.nodes["Background"].inputs["Color"].default_value = (*sky, 1)

    scene.render.engine, scene.render.film_transparent = "CYCLES", True
    scene.cycles.samples, scene.cycles.use_denoising, scene.cycles.max_bounces = SAMPLES, False, 3
    scene.view_settings.view_transform = "Standard"
    scene.render.resolution_x = scene.render.resolution_y = SIZE
    scene.render.filepath = str(path)
    bpy.ops.render.render(write_still=True)
    shown = np.array(bpy.data.images.load(str(path)).pixels[:]).reshape(SIZE, SIZE, 4)[::-1]
    blotches = np.kron(rng.normal(0, 0.08, (8, 8, 1)), np.ones((SIZE // 8, SIZE // 8, 1)))
    wall = rng.uniform(0.15, 0.85) + rng.normal(0, 0.06, 3) + blotches
    mixed = shown[..., :3] * shown[..., 3:] + wall * (1 - shown[..., 3:])
    return np.rint(255 * mixed.clip(0, 1)).astype(np.uint8)
