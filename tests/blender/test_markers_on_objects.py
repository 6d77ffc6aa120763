"""Markers stay on their place of the surface, whatever happens to the object."""

import bmesh
import bpy
import numpy as np
import pytest
from scenes import POINTS, add, enter_edit_mode, in_world, lump, pyramid

from densecorr.core import Mesh
from densecorr.core.geometry.landmarks import Landmarks
from densecorr.densecorr_addon.markers.objects import add_markers, object_landmarks
from densecorr.densecorr_addon.scene import bulk
from densecorr.densecorr_addon.scene.read import local_mesh

LUMP = lump(0, subdivisions=3)
PLACES = LUMP.vertices[LUMP.triangles[[5, 100, 250]]].mean(axis=1)
NAMES = ("a", "b", "c")


def marked(mesh=LUMP, points=PLACES):
    obj = bpy.context.view_layer.objects.active = add(mesh, "Marked")
    obj.select_set(True)
    add_markers(obj, Landmarks(points, NAMES))
    return obj


def found(obj, at_rest=False):
    return object_landmarks(obj, local_mesh(obj, at_rest=at_rest)).points


def add_key(obj, shift):
    obj.shape_key_add()
    key = obj.shape_key_add(from_mix=False)
    bulk.put(key.points, "co", bulk.get(key.points, "co", 3) + shift)
    key.value = 1
    return key


def edit(obj, change):
    enter_edit_mode(obj)
    mesh = bmesh.from_edit_mesh(obj.data)
    change(mesh)
    bmesh.update_edit_mesh(obj.data)
    bpy.ops.object.mode_set(mode="OBJECT")


def test_points_come_back_exactly_even_off_the_surface():
    obj = add(LUMP, "Marked")
    points = np.array([1.1 * PLACES[1], [np.nan] * 3, PLACES[0]])
    add_markers(obj, Landmarks(points, ("c", "gone", "")))
    assert object_landmarks(obj, local_mesh(obj)).names == ("c", "3")
    assert found(obj) == pytest.approx(points[[0, 2]], abs=1e-5)
    assert object_landmarks(add(LUMP, "Bare"), LUMP) is None


def test_a_click_lands_in_the_middle_of_a_large_face_of_a_moved_object():
    obj = add(pyramid(), "Pyramid", location=(3, 2, 1), rotation_euler=(1, 2, 3), scale=(2, 2, 2))
    middle = POINTS[:4].mean(axis=0)
    bpy.ops.densecorr.add_marker(object="Pyramid", location=in_world(obj, middle - [0, 0, 0.5]))
    obj.location.x = -7
    assert found(obj)[0] == pytest.approx(middle, abs=1e-5)


@pytest.mark.parametrize("subdivided", [False, True])
def test_markers_placed_on_a_morphed_object_know_their_place_at_rest(subdivided):
    obj = add(LUMP, "Morphed")
    key = add_key(obj, (5, 0, 0))
    if subdivided:
        obj.modifiers.new("Smooth", "SUBSURF")
    for place in PLACES:
        bpy.ops.densecorr.add_marker(object=obj.name, location=np.add(place, (5, 0, 0)))
    clicked = found(obj)
    assert found(obj, at_rest=True) == pytest.approx(PLACES, abs=0.01 if subdivided else 1e-5)
    key.value = 0.4
    assert found(obj) == pytest.approx(clicked - [3, 0, 0], abs=1e-4)


def test_markers_follow_onto_a_modifier_added_later():
    obj = marked()
    add_key(obj, (0, 4, 0))
    obj.modifiers.new("Smooth", "SUBSURF")
    assert found(obj) == pytest.approx(np.add(PLACES, (0, 4, 0)), abs=0.05)


def test_a_marker_on_a_copy_that_a_modifier_made_stays_there():
    obj = add(LUMP, "Twins")
    array = obj.modifiers.new("Array", "ARRAY")
    array.use_relative_offset, array.use_constant_offset, array.constant_offset_displace = (
        False,
        True,
        (5, 0, 0),
    )
    bpy.ops.densecorr.add_marker(object=obj.name, location=(place := np.add(PLACES[0], (5, 0, 0))))
    array.count = 3
    assert found(obj)[0] == pytest.approx(place, abs=1e-5)


@pytest.mark.parametrize("mesh", [LUMP, Mesh(LUMP.vertices)], ids=["mesh", "cloud"])
def test_markers_outlast_an_applied_transform_and_then_new_topology(mesh):
    places = LUMP.vertices[[20, 70, 150]]
    obj = marked(mesh, places)
    obj.scale, obj.rotation_euler = (100, 100, 100), (0, 0, np.pi)
    bpy.ops.object.transform_apply()
    edit(obj, lambda mesh: bmesh.ops.delete(mesh, geom=mesh.verts[:2]))
    assert found(obj) == pytest.approx(places * [-100, -100, 100], abs=1e-2)
    add_key(obj, (0, 0, 9))
    assert found(obj) == pytest.approx(places * [-100, -100, 100] + [0, 0, 9], abs=1e-2)


@pytest.mark.parametrize("share", [0.5, 1.1])
def test_a_marker_whose_surface_is_cut_away_does_not_jump(share):
    obj = marked()

    def cut(mesh):
        gaps = {vertex: np.linalg.norm(vertex.co[:] - PLACES[0]) for vertex in mesh.verts}
        bmesh.ops.delete(mesh, geom=[v for v, gap in gaps.items() if gap < share * max(gaps.values())])

    edit(obj, cut)
    assert found(obj)[0] == pytest.approx(PLACES[0], abs=1e-5)


def test_markers_outlast_the_same_mesh_in_another_order():
    obj = marked()
    enter_edit_mode(obj)
    bpy.ops.mesh.select_all(action="SELECT")
    bpy.ops.mesh.sort_elements(type="RANDOMIZE", elements={"VERT"})
    assert found(obj) == pytest.approx(PLACES, abs=1e-5)


def test_a_point_cloud_object_takes_markers():
    obj = marked(Mesh(LUMP.vertices))
    bpy.ops.object.convert(target="POINTCLOUD")
    assert obj.type == "POINTCLOUD"
    bpy.ops.densecorr.add_marker(object=obj.name, location=1.01 * LUMP.vertices[7])
    assert found(obj) == pytest.approx(np.r_[PLACES, LUMP.vertices[7:8]], abs=1e-5)


def test_markers_survive_save_and_reopen(tmp_path):
    add_key(marked(), (1, 2, 3))
    bpy.ops.wm.save_as_mainfile(filepath=str(tmp_path / "a.blend"))
    bpy.ops.wm.open_mainfile(filepath=str(tmp_path / "a.blend"))
    obj = bpy.data.objects["Marked"]
    assert [marker.name for marker in obj.densecorr_markers] == list(NAMES)
    assert found(obj) == pytest.approx(np.add(PLACES, (1, 2, 3)), abs=1e-5)


def test_a_marker_placed_on_a_posed_and_subdivided_object_is_right_at_rest_and_adds_no_data():
    obj, handle = add(LUMP, "Posed"), bpy.data.objects.new("Handle", None)
    bpy.context.scene.collection.objects.link(handle)
    hook = obj.modifiers.new("Hook", "HOOK")
    hook.object = handle
    hook.vertex_indices_set(range(len(LUMP.vertices)))
    handle.location.z = 3
    obj.modifiers.new("Smooth", "SUBSURF")
    bpy.ops.densecorr.add_marker(object=obj.name, location=np.add(PLACES[0], (0, 0, 3)))
    assert found(obj, at_rest=True)[0] == pytest.approx(PLACES[0], abs=0.01)
    assert (len(bpy.data.objects), obj.data.users, len(obj.modifiers)) == (2, 1, 2)
