"""The example scene, and the views of a result."""

import shutil

import bpy
import numpy as np
import pytest
from scenes import OWN, SCAN, add

from densecorr.core import head_model
from densecorr.densecorr_addon.files.session import all_data
from densecorr.densecorr_addon.warp.overlay import shown

ops = bpy.ops.densecorr


@pytest.fixture
def warped():
    add(OWN, "Head")
    scan = add(SCAN, "Scan", location=(5, 0, 0), rotation_euler=(1, 0, 2))
    ops.warp(reference="Head", target="Scan")
    return scan


def test_views_change_nothing_in_the_file_and_restore_ends_them(warped):
    before = all_data()
    for view in ("CHECKER", "DISTANCE", "STRETCH", "CONFIDENCE", "FEATURE"):
        ops.show_view(view=view)
        assert [layer.paint.shape for layer in shown.layers] == [(len(m.vertices), 4) for m in (OWN, SCAN)]
        assert shown.legend.title and all_data() == before
    ops.restore_view()
    assert not shown.layers and not ops.restore_view.poll()


def test_the_checker_is_alike_at_corresponding_points(warped):
    ops.show_view(view="CHECKER")
    ours, theirs = (layer.paint[:, :3] for layer in shown.layers)
    partners = (
        OWN.vertices
        / np.linalg.norm(OWN.vertices, axis=1)[:, None]
        @ (SCAN.vertices / np.linalg.norm(SCAN.vertices, axis=1)[:, None]).T
    ).argmax(axis=1)
    assert np.linalg.norm(ours - theirs[partners], axis=1).mean() < 1  # in cells


def test_paint_follows_a_shape_key_and_the_wireframe_follows_the_target(warped):
    ops.show_view(view="STRETCH")
    head = bpy.data.objects["Head"]
    head.shape_key_add()
    key = head.shape_key_add()
    key.data[0].co.x, key.value = 9, 1
    bpy.context.view_layer.update()
    assert shown.layers[0].vertices[0, 0] == 9
    ops.show_view(view="FIT")
    warped.location.x = 7
    bpy.context.view_layer.update()
    assert shown.layers[0].matrix()[0, 3] == 7


def test_a_view_that_has_nothing_to_show_says_why(warped):
    with pytest.raises(RuntimeError, match="'Head' has no colour"):
        ops.show_view(view="FEATURE", feature="colour")
    with pytest.raises(RuntimeError, match="No model is known"):
        ops.show_view(view="IMPORTANCE")


def test_the_example_is_a_scene_of_its_own_and_survives_a_moved_folder(tmp_path):
    mine = bpy.context.scene
    ops.load_example()
    assert bpy.context.scene != mine and not mine.objects
    ops.warp(stiffness=2)
    (tmp_path / "here").mkdir()
    bpy.ops.wm.save_as_mainfile(filepath=str(tmp_path / "here" / "work.blend"))
    shutil.move(tmp_path / "here", tmp_path / "there")
    bpy.ops.wm.open_mainfile(filepath=str(tmp_path / "there" / "work.blend"))
    assert bpy.context.scene.densecorr.result.verdict == "good"

    bpy.context.scene.densecorr.model_source = "NONE"  # the view is of the model that made the fit
    ops.show_view(view="IMPORTANCE", feature="colour")
    brightness = shown.layers[0].paint[:, :3].sum(axis=1)
    groups = head_model().mesh.groups
    assert np.median(brightness[groups["mouth"] > 0.9]) > np.median(brightness[groups["rest"] > 0.9])
