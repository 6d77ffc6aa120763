import re

import numpy as np
import pytest
from scipy.spatial import ConvexHull

from densecorr.core.errors import InputError
from densecorr.core.geometry.landmarks import Landmarks
from densecorr.core.geometry.mesh import Mesh
from densecorr.core.warp.pairing import pair_markers

# Eight vertices and no symmetry, with the points in the middle of its large faces.
CORNERS = np.random.default_rng(1).normal(size=(8, 3)) * [3, 5, 8] + [4, 6, 2]
FACES = ConvexHull(CORNERS).simplices
POINTS = CORNERS[FACES[:6]].mean(axis=1)
REFERENCE = Mesh.from_faces(CORNERS, FACES, name="Head")
TARGET = Mesh.from_faces(CORNERS * 2, FACES, name="Scan")


def pair(left=None, right=None, points=POINTS * 2, target=TARGET):
    on_reference = Landmarks(POINTS, left and tuple(left))
    return pair_markers(on_reference, Landmarks(points, right and tuple(right)), REFERENCE, target)


@pytest.mark.parametrize(
    ("left", "right", "names"),
    [(None, None, "123456"), ("abcdef", None, "abcdef"), (None, "uvwxyz", "uvwxyz")],
)
def test_without_names_on_both_sides_the_order_counts(left, right, names):
    markers, notes = pair(left, right)
    np.testing.assert_array_equal(markers.target, markers.reference * 2)
    assert (markers.names, notes) == (tuple(names), ())


@pytest.mark.parametrize(("left", "right"), [("abcdef", "FEDCBA"), ("aAbBcC", "CcBbAa")])
def test_names_count_whatever_the_order(left, right):
    markers, notes = pair(left, right, POINTS[::-1] * 2)
    np.testing.assert_array_equal(markers.target, POINTS * 2)
    assert notes == ()


def test_names_made_by_slicer_pair_by_number():
    markers, notes = pair([f"Head-{n}" for n in "123456"], [f"Scan-{n}" for n in "654321"], POINTS[::-1] * 2)
    np.testing.assert_array_equal(markers.target, POINTS * 2)
    assert "paired by their numbers" in notes[0]


def test_unpaired_and_missing_points_are_left_out_and_noted():
    points = POINTS * 2
    points[1] = np.nan
    markers, notes = pair("abcdef", "abcdez", points)
    assert markers.names == tuple("acde")
    np.testing.assert_array_equal(markers.target, markers.reference * 2)
    assert "missing on Scan: b." in notes[2]
    assert "only Head has them: f." in notes[0]
    assert "only Scan has them: z." in notes[1]


def test_a_point_off_its_mesh_is_kept_and_noted():
    points = POINTS * 2
    points[2] += 40
    markers, (note,) = pair("abcdef", points=points)
    assert len(markers.names) == 6
    assert re.fullmatch(r"Markers that lie far off Scan: c \(by \d+% of its size\)\.", note)


@pytest.mark.parametrize(
    ("points", "remedy"),
    [
        (POINTS * [-2, -2, 2], "negating x and y (LPS and RAS) would"),
        (POINTS[:, [0, 2, 1]] * [2, 2, -2], "turning Y-up into Z-up (x, -z, y) would"),
        (POINTS * 2000, "; dividing by 1000 (mm to m) would"),
        (POINTS * [-2, -2, 2] / 25.4, "(LPS and RAS) and multiplying by 25.4 (inches to mm) would"),
        (POINTS * 2 + 500, "another mesh"),
    ],
)
def test_a_set_off_its_mesh_is_refused_with_what_would_mend_it(points, remedy):
    with pytest.raises(InputError, match=f"landmarks of Scan lie far off it.*{re.escape(remedy)}"):
        pair(points=points)


def test_a_flip_is_noted_even_when_it_leaves_the_points_near_the_mesh():
    directions = np.random.default_rng(2).normal(size=(50_000, 3))
    ball = directions / np.linalg.norm(directions, axis=1, keepdims=True)
    egg = ball * [1, 1.3, 0.8] + [0, 0.045, 0]
    front = egg[ball[:, 1] < -0.8][:6]
    _, (note,) = pair(points=front * [-1, -1, 1], target=Mesh(egg))
    assert "LPS and RAS" in note


def test_nan_vertices_and_far_debris_change_nothing():
    vertices = np.vstack([TARGET.vertices, [[np.nan] * 3, [np.inf, 0, 0], [1e4] * 3]])
    target = Mesh.from_faces(vertices, np.vstack([FACES, [0, 1, 8], [0, 1, 9]]), name="Scan")
    assert pair(target=target)[1] == ()
    with pytest.raises(InputError, match="LPS and RAS"):
        pair(points=POINTS * [-2, -2, 2], target=target)


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ({"points": POINTS[:, :2]}, "of Scan are not 3D"),
        ({"points": POINTS[:5]}, "Head has 6 landmarks and Scan has 5"),
        ({"left": "abcdef", "right": "abcdea"}, "of Scan have the same name: a"),
        ({"left": "abcdef", "right": "uvwxyz"}, "share no name"),
        ({"left": "123456", "right": ["F-1", "F-2"], "points": POINTS[:2] * 2}, "share no name"),
        ({"points": POINTS * np.nan}, "no landmark is placed on both"),
        ({"target": Mesh(CORNERS * np.nan)}, "has no vertices"),
    ],
)
def test_unusable_landmarks_are_refused(arguments, cause):
    with pytest.raises(InputError, match=cause):
        pair(**arguments)


def test_automatic_labels_that_have_run_apart_pair_in_order():
    markers, notes = pair([f"F-{n}" for n in range(1, 7)], [f"F-{n}" for n in (1, 2, 4, 5, 6, 7)])
    assert np.array_equal(markers.target, 2 * markers.reference) and len(markers.names) == 6
    assert "in order" in notes[0]


def test_automatic_labels_in_another_order_pair_by_number():
    markers, _ = pair([f"F-{n}" for n in range(1, 7)], [f"F-{n}" for n in range(6, 0, -1)], 2 * POINTS[::-1])
    assert np.array_equal(markers.target, 2 * markers.reference)
