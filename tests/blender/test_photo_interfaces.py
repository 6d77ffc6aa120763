"""`fit_photo`, `densecorr photo`, and the landmarks of a trained model."""

import csv

import bpy
import numpy as np
import pytest
from bpy_extras.object_utils import world_to_camera_view
from mathutils import Vector
from portraits import SIZE, basis, portrait, save_portrait
from scenes import add, lump, write_ply

from densecorr.core import InputError, Model, load_model
from densecorr.core.geometry.landmarks import Landmarks
from densecorr.core.geometry.sampling import vertex_colours
from densecorr.core.jobs import Subject
from densecorr.core.photo.portrait import marked_model
from densecorr.core.photo.scene import Camera
from densecorr.densecorr_addon.cli.main import run
from densecorr.densecorr_addon.files.read import read_mesh
from densecorr.densecorr_addon.files.session import all_data
from densecorr.densecorr_addon.markers.objects import add_markers
from densecorr.densecorr_addon.models.library import panel_model
from densecorr.densecorr_addon.photo.portrait import add_camera
from densecorr.densecorr_addon.sliders.values import face_of

ops = bpy.ops.densecorr
MARKED = [3, 40, 77, 100, 130, 150]


def projected(scene, points):
    scene.view_layers[0].update()
    shares = np.array([world_to_camera_view(scene, scene.camera, Vector(point))[:2] for point in points])
    return (shares * [1, -1] + [0, 1]) * [scene.render.resolution_x, scene.render.resolution_y] - 0.5


@pytest.mark.parametrize("size", [(3000, 2000), (901, 1600)])
def test_blender_projects_as_the_camera_does(size):
    scene, points = bpy.context.scene, basis().marks
    camera = Camera(portrait(25)[1].rotation, np.array([0.05, -0.03, 0.6]), 2345.6, size)
    scene.camera = add_camera(camera, "Camera", points)
    scene.collection.objects.link(scene.camera)
    scene.render.resolution_x, scene.render.resolution_y = size
    assert np.abs(projected(scene, points) - camera.project(points)).max() < 0.01


def test_clicks_give_a_head_and_a_scene_and_leave_the_users_own_alone(tmp_path):
    scene, points = bpy.context.scene, save_portrait(tmp_path, "ann").landmarks.points
    ops.add_photos(filepath=str(tmp_path / "ann.png"))
    (photo,) = scene.densecorr.photo.photos
    assert photo.landmarks == str(tmp_path / "ann.csv")
    photo.landmarks, before = "", all_data()
    for number in (37, 46, 31, 49, 55, 9):
        if len(photo.points) in (0, 4):
            with pytest.raises(RuntimeError, match="too few" if photo.points else "no landmarks"):
                ops.fit_photo()
            assert all_data() == before
        point = photo.points.add()
        point.name, point.place = str(number), (points[number - 1] + 0.5) / SIZE
    assert ops.fit_photo() == {"FINISHED"}
    assert bpy.context.scene == scene
    assert (scene.camera, scene.world, scene.render.resolution_x) == (None, None, 1920)
    (head,) = (obj for obj in scene.objects if not obj.parent)
    assert {obj.type for obj in photo.scene.objects} == {"MESH", "CAMERA", "LIGHT"}
    assert photo.scene.camera.data.background_images[0].image.size[:] == SIZE
    assert np.median(np.abs(projected(photo.scene, basis().landmarks(face_of(head).shape)) - points)) < 1
    assert head.active_material.node_tree.nodes.active.image.size[0] >= 256
    # The photo was lit from the camera's right.
    towards = photo.scene.camera.matrix_world.inverted() @ photo.scene.objects["ann Light"].matrix_world
    assert towards.col[2].xyz.dot((0.6, 0, 0.8)) > 0.95


def test_the_command_writes_beside_the_photos_and_a_bad_one_fails_alone(tmp_path):
    save_portrait(tmp_path, "ann")
    (tmp_path / "bad.jpg").write_text("no image")
    (tmp_path / "ann.blend").write_text("her own")
    inputs = {path: path.read_bytes() for path in tmp_path.iterdir()}
    images, marks = [str(tmp_path / name) for name in ("ann.png", "bad.jpg")], [str(tmp_path / "ann.csv")]
    assert run(["photo", *images, "--landmarks", *marks, "-o", str(tmp_path)]) == 2
    assert run(["photo", *images, "--landmarks", *marks * 2, "-o", str(tmp_path)]) == 1
    with (tmp_path / "report.csv").open(encoding="utf-8-sig") as file:
        rows = [(row["target"], row["verdict"]) for row in csv.DictReader(file)]
    assert rows == [("ann-2", "good"), ("bad", "failed")]
    written = {path.name for path in tmp_path.glob("[!.]*") if path not in inputs}
    assert written == {
        "report.csv",
        *(f"ann-2.{end}" for end in ("obj", "baked.png", "baked.mtl", "fit.png", "blend")),
    }
    head, source = read_mesh(tmp_path / "ann-2.obj"), basis().surface.source
    assert np.median(np.abs(head.vertices[source] - basis().surface.vertices)) < 0.002
    assert head.textures
    assert np.median(np.abs(vertex_colours(head)[source] - basis().colours)) < 0.06

    inputs[tmp_path / "ann-2.fit.png"] = (tmp_path / "ann-2.fit.png").read_bytes()
    again = [images[0], str(tmp_path / "ann-2.fit.png"), "--landmarks", *marks * 2, "-o", str(tmp_path)]
    assert run(["photo", *again]) == 1
    assert all(path.read_bytes() == content for path, content in inputs.items())


def test_a_model_without_landmarks_takes_those_of_a_mesh_with_its_polygons():
    model, other = Model.from_mesh(lump(0, 3)), lump(1, 3)
    marks = Landmarks(other.vertices[MARKED], tuple("abcdef"))
    found = marked_model(model, Subject(other, marks)).landmarks
    assert np.allclose(found.points, model.mesh.vertices[MARKED], atol=1e-4)
    for marked, words in ((None, "needs 5 or more"), (Subject(lump(1, 2), marks), "polygons are different")):
        with pytest.raises(InputError, match=words):
            marked_model(model, marked)


@pytest.fixture
def quick_training(monkeypatch):
    """Learning takes seconds and has its own tests, so another lump stands for the mean."""
    monkeypatch.setattr("densecorr.core.jobs.train", lambda *_, **__: Model.from_mesh(lump(9, 3)))


def test_train_keeps_the_references_markers(quick_training):
    collection, settings = bpy.data.collections.new("Lumps"), bpy.context.scene.densecorr
    for seed in range(3):
        collection.objects.link(add(lump(seed, 3), f"lump{seed}"))
    settings.reference = add(lump(7, 3), "Reference", location=(5, 0, 0))
    add_markers(settings.reference, Landmarks(lump(7, 3).vertices[MARKED], tuple("abcdef")))
    ops.train(collection="Lumps")
    model = panel_model(settings).model
    assert model.landmarks.names == tuple("abcdef")
    assert np.allclose(model.landmarks.points, model.mesh.vertices[MARKED], atol=1e-4)


def test_the_train_command_keeps_a_landmark_file(tmp_path, quick_training):
    for seed in range(3):
        write_ply(tmp_path / f"{seed}.ply", lump(seed, 3).vertices, lump(seed, 3).triangles.tolist())
    np.savetxt(marks := tmp_path / "marks.txt", lump(0, 3).vertices[MARKED])
    assert run(["train", str(tmp_path), "--landmarks", str(marks), "-o", str(tmp_path / "m.densecorr")]) == 0
    model = load_model(tmp_path / "m.densecorr")
    assert np.allclose(model.landmarks.points, model.mesh.vertices[MARKED], atol=1e-4)
