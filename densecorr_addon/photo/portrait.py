"""A head from photographs: what the fit reads, the slider object, and a scene for each photo."""

from dataclasses import replace
from pathlib import Path
from typing import Any

import bpy
import numpy as np
from mathutils import Matrix, Vector

from ...core import Camera, InputError, Landmarks, Light, Subject, read_landmarks
from ...core.arrays import Floats, length
from ...core.formats import model_file
from ...core.formats.packed import PackedModel
from ...core.photo.portrait import PhotoView, Portrait, marked_model, portrait_of, require_few
from ...core.photo.pose import Shot
from ...core.photo.texture import Skin
from ..files.photo import read_shot
from ..markers.objects import subject
from ..markers.properties import markers_of
from ..models.interface import ModelSettings
from ..models.library import panel_model
from ..runtime.interface import full_path
from ..runtime.steps import Status, Steps, finish, part, remote
from ..scene.nodes import add_colour_source, new_material, new_world, packed_image
from ..scene.read import in_scene
from ..scene.write import add_colours
from ..sliders.objects import add_sliders

_COLOURS = "Photo"  # the attribute that stands in for an image on a mesh without UVs
_SENSOR = 36  # mm, along the longer side
_SUN_ANGLE = 0.7  # radians. The texture holds the photo's cast shadows, so new ones should be faint


def fit_listed(image: str, landmarks: str) -> Steps[tuple[list[tuple[bool, str]], list[bpy.types.Scene]]]:
    """A head from the panel's photos, or else from one image.

    Returns for each photo whether it went well and the words for that, and the new scenes.
    """
    scene: Any = bpy.context.scene
    model, shots = _model(scene.densecorr), list[Shot]()
    listed = [(each.path, each.landmarks, _clicks(each)) for each in scene.densecorr.photo.photos]
    if not (sources := [(image, landmarks, None)] if image else listed):
        raise InputError("Add a photo first")
    require_few(len(sources))
    for source in sources:
        yield Status(f"Reading {bpy.path.basename(source[0])}", 0.1 * len(shots) / len(sources))
        shots.append((yield from _shot(*source)))
    marked = yield from _marked_reference(scene.densecorr)
    portrait, refusals = yield from part(remote(portrait_of, model, shots, marked), "", 0.1, 0.85)
    if portrait is None:
        raise InputError(refusals[0])
    if all(view.verdict.grade == "failed" for view in portrait.views):
        raise InputError(f"{portrait.views[0].name}: {portrait.views[0].verdict.reason}")
    head, scenes = yield from part(add_portrait(model, portrait, scene.collection), "", 0.85, 1)
    settings = scene.densecorr
    settings.sliders.object = head
    for own in (each.densecorr for each in scenes):  # type: ignore[attr-defined]
        own.photo.home, own.sliders.object, own.model = scene, head, settings.model
        own.model_source = "OWN" if settings.model_source == "OWN" else "HEAD"
    fitted, verdicts = zip(portrait.views, scenes, strict=True), []
    for (path, *_), refusal in zip(sources, refusals, strict=True):
        view, made = (None, None) if refusal else next(fitted)
        words = f"Left out: {refusal}"
        if view:
            words = " ".join([f"{view.verdict.grade.capitalize()}: {view.verdict.reason}.", *view.notes])
        verdicts.append((bool(view and view.verdict.grade == "good"), words))
        for photo in (each for each in settings.photo.photos if each.path == path):
            photo.scene, photo.verdict = made, words
    return verdicts, scenes


def _model(settings: ModelSettings) -> PackedModel:
    """The file's own model if the panel shows it, and else the bundled head."""
    return panel_model(settings) if settings.model_source == "OWN" else PackedModel.from_file(model_file.HEAD)


def _marked_reference(settings: Any) -> Steps[Subject | None]:  # noqa: ANN401
    """The panel's reference if it has markers, which serve a model that has no landmarks."""
    reference = settings.reference
    if settings.model_source != "OWN" or not markers_of(reference) or not in_scene(reference):
        return None
    return (yield from subject(reference, at_rest=True))


def landmark_names(settings: Any) -> list[str]:  # noqa: ANN401
    marks = marked_model(_model(settings).model, finish(_marked_reference(settings))).landmarks
    assert marks
    return list(marks.names or map(str, range(1, len(marks.points) + 1)))


def _clicks(photo: Any) -> Landmarks:  # noqa: ANN401
    """In shares of the upright photo's sides."""
    places = np.reshape([point.place[:] for point in photo.points], (-1, 2))
    return Landmarks(places, tuple(point.name for point in photo.points))


def _shot(image: str, landmarks: str, clicks: Landmarks | None) -> Steps[Shot]:
    path = full_path(image)
    if landmarks:
        return (yield from read_shot(path, read_landmarks(full_path(landmarks))))
    if not clicks or not clicks.names:
        raise InputError(f"{path.name} has no landmarks; choose a file for it, or click points on it")
    shot = yield from read_shot(path, None)
    return replace(shot, landmarks=replace(clicks, points=clicks.points * shot.size - 0.5), clicked=True)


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


def _add_scene(head: bpy.types.Object, view: PhotoView, points: Floats) -> bpy.types.Scene:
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
    scene.world = new_world(f"{name} Ambient", np.maximum(view.light.ambient * view.light.gain, 0))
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
    direction = Vector((light.direction @ camera.rotation).tolist())
    sun.rotation_euler = direction.to_track_quat("Z", "Y").to_euler()
    return sun


def _show_skin(head: Any, skin: Skin) -> None:  # noqa: ANN401
    """The sliders' own material stays in the next slot."""
    material, inlet = new_material(f"{head.name} Photo")
    if skin.png:
        image = packed_image(f"{head.name} Texture", skin.png)
        node = add_colour_source(inlet, "ShaderNodeTexImage", image=image)
    else:
        add_colours(head.data, _COLOURS, skin.colours)
        node = add_colour_source(inlet, "ShaderNodeVertexColor", layer_name=_COLOURS)
    material.node_tree.nodes.active = node
    inlet.node.inputs["Specular IOR Level"].default_value = 0.1
    earlier = list(head.data.materials)
    head.data.materials.clear()
    for each in (material, *earlier):
        head.data.materials.append(each)
