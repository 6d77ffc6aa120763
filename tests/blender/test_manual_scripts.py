"""The manual's scripts, on small objects that have the example scene's names."""

from dataclasses import replace

import bpy
import numpy as np
import pytest
from manual import examples
from portraits import SIZE, save_portrait
from scenes import CLOSE, FITTED, OWN, SCAN, TRUTH, add, coordinates, error, lump, shape_error

from densecorr.core import read_landmarks
from densecorr.densecorr_addon.scene.write import add_object

GREEN = 0, 1, 0


def key(obj, name):
    return coordinates(obj.data.shape_keys.key_blocks[name].data)


def guide(head, **_):
    assert bpy.context.scene.densecorr.model and bpy.context.scene.densecorr.result.verdict == "good"
    assert shape_error(key(head, "Scan"), TRUTH) < 0.5 * shape_error(OWN.vertices, TRUTH)
    assert np.allclose(coordinates(head.data.vertices), OWN.vertices)


def landmarks(head, folder, **_):
    saved = read_landmarks(folder / "head.csv")
    nearest = head.closest_point_on_mesh((0.04, -0.09, 0.03))[1]
    assert saved.names == ("eye.L",) and np.allclose(saved.points, [nearest], atol=1e-5)


def morphs(head, made, **_):
    (copy,) = made
    assert error(coordinates(copy.data.vertices), FITTED) < CLOSE
    assert np.allclose([point.color[:3] for point in copy.data.color_attributes[0].data], GREEN, atol=0.01)
    assert shape_error(key(head, "Old"), FITTED) < CLOSE
    values = []
    for frame in range(1, 97):
        bpy.context.scene.frame_set(frame)
        values.append(head.data.shape_keys.key_blocks["Old"].value)
    assert values[0] == 0 and max(values) > 0.999
    assert max(point.value for point in head.data.attributes["densecorr_distance"].data) < 0.02


def photo(made, **_):
    (camera,) = (obj for obj in made if obj.type == "CAMERA")
    (head,) = (obj for obj in made if obj.type == "MESH" and not obj.parent)
    assert camera.data.background_images[0].image.size[:] == SIZE
    assert head.name in bpy.context.scene.objects and head.active_material.node_tree.nodes.active.image


def rig(made, **_):
    (refitted,), scan = made, bpy.data.objects["Scan"]
    assert shape_error(coordinates(refitted.data.vertices), FITTED) < CLOSE
    for obj in (refitted, scan):
        wide = key(obj, "Basis") * [0.1, 0, 0]
        assert error(key(obj, "Wide") - key(obj, "Basis"), wide) < 0.3 * error(wide, 0)
        assert "Tip" in obj.vertex_groups


@pytest.mark.filterwarnings("error:.*blend relative")
@pytest.mark.parametrize(("page", "code"), examples(in_blender=True))
def test_a_script_does_what_its_page_says(page, code, tmp_path, monkeypatch):
    """Each page needs a function above."""
    monkeypatch.chdir(tmp_path)
    head = add(OWN, "Head")
    head.vertex_groups.new(name="Tip").add([0], 1, "REPLACE")
    for name, offsets in (("Basis", 0), ("Wide", OWN.vertices * [0.1, 0, 0])):
        block = head.shape_key_add(name=name)
        block.data.foreach_set("co", (OWN.vertices + offsets).ravel())
        block.value = 0
    add(replace(SCAN, colours=np.tile(GREEN, (len(SCAN.vertices), 1))), "Scan")
    people = bpy.data.collections.new("People")
    bpy.context.scene.collection.children.link(people)
    for seed in range(4):
        add_object(lump(seed), f"Person {seed}", people)
    if "ann.png" in code:
        save_portrait(tmp_path, "ann")
    bpy.ops.wm.save_as_mainfile(filepath=str(tmp_path / "scene.blend"))
    before = set(bpy.data.objects)
    exec(code, {})
    globals()[page](head=head, made=set(bpy.data.objects) - before, folder=tmp_path)
