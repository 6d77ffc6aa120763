"""The core's OBJ reader, against Blender's importer."""

import bpy
import numpy as np
import pytest
from scenes import textured_material

from densecorr import core
from densecorr.densecorr_addon.files.read import read_mesh
from densecorr.densecorr_addon.scene.read import local_mesh

CORNERS = ["0 0 0", "1 0 0", "1 1 0", "0 1 .5", "-1 2e-1 +1"]
POINTS = "".join(f"v {corner}\n" for corner in CORNERS)
UVS = "vt 0 0\nvt 1 0\nvt 1 .5 0\nvt .25 1\nvn 0 0 1\n"
PLAIN = "f 1 2 3 4\nf 1 4 5\n"
FILES = {
    "plain": POINTS + PLAIN,
    "uvs and normals": POINTS + UVS + "f 1/1/1 2/2/1 3/3/1 4/4/1\nf 1/2 4/3 5/1\n",
    "normals alone": POINTS + UVS + "f 1//1 2//1 3//1 4//1\nf 1//1 4//1 5//1\n",
    "uvs on some": POINTS + UVS + "f 1/1 2/2 3/3 4/4\nf 1 4 5\n",
    "counted from the end": POINTS + UVS + "f -5/-4 -4/-3 -3/-2 -2/-1\nv 7 7 7\nf -1/1 -2/2 1/3\n",
    "windows, tabs, comments": (f"# x\n{POINTS}  f\t1 2 3  4 # a quad\nf 1 \\\n4 5").replace("\n", "\r\n"),
    "a weight": POINTS.replace("\n", " 1\n") + PLAIN,
    "colours": "".join(f"v {corner} {n / 5} .5 1\n" for n, corner in enumerate(CORNERS)) + PLAIN,
    "polypaint": POINTS + "#MRGB ff102030ff405060ff708090\n#MRGB ffa0b0c0ffd0e0f0\n" + PLAIN,
    "bad polygons": POINTS + PLAIN + "f 1 2\n",
    "other elements": POINTS + "vp 1 1\ns 1\nusemtl absent\n" + PLAIN,
}


@pytest.mark.parametrize("kind", FILES)
def test_a_file_is_read_as_blender_imports_it(kind, tmp_path):
    (path := tmp_path / "scan.obj").write_bytes(FILES[kind].encode())
    bpy.ops.wm.obj_import(filepath=str(path), forward_axis="Y", up_axis="Z")
    mesh, blenders = core.read_mesh(path), local_mesh(bpy.context.object)
    assert np.allclose(mesh.vertices, blenders.vertices)
    assert mesh.face_sizes.tolist() == blenders.face_sizes.tolist()
    assert mesh.corners.tolist() == blenders.corners.tolist()
    for ours, theirs in ((mesh.uvs, blenders.uvs), (mesh.colours, blenders.colours)):
        assert theirs is None if ours is None else np.allclose(ours, theirs, atol=4e-3)


def test_a_byte_order_mark_and_old_line_ends_cost_no_vertex(tmp_path):
    (path := tmp_path / "scan.obj").write_text(FILES["plain"], "utf-8-sig", newline="\r")
    assert len(core.read_mesh(str(path)).vertices) == 5


@pytest.mark.parametrize(
    "line",
    [
        "map_Kd my skin.png",
        '\tmap_Kd -bm 0.5 -s 1 1 1 -clamp on "my skin.png"',
        r"map_Kd C:\scans\my skin.png",
        "map_Kd my_skin.png",
        "map_Ke my skin.png",
    ],
)
def test_a_texture_is_found_as_exporters_name_it(line, tmp_path):
    textured_material((0.2, 0.4, 0.6))[1].save(filepath=str(tmp_path / "my skin.png"))
    (tmp_path / "the materials.mtl").write_text(f"newmtl bare\nKd 1 0 0\n\nnewmtl skin\r\n{line}\r\n")
    faces = "usemtl bare\nf 1/1 2/2 3/3 4/4\nusemtl skin\nf 1/1 4/2 5/3\n"
    (path := tmp_path / "scan.obj").write_text("mtllib the materials.mtl\n" + POINTS + UVS + faces)
    (texture,) = read_mesh(path).textures
    assert texture.pixels[0, 0].tolist() == [51, 102, 153] and texture.polygons.tolist() == [False, True]


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("v 0.5 1 two\n", "not three numbers"),
        (POINTS + "f 1 2 x\n", "not a whole number"),
        (POINTS + "f 1 2 3\nf 0 1 2\n", "polygon 2 names a vertex that is not among 1 to 5"),
        (POINTS + "f 1 2 6\n", "polygon 1 names a vertex"),
        ("o a\n", "no mesh"),
    ],
)
def test_a_refusal_names_the_file_and_the_cause(text, cause, tmp_path):
    (path := tmp_path / "scan.obj").write_text(text)
    with pytest.raises(core.InputError, match=f"scan.obj: .*{cause}"):
        core.read_mesh(path)
