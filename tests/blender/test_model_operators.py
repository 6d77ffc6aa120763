"""Training in a scene, and what becomes of the model."""

import bpy
import numpy as np
import pytest
from scenes import OWN, SCAN, TRUTH, add, coordinates, error, lump, shape_error

from densecorr.core import head_model, load_model
from densecorr.densecorr_addon.files.session import all_data
from densecorr.densecorr_addon.scene.write import add_object

ops = bpy.ops.densecorr


@pytest.fixture
def people():
    collection = bpy.data.collections.new("People")
    bpy.context.scene.collection.children.link(collection)
    for seed in range(10, 16):
        add_object(lump(seed), f"Person {seed}", collection).location.x = 3 * seed
    return collection


def test_a_trained_model_is_saved_with_the_file_and_used_by_warp(people, tmp_path):
    ops.train(collection="People")
    bpy.ops.wm.save_as_mainfile(filepath=str(tmp_path / "work.blend"))
    bpy.ops.wm.open_mainfile(filepath=str(tmp_path / "work.blend"))
    head = add(OWN, "Head")
    add(SCAN, "Scan")
    keys = {}
    for model in ("", "People", "none"):
        ops.warp(reference="Head", target="Scan", model=model)
        ops.bake()
        keys[model] = coordinates(head.data.shape_keys.key_blocks[-1].data)
    assert np.array_equal(keys[""], keys["People"])
    assert not np.array_equal(keys[""], keys["none"])
    assert shape_error(keys[""], TRUTH) < 0.6 * shape_error(OWN.vertices, TRUTH)


def test_training_or_loading_again_keeps_the_earlier_model(people, tmp_path):
    ops.train(collection="People")
    ops.save_model(filepath=str(tmp_path / "six.densecorr"))
    people.objects.unlink(people.objects[0])
    ops.train(collection="People")
    ops.load_model(filepath=str(tmp_path / "six.densecorr"))
    (tmp_path / "six.densecorr").unlink()
    assert bpy.context.scene.densecorr.model.name == "six"
    for name, members in {"People": 6, "People.001": 5, "six": 6}.items():
        bpy.context.scene.densecorr.model = bpy.data.texts[name]
        ops.save_model(filepath=str(tmp_path / "copy.densecorr"))
        assert load_model(tmp_path / "copy.densecorr").members == members
    ops.delete_model()
    assert bpy.data.texts.keys() == ["People", "People.001"]


def test_a_member_of_another_topology_is_refused_by_name(people):
    add_object(lump(1, subdivisions=3), "Stranger", people)
    before = all_data()
    with pytest.raises(RuntimeError, match="Stranger"):
        ops.train(collection="People")
    assert all_data() == before
    assert bpy.context.scene.densecorr.model_source == "NONE"


def test_a_damaged_model_file_is_refused_by_name(tmp_path):
    (tmp_path / "broken.densecorr").write_bytes(b"not a model")
    with pytest.raises(RuntimeError, match=r"broken\.densecorr"):
        ops.load_model(filepath=str(tmp_path / "broken.densecorr"))
    assert not bpy.data.texts


def test_the_bundled_head_can_be_the_reference():
    settings = bpy.context.scene.densecorr
    assert not ops.add_model_mesh.poll()
    settings.model_source = "HEAD"
    ops.add_model_mesh()
    mean = head_model().mesh
    assert error(coordinates(settings.reference.data.vertices), mean.vertices) < 1e-6
    assert settings.reference.vertex_groups.keys() == list(mean.groups)
    assert not settings.reference.data.validate()
