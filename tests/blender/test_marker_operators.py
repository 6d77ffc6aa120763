from dataclasses import replace

import bpy
import numpy as np
import pytest
import shapes
from scenes import add, in_world, lump

from densecorr.core import head_model
from densecorr.core.formats.landmarks import SUFFIXES, WRITTEN_SUFFIXES, read_landmarks, write_landmarks
from densecorr.core.geometry.landmarks import Landmarks
from densecorr.densecorr_addon.markers import properties
from densecorr.densecorr_addon.markers.objects import object_landmarks
from densecorr.densecorr_addon.scene.read import local_mesh

LUMP = lump(0, subdivisions=3)
PLACES = LUMP.vertices[[20, 70, 150]]
ops = bpy.ops.densecorr


def choose(reference, target):
    settings = bpy.context.scene.densecorr
    settings.reference, settings.target = reference, target
    return reference, target


def markers(obj):
    found = object_landmarks(obj, local_mesh(obj))
    return dict(zip(found.names, found.points, strict=True)) if found else {}


@pytest.fixture
def pair():
    both = choose(add(LUMP, "Own"), add(LUMP, "Scan", location=(4, 0, 0), scale=(2, 2, 2)))
    for obj in both:
        for name, place in zip(("1", "eye", "3"), PLACES, strict=True):
            ops.add_marker(object=obj.name, location=in_world(obj, place), name=name)
    return both


def test_a_new_marker_takes_a_number_that_no_disc_shows(pair):
    assert properties.numbers() == {"1": "1", "eye": "2", "3": "3"}
    ops.add_marker(object="Scan")
    assert list(markers(pair[1])) == ["1", "eye", "3", "4"]
    assert properties.next_step() == "Click the partner of 4 on Own"


def test_renaming_keeps_a_pair_together_and_never_repeats_a_name(pair):
    ops.rename_marker(marker="1", new_name=" nose  tip ")
    pair[1].densecorr_markers["3"].label = "chin"
    pair[1].densecorr_markers["chin"].label = "EYE"
    with pytest.raises(RuntimeError, match="another marker has it"):
        ops.rename_marker(marker="chin", new_name="eye")
    assert list(markers(pair[0])) == list(markers(pair[1])) == ["nose tip", "eye", "chin"]


def test_renaming_to_the_name_of_a_single_marker_pairs_them(pair):
    ops.add_marker(object="Own", name="a")
    ops.add_marker(object="Scan", name="b")
    ops.rename_marker(marker="b", new_name="a")
    assert properties.is_pair("a")


def test_deleting_takes_both_of_a_pair_and_spares_other_objects(pair):
    ops.add_marker(object=add(LUMP, "Other").name, name="eye")
    bpy.context.scene.densecorr.marker_tool.row = 1
    ops.remove_marker()
    assert list(markers(pair[0])) == list(markers(pair[1])) == ["1", "3"]
    ops.remove_marker(all=True)
    assert [list(markers(obj)) for obj in (*pair, bpy.data.objects["Other"])] == [[], [], ["eye"]]
    assert not ops.remove_marker.poll()


@pytest.mark.parametrize("suffix", WRITTEN_SUFFIXES)
def test_exported_markers_are_in_the_meshs_coordinates_and_pair_again_on_import(pair, tmp_path, suffix):
    path = tmp_path / f"scan{suffix}"
    ops.export_markers(object="Scan", filepath=str(path))
    assert read_landmarks(path).points == pytest.approx(PLACES, abs=1e-5)
    pair[1].densecorr_markers.clear()
    bpy.context.scene.densecorr.marker_tool.side = "TARGET"
    ops.import_markers(filepath=str(path))
    assert list(markers(pair[1])) == ["1", "eye", "3"]
    assert np.array(list(markers(pair[1]).values())) == pytest.approx(PLACES, abs=1e-5)


@pytest.mark.parametrize(
    ("landmarks", "cause"),
    [
        (Landmarks(1000 * PLACES), "dividing by 1000"),
        (Landmarks(PLACES[:, :2]), "not 3D"),
        (Landmarks(PLACES, ("a", "a", "b")), "same name"),
    ],
)
def test_a_refused_import_changes_nothing(pair, tmp_path, landmarks, cause):
    write_landmarks(tmp_path / "a.csv", landmarks)
    with pytest.raises(RuntimeError, match=cause):
        ops.import_markers(filepath=str(tmp_path / "a.csv"))
    assert np.array(list(markers(pair[0]).values())) == pytest.approx(PLACES, abs=1e-5)


def test_the_file_browser_offers_every_format():
    offered = ops.import_markers.get_rna_type().properties["filter_glob"].default
    assert offered.split(";") == [f"*{suffix}" for suffix in SUFFIXES]


def test_the_models_landmarks_go_on_its_own_mesh_and_mirror_onto_a_scan_in_any_pose():
    model, pose = head_model(), shapes.any_pose(1, scale=1000)
    mesh = replace(model.mesh, groups={}, colours=None, uvs=None)
    head, scan = choose(add(mesh, "Head"), add(shapes.moved(mesh, pose), "Scan", location=(5, 0, 0)))
    bpy.context.scene.densecorr.model_source = "HEAD"
    ops.add_model_landmarks()
    truth = dict(zip(model.landmarks.names, model.landmarks.points, strict=True))
    assert np.array(list(markers(head).values())) == pytest.approx(model.landmarks.points, abs=1e-6)
    for name in ("37", "49", "31"):  # corners of an eye and the mouth, and the tip of the nose
        ops.add_marker(object="Scan", location=in_world(scan, pose(truth[name])), name=name)
    ops.rename_marker(marker="49", new_name="mouth.R")
    ops.mirror_markers(all=True)
    assert list(markers(scan)) == ["37", "mouth.R", "31", "46", "mouth.L"]
    for name, known in (("46", "46"), ("mouth.L", "55")):
        assert np.linalg.norm(markers(scan)[name] - pose(truth[known])) < 1  # mm
    with pytest.raises(RuntimeError, match="midline"):
        ops.mirror_markers(marker="31")


def test_the_models_landmarks_are_refused_on_another_mesh(pair):
    bpy.context.scene.densecorr.model_source = "HEAD"
    with pytest.raises(RuntimeError, match="not the model's own mesh"):
        ops.add_model_landmarks()
