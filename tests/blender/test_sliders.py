"""The object with sliders, and the commands `train --labels`, `sample` and `fit`."""

import csv
import subprocess
import sys
from dataclasses import replace
from functools import cache

import bpy
import numpy as np
import pytest
from scenes import add, error, in_world, lump, shape_error, write_ply

from densecorr.core import Mesh, Model, load_model, save_model
from densecorr.core.formats.packed import PackedModel
from densecorr.core.geometry.similarity import procrustes
from densecorr.core.model.components import principal_components
from densecorr.core.morphable.attributes import with_attributes
from densecorr.core.morphable.morphable import Morphable
from densecorr.densecorr_addon.cli.main import run
from densecorr.densecorr_addon.files.read import read_mesh
from densecorr.densecorr_addon.files.session import all_data
from densecorr.densecorr_addon.models.library import keep_model
from densecorr.densecorr_addon.runtime.steps import Call, finish
from densecorr.densecorr_addon.scene.read import local_mesh
from densecorr.densecorr_addon.scene.write import add_object
from densecorr.densecorr_addon.sliders.objects import add_sliders
from densecorr.densecorr_addon.sliders.values import face_of

ops = bpy.ops.densecorr
TOP = (lump(0).vertices[:, 2] > 0.3) * 1.0


def painted(seed):
    mesh = lump(seed)
    colours = 0.5 + 0.08 * lump(0).vertices @ np.random.default_rng([seed, 1]).normal(size=(3, 3))
    return replace(mesh, colours=colours.clip(0, 1), groups={"top": TOP}, name=f"lump{seed}")


def length(mesh):
    return float(np.ptp(mesh.vertices[:, 0]) / np.ptp(mesh.vertices[:, 1]))


@cache
def packed():
    members = [painted(seed) for seed in range(10, 26)]
    labels = {"length": {member.name: length(member) for member in members}}
    # The components alone, since learning features takes seconds and has its own tests.
    shapes = np.array([procrustes(lump(0).vertices, m.vertices).inverse()(m.vertices) for m in members])
    colours = np.array([member.colours for member in members])
    mean = replace(members[0], vertices=shapes.mean(axis=0), colours=colours.mean(axis=0))
    model = Model(mean, *(principal_components(each - each.mean(axis=0), 15) for each in (shapes, colours)))
    return PackedModel.of(with_attributes(model, members, labels), "Lumps")


@pytest.fixture
def obj():
    keep_model(bpy.context.scene.densecorr, packed())
    ops.add_sliders()
    return bpy.context.active_object


def assert_shows(obj, face, regions=()):
    shown, expected = local_mesh(obj), Morphable(packed().model, regions).mesh(face)
    assert np.abs(shown.vertices - expected.vertices).max() < 1e-4
    assert np.abs(shown.colours - expected.colours).max() < 0.012


def test_a_renamed_slider_goes_on_working(obj):
    keys = obj.data.shape_keys.key_blocks
    keys["Shape 2"].name, keys["Colour 2"].name = "Width", "Tan"
    ops.randomise()
    assert keys["Width"].value == face_of(obj).shape[1] != 0 != face_of(obj).colour[1] == keys["Tan"].value
    assert_shows(obj, face_of(obj))


def test_sliders_show_the_models_shape_and_colour_also_on_a_duplicate(obj):
    keys, model = obj.data.shape_keys.key_blocks, packed().model
    assert {(key.slider_min, key.slider_max, key.value) for key in keys[1:]} == {(-3, 3, 0)}
    keys["Shape 2"].value, keys["Colour 1"].value, keys["length"].value = -2, -3, 1.5
    mean, attribute = Morphable(model).mean, model.attributes[0]
    face = mean.plus(1.5 * np.r_[attribute.shape, attribute.colour])
    face.shape[1] -= 2
    face.colour[0] -= 3
    assert_shows(obj, face)
    assert np.allclose(face_of(obj).weights, face.weights)
    bpy.ops.object.duplicate()
    ops.reset_sliders()
    assert_shows(bpy.context.active_object, mean)
    assert_shows(obj, face)


def test_randomise_keeps_a_moved_attribute_and_caricature_passes_the_ends(obj):
    attribute = packed().model.attributes[0]
    obj.data.shape_keys.key_blocks["length"].value = 2
    ops.randomise()
    first = face_of(obj)
    ops.randomise()
    face = face_of(obj)
    assert np.linalg.norm(face.weights - first.weights) > 2
    assert face.labels([attribute])["length"] == pytest.approx(attribute.mean + 2 * attribute.deviation, 1e-2)
    bpy.context.scene.densecorr.sliders.factor = 2
    ops.caricature()
    assert np.allclose(face_of(obj).weights, 2 * face.weights, atol=1e-5)
    ops.reset_sliders()
    assert face_of(obj).plausibility == 1
    assert obj.data.shape_keys.key_blocks["length"].slider_max == 3


def test_a_region_gets_sliders_of_its_own(obj):
    ops.add_region(group="top")
    obj.data.shape_keys.key_blocks["top 1"].value = 2
    assert face_of(obj).distance == pytest.approx(2)
    assert_shows(obj, face_of(obj), ["top"])
    for group, cause in (("top", "already"), ("wing", "no vertex group is named 'wing'")):
        with pytest.raises(RuntimeError, match=cause):
            ops.add_region(group=group)


def test_fit_and_complete_lie_on_a_partial_scan(obj):
    whole = painted(3)
    faces = whole.triangles[(whole.vertices[whole.triangles, 1] > -0.45).all(axis=1)]
    part = Mesh.from_faces(whole.vertices, faces, colours=whole.colours)
    scan = add(part, "Scan", location=(5, 1, 0), rotation_euler=(1, 2, 0), scale=(2, 2, 2))
    ops.fit_sliders(target="Scan")
    ops.complete_scan(target="Scan")
    bpy.context.view_layer.update()
    completed = bpy.data.objects["Scan Completed"]
    unaided = 2 * shape_error(packed().model.mesh.vertices, whole.vertices)  # the scan is scaled by 2
    for result in (obj, completed):
        shown = local_mesh(result)
        assert error(in_world(result, shown.vertices), in_world(scan, whole.vertices)) < 0.5 * unaided
        assert error(shown.colours, whole.colours) < 0.02
    uncertainty = np.array([item.value for item in completed.data.attributes["densecorr_uncertainty"].data])
    assert uncertainty[whole.vertices[:, 1] < -0.6].mean() > uncertainty[whole.vertices[:, 1] > 0].mean()


def test_a_cancelled_build_leaves_nothing():
    before, steps = all_data(), add_sliders(packed(), "Lump", bpy.context.scene.collection)
    call = next(steps)
    assert isinstance(call, Call)
    steps.send(call.function(*call.args))
    next(steps)
    steps.close()
    assert all_data() == before


def test_a_saved_object_works_without_the_add_on(tmp_path):
    morphable = Morphable(packed().model)
    face = morphable.random(np.random.default_rng(1))
    finish(add_sliders(packed(), "Lump", bpy.context.scene.collection, face))
    bpy.ops.wm.save_as_mainfile(filepath=str(tmp_path / "lump.blend"))
    script = """import bpy, numpy, os
bpy.ops.wm.open_mainfile(filepath=os.path.abspath("lump.blend"))
keys = bpy.data.objects["Lump"].data.shape_keys.key_blocks
keys["Shape 1"].value, keys["Colour 1"].value = -3, 2
data = bpy.data.objects["Lump"].evaluated_get(bpy.context.evaluated_depsgraph_get()).data
pairs = zip(data.vertices, data.attributes["Color"].data)
numpy.save("shown", [(*vertex.co, *colour.color_srgb[:3]) for vertex, colour in pairs])
"""
    subprocess.run([sys.executable, "-c", script], cwd=tmp_path, check=True, capture_output=True)
    face.shape[0], face.colour[0] = -3, 2
    expected = morphable.mesh(face)
    assert np.allclose(
        np.load(tmp_path / "shown.npy"), np.c_[expected.vertices, expected.colours], atol=0.012
    )


def test_train_takes_custom_properties_and_a_file(tmp_path):
    people = bpy.data.collections.new("People")
    bpy.context.scene.collection.children.link(people)
    for seed in range(5):
        person = add_object(lump(seed, 3), f"P{seed}", people)
        person["length"], person["source"], person["list"] = length(lump(seed, 3)), "lab", [1, 2]
    (table := tmp_path / "labels.csv").write_text("name,sex\nQ0,f\nQ1,m\nQ2,m\n")
    with pytest.raises(RuntimeError, match="No mesh is named 'Q0'"):
        ops.train(collection="People", labels=str(table))
    table.write_text("name,sex\nP0,f\nP1,m\nP2,m\nP3,f\n")
    ops.train(collection="People", labels=str(table))
    ops.add_sliders()
    assert bpy.context.active_object.data.shape_keys.key_blocks.keys()[1:4] == [
        "sex (f to m)",
        "length",
        "Shape 1",
    ]


def rows(path):
    return list(csv.DictReader(path.read_text("utf-8-sig").splitlines()))


def test_train_with_labels_then_sample(tmp_path, capsys):
    lines = ["file;build"]
    for seed in range(5):
        mesh = lump(seed, 3)
        write_ply(tmp_path / "in" / f"{seed}.ply", mesh.vertices * [1 + seed % 2 / 2, 1, 1], mesh.triangles)
        lines.append(f"{seed};{['Short', 'Long'][seed % 2]}")
    (tmp_path / "labels.csv").write_text("\n".join(lines))
    model = str(tmp_path / "m.densecorr")
    assert run(["train", str(tmp_path / "in"), "--labels", str(tmp_path / "labels.csv"), "-o", model]) == 0
    assert load_model(model).attributes[0].name == "build (long to short)"
    for build in ("long", "short"):
        assert run(["sample", model, "-n", "2", "--set", f"build={build}", "-o", str(tmp_path / build)]) == 0
    long, short = (length(read_mesh(tmp_path / build / "sample002.obj")) for build in ("long", "short"))
    assert long / short == pytest.approx(1.5, 0.15)
    assert run(["sample", model, "--set", "age=3", "-o", str(tmp_path / "none")]) == 1
    assert "no attribute named 'age'" in capsys.readouterr().err
    assert not (tmp_path / "none").exists()


def test_fit_finds_the_weights_of_a_sample(tmp_path):
    save_model(packed().model, model := tmp_path / "m.densecorr")
    assert run(["sample", str(model), "-n", "1", "-o", str(tmp_path)]) == 0
    scans = [str(tmp_path / name) for name in ("sample001.obj", "absent.obj")]
    assert run(["fit", str(model), *scans, "--caricature", "0", "-o", str(tmp_path)]) == 1
    (drawn,), (found, absent) = rows(tmp_path / "samples.csv"), rows(tmp_path / "fits.csv")
    assert (found["verdict"], absent["verdict"]) == ("good", "failed")
    for column in ("shape 1", "shape 2", "colour 1"):
        assert float(found[column]) == pytest.approx(float(drawn[column]), abs=0.15)
    assert length(read_mesh(tmp_path / "sample001.model.obj")) == pytest.approx(
        length(packed().model.mesh), 0.02
    )
    assert len(rows(tmp_path / "sample001.uncertainty.csv")) == len(TOP)
