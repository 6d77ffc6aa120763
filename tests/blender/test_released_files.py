"""What users stored with a released version opens whole, and still works."""

import json
from pathlib import Path

import bpy
import numpy as np
import pytest
from scenes import error, in_world, lump

from densecorr.core import Solver, load_model
from densecorr.densecorr_addon.markers.objects import displayed_points
from densecorr.densecorr_addon.markers.ties import Shapes
from densecorr.densecorr_addon.models.library import panel_model
from densecorr.densecorr_addon.morph.interface import morph_keys
from densecorr.densecorr_addon.morph.material import colour_count
from densecorr.densecorr_addon.sliders.values import face_of, values_of
from densecorr.densecorr_addon.warp.results import outcome

RELEASED = Path(__file__).parents[1] / "released"
VALUES = json.loads((RELEASED / "values-0.1.json").read_text("utf-8"))


@pytest.fixture
def settings(empty_scene):
    bpy.ops.wm.open_mainfile(filepath=str(RELEASED / "scene-0.1.blend"))
    return bpy.context.scene.densecorr


def assert_as_released(arrays, released):
    assert arrays.keys() == released.keys()
    for name, (shape, size) in released.items():
        assert list(np.shape(arrays[name])) == shape, name
        assert np.abs(np.asarray(arrays[name], float)).mean() == pytest.approx(size, rel=1e-5), name


def assert_whole(model):
    mesh = model.mesh
    arrays = {"vertices": mesh.vertices, "corners": mesh.corners, "colours": mesh.colours}
    arrays |= {"group": mesh.groups["top"], "shape": model.shape.offsets, "colour": model.colour.offsets}
    arrays |= {"landmarks": model.landmarks.points, "attribute": model.attributes[0].shape}
    arrays |= {name: getattr(model.tuning, name) for name in ("amplitudes", "evidence", "trust")}
    for index, stage in enumerate(model.statistics):
        arrays |= {f"matching {index}": stage.matching, f"random {index}": stage.random}
    assert_as_released(arrays | {"variances": model.summary.variances}, VALUES["model"])
    assert model.landmarks.names == ("tip", "top", "side.L") and model.members == 6


def test_a_model_file_of_format_1_opens_whole_and_fits():
    assert_whole(model := load_model(RELEASED / "model-format-1.densecorr"))
    fit, truth = Solver(model).fit(lump(3, 5)), lump(3).vertices
    assert fit.verdict.grade == "good"
    assert error(fit.vertices, truth) < 0.6 * error(model.mesh.vertices, truth)


def test_the_scene_keeps_its_settings_and_its_model(settings):
    assert [each.name for each in (settings.reference, settings.target)] == ["Head", "Scan"]
    assert settings.collection.name == settings.research.collection.name == "People"
    assert (settings.stiffness, settings.detail, settings.model_source) == (1.25, 0.625, "OWN")
    assert (settings.morph.frame_end, settings.research.count) == (30, 4)
    assert not settings.rig.uvs and not settings.marker_tool.auto_warp
    (photo,) = settings.photo.photos
    assert photo.path == "//ann.png" and photo.points["31"].place[:] == (0.5, 0.25)
    assert_whole(panel_model(settings).model)


def test_the_markers_lie_where_they_were_placed(settings):
    x, y, z = lump(0).vertices.T
    for obj, seed in ((settings.reference, 0), (settings.target, 3)):
        assert obj.densecorr_markers.keys() == ["tip", "top", "side.L"]
        places = lump(seed).vertices[[x.argmax(), z.argmax(), y.argmin()]]
        assert np.allclose(displayed_points(Shapes(obj)), places, atol=1e-4)


def test_the_result_and_its_morph_can_be_worked_on(settings):
    (stored,) = settings.results
    result = outcome(stored)
    assert (result.name, result.verdict, stored.key) == ("Scan", "good", "Scan")
    arrays = {"offsets": result.offsets, "on_target": result.on_target, **result.measures}
    assert_as_released(arrays, VALUES["result"])
    assert [key.name for key in morph_keys(settings.reference)] == ["Scan"]
    assert colour_count(settings.reference) == 1
    assert bpy.ops.densecorr.bake(mode="OBJECT", target="Scan") == {"FINISHED"}
    baked = bpy.data.objects["Head on Scan"]
    points = in_world(baked, np.array([vertex.co for vertex in baked.data.vertices]))
    assert np.allclose(points, result.on_target, atol=1e-5)


def test_the_sliders_keep_their_values_and_their_model(settings):
    obj = settings.sliders.object
    assert values_of(obj) == pytest.approx(VALUES["sliders"])
    assert face_of(obj).weights == pytest.approx(VALUES["face"]) and list(face_of(obj).regions) == ["top"]
    assert bpy.ops.densecorr.fit_sliders() == {"FINISHED"}
    assert settings.sliders.object == obj and values_of(obj) != pytest.approx(VALUES["sliders"])
