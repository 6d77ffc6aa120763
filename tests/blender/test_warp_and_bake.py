"""Warp and Bake, on the scenes that users have."""

from dataclasses import replace

import bpy
import numpy as np
import pytest
from scenes import (
    CLOSE,
    FITTED,
    OWN,
    SCAN,
    add,
    coordinates,
    enter_edit_mode,
    error,
    in_world,
    lump,
    shape_error,
)

from densecorr.core import Mesh, Settings, Solver
from densecorr.core.geometry.landmarks import Landmarks
from densecorr.densecorr_addon.files.session import all_data
from densecorr.densecorr_addon.markers.objects import add_markers
from densecorr.densecorr_addon.scene.write import add_object

NOSE = (OWN.vertices[:, 0] > 0.9).astype(float)
ops = bpy.ops.densecorr


@pytest.fixture
def head():
    return add(replace(OWN, uvs=OWN.vertices[OWN.corners, :2], groups={"nose": NOSE}), "Head")


@pytest.fixture
def scan():
    return add(SCAN, "Scan")


def warp(**options):
    assert ops.warp(reference="Head", target="Scan", **options) == {"FINISHED"}
    return bpy.context.scene.densecorr.result


def morph(**options):
    """The reference with a new key fully on, in world space."""
    result = warp(**options)
    assert ops.bake() == {"FINISHED"}
    return in_world(result.reference, coordinates(result.reference.data.shape_keys.key_blocks[-1].data))


def refused(operator, cause, **options):
    before = all_data()
    with pytest.raises(RuntimeError, match=cause) as raised:
        operator(**options)
    assert "Traceback" not in str(raised.value)
    assert all_data() == before


def test_the_key_holds_the_change_of_shape_and_not_of_pose_or_unit(head, scan):
    scan.location, scan.rotation_euler, scan.scale = (900, -50, 7), (2, 0.5, -1), (25.4,) * 3
    morphed = morph()
    assert shape_error(morphed, FITTED) < CLOSE
    assert error(morphed, OWN.vertices) < 2 * error(FITTED, OWN.vertices)
    basis, key = head.data.shape_keys.key_blocks
    assert (key.name, key.value, key.relative_key) == ("Scan", 0, basis)
    assert np.allclose(coordinates(basis.data), OWN.vertices)
    assert np.allclose([uv.vector for uv in head.data.uv_layers[0].uv], OWN.vertices[OWN.corners, :2])
    assert np.allclose(coordinates(scan.data.vertices), SCAN.vertices) and scan.data.shape_keys is None
    assert bpy.context.scene.densecorr.result.verdict in ("good", "check")


@pytest.mark.parametrize("scale", [(0.01, 0.01, 0.01), (-1, 1, 1), (2, -0.5, 3)], ids=str)
def test_unapplied_scale_and_parents_give_the_same_shape_in_world_space(scale):
    parent = add(Mesh(np.zeros((0, 3))), "Rig", scale=scale, location=(1, 2, 3))
    for name, mesh, turn in (("Head", OWN, (0.3, 0, 1)), ("Scan", SCAN, (0, 2, 0))):
        obj = add(mesh, name, parent=parent, rotation_euler=turn)
        obj.data.transform(obj.matrix_world.inverted())
    morphed = morph()
    assert shape_error(morphed, FITTED) < CLOSE
    assert error(morphed, OWN.vertices) < 2 * error(FITTED, OWN.vertices)


def test_keys_modifiers_and_pose_of_the_reference_are_neither_baked_in_nor_changed(head, scan):
    plain = morph()
    mine = head.data.shape_keys.key_blocks["Scan"]
    mine.data[0].co.z, mine.value = 5, 0.7
    rig = bpy.data.objects.new("Rig", bpy.data.armatures.new("Rig"))
    bpy.context.scene.collection.objects.link(rig)
    enter_edit_mode(rig)
    rig.data.edit_bones.new("nose").tail = (0, 0, 1)
    bpy.ops.object.mode_set(mode="POSE")
    rig.pose.bones["nose"].location.x = 0.5
    head.modifiers.new("Pose", "ARMATURE").object = rig
    head.modifiers.new("Smooth", "SUBSURF")

    assert np.allclose(morph(), plain, atol=1e-6)

    keys = head.data.shape_keys.key_blocks
    assert [key.name for key in keys] == ["Basis", "Scan", "Scan.001"]
    assert (keys["Scan"].data[0].co.z, keys["Scan"].value) == pytest.approx((5, 0.7))
    assert [modifier.show_viewport for modifier in head.modifiers] == [True, True]
    assert rig.pose.bones["nose"].location.x == 0.5


def test_the_target_counts_as_it_is_displayed(head):
    scan = add(lump(0, subdivisions=5), "Scan")
    scan.shape_key_add(name="Basis")
    key = scan.shape_key_add(name="Other")
    key.data.foreach_set("co", SCAN.vertices.ravel())
    key.value = 1
    assert shape_error(morph(), FITTED) < CLOSE


def test_a_point_cloud_with_nan_is_fitted_and_the_nan_reported(head):
    add(Mesh(np.r_[SCAN.vertices, [[np.nan, 0, 0]]]), "Scan")
    assert shape_error(morph(), FITTED) < CLOSE
    assert "1 " in bpy.context.scene.densecorr.result.notes


def test_in_edit_mode_warp_works_and_bake_waits(head, scan):
    enter_edit_mode(head)
    warp()
    refused(ops.bake, "'Head' is in Edit Mode")
    bpy.ops.object.mode_set(mode="OBJECT")
    ops.bake()
    assert shape_error(coordinates(head.data.shape_keys.key_blocks["Scan"].data), FITTED) < CLOSE


def test_a_shared_mesh_is_not_baked_into(head, scan):
    bpy.context.scene.collection.objects.link(bpy.data.objects.new("Twin", head.data))
    warp()
    refused(ops.bake, "'Head' shares its mesh with 'Twin'")


def test_a_linked_mesh_is_not_baked_into(head, scan, tmp_path):
    bpy.data.libraries.write(str(tmp_path / "library.blend"), {head.data})
    with bpy.data.libraries.load(str(tmp_path / "library.blend"), link=True) as (_, linked):
        linked.meshes = ["Head"]
    head.data = linked.meshes[0]
    warp()
    refused(ops.bake, "'Head' is linked")


def test_absolute_keys_are_not_added_to(head, scan):
    head.shape_key_add(name="Basis")
    head.data.shape_keys.use_relative = False
    warp()
    refused(ops.bake, "'Head' has absolute shape keys")
    assert len(head.data.shape_keys.key_blocks) == 1


@pytest.mark.parametrize("name", ["Head", "Scan"])
def test_a_result_is_stale_once_either_mesh_is_edited(head, scan, name):
    warp()
    bpy.data.objects[name].data.vertices[3].co.x += 0.01
    refused(ops.bake, f"'{name}' has been edited since the warp")


def test_a_result_outlives_its_target_and_the_session_but_not_its_reference(head, scan, tmp_path):
    warp()
    bpy.data.objects.remove(scan)
    head.name = "Renamed"
    bpy.ops.wm.save_as_mainfile(filepath=str(tmp_path / "work.blend"))
    bpy.ops.wm.open_mainfile(filepath=str(tmp_path / "work.blend"))
    ops.bake()
    head = bpy.data.objects["Renamed"]
    assert shape_error(coordinates(head.data.shape_keys.key_blocks["Scan"].data), FITTED) < CLOSE
    bpy.context.scene.collection.objects.unlink(head)
    refused(ops.bake, "reference has been deleted")


def test_bake_is_one_undo_step(head, scan):
    bpy.ops.ed.undo_push()
    ops.warp("EXEC_DEFAULT", True, reference="Head", target="Scan")
    ops.bake("EXEC_DEFAULT", True)
    bpy.ops.ed.undo()
    assert bpy.data.objects["Head"].data.shape_keys is None
    ops.bake(key_name="Again")
    assert list(bpy.data.objects["Head"].data.shape_keys.key_blocks.keys()) == ["Basis", "Again"]


def test_what_cannot_be_warped_is_refused_by_name(head, scan):
    refused(ops.bake, "Warp first")
    refused(ops.warp, "Choose a reference")
    refused(ops.warp, "target 'Nobody' does not exist", reference="Head", target="Nobody")
    refused(ops.warp, "'Head' is both", reference="Head", target="Head")
    bpy.data.objects.new("Empty", None)
    refused(ops.warp, "'Empty' is not a mesh", reference="Head", target="Empty")
    add(Mesh(np.zeros((0, 3))), "Nothing")
    refused(ops.warp, "Nothing", reference="Head", target="Nothing")
    refused(warp, "no vertex group is named 'ear'; it has 'nose'", pin="ear")
    refused(warp, "missing.densecorr", model="missing.densecorr")
    scan.scale.z = 0
    refused(warp, "'Scan' is scaled to zero")
    scan.scale.z = 1
    mirror = head.modifiers.new("Mirror", "MIRROR")
    refused(warp, "'Head' has a Mirror modifier")
    head.modifiers.remove(mirror)
    head.data.vertices[0].co.x = np.nan
    refused(warp, "Head")


def test_the_panel_gives_what_arguments_leave_out_and_arguments_do_not_stick(head, scan):
    free = morph()
    settings = bpy.context.scene.densecorr
    assert Settings.read(lambda name: getattr(settings, name)) == Settings()
    settings.reference, settings.target, settings.stiffness = head, scan, 10
    assert np.allclose(morph(stiffness=1), free, atol=1e-6)
    ops.warp()
    ops.bake(key_name="Stiff")
    stiff = coordinates(head.data.shape_keys.key_blocks["Stiff"].data)
    assert settings.stiffness == 10
    expected = Solver(None, OWN, Settings(stiffness=10)).fit(SCAN).vertices
    assert shape_error(stiff, expected) < 0.3 * shape_error(free, expected)


def test_a_pinned_group_keeps_its_shape(head, scan):
    nose = NOSE > 0
    pinned, free = (shape_error(morph(pin=pin)[nose], OWN.vertices[nose]) for pin in ("nose", ""))
    assert pinned < 0.3 * free


@pytest.mark.parametrize("option", ["exclude", "target_exclude"])
def test_an_excluded_group_is_not_fitted(head, option):
    base = lump(0, subdivisions=5)
    swelling = (base.vertices[:, 0] - 1.1).clip(0)
    swollen = base.vertices + np.outer(swelling, [0.4, 0, 0])
    add(replace(base, vertices=swollen, groups={"nose": (base.vertices[:, 0] > 0.9) * 1.0}), "Scan")
    tip = OWN.vertices[:, 0].argmax()
    left, followed = (morph(**{option: name})[tip, 0] - OWN.vertices[tip, 0] for name in ("nose", ""))
    assert abs(left) < 0.3 * followed


def test_markers_are_in_each_objects_own_coordinates_and_a_lone_one_is_noted(head, scan):
    head.location, scan.location, scan.rotation_euler = (0, 5, 0), (9, 0, 0), (0, 3, 1)
    picked = np.arange(0, len(OWN.vertices), 60)
    names = tuple(f"p{index}" for index in picked)
    add_markers(head, Landmarks(OWN.vertices[[*picked, 1]], (*names, "lonely")))
    assert not warp().notes
    add_markers(scan, Landmarks(FITTED[picked], names))
    assert shape_error(morph(), FITTED) < CLOSE
    assert "lonely" in bpy.context.scene.densecorr.result.notes


def test_a_collection_gives_a_result_for_each_mesh_worst_first(head):
    scans = bpy.data.collections.new("Scans")
    bpy.context.scene.collection.children.link(scans)
    rough = SCAN.vertices * np.random.default_rng(0).uniform(0.9, 1.1, (len(SCAN.vertices), 1))
    for name, mesh in (
        ("Fine", SCAN),
        ("Nothing", Mesh(np.zeros((0, 3)))),
        ("Rough", replace(SCAN, vertices=rough)),
    ):
        add_object(mesh, name, scans)
    scans.objects.link(head)
    ops.warp(reference="Head", collection="Scans")
    settings = bpy.context.scene.densecorr
    assert settings.results.keys() == ["Nothing", "Rough", "Fine"]
    assert (settings.result.name, settings.result.verdict) == ("Nothing", "failed")
    ops.warp(reference="Head", target="Fine", stiffness=2)
    assert settings.results.keys() == ["Nothing", "Rough", "Fine"] and settings.result.name == "Fine"


def test_measures_mark_the_part_that_the_scan_lacks(head):
    kept = SCAN.triangles[(SCAN.vertices[SCAN.triangles, 0] > -0.4).all(axis=1)]
    add(Mesh.from_faces(SCAN.vertices, kept), "Scan")
    warp(keep_placement=True)
    assert not any(name.startswith("densecorr") for name in dict(head.data.attributes))
    ops.store_measures()
    ops.store_measures()
    stored = {
        name.removeprefix("densecorr_"): np.array([item.value for item in attribute.data])
        for name, attribute in head.data.attributes.items()
        if name.startswith("densecorr")
    }
    assert stored.keys() == {"error", "distance", "stretch", "confidence", "unseen"}
    lacking, seen = OWN.vertices[:, 0] < -0.7, OWN.vertices[:, 0] > -0.1
    assert stored["unseen"][lacking].mean() > 0.9 and stored["unseen"][seen].mean() < 0.05
    assert stored["confidence"][lacking].mean() < stored["confidence"][seen].mean()
