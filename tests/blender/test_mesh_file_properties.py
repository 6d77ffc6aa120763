"""PLY and OBJ files, which DenseCorr reads itself, wholly or in part."""

import numpy as np
import pytest
from damage import damaged
from hypothesis import given, strategies as st
from hypothesis.extra.numpy import arrays
from scenes import POINTS, POLYGONS, write_ply

from densecorr.core import InputError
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
