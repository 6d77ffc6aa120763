import json

import numpy as np
import pytest
from hypothesis import given, settings, strategies as st
from hypothesis.extra.numpy import arrays

from densecorr.core.errors import InputError
from densecorr.core.formats.landmarks import read_landmarks, read_specimens
from densecorr.core.formats.text import MAX_BYTES
from densecorr.core.geometry.mesh import Mesh

POINTS = np.array([[1.5, -2.25, 3.0], [40.125, 5.5, -6.75], [-7.5, 8.0, 1234.5]])
GAPPED = np.where([[True], [False], [True]], POINTS, np.nan)
NAMES = ("nose", "left eye", "chin")
RAS = np.array([-1, -1, 1])
# A quad and a triangle, so Wrap's triangles are (0, 1, 2), (0, 2, 3) and (1, 4, 2).
ROOF = Mesh(np.array([[1, 1, 0], [5, 1, 0], [5, 5, 0], [1, 5, 0], [9, 3, 4]]), [4, 3], [0, 1, 2, 3, 1, 4, 2])
repeatable = settings(derandomize=True, database=None, deadline=None)


@pytest.fixture(scope="module")
def read(tmp_path_factory):
    folder = tmp_path_factory.mktemp("landmarks")

    def written_and_read(suffix, text, mesh=None, encoding="utf-8"):
        path = folder / f"points{suffix}"
        path.write_bytes(text.encode(encoding))
        return read_landmarks(path, mesh)

    return written_and_read


def table(points, row="{name},{x},{y},{z}", mark="."):
    cells = [dict(zip("xyz", (str(v).replace(".", mark) for v in p), strict=True)) for p in points.tolist()]
    return "".join(row.format(name=NAMES[i], i=i, n=i + 1, **c) + "\n" for i, c in enumerate(cells))


def markups(points, **more):
    placed = [
        {"positionStatus": "undefined", "position": ""} if np.isnan(point[0]) else {"position": point}
        for point in points.tolist()
    ]
    control = [{"label": name, **point} for name, point in zip(NAMES, placed, strict=True)]
    return json.dumps({"markups": [{"type": "Fiducial", "controlPoints": control, **more}]})


def fcsv(points, system="LPS"):
    return (
        f"# Markups fiducial file version = 5.6\n# CoordinateSystem = {system}\n"
        "# columns = id,x,y,z,ow,ox,oy,oz,vis,sel,lock,label,desc,associatedNodeID\n"
    ) + table(points, '{n},{x},{y},{z},0,0,0,1,1,1,0,"{name}","a, b",,2,0')


def picked(points):
    rows = table(points, '<point name="{name}" z="{z}" y="{y}" x="{x}" active="1"/>')
    rows = rows.replace('z="nan" y="nan" x="nan" active="1"', 'z="0" y="0" x="0" active="0"')
    return f"<!DOCTYPE PickedPoints>\n<PickedPoints><DocumentData/>\n{rows}</PickedPoints>"


def scalismo(points):
    return json.dumps(
        [{"id": name, "coordinates": p} for name, p in zip(NAMES, points.tolist(), strict=True)]
    )


WRITERS = {
    "plain table": (".csv", lambda points: table(points, "{x},{y},{z}"), None),
    "named table": (".csv", lambda points: "name,x,y,z\n" + table(points), NAMES),
    "slicer": (".mrk.json", markups, NAMES),
    "slicer in ras": (".mrk.json", lambda points: markups(points * RAS, coordinateSystem="RAS"), NAMES),
    "fcsv": (".fcsv", fcsv, NAMES),
    "old fcsv in ras": (".fcsv", lambda points: fcsv(points * RAS, 0), NAMES),
    "meshlab": (".pp", picked, NAMES),
    "scalismo": (".json", scalismo, NAMES),
    "morpho": (
        ".pts",
        lambda points: "Version 1.0\n3\n" + table(np.nan_to_num(points, nan=9999), "{name}  {x} {y} {z}"),
        NAMES,
    ),
    "tps": (".TPS", lambda points: "LM3=3\n" + table(points, "{x} {y} {z}") + "ID=a\n", None),
}


@pytest.mark.parametrize("kind", WRITERS)
@settings(repeatable, max_examples=15)
@given(
    points=arrays(float, (3, 3), elements=st.floats(-5000, 5000)), gap=st.sets(st.integers(0, 2), max_size=2)
)
def test_what_is_written_is_read_back(read, kind, points, gap):
    suffix, write, names = WRITERS[kind]
    points[list(gap)] = np.nan
    landmarks = read(suffix, write(points))
    np.testing.assert_array_equal(landmarks.points, points)
    assert landmarks.names == names


@pytest.mark.parametrize("kind", WRITERS)
def test_a_file_saved_on_windows_reads_the_same(read, kind):
    suffix, write, names = WRITERS[kind]
    landmarks = read(suffix, "\ufeff\r\n" + write(GAPPED).replace("\n", " \r\n\r\n"))
    np.testing.assert_array_equal(landmarks.points, GAPPED)
    assert landmarks.names == names


@pytest.mark.parametrize(
    ("text", "names"),
    [
        (table(POINTS), NAMES),
        (table(POINTS, "{x},{y},{z},{name}"), NAMES),
        (table(POINTS, "{x}, {y}, {z},"), None),
        (table(POINTS, "  {x}   {y} {z}", ","), None),
        (table(POINTS, "{x};{y};{z}", ","), None),
        (table(POINTS, "{name}\t{x}\t{y}\t{z}\tchecked"), NAMES),
        (table(POINTS, '{name},"{x}","{y}","{z}"', ","), NAMES),
        (table(POINTS, "{n},{x},{y},{z}"), None),
        (table(POINTS, "1{n}0,{x},{y},{z}"), ("110", "120", "130")),
        (table(POINTS, "{name};{x};{y};{z}", ",").replace("1234", "1.234"), NAMES),
        (f"```csv\nname,x,y,z\n{table(POINTS)}\n```\n", NAMES),
        (table(POINTS).replace("1234.5", '"1,234.5"').replace("-", "\N{MINUS SIGN}"), NAMES),
        ("Skull 12,,,\n,,,\nLabel,X (mm),Y (mm),Z (mm)\n,,,\n" + table(POINTS) + ",,,\n", NAMES),
        ("sep=;\nPunkt;posX;posY;posZ\n" + table(POINTS, "{name};{x};{y};{z}", ","), NAMES),
        ("z,weight,x,name,y\n" + table(POINTS, "{z},0.5,{x},{name},{y}"), NAMES),
        ("Name,Breite,Tiefe,Höhe\n" + table(POINTS), NAMES),
        ("# x y z\n# 1 2 3\n" + table(POINTS, "{x} {y} {z}"), None),
        ("name,x,y,z\n,mm,mm,mm\n" + table(POINTS) + "Total,34,11,1230\n", NAMES),
        ("name,x,y,z\n,-,-,-\n" + table(POINTS), NAMES),
        ("name,x,y,z,note\n" + table(POINTS, '{name},{x},{y},{z},"two\nlines"'), NAMES),
        (table(POINTS, "{x};{y};{z}", ",").replace("1234", "1\xa0234"), None),
        (",x,y,z\n" + table(POINTS, "{i},{x},{y},{z}"), None),
        (",0,1,2\n" + table(POINTS, "{i},{x},{y},{z}"), None),
        (",0,1,2\n" + table(POINTS), NAMES),
        ('"x" "y" "z"\n' + table(POINTS, '"{name}" {x} {y} {z}'), NAMES),
        ("name,x,y,z\n" + table(POINTS, "{n},{x},{y},{z}"), ("1", "2", "3")),
        ("label,r,a,s,defined\n" + table(POINTS * RAS, "{name},{x},{y},{z},1"), NAMES),
    ],
)
def test_tables_as_people_save_them(read, text, names):
    landmarks = read(".csv", text)
    np.testing.assert_array_equal(landmarks.points, POINTS)
    assert landmarks.names == names


@pytest.mark.parametrize(
    ("suffix", "text"),
    [
        (".csv", table(GAPPED).replace("nan", "")),
        (".csv", table(GAPPED, "{x},{y},{z}").replace("nan", "#N/A")),
        (".csv", "label,l,p,s,defined\n" + table(POINTS, "{name},{x},{y},{z},1").replace("75,1", "75,0")),
        (".csv", table(np.nan_to_num(GAPPED, nan=-9999))),
        (".tps", "LM=3\n" + table(GAPPED, "{x} {y} {z}")),
        (".fcsv", fcsv(GAPPED).replace('",,2', '"\r,,2')),
        (".fcsv", fcsv(POINTS).replace('eye","a, b",,2', 'eye","a, b",,0')),
    ],
)
def test_a_missing_point_keeps_its_place(read, suffix, text):
    np.testing.assert_array_equal(read(suffix, text).points, GAPPED)


@pytest.mark.parametrize(
    ("suffix", "text"),
    [
        (".csv", "x,y\n10,20\nNA,NA\n"),
        (".pts", "version: 1\nn_points:  2\n{\n11 21\nnan nan\n}"),
        (".ljson", '{"version": 2, "landmarks": {"points": [[20, 10], [null, null]]}}'),
        (".ljson", '{"groups": {"eyes": {}, "LJSON": {"landmarks": {"points": [[20, 10], null]}}}}'),
    ],
)
def test_image_points_are_zero_based_x_then_y(read, suffix, text):
    np.testing.assert_array_equal(read(suffix, text).points, [[10, 20], [np.nan, np.nan]])


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "cp1252"])
@pytest.mark.parametrize("names", [("épine", "crête", "chin"), ("Größe", "a", "b"), ("é", "b", "c")])
def test_names_keep_their_letters_in_each_of_excels_encodings(read, encoding, names):
    text = "".join(f"{name}\t{x}\t{y}\t{z}\r\n" for name, (x, y, z) in zip(names, POINTS, strict=True))
    assert read(".txt", text, encoding=encoding).names == names


def test_tpsdigs_minus_ones_are_a_missing_point(read):
    points = read(".tps", "LM=3\n-1.0 -1.0\n-1 4\n2 6\nSCALE=0.5\n").points
    np.testing.assert_array_equal(points, [[np.nan, np.nan], [-0.5, 2], [1, 3]])


@pytest.mark.parametrize(("space", "factors"), [("ras", RAS), ("lps", 1)])
def test_the_space_that_a_mesh_states_decides_even_if_the_other_would_fit_better(read, space, factors):
    mesh = Mesh(ROOF.vertices * factors * RAS, ROOF.face_sizes, ROOF.corners, space=space)
    np.testing.assert_array_equal(
        read(".fcsv", fcsv(ROOF.vertices[:3]), mesh).points, ROOF.vertices[:3] * factors
    )


@pytest.mark.parametrize("suffix", [".json", ".txt"])
def test_wrap_points_lie_on_fanned_triangles(read, suffix):
    expected = [[2, 3, 0], [5, 5, 0]]
    np.testing.assert_allclose(read(suffix, "[\n [1, 0.5, 0.25], [2, 0, 0]]", ROOF).points, expected)
    named = read(suffix, '{"a": [1, 0.5, 0.25], "b": [2, 0, 0]}', ROOF)
    np.testing.assert_allclose(named.points, expected)
    assert named.names == ("a", "b")


@pytest.mark.parametrize("mesh_space", [1, RAS])
@pytest.mark.parametrize(("stated", "file_space"), [("LPS", 1), ("RAS", RAS)])
def test_slicer_points_come_out_in_the_space_of_their_mesh(read, mesh_space, stated, file_space):
    mesh = Mesh(ROOF.vertices * mesh_space, ROOF.face_sizes, ROOF.corners)
    landmarks = read(".mrk.json", markups(ROOF.vertices[:3] * file_space, coordinateSystem=stated), mesh)
    np.testing.assert_array_equal(landmarks.points, mesh.vertices[:3])


SPECIMENS = (
    "LM=2\n1 2\n-1 -3\nCURVES=1\nPOINTS=2\n7 7\n8 8\nIMAGE=C:\\scans\\first.jpg\nID=skull.1\nSCALE=0,5\n\n"
    "lm = 2\n3 4\n5 6\nid=Skull.2\nscale=1\n"
)


def test_tps_specimens_are_scaled_and_keep_negative_coordinates(tmp_path):
    (tmp_path / "all.tps").write_text(SPECIMENS)
    first, second = read_specimens(tmp_path / "all.tps")
    assert (first.id, second.id) == ("skull.1", "Skull.2")
    assert first.landmarks.points.tolist() == [[0.5, 1], [-0.5, -1.5]]
    assert second.landmarks.points.tolist() == [[3, 4], [5, 6]]


@pytest.mark.parametrize(("name", "x"), [("skull.2", 3), ("scans/skull.2.ply", 3), ("first.ply", 0.5)])
def test_the_tps_specimen_named_like_the_mesh_is_picked(read, name, x):
    assert read(".tps", SPECIMENS, Mesh(ROOF.vertices, name=name)).points[0, 0] == x


@pytest.mark.parametrize(
    ("suffix", "text", "cause"),
    [
        (".doc", "", "must end in one of"),
        (".xlsx", "", "workbook.*save its sheet as CSV"),
        (".csv", "PK\x03\x04", "workbook"),
        (".tps", SPECIMENS.replace("scale=1", ""), "not for ID=Skull.2 on line 12"),
        (".csv", "x,y,z\n", "no points"),
        (".csv", "1,2,3\n4,five,6\n", "line 2: 'five' is not a number"),
        (".csv", "x,y,z\n1,2,3\n4,5\n", "line 3: a coordinate is empty"),
        (".csv", "1,2,3\n,,\n4,5,6\n", "line 2: is empty"),
        (".csv", "1,5,2,5,3,5\n", "line 1: cannot tell"),
        (".csv", "0,1,2\n0.5,1.5,2.5\n", "line 1: cannot tell"),
        (".csv", "x,y,z\n1,5,2,5,3,5\n", "line 2: has more cells"),
        (".csv", "x;y;z\n1,234;987;12\n", "line 2: .* decimals or thousands"),
        (".csv", "1.5;2.5;3.5\n1,5;2;3\n", "line 2: .* decimal mark"),
        (".csv", "x1,y1,z1,x2,y2,z2\n1,2,3,4,5,6\n", "one point to a row"),
        (".csv", "#DIV/0!,2,3\n4,5,6\n", "line 1: '#DIV/0!' is not a number"),
        (".csv", 'a,1,2,3,"note\nb,4,5,6,\n', "line 1: opens a quotation"),
        (".csv", "1,2,1e999\n", "too large"),
        (".fcsv", fcsv(POINTS, "IJK"), "LPS or RAS"),
        (".pts", "version: 1\nn_points: 3\n{\n1 2\n}", "line 2: announces 3 points, but 1"),
        (".pp", "<PickedPoints><point", "not valid XML"),
        (".json", "[\n[1, 2", "line 2: is not valid JSON"),
        (".json", "[" * 100_000, "JSON"),
        (".json", '{"a": [0, 0, 0], "a": [1, 0, 0]}', "'a' is given twice"),
        (".json", "[[3, 0.1, 0.1]]", "point 1: .* another mesh"),
        (".json", "[[1.5, 20, 30]]", "not Wrap's"),
        (".tps", SPECIMENS, "2 specimens, and none has the ID 'the mesh'"),
        (".tps", "LM3=2\n1 2 3\nID=a\n", "line 1: announces 2 points, but 1"),
    ],
    ids=lambda value: value[:20],
)
def test_a_refusal_names_the_file_and_the_cause(read, suffix, text, cause):
    with pytest.raises(InputError, match=f"points{suffix}: .*{cause}"):
        read(suffix, text, ROOF)


def test_absent_binary_and_huge_files_are_refused(tmp_path):
    path = tmp_path / "points.csv"
    with pytest.raises(InputError, match="cannot be read"):
        read_landmarks(path)
    path.write_bytes(bytes(range(256)))
    with pytest.raises(InputError, match="not text"):
        read_landmarks(path)
    with path.open("wb") as file:
        file.truncate(MAX_BYTES + 1)
    with pytest.raises(InputError, match="limit of 50 MB"):
        read_landmarks(path)


INTACT = [(suffix, write(GAPPED)) for suffix, write, _ in WRITERS.values()] + [
    (".tps", SPECIMENS),
    (".json", '{"a": [1, 0.5, 0.25], "b": null}'),
    (".pts", "version: 1\nn_points: 2\n{\n11 21\n3 4\n}"),
    (".ljson", '{"groups": {"LJSON": {"landmarks": {"points": [[20, 10], null]}}}}'),
]
SCRAPS = st.text(',;\t "\n#=.-e019xyz[]{}:<>/\0²', max_size=4) | st.sampled_from(
    ["null", "NA", "[]", "1e999"]
)


@settings(repeatable, max_examples=400)
@given(
    st.sampled_from(INTACT), st.lists(st.tuples(st.integers(0, 400), st.integers(0, 30), SCRAPS), max_size=4)
)
def test_a_damaged_file_gives_points_or_an_input_error(read, intact, edits):
    suffix, text = intact
    for position, removed, scrap in edits:
        start = position % (len(text) + 1)
        text = text[:start] + scrap + text[start + removed :]
    try:
        landmarks = read(suffix, text)
    except InputError as error:
        assert f"points{suffix}: " in str(error)
    else:
        assert landmarks.points.shape[1] in (2, 3)
        assert not np.isinf(landmarks.points).any()
        assert landmarks.names is None or len(landmarks.names) == len(landmarks.points)
