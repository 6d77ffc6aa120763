"""Every format gives back the coordinates that its file states."""

import re

import bpy
import numpy as np
import pytest
from scenes import POINTS, POLYGONS, add, pyramid, textured_material, write_ply
from scipy.spatial.distance import cdist

from densecorr.core.errors import InputError
from densecorr.core.formats.obj import ObjWriter
from densecorr.densecorr_addon.files.read import read_mesh
from densecorr.densecorr_addon.files.session import all_data
from densecorr.densecorr_addon.scene.read import local_mesh

TRIANGLES = POLYGONS[1:]
BOTH = np.r_[POINTS, POINTS + np.array([6, 0, 0])]
Y_UP = BOTH[:, [0, 2, 1]] * [1, 1, -1]
ENCODINGS = ["ascii", "binary_little_endian", "binary_big_endian"]


def assert_same_points(found, expected):
    gaps = cdist(found, expected)
    assert max(gaps.min(axis=0).max(), gaps.min(axis=1).max()) < 1e-5 * np.ptp(expected)


def export(kind, path):
    """Writes the scene, and returns where two pyramids' points then lie in the file."""
    name = str(path)
    if kind == "obj":
        bpy.ops.wm.obj_export(filepath=name)
    elif kind == "stl":
        bpy.ops.wm.stl_export(filepath=name, forward_axis="NEGATIVE_Z", up_axis="Y")
    elif kind == "ply":
        bpy.ops.wm.ply_export(filepath=name, forward_axis="NEGATIVE_Z", up_axis="Y")
    elif kind in ("glb", "gltf"):
        bpy.ops.export_scene.gltf(filepath=name, export_format="GLB" if kind == "glb" else "GLTF_SEPARATE")
    elif kind == "fbx":
        bpy.ops.export_scene.fbx(filepath=name)
        return 100 * Y_UP  # in centimetres
    elif kind == "blend":
        bpy.ops.wm.save_as_mainfile(filepath=name, copy=True)
        return BOTH
    else:
        bpy.ops.wm.usd_export(filepath=name)
        return BOTH
    return Y_UP


@pytest.mark.parametrize("kind", ["obj", "ply", "stl", "glb", "gltf", "fbx", "usdc", "usdz", "blend"])
def test_a_file_is_read_in_its_own_coordinates_without_a_trace(kind, tmp_path, capfd):
    parent = add(pyramid(POINTS / 2 - 1), "Parent", location=(2, 2, 2), scale=(2, 2, 2))
    add(pyramid(POINTS / 2 - 1, uvs=np.zeros((16, 2))), "Child", parent=parent, location=(3, 0, 0))
    parent.data.materials.append(textured_material((1, 0, 0))[0])
    expected = export(kind, tmp_path / f"scan.{kind}")
    path = (tmp_path / f"scan.{kind}").rename(tmp_path / f"Schädel 1.{kind.upper()}")
    bpy.context.scene.unit_settings.scale_length = 0.01
    before = all_data()
    capfd.readouterr()

    mesh = read_mesh(path)

    assert_same_points(mesh.vertices, expected)
    assert len(mesh.triangles) == 12
    assert mesh.name == path.name
    assert all_data() == before
    assert capfd.readouterr() == ("", "")


@pytest.mark.parametrize("up", ["Y", "Z"])
def test_usd_keeps_its_own_up_axis_and_unit(up, tmp_path):
    path = tmp_path / "scan.usda"
    path.write_text(f"""#usda 1.0
        (
            metersPerUnit = 0.001
            upAxis = "{up}"
        )
        def Mesh "scan" {{
            point3f[] points = {[tuple(point) for point in POINTS.tolist()]}
            int[] faceVertexCounts = {[len(polygon) for polygon in POLYGONS]}
            int[] faceVertexIndices = {np.concatenate(POLYGONS).tolist()}
        }}
        def Points "cloud" {{
            point3f[] points = [(7, 8, 9)]
        }}""")
    assert_same_points(read_mesh(path).vertices, np.r_[POINTS, [[7, 8, 9]]])


def test_obj_keeps_loose_vertices_and_the_order_across_objects(tmp_path):
    path = tmp_path / "reference.obj"
    path.write_text(
        "v 0 0 0\nv 0 0 0\nv 1 0 0\r\no second\n v\t5 5 5\nv 0 1 0\nv 0 0 1\n"
        "g lid\nf -1 5 3\no first\ng cheek\nf 2 3 5\nv 9 9 9\n"
    )
    mesh = read_mesh(path, groups=True, as_reference=True)
    assert mesh.vertices.tolist() == [
        [0, 0, 0],
        [0, 0, 0],
        [1, 0, 0],
        [5, 5, 5],
        [0, 1, 0],
        [0, 0, 1],
        [9, 9, 9],
    ]
    assert mesh.triangles.tolist() == [[5, 4, 2], [1, 2, 4]]
    assert np.flatnonzero(mesh.groups["lid"]).tolist() == [2, 4, 5]


@pytest.mark.parametrize("points", [POINTS * 1e-9, POINTS / 7 + 4.2e6], ids=["tiny", "remote"])
def test_obj_survives_a_round_trip_in_any_unit_and_place(points, tmp_path):
    uvs = np.random.default_rng(0).random((16, 2))
    uvs[5] = uvs[2]
    ObjWriter(pyramid(uvs=uvs)).write(points, tmp_path / "fit.obj")
    mesh = read_mesh(tmp_path / "fit.obj")
    assert np.abs(mesh.vertices - points).max() < 1e-7 * np.ptp(points, axis=0).max()
    assert mesh.face_sizes.tolist() == [4, 3, 3, 3, 3]
    assert mesh.corners.tolist() == np.concatenate(POLYGONS).tolist()
    assert np.allclose(mesh.uvs, uvs, atol=1e-6)


def test_obj_brings_its_texture(tmp_path):
    image = textured_material((0.2, 0.4, 0.6))[1]
    image.save(filepath=str(tmp_path / "skin.png"))
    (tmp_path / "scan.mtl").write_text("newmtl skin\nmap_Kd skin.png\n")
    (tmp_path / "scan.obj").write_text(
        "mtllib scan.mtl\nv 0 0 0\nv 1 0 0\nv 0 1 0\nvt 0 0\nusemtl skin\nf 1/1 2/1 3/1\n"
    )
    assert read_mesh(tmp_path / "scan.obj").textures[0].pixels[0, 0].tolist() == [51, 102, 153]
    (tmp_path / "skin.png").unlink()
    assert read_mesh(tmp_path / "scan.obj").textures == ()


def blender_ply(path):
    bpy.ops.wm.ply_import(filepath=str(path))
    return local_mesh(bpy.context.object)


@pytest.mark.parametrize(
    "faces",
    [
        "face 3\nproperty uchar flag\nproperty list uchar int vertex_index\n"
        "property list uchar float texcoord\nend_header\n{}7 3 0 1 2 2 .5 .5\n7 2 0 1 0\n7 4 0 2 3 4 0\n",
        "tristrips 1\nproperty list int int vertex_indices\nend_header\n{}10 0 1 2 3 4 -1 0 2 4 -1\n",
    ],
    ids=["more properties", "strips"],
)
def test_rarer_ply_is_read_as_blender_imports_it(faces, tmp_path):
    names = ("x", "y", "z", "red", "green", "blue", "s", "t")
    header = "ply\nformat ascii 1.0\nelement vertex 5\n" + "".join(f"property float {n}\n" for n in names)
    rows = "".join(" ".join(map(str, row)) + "\n" for row in np.random.default_rng(0).random((5, 8)))
    (path := tmp_path / "scan.ply").write_text(f"{header}element {faces.format(rows)}", "utf-8")
    mesh, blenders = read_mesh(path), blender_ply(path)
    assert np.array_equal(mesh.corners, blenders.corners)
    assert np.allclose(mesh.uvs, blenders.uvs) and np.allclose(mesh.colours, blenders.colours, atol=4e-3)


@pytest.mark.parametrize("encoding", ENCODINGS)
@pytest.mark.parametrize("polygons", [POLYGONS, POLYGONS[:2], POLYGONS[::-1], TRIANGLES, []], ids=str)
def test_ply_is_read_as_blender_imports_it(encoding, polygons, tmp_path):
    colours = np.random.default_rng(0).integers(0, 256, (6, 3))
    path = write_ply(tmp_path / "scan.ply", np.r_[POINTS, [[9, 9, 9]]], polygons, colours, encoding)
    mesh, blenders = read_mesh(path), blender_ply(path)
    assert np.array_equal(mesh.vertices, blenders.vertices)
    assert mesh.face_sizes.tolist() == blenders.face_sizes.tolist() == [len(p) for p in polygons]
    assert np.array_equal(mesh.corners, blenders.corners)
    assert np.allclose([mesh.colours, blenders.colours], colours / 255, atol=2e-3)


@pytest.mark.parametrize("encoding", ENCODINGS)
@pytest.mark.parametrize("polygons", [POLYGONS, TRIANGLES], ids=["mixed", "triangles"])
def test_ply_keeps_nan_and_double_precision(encoding, polygons, tmp_path):
    points = POINTS / 7 + 4.2e6
    points[2, 1] = np.nan
    path = write_ply(tmp_path / "scan.ply", points, polygons, encoding=encoding, number="double")
    assert np.array_equal(read_mesh(path).vertices, points, equal_nan=True)


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("scan.obj", "v nan 0 0\nv 1 0 0\nv 0 1 0\nf 1 2 3\n"),
        ("cloud.obj", "v nan 0 0\nv 1 0 0\nv 0 1 0\n"),
        (
            "scan.stl",
            "solid s\nfacet normal 0 0 1\nouter loop\n"
            "vertex nan 0 0\nvertex 1 0 0\nvertex 0 1 0\nendloop\nendfacet\nendsolid\n",
        ),
    ],
)
def test_nan_vertices_stay_nan(name, text, tmp_path):
    (tmp_path / name).write_text(text)
    assert np.isnan(read_mesh(tmp_path / name).vertices).any(axis=1).tolist() == [True, False, False]


def test_a_blend_reference_is_read_at_rest_and_a_target_as_displayed(tmp_path):
    points = np.r_[[[9.0, 9, 9]], POINTS][::-1]
    obj = add(pyramid(points, groups={"tip": np.eye(6)[4]}), "Head", location=(1, 0, 0), hide_viewport=True)
    obj.modifiers.new("Copies", "ARRAY")
    export("blend", tmp_path / "head.blend")
    reference = read_mesh(tmp_path / "head.blend", groups=True, as_reference=True)
    assert np.array_equal(reference.vertices, points + np.array([1, 0, 0]))
    assert np.array_equal(reference.groups["tip"], np.eye(6)[4])
    assert len(read_mesh(tmp_path / "head.blend").vertices) == 12


@pytest.mark.parametrize("suffix", ["obj", "ply", "stl", "glb", "gltf", "fbx", "usd", "blend", "txt"])
@pytest.mark.parametrize("content", [b"", bytes(range(256)) * 4], ids=["empty", "noise"])
def test_a_damaged_file_is_refused_by_name_in_one_line(suffix, content, tmp_path, capfd):
    path = tmp_path / f"broken.{suffix}"
    path.write_bytes(content)
    before = all_data()
    capfd.readouterr()
    with pytest.raises(InputError, match=rf"^{re.escape(str(path))}: [^\n]+\Z"):
        read_mesh(path)
    assert all_data() == before
    assert capfd.readouterr() == ("", "")


@pytest.mark.parametrize("polygons", [TRIANGLES, POLYGONS], ids=["triangles", "mixed"])
def test_a_ply_cut_short_anywhere_is_refused(polygons, tmp_path):
    whole = write_ply(tmp_path / "scan.ply", POINTS, polygons).read_bytes()
    for length in range(len(whole)):
        (tmp_path / "scan.ply").write_bytes(whole[:length])
        with pytest.raises(InputError):
            read_mesh(tmp_path / "scan.ply")


def test_a_ply_beyond_the_size_limit_is_refused_from_its_header(tmp_path):
    path = write_ply(tmp_path / "scan.ply", POINTS, encoding="ascii")
    path.write_bytes(path.read_bytes().replace(b"vertex 5", b"vertex 900000000"))
    with pytest.raises(InputError, match="900,000,000 vertices"):
        read_mesh(path)


def test_a_blend_is_read_as_it_is_displayed(tmp_path):
    scene, parts = bpy.context.scene, bpy.data.collections.new("Parts")
    scene.collection.objects.unlink(part := add(pyramid(), "Part", location=(1, 0, 0)))
    parts.objects.link(part)
    scene.collection.children.link(parts)
    bpy.context.view_layer.layer_collection.children["Parts"].exclude = True
    scene.collection.objects.link(instance := bpy.data.objects.new("Instance", None))
    instance.instance_type, instance.instance_collection = "COLLECTION", parts
    for frame in (1, 5):
        instance.location.z = 2 * frame
        instance.keyframe_insert("location", frame=frame)
    scene.frame_set(5)
    add(pyramid(), "Disabled", hide_viewport=True)
    add(pyramid(), "Hidden").hide_set(True)
    bpy.data.scenes.new("Another").collection.objects.link(part.copy())
    bpy.ops.wm.save_as_mainfile(filepath=str(tmp_path / "a.blend"), copy=True)
    bpy.ops.wm.read_homefile(use_empty=True)
    before = all_data()
    assert np.allclose(read_mesh(tmp_path / "a.blend").vertices, POINTS + np.array([1, 0, 10]))
    assert all_data() == before
