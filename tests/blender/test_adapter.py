"""Objects become the meshes that they show, and back."""

import bmesh
import bpy
import numpy as np
import pytest
from scenes import POINTS, add, enter_edit_mode, pyramid, textured_material

from densecorr.core.geometry.mesh import joined, transformed
from densecorr.densecorr_addon.files.session import all_data
from densecorr.densecorr_addon.scene.read import local_mesh, world_matrix

UVS = np.random.default_rng(0).random((16, 2))
COLOURS = np.random.default_rng(1).random((5, 3))


def volume(mesh):
    return np.linalg.det(mesh.vertices[mesh.triangles]).sum() / 6


def test_a_mesh_survives_the_way_into_blender_and_back():
    mesh = pyramid(uvs=UVS, colours=COLOURS, groups={"tip": np.array([0, 0, 0.25, 0, 1])})
    back = local_mesh(add(mesh, "Head"), groups=True)
    for field in ("vertices", "face_sizes", "corners", "uvs", "colours"):
        assert np.allclose(getattr(back, field), getattr(mesh, field), atol=1e-3), field
    assert np.array_equal(back.groups["tip"], mesh.groups["tip"])
    assert back.name == "Head"


def test_corner_colours_are_averaged_at_each_vertex():
    obj = add(pyramid(), "Head")
    layer = obj.data.color_attributes.new("Paint", "BYTE_COLOR", "CORNER")
    for index, corner in enumerate(layer.data):
        corner.color_srgb = (0.6, 0.6, 0.6, 1) if index < 4 else (0, 0, 0, 1)
    assert np.allclose(local_mesh(obj).colours[:, 0], [0.2, 0.2, 0.2, 0.2, 0], atol=0.01)


def test_each_material_colours_its_own_polygons_and_a_missing_image_none():
    obj = add(pyramid(uvs=UVS), "Head")
    lost, image = textured_material((0, 0, 0))
    image.source, image.filepath = "FILE", "//gone.png"
    for material in (textured_material((1, 0, 0))[0], None, lost, textured_material((0, 0, 1))[0]):
        obj.data.materials.append(material)
    obj.data.polygons.foreach_set("material_index", [0, 1, 2, 3, 3])
    red, blue = local_mesh(obj).textures
    assert red.pixels.shape == (2, 4, 3)
    assert (red.pixels == [255, 0, 0]).all() and red.polygons.nonzero()[0].tolist() == [0]
    assert (blue.pixels == [0, 0, 255]).all() and blue.polygons.nonzero()[0].tolist() == [3, 4]


def test_colour_is_found_behind_other_nodes_and_a_normal_map_is_not_colour():
    obj = add(pyramid(uvs=UVS), "Head")
    material, _ = textured_material((0, 1, 0))
    obj.data.materials.append(material)
    nodes, links = material.node_tree.nodes, material.node_tree.links
    shader, texture = nodes["Principled BSDF"], nodes["Image Texture"]
    for kind, inlet, count in (("ShaderNodeNormalMap", "Normal", 0), ("ShaderNodeGamma", "Base Color", 1)):
        links.clear()
        links.new(shader.outputs[0], nodes["Material Output"].inputs["Surface"])
        between = nodes.new(kind)
        links.new(texture.outputs["Color"], between.inputs["Color"])
        links.new(between.outputs[0], shader.inputs[inlet])
        assert len(local_mesh(obj).textures) == count


def test_a_float_image_is_turned_into_srgb():
    obj = add(pyramid(uvs=UVS), "Head")
    material, _ = textured_material((0, 0, 0))
    image = material.node_tree.nodes["Image Texture"].image = bpy.data.images.new(
        "HDR", 1, 1, float_buffer=True
    )
    image.pixels = (0.2158, 0, 9, 1)
    obj.data.materials.append(material)
    assert local_mesh(obj).textures[0].pixels.tolist() == [[[128, 0, 255]]]


def test_a_huge_image_is_read_smaller_and_left_as_it_is():
    obj = add(pyramid(uvs=UVS), "Head")
    material, image = textured_material((1, 0, 0), size=(8192, 2))
    obj.data.materials.append(material)
    before = all_data()
    pixels = local_mesh(obj).textures[0].pixels
    assert pixels.shape == (2, 4096, 3) and (pixels == [255, 0, 0]).all()
    assert tuple(image.size) == (8192, 2) and all_data() == before


def test_at_rest_leaves_out_keys_and_modifiers_which_the_display_has():
    obj = add(pyramid(), "Head")
    obj.shape_key_add(name="Basis")
    smile = obj.shape_key_add(name="Smile")
    smile.data[4].co.z, smile.value = 7, 0.5
    obj.modifiers.new("Copies", "ARRAY")
    assert np.array_equal(local_mesh(obj, at_rest=True).vertices, POINTS)
    shown = local_mesh(obj).vertices
    assert len(shown) == 10 and shown[4, 2] == 6


@pytest.mark.parametrize("at_rest", [True, False])
@pytest.mark.parametrize("keyed", [True, False])
def test_edits_that_are_still_in_edit_mode_are_seen(at_rest, keyed):
    obj = add(pyramid(uvs=UVS, colours=COLOURS, groups={"tip": np.eye(5)[4]}), "Head")
    if keyed:
        obj.shape_key_add(name="Basis")
    enter_edit_mode(obj)
    editing = bmesh.from_edit_mesh(obj.data)
    list(editing.verts)[4].co.z = 8
    bmesh.update_edit_mesh(obj.data)
    before = all_data()
    mesh = local_mesh(obj, at_rest=at_rest, groups=True)
    assert mesh.vertices[4].tolist() == [1, 1, 8]
    assert np.allclose(mesh.uvs, UVS) and np.allclose(mesh.colours, COLOURS, atol=1e-3)
    assert mesh.groups["tip"].tolist() == [0, 0, 0, 0, 1]
    assert obj.mode == "EDIT" and all_data() == before


def test_a_mirroring_transform_keeps_outside_out_and_uvs_on_their_vertices():
    mesh = pyramid(uvs=POINTS[pyramid().corners, :2])
    mirrored = transformed(mesh, np.diag([-2.0, 1, 1, 1]))
    assert volume(mirrored) == pytest.approx(2 * volume(mesh))
    assert np.array_equal(mirrored.uvs, POINTS[mirrored.corners, :2])


def test_joined_parts_keep_what_only_one_of_them_has():
    obj = add(pyramid(POINTS + 9, uvs=UVS, colours=COLOURS, groups={"tip": np.eye(5)[4]}), "Head")
    obj.data.materials.append(textured_material((1, 0, 0))[0])
    mesh = joined([pyramid(), local_mesh(obj, groups=True), pyramid()])
    assert volume(mesh) == pytest.approx(3 * volume(pyramid()))
    assert mesh.textures[0].polygons.nonzero()[0].tolist() == [5, 6, 7, 8, 9]
    assert mesh.groups["tip"].nonzero()[0].tolist() == [9]
    assert np.allclose(mesh.uvs[16:32], UVS)
    assert np.allclose(mesh.colours[[0, 14]], COLOURS.mean(axis=0), atol=1e-3)


def test_an_object_that_is_disabled_in_viewports_has_its_place_and_its_modifiers(tmp_path):
    parent = add(pyramid(), "Rig", location=(1, 2, 3), rotation_euler=(0, 1, 0))
    obj = add(pyramid(), "Head", parent=parent, scale=(2, -1, 3))
    obj.modifiers.new("Copies", "ARRAY")
    expected = world_matrix(obj)
    parent.hide_viewport = obj.hide_viewport = True
    bpy.ops.wm.save_as_mainfile(filepath=str(tmp_path / "work.blend"))
    bpy.ops.wm.open_mainfile(filepath=str(tmp_path / "work.blend"))
    assert np.allclose(world_matrix(bpy.data.objects["Head"]), expected)
    assert len(local_mesh(bpy.data.objects["Head"]).vertices) == 2 * len(POINTS)
    assert bpy.data.objects.keys() == ["Head", "Rig"]
