"""PLY and OBJ files, which DenseCorr reads itself, wholly or in part."""

import numpy as np
import pytest
from damage import damaged
from hypothesis import given, strategies as st
from hypothesis.extra.numpy import arrays
from scenes import POINTS, POLYGONS, write_ply

from densecorr.core import InputError
from densecorr.core.formats.images import encode_png
from densecorr.densecorr_addon.files.read import read_mesh

ENCODINGS = st.sampled_from(["ascii", "binary_little_endian", "binary_big_endian"])
VERTICES = arrays(float, (7, 3), elements=st.floats(-1e9, 1e9))
FACES = st.lists(st.sampled_from(POLYGONS), unique_by=tuple)


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    return tmp_path_factory.mktemp("meshes")


def obj_text(points, polygons, gap=" ", end="\n"):
    rows = [("v", *point) for point in points.tolist()] + [("f", *np.add(face, 1)) for face in polygons]
    return "".join(gap.join(map(str, row)) + end for row in rows).encode()


def assert_holds(path, points, polygons):
    mesh = read_mesh(path)
    assert np.array_equal(mesh.vertices, points)
    assert mesh.corners.tolist() == [corner for polygon in polygons for corner in polygon]


def assert_read_or_refused(path, content):
    path.write_bytes(content)
    try:
        assert len(read_mesh(path).vertices)
    except InputError as refusal:
        assert path.name in str(refusal)


@given(VERTICES, FACES, ENCODINGS)
def test_a_ply_is_read_exactly(folder, points, polygons, encoding):
    assert_holds(write_ply(folder / "a.ply", points, polygons, None, encoding, "double"), points, polygons)


@given(VERTICES, FACES, st.sampled_from([" ", "  ", "\t"]), st.sampled_from(["\n", "\r\n", " \n\n"]))
def test_an_obj_is_read_exactly(folder, points, polygons, gap, end):
    (folder / "a.obj").write_bytes(obj_text(points, polygons, gap, end))
    assert_holds(folder / "a.obj", points, polygons)


@pytest.mark.filterwarnings("error::UserWarning")
@given(ENCODINGS, st.sampled_from([POLYGONS, POLYGONS[1:]]), st.data())
def test_a_damaged_ply_is_read_or_refused_by_name(folder, encoding, polygons, data):
    path = write_ply(folder / "b.ply", POINTS, polygons, 50 * POINTS, encoding)
    words = [b"list ", b"float ", b"\nproperty ", b"\nelement edge 1\n"]
    assert_read_or_refused(path, data.draw(damaged(path.read_bytes(), words)))


@pytest.mark.filterwarnings("error::UserWarning")
@given(damaged(obj_text(POINTS, POLYGONS), [b"/", b"\\\n", b"#", b"\nv ", b"\no b\n", b"\nl 1 2\n"]))
def test_a_damaged_obj_is_read_or_refused_by_name(folder, content):
    assert_read_or_refused(folder / "b.obj", content)


def triangle(folder, vertex=(), on_vertex="", face=(), on_face="", comment=""):
    """A PLY with further properties, and their values."""
    lines = ["ply", "format ascii 1.0", f"comment {comment}", "element vertex 3"]
    lines += [f"property {each}" for each in ("float x", "float y", "float z", *vertex)]
    lines += ["element face 1", *(f"property {each}" for each in ("list uchar int vertex_indices", *face))]
    lines += ["end_header", *(f"{point} {on_vertex}" for point in ("0 0 0", "1 0 0", "0 1 0"))]
    (folder / "c.ply").write_text("\n".join([*lines, f"3 0 1 2 {on_face}"]))
    return read_mesh(folder / "c.ply")


@pytest.mark.parametrize("element", ["vertex", "face"])
@pytest.mark.parametrize("kind", ["uchar ", "int ", "float ", "uchar diffuse_"])
def test_a_plys_colour_is_read_in_each_spelling(folder, element, kind):
    given = {element: [kind + channel for channel in ("red", "green", "blue")], f"on_{element}": "200 100 50"}
    assert np.allclose(255 * triangle(folder, **given).colours, [200, 100, 50])


@pytest.mark.parametrize(
    "uvs",
    [
        {"vertex": ["float texture_u", "float texture_v"], "on_vertex": ".25 .75"},
        {"face": ["list uchar float texcoord"], "on_face": "6" + " .25 .75" * 3},
    ],
)
def test_a_plys_uvs_and_texture_are_read(folder, uvs):
    (folder / "my skin.png").write_bytes(encode_png(np.full((2, 2, 3), (200, 30, 30), np.uint8)))
    mesh = triangle(folder, **uvs, comment="TextureFile My Skin.png")
    assert np.allclose(mesh.uvs, [0.25, 0.75]) and mesh.textures[0].pixels[0, 0].tolist() == [200, 30, 30]


@pytest.mark.parametrize("word", ["-nan(ind)", "1.#QNAN", "-1.#IND00"])
def test_microsofts_nan_in_a_normal_costs_nothing(folder, word):
    assert triangle(folder, ["float nx"], word).corners.tolist() == [0, 1, 2]


def test_the_space_in_a_header_is_noted(folder):
    assert triangle(folder, comment="SPACE=RAS").space == "ras" and not triangle(folder).space


def test_repeated_and_collapsed_polygons_of_an_obj_keep_their_numbers(folder):
    polygons = [[0, 1, 4], [0, 1, 4], [1, 1, 2], [1, 2, 4]]
    (folder / "a.obj").write_bytes(obj_text(POINTS, polygons).replace(b".", b","))
    assert_holds(folder / "a.obj", POINTS, polygons)
